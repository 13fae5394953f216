//! Finds the functions that Go templates can call, by name.
//!
//! Each file of functions lists them in a `FUNCTIONS` table. A function gets its arguments from a [`Call`],
//! and creates its result through the call's meter, so that all its work counts towards the render's limits.

mod builtin;
mod call;
mod case;
mod decimal;
mod dict;
mod encoding;
mod json;
mod json_writer;
mod list;
mod logic;
mod lookup;
mod number;
mod path;
mod quantity;
mod regex;
mod regex_dialect;
mod semver;
mod semver_constraint;
mod text;
mod toml;
mod url;
mod yaml;
mod yaml_writer;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

pub use self::call::Call;
pub use self::regex::RegexCache;
pub use self::semver::Version;
pub use self::yaml_writer::to_yaml;
use super::value::Value;
use super::{Result, fail};
use crate::render::spelling::suggestion;

/// Each row has a function's names, separated by spaces, then how many arguments it takes, then its code.
type FunctionTable = &'static [(&'static str, RangeInclusive<usize>, fn(&Call) -> Result<Value>)];

const UNLIMITED: usize = usize::MAX;

const TABLES: &[FunctionTable] = &[
    builtin::FUNCTIONS,
    case::FUNCTIONS,
    dict::FUNCTIONS,
    encoding::FUNCTIONS,
    json::FUNCTIONS,
    list::FUNCTIONS,
    logic::FUNCTIONS,
    lookup::FUNCTIONS,
    number::FUNCTIONS,
    path::FUNCTIONS,
    quantity::FUNCTIONS,
    regex::FUNCTIONS,
    semver::FUNCTIONS,
    text::FUNCTIONS,
    toml::FUNCTIONS,
    url::FUNCTIONS,
    yaml::FUNCTIONS,
];

/// The functions of sprig and Helm that are deliberately missing. Each row has a reason and the names
/// it covers.
pub const REFUSED: &[(&str, &str)] = &[
    (
        "it depends on the clock or the time zone",
        "ago date dateInZone date_in_zone dateModify date_modify durationRound htmlDate htmlDateInZone \
         mustDateModify must_date_modify mustToDate now toDate unixEpoch",
    ),
    (
        "it depends on chance, so the object would change at every render",
        "bcrypt encryptAES htpasswd randAlpha randAlphaNum randAscii randBytes randInt randNumeric \
         shuffle uuidv4",
    ),
    (
        "it handles key material, which belongs in a Secret that lookup can read",
        "buildCustomCert decryptAES derivePassword genCA genCAWithKey genPrivateKey genSelfSignedCert \
         genSelfSignedCertWithKey genSignedCert genSignedCertWithKey",
    ),
    ("it depends on the operator's host", "env expandenv getHostByName osBase osClean osDir osExt osIsAbs"),
    ("it depends on Go's own types", "call typeIs typeIsLike typeOf"),
    ("it never worked in the old operator: use define and template", "include tpl"),
    ("it has no use in a manifest", "hello js"),
];

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    argument_count: RangeInclusive<usize>,
    run: fn(&Call) -> Result<Value>,
}

static BY_NAME: LazyLock<BTreeMap<&str, Function>> = LazyLock::new(|| {
    let mut functions = BTreeMap::new();
    for (names, argument_count, run) in TABLES.iter().copied().flatten() {
        for name in names.split(' ') {
            functions.insert(name, Function { name, argument_count: argument_count.clone(), run: *run });
        }
    }
    functions
});

pub fn find(name: &str) -> Result<&'static Function> {
    if let Some(function) = BY_NAME.get(name) {
        return Ok(function);
    }
    match REFUSED.iter().find(|(_, names)| names.split(' ').any(|refused| refused == name)) {
        Some((reason, _)) => fail(format!("function {name:?} is not available: {reason}")),
        None => {
            fail(format!("function {name:?} is not defined{}", suggestion(name, BY_NAME.keys().copied())))
        }
    }
}

impl Function {
    pub fn check_argument_count(&self, given: usize) -> Result<()> {
        if self.argument_count.contains(&given) {
            return Ok(());
        }
        let or_more = match *self.argument_count.end() {
            UNLIMITED => " or more".to_owned(),
            most if most > *self.argument_count.start() => format!(" to {most}"),
            _ => String::new(),
        };
        fail(format!(
            "{}: wrong number of arguments: want {}{or_more}, got {given}",
            self.name,
            self.argument_count.start()
        ))
    }

    /// Runs the function, and puts its name in front of any error.
    pub fn call(&self, call: &Call) -> Result<Value> {
        (self.run)(call).map_err(|error| error.reword(|cause| format!("{}: {cause}", self.name)))
    }
}
