//! Which grants a ResourceQuota has, or may be about to have. Each counts against its team until it is ruled out.

use std::collections::BTreeMap;

use super::{Claim, Record};
use crate::core::budgets::Charges;
use crate::drift::Marks;
use crate::key::Pair;

/// Has an entry for every pair that has to do with the quota, so that one which has nothing in it any more is told so.
pub fn charges<'a>(
    record: &'a Record,
    on_their_way: impl Iterator<Item = &'a Marks>,
) -> BTreeMap<&'a Pair, Charges<'a>> {
    let mut by_pair: BTreeMap<&Pair, Charges> = BTreeMap::new();
    if let Some(written) = &record.written {
        let charges = by_pair.entry(&written.marks.owner).or_default();
        // A deleted quota may be made again as it last matched, with the same grants.
        let may_return =
            |claim: &Claim| claim.fallback.is_some() || (claim.is_wanted() && claim.has_matched());
        if record.ours().is_some() || record.claims.iter().any(may_return) {
            charges.written = written.marks.grants();
            charges.is_its_own = true;
        }
    }
    for marks in on_their_way {
        by_pair.entry(&marks.owner).or_default().sent = marks.grants();
    }
    for claim in record.owning_claims() {
        let charges = by_pair.entry(&claim.pair).or_default();
        if let Some(grants) = claim.grants() {
            charges.rendered = grants;
            charges.is_its_own = true;
        }
    }
    by_pair
}
