//! What the marks of release 0.1.0 do not record, and the configs have to be asked before an object is deleted.

use super::Case;
use crate::core::objects::Claim;
use crate::key::{ConfigKey, ConfigKind};

/// That release marked an object for deletion although its template found it in a list, and made copies of it.
/// A claim that this process has rendered knows better.
pub fn may_be_a_source(Case { facts, key, record, .. }: &Case, owner: &Claim) -> bool {
    let has_first_marks = record.written.as_ref().is_some_and(|written| written.marks.are_of_first_release());
    has_first_marks && owner.source.is_none() && facts.for_renders().looks_up(&owner.pair, key)
}

/// That release did not record sharing, so any config that had objects of this kind may share one. But one subject's
/// failure must keep no object in another's own namespace, and nobody's access.
pub fn possible_sharers(Case { facts, key, .. }: &Case, Claim { pair, .. }: &Claim) -> Vec<ConfigKey> {
    let is_at_home = pair.config.kind == ConfigKind::Namespace && key.namespace == pair.subject;
    let subject = (is_at_home || key.kind.is_binding()).then_some(&pair.subject);
    let may_share = |config: &&ConfigKey| {
        let is_the_owner = subject.is_some() && **config == pair.config;
        !is_the_owner && facts.configs.had_kind(config, &key.kind) && facts.may_want_more(config, subject)
    };
    facts.configs.all().map(|(config, _)| config).filter(may_share).cloned().collect()
}
