//! When a hold that awaits approval begins and ends. What a hold allows meanwhile is in `plan/table.rs`.

mod max_deletions;
mod takeover;
#[cfg(test)]
mod tests;

use crate::core::change::Change;
use crate::core::configs::Holds;
use crate::core::plan::Facts;
use crate::core::problem::Problem;
use crate::key::{ConfigKey, Name, ObjectKey};

/// What has come of looking at a config's holds.
#[derive(Default)]
pub struct Review {
    pub holds: Holds,
    /// The objects whose deletion may now go ahead.
    pub permitted_deletions: Vec<ObjectKey>,
    /// Someone has approved the takeover, and with it the replacement of objects that cannot be adopted in place.
    pub permits_replacements: bool,
    pub changes: Vec<Change>,
}

/// Starts, approves or ends a config's holds. `None` if too little is known yet.
///
/// `uncounted` are the objects that wait for its deletions to be counted. `problems` are those that it reports, each
/// with its subject, or `None` until all its objects have been planned.
pub fn review<'a>(
    facts: Facts,
    key: &ConfigKey,
    uncounted: &[&ObjectKey],
    problems: Option<impl Iterator<Item = (&'a Name, &'a Problem)>>,
) -> Option<Review> {
    let mut review = Review { holds: facts.configs.holds(key)?.clone(), ..Review::default() };
    let Review { holds, permitted_deletions, permits_replacements, changes } = &mut review;
    if holds.shown().is_none() && uncounted.is_empty() {
        return Some(review);
    }
    if !facts.knows_claims() || !facts.has_listed_kinds(key) || facts.unexplained_deletion(key).is_some() {
        return None;
    }
    let approval = facts.configs.get(key)?.approval.as_ref();
    let is_approved = holds.shown().is_some_and(|hold| approval == Some(&hold.id));
    if holds.deletions.is_some() || !uncounted.is_empty() {
        let are_deletions_approved = is_approved && holds.takeover.is_none();
        *permitted_deletions = max_deletions::count(facts, key, uncounted, holds, are_deletions_approved);
        changes.push(Change::DeletionsCounted(key.clone()));
    }
    if holds.takeover.is_some() && (is_approved || takeover::is_over(facts, key, problems)) {
        holds.takeover = None;
        changes.push(Change::Kinds(key.clone()));
        changes.push(Change::Swept(key.clone()));
        *permits_replacements = is_approved;
    }
    Some(review)
}
