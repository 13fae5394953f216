//! Which configs share an object, as far as claims show it and as far as only its marks do.
//!
//! Marks name one owner. After a start, another pair that shared the object has no claim until it has rendered,
//! and its template may be failing. So the marks also record the configs that share the object.

use std::collections::BTreeSet;

use super::{Case, Intent};
use crate::core::objects::{Claim, Relation};
use crate::key::{ConfigKey, ConfigKind};

/// The configs that may share the object through a pair which has not rendered since the start.
pub fn possible_sharers(Case { facts, key, record }: Case, holder: &Claim) -> Vec<ConfigKey> {
    // Which configs have a guard is known whatever their templates do.
    let Some(written) = record.ours().filter(|_| !holder.pair.is_guard()) else { return Vec::new() };
    // A config that is being deleted wants nothing, whatever its templates would render.
    let may_want_more = |config: &ConfigKey, subject| {
        !facts.configs.is_deleting(config) && facts.renders.has_unknown_claims(config, subject)
    };
    if let Some(provenance) = &written.marks.provenance {
        let recorded = provenance.shared_with.iter();
        return recorded.filter(|config| may_want_more(config, None)).cloned().collect();
    }
    // The first release did not record sharing, so any config that had objects of this kind may be one. But one
    // subject's failure must keep no object in another's own namespace, and nobody's access.
    let Claim { pair, .. } = holder;
    let is_at_home = pair.config.kind == ConfigKind::Namespace && key.namespace == pair.subject;
    let subject = (is_at_home || key.kind.is_binding()).then_some(&pair.subject);
    let may_share = |config: &&ConfigKey| {
        let is_the_holder = subject.is_some() && **config == pair.config;
        !is_the_holder && facts.configs.had_kind(config, &key.kind) && may_want_more(config, subject)
    };
    facts.configs.all().map(|(config, _)| config).filter(may_share).cloned().collect()
}

/// The configs to record as sharing the object with `winner`.
pub fn sharers(case: Case, winner: &Claim) -> BTreeSet<ConfigKey> {
    let record = case.record;
    let holder = record.holder();
    let provenance = record.ours().and_then(|written| written.marks.provenance.as_ref());
    let has_shared_it = |claim: &Claim| {
        holder.is_some_and(|holder| holder.pair == claim.pair)
            || provenance.is_none_or(|provenance| provenance.shared_with.contains(&claim.pair.config))
    };
    let shares_it = |claim: &&Claim| match case.intent(claim) {
        Intent::Wanted => case.contends(claim) && claim.relation_to(winner) == Relation::Shares,
        Intent::InDoubt => holder.is_some() && has_shared_it(claim),
        Intent::Departing => false,
    };
    let others = record.owning_claims().filter(|claim| claim.pair != winner.pair);
    let mut sharers: BTreeSet<ConfigKey> =
        others.filter(shares_it).map(|claim| claim.pair.config.clone()).collect();
    if let Some(holder) = holder {
        sharers.extend(possible_sharers(case, holder));
    }
    sharers
}
