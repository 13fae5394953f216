//! Read-only views of the core, for the metrics and for the commands that preview and explain.

use super::plan::Facts;
use super::problem::Problem;
use super::status::Statuses;
use crate::api::Status;
use crate::key::{ConfigKey, ConfigKind, Kind, Name, ObjectKey, Pair};
use crate::render::Source;

#[derive(Clone, Copy)]
pub struct Inspector<'a> {
    pub(super) facts: Facts<'a>,
    pub(super) statuses: &'a Statuses,
}

/// What one config makes of one subject.
pub struct Standing {
    /// Why the subject is not selected.
    pub mismatch: Option<String>,
    pub parameters: Vec<Source>,
    /// The config's own faults, and those of its render for this subject.
    pub problems: Vec<Problem>,
    pub objects: Vec<Claimed>,
}

/// An object that a config claims for a subject.
pub struct Claimed {
    pub key: ObjectKey,
    /// `None` if the latest render lacks the object.
    pub template: Option<usize>,
    pub template_name: Option<Name>,
    pub problem: Option<Problem>,
}

impl<'a> Inspector<'a> {
    /// Each config's status, as it is stored.
    pub fn statuses(self) -> impl Iterator<Item = (&'a ConfigKey, &'a Status)> {
        self.facts.configs.all().map(|(key, config)| (key, &config.stored_status))
    }

    /// How many objects of each kind bear our label.
    pub fn objects_by_kind(self) -> impl Iterator<Item = (&'a Kind, usize)> {
        self.facts.objects.live_counts()
    }

    pub fn subject_names(self, kind: ConfigKind) -> impl Iterator<Item = &'a Name> {
        self.facts.cluster.subjects(kind).keys()
    }

    /// Whether no selector narrows the config's subjects at all.
    pub fn selects_everything(self, key: &ConfigKey) -> bool {
        let selection = self.facts.configs.get(key).and_then(|config| config.revision.selection.as_ref());
        selection.is_some_and(|selection| selection.is_everything())
    }

    /// `None` if the config or the subject does not exist.
    pub fn standing(self, pair: &Pair) -> Option<Standing> {
        let Facts { cluster, configs, renders, objects, .. } = self.facts;
        let (revision, subject) = (configs.revision_for(pair)?, cluster.subject(pair)?);
        let mismatch = if configs.is_deleting(&pair.config) {
            Some("the config is being deleted".into())
        } else {
            renders.mismatch(pair, cluster, configs)
        };
        let parameters = match &revision.parameters {
            Some(parameters) if mismatch.is_none() => parameters.resolve(&subject.to_json()).sources,
            _ => Vec::new(),
        };
        let problems = [self.facts.faults(&pair.config), self.statuses.problems_at(pair, None)].concat();
        let objects = objects.of_pair(pair).iter().map(|key| self.claimed(pair, key)).collect();
        Some(Standing { mismatch, parameters, problems, objects })
    }

    fn claimed(self, pair: &Pair, key: &ObjectKey) -> Claimed {
        let template = self.templates_of(key).find(|(other, _)| *other == pair).map(|(_, template)| template);
        let revision = self.facts.configs.revision_for(pair);
        Claimed {
            key: key.clone(),
            template,
            template_name: template.and_then(|index| revision?.template_name(index).cloned()),
            problem: self.statuses.problems_at(pair, Some(key)).into_iter().next(),
        }
    }

    /// Each pair that renders the object, with the index of the template.
    pub fn templates_of(self, key: &ObjectKey) -> impl Iterator<Item = (&'a Pair, usize)> + use<'a> {
        let claims = self.facts.objects.get(key).into_iter().flat_map(|record| record.wanted_claims());
        claims.map(|claim| (&claim.pair, claim.template as usize))
    }

    /// Every failure and warning with its config, subject and object. A status shows only the first few.
    pub fn problems(self) -> Vec<(&'a ConfigKey, Option<&'a Name>, Option<&'a ObjectKey>, Problem)> {
        let mut problems = Vec::new();
        for (key, _) in self.facts.configs.all() {
            problems.extend(self.facts.faults(key).into_iter().map(|fault| (key, None, None, fault)));
            let mut of_subjects: Vec<_> = self.statuses.problems_of(key).collect();
            of_subjects.sort_by_key(|(place, _)| *place);
            for ((subject, object), problem) in of_subjects {
                problems.push((key, Some(subject), object.as_ref(), problem.clone()));
            }
        }
        problems
    }

    /// The objects that still have work ahead of them.
    pub fn unsettled(self) -> impl Iterator<Item = &'a ObjectKey> {
        let Facts { configs, objects, .. } = self.facts;
        let claimed = configs.all().flat_map(move |(key, _)| objects.of_config(key));
        claimed.filter(move |key| objects.is_unsettled(key))
    }
}
