//! Answers a template's `lookup` calls from objects that have already been read.
//!
//! A render does no I/O. A lookup that has no answer yet ends the render with [`Error::Unanswered`]. The
//! caller then reads the objects in [`Lookups::asked`] and renders again.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use kube::core::SelectorExt;
use serde::Deserialize;
use serde_json::Value;

use super::{Error, Secrets, selector};

/// Lookups are limited because each different query costs an API request and a cached object.
const MAX_LOOKUPS: usize = 100;

/// The arguments of a `lookup`. An empty name asks for a list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Query {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// A label selector for the list, or empty for all objects.
    pub selector: String,
}

impl Query {
    /// Refuses a selector that the API server would refuse or ignore.
    fn check_selector(&self) -> Result<(), &'static str> {
        if !self.selector.is_empty() && !self.name.is_empty() {
            return Err("a selector is for a list, so the name must be \"\"");
        }
        selector::parse(&self.selector).map(drop)
    }
}

/// Keeps the objects that a [`Query::selector`] selects, where no API server does that.
pub fn retain_selected(objects: &mut Vec<Value>, selector: &str) {
    let Ok(selector) = selector::parse(selector) else { return objects.clear() };
    objects.retain(|object| {
        let labels = BTreeMap::deserialize(&object["metadata"]["labels"]).unwrap_or_default();
        selector.matches(&labels)
    });
}

/// The object or list (an empty map if it is missing), or why it could not be read.
pub type Answer = Result<Arc<Value>, String>;

/// The lookups that have been read so far.
pub type Answers = Arc<BTreeMap<Query, Answer>>;

/// Answers one render's lookups, and records which queries the render asked.
#[derive(Clone, Default)]
pub struct Lookups {
    answers: Answers,
    asked: Arc<Mutex<Vec<Query>>>,
}

impl Lookups {
    pub fn new(answers: Answers) -> Self {
        Self { answers, asked: Arc::default() }
    }

    /// Returns the answer to `query`, or the error that ends the render.
    pub fn get(&self, query: Query) -> Result<Arc<Value>, Error> {
        query.check_selector().map_err(|cause| Error::new(None, cause))?;
        let answer = self.answers.get(&query).cloned();
        self.record(query)?;
        match answer {
            Some(Ok(object)) => Ok(object),
            Some(Err(cause)) => Err(Error::new(None, cause)),
            None => Err(Error::Unanswered),
        }
    }

    fn record(&self, query: Query) -> Result<(), Error> {
        let mut asked = self.asked.lock().unwrap_or_else(PoisonError::into_inner);
        if asked.contains(&query) {
            return Ok(());
        }
        if asked.len() == MAX_LOOKUPS {
            return Err(Error::new(None, format!("more than the limit of {MAX_LOOKUPS} different lookups")));
        }
        asked.push(query);
        Ok(())
    }

    /// The values of the Secrets that the render has read.
    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        for object in self.found() {
            secrets.add(object);
        }
        secrets
    }

    /// Every query so far, answered or not.
    pub fn asked(&self) -> Vec<Query> {
        self.asked.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The objects and lists that the render has read.
    pub fn found(&self) -> impl Iterator<Item = &Value> {
        self.asked().into_iter().filter_map(|query| self.answers.get(&query)?.as_deref().ok())
    }
}
