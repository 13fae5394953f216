//! Named lists: those whose items are paired by name, so that other people's items can stand beside ours.
//!
//! Any other list is paired by position, and is ours as a whole.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::key::items;

/// How the items of a list are named.
#[derive(Clone, Copy)]
pub enum Naming {
    Field(&'static str),
    /// Each item is a name.
    Itself,
}

impl Naming {
    /// The naming that lists under this field have.
    pub fn of_field(field: &str) -> Option<Self> {
        match field {
            "containers" | "initContainers" | "env" | "volumes" | "imagePullSecrets" | "secrets" => {
                Some(Self::Field("name"))
            }
            "volumeMounts" => Some(Self::Field("mountPath")),
            "finalizers" => Some(Self::Itself),
            _ => None,
        }
    }

    /// As [`Naming::of_field`], but only if `list` is a list in which every item has a name of its own.
    pub fn of_list(field: &str, list: &Value) -> Option<Self> {
        let (naming, items) = (Self::of_field(field)?, list.as_array()?);
        let names: BTreeSet<&str> = items.iter().filter_map(|item| naming.name(item)).collect();
        (names.len() == items.len()).then_some(naming)
    }

    pub fn name(self, item: &Value) -> Option<&str> {
        match self {
            Self::Field(field) => item[field].as_str(),
            Self::Itself => item.as_str(),
        }
    }

    /// Gives `target` the name that `item` has.
    pub fn copy_name(self, item: &Value, target: &mut Value) {
        match self {
            Self::Field(field) => target[field] = item[field].clone(),
            Self::Itself => *target = item.clone(),
        }
    }

    pub fn index(self, list: &Value) -> ByName<'_> {
        let named = items(list).iter().filter_map(|item| Some((self.name(item)?, item)));
        ByName { naming: self, items: named.collect() }
    }
}

/// The items of one list.
pub struct ByName<'a> {
    naming: Naming,
    items: BTreeMap<&'a str, &'a Value>,
}

impl<'a> ByName<'a> {
    /// The item that has the same name as `other`.
    pub fn namesake(&self, other: &Value) -> Option<&'a Value> {
        self.items.get(self.naming.name(other)?).copied()
    }
}
