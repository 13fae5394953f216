//! The wording that a diff has as text and as Markdown alike.

use std::collections::BTreeMap;

use indicatif::HumanCount;

use super::group::{ConfigRef, Group};
use super::report::{ChangeEntry, ProblemEntry, Report};
use crate::cli::screen::{count, subject_noun};
use crate::preview::ChangeKind;

/// One line under "Check these first".
pub struct Alarm {
    pub message: String,
    pub subjects: Option<String>,
}

pub fn config_title(config: &ConfigRef) -> String {
    format!("{} {}", config.kind, config.name)
}

pub fn verb(kind: ChangeKind) -> String {
    format!("{kind:?}").to_lowercase()
}

pub fn alarms(report: &Report) -> Vec<Alarm> {
    let mut alerts = Vec::from_iter(&report.alerts);
    alerts.sort_by_key(|alert| &alert.entry);
    let mut alarms = Vec::new();
    for alert in alerts {
        let held = alert.entry.held_by.map(|_| "held".to_owned());
        let subjects = Vec::from_iter(subjects(alert).into_iter().chain(held));
        alarms.push(Alarm {
            message: format!("{} {}", alert.object.as_deref().unwrap_or_default(), alert.entry.message),
            subjects: (!subjects.is_empty()).then(|| subjects.join(", ")),
        });
    }
    for config in &report.configs {
        let has_changes = report.changes.iter().any(|change| change.config == config.key);
        if has_changes && !config.has_selector && config.selected > 0 {
            let (title, noun) = (config_title(&config.key), subject_noun(config.key.subjects));
            alarms.push(Alarm {
                message: format!("{title} has no selector, so it selects every {noun}"),
                subjects: None,
            });
        }
    }
    alarms
}

fn subject_names<T>(group: &Group<T>) -> Vec<&str> {
    let subjects = group.places.iter().filter_map(|place| place.subject.as_ref());
    let mut names: Vec<&str> = subjects.map(|subject| subject.as_str()).collect();
    names.dedup();
    names
}

/// Such as `namespace shop` or `12 namespaces`.
pub fn subjects<T>(group: &Group<T>) -> Option<String> {
    let noun = subject_noun(group.config.subjects);
    match subject_names(group).as_slice() {
        [] => None,
        [only] => Some(format!("{noun} {only}")),
        all => Some(count(all.len(), &noun)),
    }
}

/// The names of a group's first subjects, if it has several.
pub fn subject_list<T>(group: &Group<T>, max_names: usize) -> Option<String> {
    let subjects = Some(subject_names(group)).filter(|subjects| subjects.len() > 1)?;
    let (named, unnamed) = subjects.split_at(subjects.len().min(max_names));
    let rest = (!unnamed.is_empty()).then(|| format!(" and {} more", HumanCount(unnamed.len() as u64)));
    Some(named.join(", ") + &rest.unwrap_or_default())
}

/// What stands in for the lines of a change that has none.
pub fn remark(group: &Group<ChangeEntry>) -> Option<&'static str> {
    let has_no_lines = group.entry.action == ChangeKind::Change && group.entry.diff.is_empty();
    (has_no_lines && !is_a_guard(group))
        .then_some("only its marks change: the owner, the enforcement, the deletion policy or the team")
}

/// A guard belongs to no subject.
fn is_a_guard(group: &Group<ChangeEntry>) -> bool {
    subject_names(group).is_empty()
}

pub fn source_of(group: &Group<ProblemEntry>) -> String {
    let ProblemEntry { template, template_name, .. } = &group.entry;
    match (&group.object, template) {
        (Some(object), _) => object.clone(),
        (None, Some(index)) => format!("template {}", template_name.clone().unwrap_or(index.to_string())),
        (None, None) if group.config.kind == "Team" => "the Team".to_owned(),
        (None, None) => "the config".to_owned(),
    }
}

/// The sentences that sum a diff up. `style` is given the words for each kind of change, and with `None` for failures.
pub fn summary(report: &Report, style: impl Fn(Option<ChangeKind>, String) -> String) -> Vec<String> {
    let totals = |is_held: bool| {
        let mut totals: BTreeMap<ChangeKind, u64> = BTreeMap::new();
        for change in report.changes.iter().filter(|change| change.entry.held_by.is_some() == is_held) {
            *totals.entry(change.entry.action).or_default() +=
                if is_a_guard(change) { 1 } else { change.places.len() as u64 };
        }
        let parts = totals
            .into_iter()
            .map(|(kind, total)| style(Some(kind), format!("{} to {}", HumanCount(total), verb(kind))));
        Some(Vec::from_iter(parts).join(", ")).filter(|totals| !totals.is_empty())
    };
    let failures = report.problems.iter().filter(|problem| problem.entry.is_failure);
    let failure_count: usize = failures.map(|failure| failure.places.len()).sum();
    let none = match (report.unknown.is_empty(), report.alerts.is_empty() && !report.has_lasting_holds) {
        (false, _) => "No changes among what could be read.",
        (true, false) => "No object changes yet.",
        (true, true) => "No changes.",
    };
    let sentences = [
        totals(false).map(|totals| format!("{totals}.")),
        report.changes.is_empty().then(|| none.to_owned()),
        totals(true).map(|totals| format!("Held: {totals}.")),
        (failure_count > 0).then(|| style(None, count(failure_count, "failure") + ".")),
    ];
    sentences.into_iter().flatten().collect()
}
