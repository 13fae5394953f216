//! Notices when a render reads a parameter that has no usable value.
//!
//! A template can test a value without failing, with `default` or `is defined`, and would then go on as if
//! the tenant had asked for nothing. So the read itself is recorded, and decides how the render ends.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::{Error, Params};

/// What one render has read of the unusable parameters.
#[derive(Debug)]
pub struct UnusableReads {
    messages: BTreeMap<String, String>,
    first_read: OnceLock<Error>,
}

impl UnusableReads {
    pub fn new(params: &Params) -> Self {
        Self { messages: params.unusable.clone(), first_read: OnceLock::new() }
    }

    /// Records a read of the parameter `name`, if it is unusable.
    pub fn record(&self, name: &str) {
        if let Some(message) = self.messages.get(name) {
            self.first_read
                .get_or_init(|| Error::UnusableParameter { name: name.to_owned(), message: message.clone() });
        }
    }

    /// Records a read of all parameters at once.
    pub fn record_all(&self) {
        if let Some(name) = self.messages.keys().next() {
            self.record(name);
        }
    }

    /// Fails if an unusable parameter has been read.
    pub fn check(&self) -> Result<(), Error> {
        match self.first_read.get() {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }
}
