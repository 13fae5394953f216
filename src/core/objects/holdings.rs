//! Which grants a ResourceQuota has, or may be about to have. Each counts against its team until it is ruled out.

use std::collections::BTreeMap;

use internment::ArcIntern;

use super::Record;
use crate::core::budgets::Holding;
use crate::drift::{Grant, Marks};
use crate::key::{ObjectKey, Pair};

/// Has an entry for every pair that has to do with the quota, so that one which holds nothing any more is told so.
pub fn holdings<'a>(
    key: &ObjectKey,
    record: &Record,
    on_their_way: impl Iterator<Item = &'a Marks>,
) -> BTreeMap<Pair, Vec<Holding>> {
    let mut by_pair: BTreeMap<Pair, Vec<Holding>> = BTreeMap::new();
    let usage = record.live.as_ref().and_then(|live| live.usage.as_ref());
    let mut add = |pair: &Pair, grants: &[ArcIntern<Grant>], is_recorded: bool| {
        let holdings = by_pair.entry(pair.clone()).or_default();
        for grant in grants {
            if holdings.iter().all(|holding| holding.grant != *grant) {
                holdings.push(Holding {
                    quota: key.clone(),
                    grant: grant.clone(),
                    is_recorded,
                    usage: usage.cloned(),
                });
            }
        }
    };
    if let Some(written) = &record.written {
        let still_there = record.ours().map(|ours| ours.marks.grants());
        add(&written.marks.owner.pair, still_there.unwrap_or_default(), true);
    }
    for marks in on_their_way {
        add(&marks.owner.pair, marks.grants(), false);
    }
    for claim in record.owning_claims() {
        add(&claim.pair, claim.grants().unwrap_or_default(), false);
    }
    by_pair
}
