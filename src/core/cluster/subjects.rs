//! The Namespaces, Groups, Users and Identities of the cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::Value;

use crate::core::subject::{Identity, Subject};
use crate::key::{ConfigKind, Kind, Name};

#[derive(Default)]
pub struct Subjects {
    omits_large_annotations: bool,
    by_kind: [BTreeMap<Name, Rc<Subject>>; 3],
    identities: BTreeMap<Name, Identity>,
    /// An Identity names its User by uid. These two give the names of both for a uid.
    identities_by_uid: Grouping,
    users_by_uid: Grouping,
    namespaces_by_team: Grouping,
    /// The teams that have lost a namespace, and have yet to be told.
    pub left_teams: Vec<Name>,
    /// For each kind that is being listed again, the names that the list has not brought yet.
    unlisted: BTreeMap<Kind, BTreeSet<Name>>,
}

/// A subject that selection and templates now see differently.
pub type Changed = (ConfigKind, Name);

/// Names, each with the name of its group.
#[derive(Default)]
struct Grouping(BTreeSet<(Name, Name)>);

impl Grouping {
    fn names<'a>(&'a self, group: &Name) -> impl Iterator<Item = &'a Name> + use<'a> {
        let group = group.clone();
        let from_first = self.0.range((group.clone(), Name::default())..);
        from_first.take_while(move |(other, _)| *other == group).map(|(_, name)| name)
    }

    fn update(&mut self, name: &Name, old_group: Option<&Name>, new_group: Option<&Name>) {
        if let Some(group) = old_group {
            self.0.remove(&(group.clone(), name.clone()));
        }
        if let Some(group) = new_group {
            self.0.insert((group.clone(), name.clone()));
        }
    }
}

impl Subjects {
    pub fn new(omits_large_annotations: bool) -> Self {
        Self { omits_large_annotations, ..Self::default() }
    }

    pub fn all(&self, kind: ConfigKind) -> &BTreeMap<Name, Rc<Subject>> {
        &self.by_kind[kind as usize]
    }

    pub fn identities(&self, user: &Subject) -> Vec<&Identity> {
        let names = user.user_uid.iter().flat_map(|uid| self.identities_by_uid.names(uid));
        names.filter_map(|name| self.identities.get(name)).collect()
    }

    pub fn in_team<'a>(&'a self, team: &Name) -> impl Iterator<Item = &'a Name> + use<'a> {
        self.namespaces_by_team.names(team)
    }

    pub fn has_teams(&self) -> bool {
        !self.namespaces_by_team.0.is_empty()
    }

    /// Stores an object of any kind that selection reads, or with `None` removes it. It `is_late` if the first list of
    /// its kind has ended.
    pub fn set(&mut self, kind: &Kind, name: &Name, object: Option<Value>, is_late: bool) -> Vec<Changed> {
        if let Some(unlisted) = self.unlisted.get_mut(kind) {
            unlisted.remove(name);
        }
        match ConfigKind::selecting(kind) {
            Some(kind) => {
                let read = if self.omits_large_annotations {
                    Subject::without_large_annotations
                } else {
                    Subject::new
                };
                self.set_subject(kind, name, object.map(read), is_late)
            }
            None if kind.as_str() == Kind::IDENTITY => {
                self.set_identity(name, object.as_ref().map(Identity::new))
            }
            None => Vec::new(),
        }
    }

    fn set_subject(
        &mut self,
        kind: ConfigKind,
        name: &Name,
        new: Option<Subject>,
        is_late: bool,
    ) -> Vec<Changed> {
        let subjects = &mut self.by_kind[kind as usize];
        let old = subjects.get(name);
        match (old, &new) {
            (Some(old), Some(new)) if old.has_same_content(new) => {
                old.version.set(new.version.get());
                return Vec::new();
            }
            (None, None) => return Vec::new(),
            _ => {}
        }
        let old_uid = old.and_then(|old| old.user_uid.as_ref());
        self.users_by_uid.update(name, old_uid, new.as_ref().and_then(|new| new.user_uid.as_ref()));
        if kind == ConfigKind::Namespace {
            let (old_team, new_team) = (old.and_then(|old| old.team()), new.as_ref().and_then(Subject::team));
            self.namespaces_by_team.update(name, old_team.as_ref(), new_team.as_ref());
            self.left_teams.extend(old_team.filter(|old| Some(old) != new_team.as_ref()));
        }
        let Some(mut new) = new else {
            subjects.remove(name);
            return vec![(kind, name.clone())];
        };
        new.came_late = old.filter(|old| old.created == new.created).map_or(is_late, |old| old.came_late);
        subjects.insert(name.clone(), new.into());
        vec![(kind, name.clone())]
    }

    fn set_identity(&mut self, name: &Name, new: Option<Identity>) -> Vec<Changed> {
        if self.identities.get(name) == new.as_ref() {
            return Vec::new();
        }
        let new_uid = new.as_ref().map(|new| new.user_uid.clone());
        let old = match new {
            Some(new) => self.identities.insert(name.clone(), new),
            None => self.identities.remove(name),
        };
        let old_uid = old.map(|old| old.user_uid);
        self.identities_by_uid.update(name, old_uid.as_ref(), new_uid.as_ref());
        let users = old_uid.iter().chain(&new_uid).flat_map(|uid| self.users_by_uid.names(uid));
        users.map(|user| (ConfigKind::User, user.clone())).collect()
    }

    pub fn begin_list(&mut self, kind: &Kind) {
        let names = match ConfigKind::selecting(kind) {
            Some(kind) => self.all(kind).keys().cloned().collect(),
            None if kind.as_str() == Kind::IDENTITY => self.identities.keys().cloned().collect(),
            None => return,
        };
        self.unlisted.insert(kind.clone(), names);
    }

    /// A list sends no deletions, so this removes what it has not brought.
    pub fn end_list(&mut self, kind: &Kind) -> Vec<Changed> {
        let gone = self.unlisted.remove(kind).unwrap_or_default();
        gone.iter().flat_map(|name| self.set(kind, name, None, true)).collect()
    }

    pub fn forget_kind(&mut self, kind: &Kind) {
        self.begin_list(kind);
        self.end_list(kind);
    }
}
