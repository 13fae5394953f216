//! What the marks record about an object's history, for the decisions that a restart would otherwise have to guess.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::key::{ConfigKey, ConfigKind, name};

/// The marks of the first release have none of this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Provenance {
    /// The configs that render the same content for another subject than the owner's, or as another config.
    pub shared_with: BTreeSet<ConfigKey>,
}

/// The fields that stand for a [`Provenance`] in the owner mark.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProvenanceMark {
    /// Each as `Kind/name`.
    shared_with: Vec<String>,
}

impl Provenance {
    /// Whether an object that bears this needs no write to bear `wanted`. A config that is still listed after it
    /// has stopped sharing can only delay a deletion.
    pub fn is_enough_for(&self, wanted: &Self) -> bool {
        self.shared_with.is_superset(&wanted.shared_with)
    }

    pub(super) fn to_mark(&self) -> ProvenanceMark {
        let spell = |config: &ConfigKey| format!("{}/{}", config.kind.name(), config.name);
        ProvenanceMark { shared_with: self.shared_with.iter().map(spell).collect() }
    }

    pub(super) fn from_mark(mark: ProvenanceMark) -> Self {
        Self { shared_with: mark.shared_with.iter().filter_map(|text| parse_config(text)).collect() }
    }
}

fn parse_config(text: &str) -> Option<ConfigKey> {
    let (kind, config) = text.split_once('/')?;
    let kind = ConfigKind::ALL.into_iter().find(|known| known.name() == kind)?;
    Some(ConfigKey { kind, name: name(config) })
}
