//! A diff's result, with what is equal across subjects said once. `-o json` prints it as it is.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::api::{HoldReason, Status, approve_command};
use crate::cli::screen::{noun, seen_from};
use crate::core::{Inspector, Reason};
use crate::key::{ConfigKey, ConfigKind, Name, ObjectKey, text};
use crate::preview::{Alert, Change, Configs, Deed, Hold, Reader};

#[derive(Default, Serialize)]
pub struct Report {
    pub configs: Vec<Config>,
    pub alerts: Vec<Group<Caution>>,
    pub changes: Vec<Group<Edit>>,
    pub problems: Vec<Group<Trouble>>,
    /// What could not be read. While there is any, the rest is incomplete.
    pub unknown: Vec<String>,
    pub notes: Vec<String>,
}

/// A config's status once the operator has done all that is not held.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    #[serde(flatten)]
    pub key: Owner,
    pub has_selector: bool,
    pub selected: usize,
    pub failed: usize,
    pub held: usize,
    pub hold: Option<HoldReason>,
    /// The command that releases the hold, if the operator has already set it.
    pub approve: Option<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Owner {
    pub kind: ConfigKind,
    pub name: Name,
}

/// One thing, and each place where it holds.
#[derive(Serialize)]
pub struct Group<T> {
    pub config: Owner,
    #[serde(flatten)]
    pub what: T,
    /// The kind and name that the places have in common.
    pub object: Option<String>,
    pub places: BTreeSet<Place>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub subject: Option<Name>,
    /// As a config's status spells it.
    pub object: Option<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    pub held_by: Option<Hold>,
    pub action: Deed,
    pub diff: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Caution {
    #[serde(skip)]
    rank: u8,
    pub reason: &'static str,
    pub message: String,
    pub held_by: Option<Hold>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trouble {
    pub is_failure: bool,
    pub reason: String,
    pub template: Option<usize>,
    pub message: String,
}

/// Something whose text may hold its subject's name.
trait Worded: Clone + Ord {
    fn texts(&mut self) -> &mut [String];
}

impl Worded for Edit {
    fn texts(&mut self) -> &mut [String] {
        &mut self.diff
    }
}

impl Worded for Caution {
    fn texts(&mut self) -> &mut [String] {
        std::slice::from_mut(&mut self.message)
    }
}

impl Worded for Trouble {
    fn texts(&mut self) -> &mut [String] {
        std::slice::from_mut(&mut self.message)
    }
}

impl From<&ConfigKey> for Owner {
    fn from(key: &ConfigKey) -> Self {
        Self { kind: key.kind, name: key.name.clone() }
    }
}

impl Report {
    pub fn new(core: Inspector, configs: &Configs) -> Self {
        let config = |(key, status): (&ConfigKey, &Status)| {
            let stored = text(configs.get(key), "/status/hold/id");
            let command = approve_command(key, stored);
            Config {
                key: key.into(),
                has_selector: !core.selects_everything(key),
                selected: status.selected.unwrap_or_default(),
                failed: status.failed.unwrap_or_default(),
                held: status.held.unwrap_or_default(),
                hold: status.hold.as_ref().map(|hold| hold.reason),
                approve: status.hold.as_ref().is_some_and(|hold| hold.id == stored).then_some(command),
            }
        };
        Self { configs: core.statuses().map(config).collect(), ..Self::default() }
    }

    /// A config that selects nothing would give no sign of having been read.
    pub fn note_if_idle(&mut self, key: &ConfigKey) {
        if self.configs.iter().any(|config| config.key == key.into() && config.selected == 0) {
            self.notes.push(format!("{key} selects no {}", noun(key.kind)));
        }
    }

    /// Adds the changes that follow once `held_by` is lifted, and the problems that the core then has.
    pub fn add(&mut self, changes: Vec<Change>, held_by: Option<Hold>, core: Inspector) {
        for Change { key, deed, pair, hunk, alerts, .. } in changes {
            let (config, subject) = (&pair.config, Some(&pair.subject));
            self.alerts.extend(
                alerts
                    .iter()
                    .map(|alert| Group::new(config, subject, Some(&key), caution(alert, deed, held_by))),
            );
            self.changes.push(Group::new(
                config,
                subject,
                Some(&key),
                Edit { held_by, action: deed, diff: hunk },
            ));
        }
        for (config, subject, object, problem) in
            core.problems().into_iter().filter(|(.., problem)| problem.reason != Reason::Held)
        {
            let (is_failure, template) = (problem.is_failure, problem.template);
            let (reason, message) = (format!("{:?}", problem.reason), problem.message.to_string());
            self.problems.push(Group::new(
                config,
                subject,
                object,
                Trouble { is_failure, reason, template, message },
            ));
        }
    }

    pub fn finish(self, reader: &Reader) -> Self {
        let mut notes = self.notes;
        if reader.catalog.has_old_crds {
            notes.push(
                "the cluster has the old operator's CRDs, and this is what follows once ours are applied"
                    .into(),
            );
        }
        let lacking = reader.lacking_rights();
        if !lacking.is_empty() {
            let rights = lacking.join(", ");
            notes.push(format!(
                "the server's defaults and refusals are not shown: dry runs need the right to {rights}"
            ));
        }
        let (alerts, changes, problems) = (merge(self.alerts), merge(self.changes), merge(self.problems));
        Self { configs: self.configs, alerts, changes, problems, unknown: reader.gaps(), notes }
    }

    pub fn has_differences(&self) -> bool {
        !self.changes.is_empty() || self.problems.iter().any(|problem| problem.what.is_failure)
    }
}

fn caution(alert: &Alert, deed: Deed, held_by: Option<Hold>) -> Caution {
    let (rank, reason, message) = match alert {
        Alert::Deletion if deed == Deed::Recreate => (0, "Deletion", "is deleted and created again".into()),
        Alert::Deletion => (0, "Deletion", "is deleted".into()),
        Alert::Grant(grant) => (1, "Grant", format!("grants {grant}")),
        Alert::Strip(paths) => (2, "Strip", format!("loses {paths}, which others added and Exact removes")),
        Alert::Tracked(tool) => (3, "Tracked", format!("is tracked by {tool}, which may undo or prune it")),
    };
    Caution { rank, reason, message, held_by }
}

impl<T> Group<T> {
    fn new(config: &ConfigKey, subject: Option<&Name>, key: Option<&ObjectKey>, what: T) -> Self {
        let object = key.map(|key| seen_from(config.kind, subject.map_or("", |name| name.as_str()), key));
        let place = Place { subject: subject.cloned(), object: key.map(ToString::to_string) };
        Self { config: config.into(), what, object, places: [place].into() }
    }
}

/// Merges equal groups, and then those that differ only in the name of their one subject.
fn merge<T: Worded>(groups: Vec<Group<T>>) -> Vec<Group<T>> {
    let mut equal: BTreeMap<_, BTreeSet<Place>> = BTreeMap::new();
    for Group { config, what, object, places } in groups {
        equal.entry((config, what, object)).or_default().extend(places);
    }
    let mut alike: BTreeMap<_, Vec<Group<T>>> = BTreeMap::new();
    for ((config, what, object), places) in equal {
        let (mut general, mut name) = (what.clone(), object.clone());
        if let Some(subject) =
            places.first().filter(|_| places.len() == 1).and_then(|place| place.subject.as_ref())
        {
            let stand_in = format!("<{}>", noun(config.kind));
            general
                .texts()
                .iter_mut()
                .chain(&mut name)
                .for_each(|text| *text = replace_word(text, subject, &stand_in));
        }
        alike.entry((config.clone(), general, name)).or_default().push(Group {
            config,
            what,
            object,
            places,
        });
    }
    let join = |((config, what, object), mut members): (_, Vec<Group<T>>)| match members.pop() {
        Some(only) if members.is_empty() => only,
        last => Group {
            config,
            what,
            object,
            places: members.into_iter().chain(last).flat_map(|it| it.places).collect(),
        },
    };
    alike.into_iter().map(join).collect()
}

/// Replaces `word` wherever it is not part of a longer one.
fn replace_word(text: &str, word: &str, with: &str) -> String {
    let (mut replaced, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(word) {
        let end = at + word.len();
        if !text[..at].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric) {
            replaced.extend([&text[done..at], with]);
            done = end;
        }
    }
    replaced + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key::{Kind, name};

    #[test]
    fn changes_that_differ_only_in_their_subject_are_one() {
        let config = ConfigKey { kind: ConfigKind::Namespace, name: name("c") };
        let group = |(subject, object, line): (&str, &str, &str)| {
            let key = ObjectKey::new(Kind::parse("Role"), subject, object);
            Group::new(
                &config,
                Some(&name(subject)),
                Some(&key),
                Edit { held_by: None, action: Deed::Change, diff: vec![line.into()] },
            )
        };
        let changes = [
            ("a", "a-edit", "+team: a"),
            ("b", "b-edit", "+team: b"),
            ("cpu", "quota", "+cpu: 2"),
            ("d", "quota", "+cpu: 2"),
            ("e", "quota", "+e: 3"),
        ];
        let merged = merge(changes.map(group).into());
        let seen: Vec<_> = merged
            .iter()
            .map(|it| (it.object.as_deref().unwrap(), &*it.what.diff[0], it.places.len()))
            .collect();
        assert_eq!(
            seen,
            [
                ("Role quota", "+e: 3", 1),
                ("Role quota", "+cpu: 2", 2),
                ("Role <namespace>-edit", "+team: <namespace>", 2)
            ]
        );
    }
}
