use super::*;
use crate::core::fixtures::{NOW, bodies, config_key, in_shop};
use crate::drift::digest;

#[test]
fn a_comparison_that_was_put_off_is_due_again_when_any_list_of_its_kind_ends() {
    let note = in_shop("ConfigMap", "note");
    for watch in [bodies("ConfigMap"), WatchKey::unfiltered(&note.kind)] {
        let mut comparisons = Comparisons::default();
        comparisons.expect(&note, vec![(config_key("base"), digest("aim"))]);
        assert!(comparisons.next(NOW).is_some());
        assert!(comparisons.next(NOW).is_none());

        comparisons.observe(&watch, &WatchEvent::Listed, &Listing::Pending);

        assert!(comparisons.next(NOW).is_some(), "{watch:?}");
    }
}
