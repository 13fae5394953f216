//! The one table that says which renders a change makes stale.
//!
//! What every subject of a config reads alike is recorded once for the config, so the table stays small.
//! A dependency that names its own readers, such as a subject, a revision or one pair's grant, needs no row.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::change::Dependency;
use crate::key::{ConfigKey, Kind, Pair};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reader {
    /// A config, for every subject.
    Config(ConfigKey),
    Pair(Pair),
}

#[derive(Default)]
pub struct Dependencies {
    readers: BTreeMap<Dependency, BTreeSet<Reader>>,
    read: BTreeMap<Reader, Vec<Dependency>>,
}

impl Dependencies {
    pub fn readers(&self, dependency: &Dependency) -> impl ExactSizeIterator<Item = &Reader> + use<'_> {
        const NONE: &BTreeSet<Reader> = &BTreeSet::new();
        self.readers.get(dependency).unwrap_or(NONE).iter()
    }

    pub fn read_by(&self, reader: &Reader) -> &[Dependency] {
        self.read.get(reader).map_or(&[], Vec::as_slice)
    }

    /// The kinds that a render depends on.
    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.readers.range(Dependency::Kind(Kind::parse(""))..).map_while(
            |(dependency, _)| match dependency {
                Dependency::Kind(kind) => Some(kind),
                _ => None,
            },
        )
    }

    /// Records a read, and says whether the dependency had no reader before.
    pub fn add(&mut self, reader: &Reader, dependency: &Dependency) -> bool {
        if self.read_by(reader).contains(dependency) {
            return false;
        }
        self.read.entry(reader.clone()).or_default().push(dependency.clone());
        let readers = self.readers.entry(dependency.clone()).or_default();
        readers.insert(reader.clone());
        readers.len() == 1
    }

    /// Forgets all that `reader` has read but `kept`, and returns the dependencies that have no reader left.
    pub fn keep_only(&mut self, reader: &Reader, kept: &[Dependency]) -> Vec<Dependency> {
        let Some(read) = self.read.get_mut(reader) else { return Vec::new() };
        let dropped: Vec<Dependency> = read.extract_if(.., |dependency| !kept.contains(dependency)).collect();
        read.shrink_to_fit();
        if read.is_empty() {
            self.read.remove(reader);
        }
        let mut unread = Vec::new();
        for dependency in dropped {
            let Some(readers) = self.readers.get_mut(&dependency) else { continue };
            readers.remove(reader);
            if readers.is_empty() {
                self.readers.remove(&dependency);
                unread.push(dependency);
            }
        }
        unread
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.readers.is_empty() && self.read.is_empty()
    }
}
