//! The guard `Inputs`: one policy for all configs, which lists the labels and annotations that they read.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Policy, cel, named, resource_rule, validation};
use crate::core::configs::Config;
use crate::key::{ConfigKey, items, text};
use crate::render::MetadataKey;

pub const NAME: &str = "nsconfig-guard-inputs";

/// A write to a subresource can change labels too.
const RESOURCES: [&str; 3] = ["namespaces", "namespaces/status", "namespaces/finalize"];

pub fn policy(configs: &[(&ConfigKey, &Config)]) -> Policy {
    let (mut labels, mut annotations) = (BTreeMap::new(), BTreeMap::new());
    for (key, config) in keys_with_readers(configs) {
        match key {
            MetadataKey::Label(key) => labels.entry(key).or_insert(config),
            MetadataKey::Annotation(key) => annotations.entry(key).or_insert(config),
        };
    }
    let (mut variables, mut validations) = (Vec::new(), Vec::new());
    for (noun, readers) in [("label", labels), ("annotation", annotations)] {
        let entry = |(key, config): (&String, &ConfigKey)| {
            format!("{}: {}", cel::text(key), cel::text(&config.to_string()))
        };
        let entries: Vec<String> = readers.into_iter().map(entry).collect();
        let value = |object: &str| format!("{object}.metadata.?{noun}s[?key]");
        let (readers, changed) = (format!("variables.{noun}Readers"), format!("variables.{noun}sChanged"));
        variables.push(named(&format!("{noun}Readers"), format!("dyn({{{}}})", entries.join(", "))));
        variables.push(named(
            &format!("{noun}sChanged"),
            format!("{readers}.filter(key, {} != {})", value("object"), value("oldObject")),
        ));
        let message = format!(
            "string({readers}[{changed}[0]]) + ' reads the {noun} ' + string({changed}[0]) + ' and guards it. Ask a cluster admin to change it'"
        );
        validations.push(validation(&format!("size({changed}) == 0"), &message));
    }
    let spec = json!({
        "matchConstraints": {"resourceRules": [resource_rule("", &RESOURCES, &["UPDATE"])]},
        "matchConditions": [named("not-an-admin", "!authorizer.group('').resource('namespaces').check('patch').allowed()")],
        "variables": variables,
        "validations": validations,
    });
    Policy { name: NAME.into(), spec: Some(spec) }
}

/// A refusal names the first config that stands with a key here.
fn keys_with_readers<'a>(configs: &[(&'a ConfigKey, &'a Config)]) -> Vec<(&'a MetadataKey, &'a ConfigKey)> {
    let mut keys = Vec::new();
    for &(reader, config) in configs {
        let of_stable = config.earlier_revision().into_iter().flat_map(|stable| &stable.read_keys);
        keys.extend(config.safeguards.guarded_keys.iter().chain(of_stable).map(|key| (key, reader)));
    }
    for &(reader, config) in configs {
        keys.extend(config.safeguards.possible_keys.iter().map(|key| (key, reader)));
    }
    keys
}

/// The keys that a stored policy guards, each with the config that it names for it.
pub fn stored_keys(policy: &Value) -> Vec<(MetadataKey, String)> {
    let mut keys = Vec::new();
    for variable in items(&policy["spec"]["variables"]) {
        let key_of = match text(variable, "/name") {
            "labelReaders" => MetadataKey::Label,
            "annotationReaders" => MetadataKey::Annotation,
            _ => continue,
        };
        let texts = cel::texts_in(text(variable, "/expression"));
        keys.extend(texts.as_chunks().0.iter().map(|[key, reader]| (key_of(key.clone()), reader.clone())));
    }
    keys
}
