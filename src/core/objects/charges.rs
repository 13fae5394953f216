//! Which grants a ResourceQuota has, or may be about to have. Each counts against its team until it is ruled out.

use std::collections::BTreeMap;

use internment::ArcIntern;

use super::Record;
use crate::core::budgets::Charge;
use crate::drift::{Grant, Marks};
use crate::key::{ObjectKey, Pair};

/// Has an entry for every pair that has to do with the quota, so that one which holds nothing any more is told so.
pub fn charges<'a>(
    key: &ObjectKey,
    record: &Record,
    on_their_way: impl Iterator<Item = &'a Marks>,
) -> BTreeMap<Pair, Vec<Charge>> {
    let mut by_pair: BTreeMap<Pair, Vec<Charge>> = BTreeMap::new();
    let usage = record.live.as_ref().and_then(|live| live.usage.as_ref());
    let mut add = |pair: &Pair, grants: &[ArcIntern<Grant>], is_recorded: bool| {
        let charges = by_pair.entry(pair.clone()).or_default();
        for grant in grants {
            if charges.iter().all(|charge| charge.grant != *grant) {
                charges.push(Charge {
                    quota: key.clone(),
                    grant: grant.clone(),
                    is_recorded,
                    usage: usage.cloned(),
                });
            }
        }
    };
    if let Some(written) = &record.written {
        // A deleted quota that has a fallback is made again with the same grants.
        let lasts = record.ours().is_some() || record.claims.iter().any(|claim| claim.fallback.is_some());
        add(&written.marks.owner.pair, if lasts { written.marks.grants() } else { &[] }, true);
    }
    for marks in on_their_way {
        add(&marks.owner.pair, marks.grants(), false);
    }
    for claim in record.owning_claims() {
        add(&claim.pair, claim.grants().unwrap_or_default(), false);
    }
    by_pair
}
