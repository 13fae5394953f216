//! Profiles: named sets of parameter values, such as `small`, of which a subject chooses one.

use std::collections::BTreeMap;

use serde_json::Value;

use super::key::MetadataKey;
use super::parameter::CompiledParameter;
use super::{MAX_LISTED_CHARACTERS, quote};
use crate::api;
use crate::render::context::Param;
use crate::render::text::excerpt;

type ProfileValues = BTreeMap<String, Param>;

#[derive(Debug, Default)]
pub struct Profiles {
    pub key: Option<MetadataKey>,
    pub is_self_service: bool,
    default: Option<String>,
    by_name: BTreeMap<String, ProfileValues>,
}

#[derive(Clone, Copy)]
pub struct Profile<'a> {
    pub name: &'a str,
    pub values: &'a ProfileValues,
}

impl Profiles {
    pub fn compile(spec: &api::Profiles, parameters: &[CompiledParameter]) -> Result<Self, String> {
        let mut profiles = Self {
            key: MetadataKey::at_most_one(MetadataKey::of_profiles(spec))?,
            is_self_service: spec.self_service.unwrap_or_default(),
            default: spec.default.clone(),
            by_name: BTreeMap::new(),
        };
        for (profile, values) in &spec.values {
            if let Some(other) = profiles.find(profile) {
                return Err(format!(
                    "{} and {} differ only in letter case",
                    quote(other.name),
                    quote(profile)
                ));
            }
            let mut params = ProfileValues::new();
            for (name, value) in values {
                let value = check_value(parameters, name, value)
                    .map_err(|cause| format!("{} sets {}: {cause}", quote(profile), quote(name)))?;
                params.insert(name.clone(), value);
            }
            profiles.by_name.insert(profile.clone(), params);
        }
        match &spec.default {
            Some(name) if profiles.find(name).is_none() => {
                Err(format!("the default, {}, is not a profile", quote(name)))
            }
            _ => Ok(profiles),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// Finds a profile by name, ignoring letter case and the whitespace around `name`.
    pub fn find(&self, name: &str) -> Option<Profile<'_>> {
        let wanted = name.trim().to_lowercase();
        let (name, values) = self.by_name.iter().find(|(known, _)| known.to_lowercase() == wanted)?;
        Some(Profile { name, values })
    }

    pub fn default_profile(&self) -> Option<Profile<'_>> {
        self.find(self.default.as_ref()?)
    }

    pub fn have_value_for(&self, parameter: &str) -> bool {
        self.by_name.values().any(|values| values.contains_key(parameter))
    }

    /// What is wrong with a name that no profile has, as a phrase.
    pub fn unknown(&self) -> String {
        let known: Vec<&str> = self.names().collect();
        format!("not one of the profiles {}", excerpt(&known.join(", "), MAX_LISTED_CHARACTERS))
    }
}

fn check_value(parameters: &[CompiledParameter], name: &str, value: &Value) -> Result<Param, String> {
    let parameter = parameters.iter().find(|parameter| parameter.name == name);
    parameter.ok_or("no parameter has this name")?.rule.check_config_value(value)
}
