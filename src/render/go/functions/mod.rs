//! The functions that templates call, a file per family.
//!
//! A function takes its arguments through [`Call`], which checks their types as Go does and charges
//! for reading them, and makes its result through the meter.

mod builtin;
mod case;
mod cluster;
mod dict;
mod encoding;
mod json;
mod list;
mod logic;
mod number;
mod path;
mod regex;
mod regex_dialect;
mod semver;
mod text;
mod toml;
mod url;
mod yaml;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::LazyLock;

pub use self::regex::RegexCache;
pub use self::semver::Version;
pub use self::yaml::to_yaml;
use super::meter::Meter;
use super::syntax_tree::{Literal, Operand, Term};
use super::value::{Dict, DictType, IntType, Value};
use super::{Result, fail};
use crate::render::{Error, Lookups};

/// Functions: the names of each, how many arguments it takes, and what it does.
type Family = &'static [(&'static str, RangeInclusive<usize>, fn(&Call) -> Result<Value>)];

const MANY: usize = usize::MAX;

const FAMILIES: &[Family] = &[
    builtin::FAMILY,
    case::FAMILY,
    cluster::FAMILY,
    dict::FAMILY,
    encoding::FAMILY,
    json::FAMILY,
    list::FAMILY,
    logic::FAMILY,
    number::FAMILY,
    path::FAMILY,
    regex::FAMILY,
    semver::FAMILY,
    text::FAMILY,
    toml::FAMILY,
    url::FAMILY,
    yaml::FAMILY,
];

/// Reasons, and the functions that are refused for each.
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
    count: RangeInclusive<usize>,
    run: fn(&Call) -> Result<Value>,
}

pub fn find(name: &str) -> Result<&'static Function> {
    static BY_NAME: LazyLock<BTreeMap<&str, Function>> = LazyLock::new(|| {
        let rows = FAMILIES.iter().copied().flatten();
        rows.flat_map(|(names, count, run)| {
            names.split(' ').map(|name| (name, Function { name, count: count.clone(), run: *run }))
        })
        .collect()
    });
    if let Some(function) = BY_NAME.get(name) {
        return Ok(function);
    }
    match REFUSED.iter().find(|(_, names)| names.split(' ').any(|refused| refused == name)) {
        Some((reason, _)) => fail(format!("function {name:?} is not available: {reason}")),
        None => fail(format!("function {name:?} is not defined")),
    }
}

impl Function {
    pub fn check_argument_count(&self, given: usize) -> Result<()> {
        if self.count.contains(&given) {
            return Ok(());
        }
        let or_more = if *self.count.end() == MANY { " or more" } else { "" };
        fail(format!(
            "{}: wrong number of arguments: want {}{or_more}, got {given}",
            self.name,
            self.count.start()
        ))
    }

    pub fn call(&self, call: &Call) -> Result<Value> {
        (self.run)(call).map_err(|error| match error {
            Error::Failed { line, cause } => Error::Failed { line, cause: format!("{}: {cause}", self.name) },
            other => other,
        })
    }
}

/// One call's arguments, and what else a function may use.
pub struct Call<'a> {
    pub values: &'a [Value],
    /// The arguments as the template has them, which leaves out a piped one.
    pub written: &'a [Operand],
    pub meter: &'a Meter,
    pub lookups: &'a Lookups,
    pub regex_cache: &'a RegexCache,
}

impl<'a> Call<'a> {
    fn wrong_type<T>(&self, at: usize, wanted: &str) -> Result<T> {
        let got = match self.values.get(at) {
            Some(Value::Missing) => "a missing value",
            _ => self.argument(at).go_type(),
        };
        fail(format!("argument {} must be {wanted}, not {got}", at + 1))
    }

    /// Go converts a constant, but no other number, to the type that a function wants.
    fn is_constant(&self, at: usize) -> bool {
        matches!(
            self.written.get(at),
            Some(Operand { term: Term::Literal(Literal::Int(_) | Literal::Float(_)), .. })
        )
    }

    pub fn argument(&self, at: usize) -> &'a Value {
        self.values.get(at).filter(|value| !value.is_absent()).unwrap_or(&Value::Nil)
    }

    /// The arguments from `start` on, each taken as `take` takes it.
    fn arguments_from<T>(&self, start: usize, take: impl Fn(&Self, usize) -> Result<T>) -> Result<Vec<T>> {
        (start..self.values.len()).map(|at| take(self, at)).collect()
    }

    fn arguments(&self) -> impl Iterator<Item = &'a Value> {
        (0..self.values.len()).map(|at| self.argument(at))
    }

    pub fn text(&self, at: usize) -> Result<&'a [u8]> {
        match self.argument(at) {
            Value::Text(text) => self.meter.charge_bytes(text.len()).map(|()| &**text),
            _ => self.wrong_type(at, "a string"),
        }
    }

    /// Text that is gone through piece by piece, which costs more than copying it.
    fn text_to_scan(&self, at: usize) -> Result<&'a [u8]> {
        let text = self.text(at)?;
        self.meter.charge_steps(text.len() / 3).map(|()| text)
    }

    fn utf8_text(&self, at: usize) -> Result<std::borrow::Cow<'a, str>> {
        self.text_to_scan(at).map(String::from_utf8_lossy)
    }

    pub fn int(&self, at: usize) -> Result<i64> {
        match *self.argument(at) {
            Value::Int(number, IntType::Int) => Ok(number),
            Value::Float(number) if self.is_constant(at) && number == (number as i64) as f64 => {
                Ok(number as i64)
            }
            _ => self.wrong_type(at, "an int (the function int converts)"),
        }
    }

    fn float(&self, at: usize) -> Result<f64> {
        match *self.argument(at) {
            Value::Float(number) => Ok(number),
            Value::Int(number, _) if self.is_constant(at) => Ok(number as f64),
            _ => self.wrong_type(at, "a float64"),
        }
    }

    fn list(&self, at: usize) -> Result<&'a [Value]> {
        match self.argument(at) {
            Value::List(list) => self.meter.charge_bytes(size_of_val(&*list.items)).map(|()| &*list.items),
            _ => self.wrong_type(at, "a list"),
        }
    }

    /// A missing value is a nil dict.
    fn dict(&self, at: usize) -> Result<Rc<Dict>> {
        match self.values.get(at) {
            Some(Value::Dict(dict)) if dict.dict_type != DictType::Text => Ok(dict.clone()),
            Some(Value::Missing) => self.meter.new_nil_dict(DictType::Any),
            _ => self.wrong_type(at, "a dict"),
        }
    }
}
