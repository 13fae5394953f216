//! The variable `params` of a Jinja template.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object, Serde};

use super::invalid_operation;
use crate::render::Params;
use crate::render::unusable::UnusableReads;

#[derive(Debug)]
struct ParamsMap {
    values: BTreeMap<String, Value>,
    unusable_reads: Arc<UnusableReads>,
}

pub fn to_value(params: &Params, unusable_reads: Arc<UnusableReads>) -> Value {
    let mut values = BTreeMap::new();
    for (name, value) in &params.values {
        values.insert(name.clone(), Serde(value).into());
    }
    for name in params.unusable.keys() {
        // minijinja stops at a value that holds an error, so no lookup is made with a stand-in.
        values.insert(name.clone(), invalid_operation("the parameter has no usable value").into());
    }
    Value::from_object(ParamsMap { values, unusable_reads })
}

impl Object for ParamsMap {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str()?;
        self.unusable_reads.record(name);
        self.values.get(name).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.unusable_reads.record_all();
        Enumerator::Values(self.values.keys().map(Value::from).collect())
    }

    /// Counting the parameters, as `if params` does, reads none of them.
    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(self.values.len())
    }
}
