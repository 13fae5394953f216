//! Small containers for work that waits. Each holds an item once, and frees its memory when empty.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::hash::Hash;
use std::ops::Bound;

use super::time::Time;
use crate::key::Name;

/// The first entry of `map` after `cursor`. A pass over all subjects keeps only such a cursor, and so needs no queue.
pub fn entry_after<'a, V>(map: &'a BTreeMap<Name, V>, cursor: Option<&Name>) -> Option<(&'a Name, &'a V)> {
    let start = cursor.map_or(Bound::Unbounded, Bound::Excluded);
    map.range((start, Bound::Unbounded)).next()
}

/// First in, first out.
pub struct Fifo<T> {
    order: VecDeque<T>,
    members: HashSet<T>,
}

impl<T> Default for Fifo<T> {
    fn default() -> Self {
        Self { order: VecDeque::new(), members: HashSet::new() }
    }
}

impl<T: Clone + Eq + Hash> Fifo<T> {
    pub fn push(&mut self, item: T) {
        if self.members.insert(item.clone()) {
            self.order.push_back(item);
        }
    }

    /// Lets an item that is not waiting yet go first.
    pub fn push_front(&mut self, item: T) {
        if self.members.insert(item.clone()) {
            self.order.push_front(item);
        }
    }

    pub fn pop(&mut self) -> Option<T> {
        let item = self.order.pop_front()?;
        self.members.remove(&item);
        if self.order.is_empty() {
            *self = Self::default();
        }
        Some(item)
    }

    fn remove(&mut self, item: &T) {
        self.members.remove(item);
        self.order.retain(|other| other != item);
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }
}

/// A queue for each owner, served in turns, so that a long one delays no other.
pub struct Turns<K, T> {
    queues: BTreeMap<K, Fifo<T>>,
    order: Fifo<K>,
}

impl<K, T> Default for Turns<K, T> {
    fn default() -> Self {
        Self { queues: BTreeMap::new(), order: Fifo::default() }
    }
}

impl<K: Clone + Ord + Hash, T: Clone + Eq + Hash> Turns<K, T> {
    pub fn push(&mut self, owner: &K, item: T) {
        self.queues.entry(owner.clone()).or_default().push(item);
        self.order.push(owner.clone());
    }

    pub fn pop(&mut self) -> Option<T> {
        let owner = self.order.pop()?;
        let queue = self.queues.get_mut(&owner)?;
        let item = queue.pop();
        if queue.is_empty() {
            self.queues.remove(&owner);
        } else {
            self.order.push(owner);
        }
        item
    }

    /// Takes all of an owner's items.
    pub fn remove(&mut self, owner: &K) -> VecDeque<T> {
        self.order.remove(owner);
        self.queues.remove(owner).unwrap_or_default().order
    }

    pub fn of(&self, owner: &K) -> impl Iterator<Item = &T> {
        self.queues.get(owner).into_iter().flat_map(|queue| &queue.order)
    }

    pub fn len_of(&self, owner: &K) -> usize {
        self.queues.get(owner).map_or(0, Fifo::len)
    }

    pub fn len(&self) -> usize {
        self.queues.values().map(Fifo::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }
}

/// Each item with the time at which it is due.
pub struct Timers<T> {
    order: BTreeSet<(Time, T)>,
    times: BTreeMap<T, Time>,
}

impl<T> Default for Timers<T> {
    fn default() -> Self {
        Self { order: BTreeSet::new(), times: BTreeMap::new() }
    }
}

impl<T: Clone + Ord> Timers<T> {
    /// Makes `item` due at `at`, unless it already is by then.
    pub fn set(&mut self, item: &T, at: Time) {
        if self.times.get(item).is_none_or(|&due| at < due) {
            self.cancel(item);
            self.times.insert(item.clone(), at);
            self.order.insert((at, item.clone()));
        }
    }

    pub fn cancel(&mut self, item: &T) {
        if let Some(at) = self.times.remove(item) {
            self.order.remove(&(at, item.clone()));
        }
    }

    pub fn retain(&mut self, is_kept: impl Fn(&T) -> bool) {
        self.times.retain(|item, _| is_kept(item));
        self.order.retain(|(_, item)| is_kept(item));
    }

    /// When the first item is due.
    pub fn next(&self) -> Option<Time> {
        self.order.first().map(|(at, _)| *at)
    }

    /// Takes an item that is due by `now`.
    pub fn pop(&mut self, now: Time) -> Option<T> {
        if self.next()? > now {
            return None;
        }
        let (_, item) = self.order.pop_first()?;
        self.times.remove(&item);
        Some(item)
    }
}
