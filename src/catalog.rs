//! Which kinds the cluster serves, and where.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::key::{ConfigKind, Kind};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalog {
    pub resources: BTreeMap<Kind, Resource>,
    /// API groups whose server does not answer, so that their kinds are unknown.
    pub stale_groups: BTreeSet<String>,
    /// Kinds whose CRD is being deleted, and with it every object.
    pub being_removed: BTreeSet<Kind>,
    /// The config CRDs are the old operator's, which drop our fields from spec and status.
    pub has_old_crds: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub plural: String,
    pub namespaced: bool,
    /// Each as `apiVersion` spells it, the preferred one first.
    pub api_versions: Vec<String>,
}

/// One version of one kind.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub kind: Kind,
    pub api_version: String,
    pub plural: String,
    pub namespaced: bool,
}

pub const UNSAFE_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// The kinds whose changes change the catalog.
pub const API_KINDS: [&str; 2] = [Kind::CRD, Kind::API_SERVICE];

impl Catalog {
    /// Enough to watch for changes to the API before the first discovery, so that none is missed.
    pub fn before_discovery() -> Self {
        let resource = |kind: Kind| {
            let (plural, api_version) =
                (format!("{}s", kind.short().to_lowercase()), format!("{}/v1", kind.group()));
            (kind, Resource { plural, namespaced: false, api_versions: vec![api_version] })
        };
        Self { resources: API_KINDS.map(Kind::parse).map(resource).into(), ..Self::default() }
    }

    /// Configs are still served while their CRD is deleted, so that they can be finalized.
    pub fn resource(&self, kind: &Kind) -> Option<&Resource> {
        self.resources
            .get(kind)
            .filter(|_| !self.being_removed.contains(kind) || ConfigKind::of(kind).is_some())
    }

    /// Whether no object of this kind can exist.
    pub fn is_gone(&self, kind: &Kind) -> bool {
        self.resource(kind).is_none() && !self.stale_groups.contains(kind.group())
    }

    /// Why there is no resource for `kind`.
    pub fn why_missing(&self, kind: &Kind) -> String {
        if self.is_gone(kind) {
            format!("the cluster does not serve the kind {kind}")
        } else {
            format!("the API server of {kind} does not answer")
        }
    }

    /// An API whose server is down is still there, so its kinds are taken over from the `earlier` catalog.
    pub fn keep_stale_groups_of(&mut self, earlier: &Self) {
        for (kind, resource) in &earlier.resources {
            if self.stale_groups.contains(kind.group()) {
                self.resources.insert(kind.clone(), resource.clone());
            }
        }
    }

    /// The kinds that are served differently in the two catalogs, or only in one.
    pub fn kinds_that_differ(&self, other: &Self) -> BTreeSet<Kind> {
        let all = self.resources.keys().chain(other.resources.keys());
        all.filter(|kind| self.resource(kind) != other.resource(kind)).cloned().collect()
    }

    /// `kind` in the given version, or in the preferred one.
    pub fn endpoint(&self, kind: &Kind, api_version: Option<&str>) -> Result<Endpoint, String> {
        let resource = self.resource(kind).ok_or_else(|| self.why_missing(kind))?;
        let served = &resource.api_versions;
        let found = served.iter().find(|version| api_version.is_none_or(|wanted| wanted == *version));
        let api_version = found.cloned().ok_or_else(|| {
            let (wanted, served) = (api_version.unwrap_or_default(), served.join(", "));
            format!("the cluster serves {} as {served}, and not as {wanted}", kind.short())
        })?;
        Ok(Endpoint {
            kind: kind.clone(),
            api_version,
            plural: resource.plural.clone(),
            namespaced: resource.namespaced,
        })
    }
}

impl Endpoint {
    /// The path of an object, or of a collection if `name` is empty. No name can change its shape,
    /// given [`check_name`].
    pub fn path(&self, namespace: &str, name: &str) -> String {
        let segment = |prefix: &str, text: &str| match text {
            "" => String::new(),
            _ => format!("{prefix}/{}", utf8_percent_encode(text, UNSAFE_IN_URI)),
        };
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        format!(
            "/{root}/{}{}/{}{}",
            self.api_version,
            segment("/namespaces", namespace),
            self.plural,
            segment("", name)
        )
    }
}

/// Refuses what the API server would read as more than one segment of a path.
pub fn check_name(what: &str, name: &str) -> Result<(), String> {
    if matches!(name, "." | "..") || name.contains(['/', '%']) || name.contains(char::is_control) {
        return Err(format!("the {what} {name:?} may not be . or .., nor hold /, % or a control character"));
    }
    Ok(())
}
