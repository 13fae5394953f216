//! Tests a version against a constraint such as `>=1.2, <2 || 3.x`, as Masterminds/semver 3.2.0 does.
//!
//! Cargo's rules differ. These have `!=`, `||` and ranges, and any bound with a prerelease admits
//! prereleases. Each function returns `None` if the constraint is malformed.

use std::cmp::Ordering;

use super::semver::{Version, Wildcards};

pub fn satisfies(version: &Version, constraint: &str) -> Option<bool> {
    let mut any_holds = false;
    // The loop goes on after a match, because a later alternative may be malformed.
    for alternative in constraint.split("||") {
        any_holds |= satisfies_all(version, alternative)?;
    }
    Some(any_holds)
}

/// Tests comparisons such as `>= 1.2` and ranges such as `1 - 2`, separated by spaces or commas.
fn satisfies_all(version: &Version, clauses: &str) -> Option<bool> {
    let mut words = clauses.split([' ', '\t', '\n', ',']).filter(|word| !word.is_empty()).peekable();
    // An alternative without any clause is malformed.
    words.peek()?;
    let mut all_hold = true;
    while let Some(word) = words.next() {
        let operator_length = word.find(|c| !"=!<>~^".contains(c)).unwrap_or(word.len());
        let (operator, mut bound) = word.split_at(operator_length);
        if bound.is_empty() {
            bound = words.next()?;
        }
        if words.peek() == Some(&"-") {
            words.next();
            let upper_bound = words.next()?;
            all_hold &= satisfies_comparison(version, ">=", bound)?;
            all_hold &= satisfies_comparison(version, "<=", upper_bound)?;
        } else {
            all_hold &= satisfies_comparison(version, operator, bound)?;
        }
    }
    Some(all_hold)
}

fn satisfies_comparison(version: &Version, operator: &str, bound: &str) -> Option<bool> {
    // `given` counts the bound's numbers: 3 for `1.2.3`, 2 for `1.2` or `1.2.x`, and 0 for `*`.
    let (bound, given) = Version::parse(bound, Wildcards::Allowed)?;
    let order = version.compare(&bound);
    let compare_first = |count: usize| -> Ordering { version.numbers[..count].cmp(&bound.numbers[..count]) };
    // `~1` and `<=1` look only at the major number. Longer bounds look at the minor number too.
    let series_order = compare_first(if given == 1 { 1 } else { 2 });
    let holds = match (operator, given) {
        ("" | "=", 3) => order.is_eq(),
        ("" | "=" | "~" | "~>", _) => {
            let allows_any_series = bound.numbers == [0; 3] && matches!(given, 0 | 3);
            order.is_ge() && (allows_any_series || series_order.is_eq())
        }
        // This is the only comparison that admits a prerelease although the bound has none.
        ("!=", 3) => return Some(order.is_ne()),
        ("!=", 0) | (">", 0 | 3) => order.is_gt(),
        ("!=", _) => compare_first(given).is_ne() || (given == 2 && version.prerelease != bound.prerelease),
        (">", _) => compare_first(given).is_gt(),
        ("<", _) => order.is_lt(),
        (">=" | "=>", _) => order.is_ge(),
        ("<=" | "=<", 3) => order.is_le(),
        ("<=" | "=<", _) => series_order.is_le(),
        ("^", _) => {
            // A caret fixes the numbers up to and including the first that is not zero.
            let leading_zeros = bound.numbers.iter().take_while(|&&number| number == 0).count();
            let fixed = if given == 0 { 3 } else { given.min(leading_zeros + 1) };
            order.is_ge() && compare_first(fixed).is_eq()
        }
        _ => return None,
    };
    let is_unwanted_prerelease = !version.prerelease.is_empty() && bound.prerelease.is_empty();
    Some(holds && !is_unwanted_prerelease)
}
