//! Notices when a render reads a parameter that has no usable value, or an annotation that was omitted.
//!
//! A template can test a value without failing, with `default` or `is defined`, and would then go on as if
//! the tenant had asked for nothing. So the read itself is recorded, and decides how the render ends.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::omitted::omitted_keys;
use super::{Error, Params};

/// The unusable entries of one map, and what one render has read of them.
#[derive(Debug)]
pub struct UnusableReads {
    errors: BTreeMap<String, Error>,
    /// It is shared by all the maps of a render.
    first_read: Arc<OnceLock<Error>>,
}

impl UnusableReads {
    pub fn new(params: &Params) -> Self {
        let error = |(name, message): (&String, &String)| {
            (name.clone(), Error::UnusableParameter { name: name.clone(), message: message.clone() })
        };
        Self { errors: params.unusable.iter().map(error).collect(), first_read: Arc::default() }
    }

    /// The same for the subject's annotations, if any of those is omitted.
    pub fn of_annotations(&self, subject: &Value) -> Option<Self> {
        let errors = BTreeMap::from_iter(omitted_keys(subject).map(|key| (key.clone(), Error::Omitted)));
        (!errors.is_empty()).then(|| Self { errors, first_read: self.first_read.clone() })
    }

    pub fn is_unusable(&self, name: &str) -> bool {
        self.errors.contains_key(name)
    }

    /// Records a read of the entry `name`, if it is unusable.
    pub fn record(&self, name: &str) {
        if let Some(error) = self.errors.get(name) {
            self.first_read.get_or_init(|| error.clone());
        }
    }

    /// Records a read of all entries at once.
    pub fn record_all(&self) {
        if let Some(name) = self.errors.keys().next() {
            self.record(name);
        }
    }

    /// Fails if an unusable entry has been read.
    pub fn check(&self) -> Result<(), Error> {
        match self.first_read.get() {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }
}
