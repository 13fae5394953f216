//! Reads objects from the API server whatever they hold.
//!
//! serde_json gives up at 128 levels, and the server stores far deeper objects. One of those, with our
//! label on it, would make its whole kind unreadable. So what lies too deep is skipped.

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::refusal::{NO_REPLY, Refusal};

/// Deeper than any template can render.
const MAX_DEPTH: usize = 110;

/// How deep an entry of `metadata.managedFields` lies in an object that is not part of a list or of a watch's event.
const DEPTH_OF_OWN_MANAGERS: usize = 4;

/// Reads a JSON object. In lists and in the events of watches it skips the field sets of `managedFields`, which are
/// half of an object's size and of use only to a step.
pub fn read_object(bytes: &[u8]) -> Result<Value, Refusal> {
    let top = Level { depth: 0, is_managed_fields: false };
    match top.deserialize(&mut serde_json::Deserializer::from_slice(bytes)) {
        Ok(object) if object.is_object() => Ok(object),
        // The parser's own message may quote the reply, and the reply may be a Secret.
        _ => Err(Refusal::new(NO_REPLY, "the API server's reply is not a JSON object")),
    }
}

/// Reads one value, and knows where in the object that value lies.
#[derive(Clone, Copy)]
struct Level {
    depth: usize,
    is_managed_fields: bool,
}

impl<'de> DeserializeSeed<'de> for Level {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        if self.depth > MAX_DEPTH {
            return IgnoredAny::deserialize(input).map(|_| Value::Null);
        }
        input.deserialize_any(Self { depth: self.depth + 1, ..self })
    }
}

macro_rules! scalars {
    ($($visit:ident: $scalar:ty),*) => {$(
        fn $visit<E>(self, value: $scalar) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Level {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            if self.is_managed_fields && key == "fieldsV1" && self.depth > DEPTH_OF_OWN_MANAGERS {
                entries.next_value::<IgnoredAny>()?;
            } else {
                let is_managed_fields = key == "managedFields";
                map.insert(key, entries.next_value_seed(Self { is_managed_fields, ..self })?);
            }
        }
        Ok(map.into())
    }
}
