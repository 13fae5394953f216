//! A tree of YAML nodes that remember where and how they were written, and its conversion to JSON.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::{Map, Value};

use super::{Scalar, YamlError};

/// A scalar, list or map. An alias is a copy of the node that it names.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub content: Content<'a>,
    /// A scalar's bytes in the text, quotes included. For a list or map only the start is known.
    pub range: Range<usize>,
    /// Whether a template's expression printed this list or map, or all or part of this scalar.
    pub printed: bool,
}

#[derive(Clone, Debug)]
pub enum Content<'a> {
    Scalar(Scalar<'a>),
    List(Vec<Node<'a>>),
    Map(Vec<(Node<'a>, Node<'a>)>),
}

impl<'a> Node<'a> {
    pub fn scalar(&self) -> Option<&Scalar<'a>> {
        match &self.content {
            Content::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// Whether this is the key `<<`, whose value is merged into its map.
    pub fn is_merge_key(&self) -> bool {
        !self.printed && self.scalar().is_some_and(Scalar::is_merge_key)
    }

    /// Calls `visit` with this node and all below it, in the text's order, each with its depth.
    pub fn walk<'n>(&'n self, depth: usize, visit: &mut impl FnMut(usize, &'n Self)) {
        visit(depth, self);
        match &self.content {
            Content::Scalar(_) => {}
            Content::List(items) => items.iter().for_each(|item| item.walk(depth + 1, visit)),
            Content::Map(entries) => {
                for (key, value) in entries {
                    key.walk(depth + 1, visit);
                    value.walk(depth + 1, visit);
                }
            }
        }
    }

    /// Calls `visit` with this node and all below it, children first, each with its depth.
    pub fn walk_mut(
        &mut self,
        depth: usize,
        visit: &mut impl FnMut(usize, &mut Self) -> Result<(), YamlError>,
    ) -> Result<(), YamlError> {
        match &mut self.content {
            Content::Scalar(_) => {}
            Content::List(items) => items.iter_mut().try_for_each(|item| item.walk_mut(depth + 1, visit))?,
            Content::Map(entries) => {
                for (key, value) in entries {
                    key.walk_mut(depth + 1, visit)?;
                    value.walk_mut(depth + 1, visit)?;
                }
            }
        }
        visit(depth, self)
    }

    pub fn into_value(self) -> Result<Value, YamlError> {
        match self.content {
            Content::Scalar(scalar) => {
                scalar.into_value().map_err(|cause| YamlError::invalid(self.range.start, cause))
            }
            Content::List(items) => items.into_iter().map(Self::into_value).collect(),
            Content::Map(entries) => {
                // If a key repeats, the later entry wins, whether it is written out or merged with `<<`.
                let mut map = Map::new();
                for (key, value) in entries {
                    if key.is_merge_key() {
                        value.merge_into(&mut map)?;
                    } else {
                        map.insert(key.into_key()?, value.into_value()?);
                    }
                }
                Ok(map.into())
            }
        }
    }

    fn into_key(self) -> Result<String, YamlError> {
        let key = match self.content {
            // A printed key is always a string, so that a label called `010` or `on` keeps its name.
            Content::Scalar(scalar) if self.printed => Ok(Cow::into_owned(scalar.text)),
            Content::Scalar(scalar) => scalar.into_key(),
            _ => Err("a key is a list or map"),
        };
        key.map_err(|cause| YamlError::invalid(self.range.start, cause))
    }

    fn merge_into(self, map: &mut Map<String, Value>) -> Result<(), YamlError> {
        let offset = self.range.start;
        let sources = match self.into_value()? {
            Value::Array(sources) => sources,
            source => vec![source],
        };
        // In a list of maps to merge, the first map wins, so it is applied last.
        for source in sources.into_iter().rev() {
            let Value::Object(source) = source else {
                return Err(YamlError::invalid(offset, "`<<` takes a map or a list of maps"));
            };
            map.extend(source);
        }
        Ok(())
    }
}
