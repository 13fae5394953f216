//! The values that a Go template works with. Each keeps as much of its Go type as a template can observe.

use std::cell::{OnceCell, Ref, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::Result;
use super::functions::Version;
use super::meter::Meter;
use super::subject::Struct;
use crate::render::unusable::UnusableReads;

/// A Go string, which need not be UTF-8: `b64dec` and `trunc` deal in bytes.
pub type Bytes = Arc<[u8]>;
pub type Entries = BTreeMap<Bytes, Value>;

#[derive(Clone)]
pub enum Value {
    /// The result of looking up a key that a dict lacks. Any field of it is missing too.
    Missing,
    /// A nil that a list or dict holds. Asking for its fields is an error.
    Nil,
    Bool(bool),
    Int(i64, IntType),
    Float(f64),
    Text(Bytes),
    /// A string with a Go type of its own, such as `types.UID`. As in Go, string functions do not accept it.
    Named(Rc<NamedString>),
    List(Rc<List>),
    Dict(Rc<Dict>),
    Struct(Rc<Struct>),
    Pointer(Option<Rc<Value>>),
    Time(jiff::Timestamp, TimeType),
    Version(Rc<Version>),
}

pub struct NamedString {
    pub go_type: &'static str,
    pub text: Bytes,
}

#[derive(Clone, Copy, PartialEq)]
pub enum IntType {
    Int,
    Int64,
    Uint8,
    Uint64,
    Month,
    Weekday,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TimeType {
    /// `metav1.Time`, the type of a subject's timestamps. It wraps `time.Time` and hides some of its methods.
    Kubernetes,
    /// `time.Time`.
    Go,
}

pub const ANY_LIST: &str = "[]interface {}";
pub const TEXT_LIST: &str = "[]string";

pub struct List {
    pub items: Vec<Value>,
    pub go_type: &'static str,
    /// A nil slice is empty, and `null` in JSON.
    pub is_nil: bool,
}

/// A map with string keys. It is shared and mutable, as Go's maps are.
pub struct Dict {
    /// Values are read through [`Self::get`] and [`Self::read_all`], which notice an unusable parameter.
    pub entries: RefCell<Entries>,
    pub dict_type: DictType,
    /// Whether the dict started as a nil map. It stops being nil when it gets an entry.
    pub created_nil: bool,
    /// This is set only in `.Params` and `.Annotations`.
    pub unusable_reads: OnceCell<Rc<UnusableReads>>,
}

/// The Go type of a dict's values.
#[derive(Clone, Copy, PartialEq)]
pub enum DictType {
    /// `map[string]interface {}`, which is what sprig's dict functions take.
    Any,
    /// `map[string]string`, as `split` returns it. The dict functions refuse this type, as they do in Go.
    Text,
    /// The `map[string]string` of labels or annotations. Unlike in Go, the dict functions accept it.
    Labels,
}

impl Dict {
    pub fn new(dict_type: DictType, created_nil: bool) -> Self {
        Self { entries: RefCell::default(), dict_type, created_nil, unusable_reads: OnceCell::new() }
    }

    pub fn get(&self, key: &[u8]) -> Option<Value> {
        if let Some(reads) = self.unusable_reads.get() {
            reads.record(&String::from_utf8_lossy(key));
        }
        self.entries.borrow().get(key).cloned()
    }

    pub fn read_all(&self) -> Ref<'_, Entries> {
        if let Some(reads) = self.unusable_reads.get() {
            reads.record_all();
        }
        self.entries.borrow()
    }

    pub fn len(&self) -> usize {
        self.entries.borrow().len()
    }

    pub fn is_nil(&self) -> bool {
        self.created_nil && self.len() == 0
    }

    /// Copies the entries into a list of alternating keys and values.
    ///
    /// Code that recurses uses this instead of [`Self::snapshot`]. Every level holds a copy at the same time,
    /// and the meter counts a list as memory in use.
    pub fn keys_and_values(&self, meter: &Meter) -> Result<Rc<List>> {
        let entries = self.read_all();
        let items = entries.iter().flat_map(|(key, item)| [Value::Text(key.clone()), item.clone()]);
        meter.new_shared_list(ANY_LIST, items.map(Ok))
    }

    /// A copy of the entries, which stays as it is while the dict changes.
    pub fn snapshot(&self, meter: &Meter) -> Result<Vec<(Bytes, Value)>> {
        meter.charge_steps(self.len())?;
        Ok(self.read_all().iter().map(|(key, value)| (key.clone(), value.clone())).collect())
    }
}

impl Value {
    pub fn int(number: impl TryInto<i64>) -> Self {
        Self::Int(number.try_into().unwrap_or(i64::MAX), IntType::Int)
    }

    pub fn int64(number: i64) -> Self {
        Self::Int(number, IntType::Int64)
    }

    /// The bytes of a plain or named string.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Text(text) => Some(text),
            Self::Named(named) => Some(&named.text),
            _ => None,
        }
    }

    /// What a pointer points to, or else the value itself.
    pub fn dereference(&self) -> &Self {
        if let Self::Pointer(Some(target)) = self { target } else { self }
    }

    /// Whether this is no value at all, as opposed to a nil of some type.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Missing | Self::Nil)
    }

    pub fn is_nil(&self) -> bool {
        match self {
            Self::Missing | Self::Nil | Self::Pointer(None) => true,
            Self::List(list) => list.is_nil,
            Self::Dict(dict) => dict.is_nil(),
            _ => false,
        }
    }

    /// Whether `if` takes this value for true. A false value is what sprig's `empty` and JSON's
    /// `omitempty` mean.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Missing | Self::Nil | Self::Pointer(None) => false,
            Self::Bool(truth) => *truth,
            Self::Int(number, _) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Text(_) | Self::Named(_) => self.as_bytes().is_some_and(|text| !text.is_empty()),
            Self::List(list) => !list.items.is_empty(),
            Self::Dict(dict) => dict.len() > 0,
            Self::Struct(_) | Self::Pointer(_) | Self::Time(..) | Self::Version(_) => true,
        }
    }

    pub fn go_type(&self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "<nil>",
            Self::Int(_, IntType::Month) => "time.Month",
            Self::Int(_, IntType::Weekday) => "time.Weekday",
            Self::Named(named) => named.go_type,
            Self::List(list) => list.go_type,
            Self::Dict(dict) if dict.dict_type == DictType::Any => "map[string]interface {}",
            Self::Dict(_) => "map[string]string",
            Self::Struct(fields) => fields.go_type(),
            Self::Time(_, TimeType::Kubernetes) => "v1.Time",
            Self::Time(_, TimeType::Go) => "time.Time",
            Self::Version(_) => "*semver.Version",
            _ => self.kind(),
        }
    }

    /// Go's `reflect.Kind`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "invalid",
            Self::Bool(_) => "bool",
            Self::Int(_, IntType::Int64) => "int64",
            Self::Int(_, IntType::Uint8) => "uint8",
            Self::Int(_, IntType::Uint64) => "uint64",
            Self::Int(..) => "int",
            Self::Float(_) => "float64",
            Self::Text(_) | Self::Named(_) => "string",
            Self::List(_) => "slice",
            Self::Dict(_) => "map",
            Self::Struct(_) | Self::Time(..) => "struct",
            Self::Pointer(_) | Self::Version(_) => "ptr",
        }
    }

    /// Go's `reflect.DeepEqual`, for which types must match too.
    pub fn equals(&self, other: &Self, meter: &Meter) -> Result<bool> {
        let _level = meter.descend()?;
        if self.go_type() != other.go_type() || self.is_nil() != other.is_nil() {
            return Ok(false);
        }
        if let (Some(left), Some(right)) = (self.as_bytes(), other.as_bytes()) {
            meter.charge_bytes(left.len().min(right.len()))?;
            return Ok(left == right);
        }
        Ok(match (self.dereference(), other.dereference()) {
            (Self::Bool(left), Self::Bool(right)) => left == right,
            (Self::Int(left, _), Self::Int(right, _)) => left == right,
            (Self::Float(left), Self::Float(right)) => left == right,
            (Self::Time(left, _), Self::Time(right, _)) => left == right,
            (Self::Version(left), Self::Version(right)) => left == right,
            (Self::List(left), Self::List(right)) => all_equal(&left.items, &right.items, meter)?,
            (Self::Struct(left), Self::Struct(right)) => all_equal(&left.values, &right.values, meter)?,
            (Self::Dict(left), Self::Dict(right)) => dicts_equal(left, right, meter)?,
            _ => self.is_nil(),
        })
    }
}

fn all_equal(left: &[Value], right: &[Value], meter: &Meter) -> Result<bool> {
    for (left, right) in left.iter().zip(right) {
        if !left.equals(right, meter)? {
            return Ok(false);
        }
    }
    Ok(left.len() == right.len())
}

fn dicts_equal(left: &Dict, right: &Dict, meter: &Meter) -> Result<bool> {
    if left.len() != right.len() {
        return Ok(false);
    }
    let left = left.keys_and_values(meter)?;
    let right = right.keys_and_values(meter)?;
    all_equal(&left.items, &right.items, meter)
}
