//! Finds the known word that a misspelt one was meant to be.

/// Comparing takes time for every pair of letters, and no name is this long.
const MAX_WORD_BYTES: usize = 100;

/// The number of slips between two words. Letter case and separators do not count.
fn distance(first: &str, second: &str) -> usize {
    let plain = |word: &str| word.replace(['_', '-'], "").to_lowercase();
    strsim::osa_distance(&plain(first), &plain(second))
}

/// The word in `known` that is nearest to `word`, unless it would take too many slips to confuse them.
pub fn nearest<'k>(word: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    if word.len() > MAX_WORD_BYTES {
        return None;
    }
    let candidates = known.into_iter().filter(|known| known.len() <= MAX_WORD_BYTES);
    let (slips, nearest) = candidates.map(|known| (distance(word, known), known)).min()?;
    (slips <= word.len().max(nearest.len()) / 3).then_some(nearest)
}

/// Text to append to an error about `word`. It is empty if no known word is near.
pub fn suggestion<'k>(word: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    nearest(word, known).map(|nearest| format!(": did you mean `{nearest}`?")).unwrap_or_default()
}

/// Whether `word` can hardly be anything but a slip for `known`. `cpus` and `cup` are for `cpu`, but not `gpu`.
pub fn is_surely_misspelt(word: &str, known: &str) -> bool {
    let slips = distance(word, known);
    let replaces_a_letter = word.len() == known.len() && strsim::hamming(word, known) == Ok(1);
    slips == 0 || (slips == 1 && !(replaces_a_letter && word.len() <= 4))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_word_is_suggested() {
        let known = ["memory", "cpu", "to_json"];
        for (word, meant) in
            [("memroy", Some("memory")), ("CPUs", Some("cpu")), ("toJson", Some("to_json")), ("pods", None)]
        {
            assert_eq!(nearest(word, known), meant, "{word}");
        }
    }

    #[test]
    fn a_short_word_with_another_letter_may_be_a_word_of_its_own() {
        for (word, is_slip) in [("cpus", true), ("cup", true), ("CPU", true), ("gpu", false)] {
            assert_eq!(is_surely_misspelt(word, "cpu"), is_slip, "{word}");
        }
    }
}
