//! The result of `nsconfig diff`. `-o json` prints these types as they are, so their field names are public.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::group::{self, ConfigRef, Group, MentionsSubject};
use crate::api::{HoldReason, SettingsStatus, Status, ValueSource, approve_command};
use crate::cli::screen::subject_noun;
use crate::core::{Inspector, Problem, Reason};
use crate::key::{ConfigKey, ConfigKind, Kind, ObjectKey, name, text};
use crate::preview::{Alert, Change, ChangeKind, Configs, HoldKind, Reader, TeamChange};
use crate::render::quote;

const ELISION: &str = " ...";

#[derive(Default, Serialize)]
pub struct Report {
    pub configs: Vec<ConfigSummary>,
    #[serde(skip)]
    pub teams: Vec<ConfigSummary>,
    pub alerts: Vec<Group<AlertEntry>>,
    pub changes: Vec<Group<ChangeEntry>>,
    pub problems: Vec<Group<ProblemEntry>>,
    /// What could not be read. Unless this is empty, the rest of the report is incomplete.
    pub unknown: Vec<String>,
    pub notes: Vec<String>,
    /// The name of the config to which the report is narrowed.
    #[serde(skip)]
    only: Option<String>,
    #[serde(skip)]
    pub has_lasting_holds: bool,
}

/// A config's status once the operator has done all that is not held.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ConfigSummary {
    #[serde(flatten)]
    pub key: ConfigRef,
    pub has_selector: bool,
    pub selected: usize,
    pub failed: usize,
    pub held: usize,
    pub hold: Option<HoldReason>,
    /// The command that releases the hold, if the operator has already set that hold.
    pub approve: Option<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangeEntry {
    pub held_by: Option<HoldKind>,
    /// The ring's place in the order, by which the output is sorted.
    #[serde(skip)]
    pub ring_index: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ring: Option<String>,
    pub action: ChangeKind,
    pub diff: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AlertEntry {
    /// This field comes first so that the derived order puts the most serious alerts first.
    #[serde(skip)]
    rank: u8,
    pub reason: &'static str,
    pub message: String,
    pub held_by: Option<HoldKind>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProblemEntry {
    pub is_failure: bool,
    pub reason: String,
    pub template: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template_name: Option<String>,
    pub message: String,
}

impl MentionsSubject for ChangeEntry {
    fn texts(&mut self) -> &mut [String] {
        &mut self.diff
    }

    fn drop_context(&mut self) {
        self.diff.retain(|line| !line.starts_with(' '));
    }

    fn share_context_with(&mut self, other: &Self) {
        for line in self.diff.iter_mut().filter(|line| line.starts_with(' ') && !other.diff.contains(line)) {
            *line = ELISION.into();
        }
        self.diff.dedup_by(|line, earlier| line == earlier && line == ELISION);
    }
}

impl MentionsSubject for AlertEntry {
    fn texts(&mut self) -> &mut [String] {
        std::slice::from_mut(&mut self.message)
    }
}

impl MentionsSubject for ProblemEntry {
    fn texts(&mut self) -> &mut [String] {
        std::slice::from_mut(&mut self.message)
    }
}

impl Report {
    pub fn new(core: Inspector, configs: &Configs, only: Option<String>) -> Self {
        let report = Self { only, ..Self::default() };
        let shown = core.statuses().filter(|(key, _)| report.shows(key));
        Self {
            configs: shown.map(|(key, status)| ConfigSummary::new(key, status, core, configs)).collect(),
            ..report
        }
    }

    fn shows(&self, config: &ConfigKey) -> bool {
        self.only.as_ref().is_none_or(|only| *only == *config.name)
    }

    /// Without this note, the output would give no sign that a config which selects nothing was read.
    pub fn note_if_selects_nothing(&mut self, key: &ConfigKey) {
        if self.configs.iter().any(|config| config.key == key.into() && config.selected == 0) {
            self.notes.push(format!("{key} selects no {}", subject_noun(key.kind)));
        }
    }

    /// Adds changes and their alerts. `held_by` is the hold that had to be lifted for them to happen.
    pub fn add_changes(&mut self, changes: Vec<Change>, held_by: Option<HoldKind>) {
        for change in changes {
            let Some(author) = change.authors.iter().find(|pair| self.shows(&pair.config)) else { continue };
            let (config, subject) = (&author.config, Some(&author.subject));
            for alert in &change.alerts {
                let entry = AlertEntry::new(alert, change.kind, held_by);
                self.alerts.push(Group::new(config, subject, Some(&change.key), entry));
            }
            let (ring_index, ring) = change.ring.unzip();
            let entry = ChangeEntry {
                held_by,
                ring_index: ring_index.unwrap_or_default(),
                ring,
                action: change.kind,
                diff: change.hunk,
            };
            self.changes.push(Group::new(config, subject, Some(&change.key), entry));
        }
    }

    /// Adds an alert for each value that these settings get now, and would no longer get.
    pub fn add_orphaned_requests(&mut self, core: Inspector, settings: &Value) {
        let key = ObjectKey::of(&Kind::parse(Kind::SETTINGS), settings);
        for config in
            SettingsStatus::deserialize(&settings["status"]).unwrap_or_default().configs.unwrap_or_default()
        {
            let config_key = ConfigKey { kind: ConfigKind::Namespace, name: name(&config.name) };
            let asked = config
                .parameters
                .into_iter()
                .filter(|parameter| parameter.source == Some(ValueSource::Settings));
            for parameter in asked.filter(|parameter| core.ignores_request(&key.namespace, &parameter.name)) {
                let entry = AlertEntry::new(&Alert::Orphaned(parameter.name), ChangeKind::Change, None);
                let alert = Group::new(&config_key, Some(&key.namespace), Some(&key), entry);
                self.alerts.extend(self.shows(&config_key).then_some(alert));
            }
        }
    }

    /// Adds the alerts about the configs and Teams themselves.
    pub fn add_own_alerts(&mut self, configs: &Configs) {
        for (config, alert) in &configs.loosenings {
            let group = Group::new(
                config,
                None,
                Some(&config.object()),
                AlertEntry::new(alert, ChangeKind::Change, None),
            );
            self.alerts.extend(self.shows(config).then_some(group));
        }
        for team in configs.pruned_teams().filter(|_| self.only.is_none()) {
            let entry = AlertEntry::new(&Alert::Deletion, ChangeKind::Delete, None);
            self.alerts.push(Group::new(ConfigRef::of_team(&team.name), None, Some(team), entry));
        }
    }

    /// Adds what Teams do to their namespaces, and what is wrong with them.
    pub fn add_teams(&mut self, core: Inspector, changes: Vec<TeamChange>) {
        if self.only.is_some() {
            return;
        }
        for TeamChange { team, key, kind, hunk } in changes {
            let (team, subject) = (ConfigRef::of_team(&team), Some(&key.name));
            if kind == ChangeKind::Delete {
                let alert = AlertEntry::new(&Alert::Deletion, kind, None);
                self.alerts.push(Group::new(team.clone(), subject, Some(&key), alert));
            }
            let entry = ChangeEntry { held_by: None, ring_index: 0, ring: None, action: kind, diff: hunk };
            self.changes.push(Group::new(team, subject, Some(&key), entry));
        }
        for (name, selected, problems) in core.team_problems() {
            let key = ConfigRef::of_team(name);
            self.problems
                .extend(problems.iter().map(|it| Group::new(key.clone(), None, None, ProblemEntry::new(it))));
            self.teams.push(ConfigSummary {
                key,
                has_selector: true,
                selected,
                failed: 0,
                held: 0,
                hold: None,
                approve: None,
            });
        }
    }

    /// Adds the failures and warnings that the core has now.
    pub fn add_problems(&mut self, core: Inspector) {
        // A held step is shown as a change, once the preview has lifted its hold.
        self.add_problems_where(core, |reason| reason != Reason::Held);
    }

    /// Adds the steps that are still held after every hold has been lifted that a preview can lift.
    pub fn add_lasting_holds(&mut self, core: Inspector) {
        let earlier = self.problems.len();
        self.add_problems_where(core, |reason| reason == Reason::Held);
        self.has_lasting_holds = self.problems.len() > earlier;
    }

    fn add_problems_where(&mut self, core: Inspector, is_meant: fn(Reason) -> bool) {
        for (config, subject, object, problem) in core.problems() {
            if is_meant(problem.reason) && self.shows(config) {
                self.problems.push(Group::new(config, subject, object, ProblemEntry::new(&problem)));
            }
        }
    }

    /// Merges the entries that subjects have in common, and adds what the reader could not find out.
    pub fn finish(self, reader: &Reader) -> Self {
        let mut notes = self.notes;
        if reader.catalog.has_old_crds {
            notes.push(
                "the cluster has the old operator's CRDs, and this is what follows once ours are applied"
                    .into(),
            );
        }
        let missing_rights = reader.lacking_rights();
        if !missing_rights.is_empty() {
            let rights = missing_rights.join(", ");
            notes.push(format!(
                "the server's defaults and refusals are not shown: dry runs need the right to {rights}"
            ));
        }
        Self {
            alerts: group::merge(self.alerts),
            changes: group::merge(self.changes),
            problems: group::merge(self.problems),
            unknown: reader.gaps(),
            notes,
            ..self
        }
    }

    pub fn has_differences(&self) -> bool {
        let has_failures = self.problems.iter().any(|problem| problem.entry.is_failure);
        !self.changes.is_empty() || !self.alerts.is_empty() || has_failures || self.has_lasting_holds
    }
}

impl ConfigSummary {
    fn new(key: &ConfigKey, status: &Status, core: Inspector, configs: &Configs) -> Self {
        // The command is offered only if the preview arrives at the hold that the cluster already has.
        let stored_hold_id = text(configs.get(key), "/status/hold/id");
        let approve = match &status.hold {
            Some(hold) if hold.id == stored_hold_id => Some(approve_command(key, stored_hold_id)),
            _ => None,
        };
        Self {
            key: key.into(),
            has_selector: !core.selects_everything(key),
            selected: status.selected.unwrap_or_default(),
            failed: status.failed.unwrap_or_default(),
            held: status.held.unwrap_or_default(),
            hold: status.hold.as_ref().map(|hold| hold.reason),
            approve,
        }
    }
}

impl ProblemEntry {
    fn new(problem: &Problem) -> Self {
        Self {
            is_failure: problem.is_failure,
            reason: format!("{:?}", problem.reason),
            template: problem.template,
            template_name: problem.template_name.as_ref().map(ToString::to_string),
            message: problem.message.to_string(),
        }
    }
}

impl AlertEntry {
    fn new(alert: &Alert, change: ChangeKind, held_by: Option<HoldKind>) -> Self {
        let entry = |rank, reason, message| Self { rank, reason, message, held_by };
        match alert {
            Alert::Deletion if change == ChangeKind::Recreate => {
                entry(1, "Deletion", "is deleted and created again".into())
            }
            Alert::BelowUse(amounts) => {
                entry(0, "BelowUse", format!("falls below its use: it allows {amounts}"))
            }
            Alert::ServerWarning(warning) => {
                entry(5, "ServerWarning", format!("draws a warning from the API server: {warning}"))
            }
            Alert::Deletion => entry(1, "Deletion", "is deleted".into()),
            Alert::Loosening(message) => entry(1, "Loosening", message.clone()),
            Alert::Orphaned(parameter) => entry(
                1,
                "Orphaned",
                format!("asks for {}, and no config would take that any more", quote(parameter)),
            ),
            Alert::Grant(grant) => entry(2, "Grant", format!("grants {grant}")),
            Alert::Strip(paths) => {
                entry(3, "Strip", format!("loses {paths}, which others added and Exact removes"))
            }
            Alert::Tracked(tool) => {
                entry(4, "Tracked", format!("is tracked by {tool}, which may undo or prune it"))
            }
        }
    }
}
