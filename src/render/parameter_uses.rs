//! Refuses a template that names a parameter which its config does not declare.

use std::collections::{BTreeMap, BTreeSet};

use super::Error;
use super::spelling::{is_surely_misspelt, nearest};

/// A template may name any number of parameters, and each is compared with every declared one.
const MAX_NAMES_CHECKED: usize = 100;

/// A place where a template names a parameter.
pub struct ParameterUse {
    pub name: String,
    pub line: usize,
    /// Whether the template allows for the parameter to be undefined here, as with `default`.
    pub is_tested: bool,
}

/// A template that several configs share may test for a parameter that only some of them declare. So a name
/// that is tested somewhere is refused only if it is surely a slip.
pub fn check(uses: &[ParameterUse], declared: &[&str]) -> Result<(), Error> {
    let mut unknown: BTreeMap<&str, Vec<&ParameterUse>> = BTreeMap::new();
    let known = BTreeSet::from_iter(declared);
    for named in uses.iter().filter(|named| !known.contains(&named.name.as_str())) {
        unknown.entry(&named.name).or_default().push(named);
    }
    for (name, uses) in unknown.into_iter().take(MAX_NAMES_CHECKED) {
        let meant = nearest(name, declared.iter().copied());
        let is_tested = uses.iter().any(|named| named.is_tested);
        if is_tested && !meant.is_some_and(|meant| is_surely_misspelt(name, meant)) {
            continue;
        }
        let line = uses.first().map(|named| named.line);
        return Err(Error::new(
            line,
            format!("unknown parameter `{name}`: {}", advice(name, meant, declared)),
        ));
    }
    Ok(())
}

fn advice(name: &str, meant: Option<&str>, declared: &[&str]) -> String {
    let with_dash = declared.iter().find(|known| known.starts_with(&format!("{name}-")));
    match (with_dash, meant) {
        (Some(known), _) => format!("a name with `-` is written `params[\"{known}\"]`"),
        (None, Some(meant)) => format!("did you mean `{meant}`?"),
        (None, None) if declared.is_empty() => "declare it under `parameters`".to_owned(),
        (None, None) => format!("declare it under `parameters`, which has {}", declared.join(", ")),
    }
}
