//! What exists: the kinds that are served, the subjects, their settings and teams, and the objects that templates
//! look up.
//!
//! This part also keeps the state of every watch, since "does not exist" means something only once a list has ended.

mod discovery;
mod lookups;
mod reads;
mod settings;
mod store;
mod subjects;
mod suspects;
mod teams;
mod tenancy;
#[cfg(test)]
mod tests;
mod watches;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::Value;

pub use lookups::{as_templates_see, check_lookup, objects_in};
pub use reads::DueLookup;
pub use settings::{AllAsks, Settings, digest_as_released, read_asks, settings_digest};
pub use store::status_digest;
pub use teams::{NamespaceRequest, RequestRules, Team};
pub use tenancy::Tenancy;
pub use watches::{Listing, NeededWatches};

use crate::catalog::{API_KINDS, Catalog};
use crate::core::change::{Change, Dependency, LookupId};
use crate::core::messages::{Effect, Scope, WatchEvent, WatchKey};
use crate::core::subject::{Identity, Subject};
use crate::core::time::{SECOND, Time};
use crate::key::{ConfigKind, Kind, Name, ObjectKey, Pair};
use crate::render::Answers;
use discovery::Discovery;
use lookups::Lookups;
use subjects::Subjects;
use watches::Watches;

/// Lets the deletions of many settings or requests, or of one over and over, cost one discovery.
const DELETION_CHECK_DELAY: Time = 500;

pub struct Cluster {
    catalog: Catalog,
    discovery: Discovery,
    watches: Watches,
    subjects: Subjects,
    tenancy: Tenancy,
    lookups: Lookups,
    caught_up_at: Time,
}

impl Default for Cluster {
    fn default() -> Self {
        Self {
            catalog: Catalog::before_discovery(),
            discovery: Discovery::default(),
            watches: Watches::default(),
            subjects: Subjects::default(),
            tenancy: Tenancy::default(),
            lookups: Lookups::default(),
            caught_up_at: 0,
        }
    }
}

// What the later parts ask.
impl Cluster {
    pub fn new(omits_large_annotations: bool) -> Self {
        Self { subjects: Subjects::new(omits_large_annotations), ..Self::default() }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn subjects(&self, kind: ConfigKind) -> &BTreeMap<Name, Rc<Subject>> {
        self.subjects.all(kind)
    }

    pub fn subject(&self, pair: &Pair) -> Option<&Rc<Subject>> {
        self.subjects.all(pair.config.kind).get(&pair.subject)
    }

    pub fn namespace(&self, name: &Name) -> Option<&Rc<Subject>> {
        self.subjects.all(ConfigKind::Namespace).get(name)
    }

    pub fn identities(&self, user: &Subject) -> Vec<&Identity> {
        self.subjects.identities(user)
    }

    /// By namespace.
    pub fn settings(&self) -> &BTreeMap<Name, Box<Settings>> {
        self.tenancy.settings.all()
    }

    /// The settings of the pair's subject, if that is a Namespace.
    pub fn settings_of(&self, pair: &Pair) -> Option<&Settings> {
        self.settings()
            .get(&pair.subject)
            .filter(|_| pair.config.kind == ConfigKind::Namespace)
            .map(Box::as_ref)
    }

    pub fn settings_listing(&self) -> Listing {
        self.first_listing(&WatchKey::settings())
    }

    pub fn tenancy(&self) -> &Tenancy {
        &self.tenancy
    }

    /// The Team with this name. One that may have gone with its CRD still counts.
    pub fn team(&self, name: &Name) -> Option<&Rc<Team>> {
        self.tenancy.teams.all().get(name).map(|stored| &stored.content)
    }

    /// Whether it is known which totals a Team of this name gives, if any.
    pub fn knows_budget_of(&self, team: &Name) -> bool {
        let is_listed = self.first_listing(&WatchKey::teams()) == Listing::Done;
        is_listed && self.team(team).is_none_or(|team| team.budget.is_some())
    }

    /// The namespaces that have the team's label.
    pub fn namespaces_in<'a>(&'a self, team: &Name) -> impl Iterator<Item = &'a Rc<Subject>> + use<'a> {
        self.subjects.in_team(team).filter_map(|name| self.namespace(name))
    }

    pub fn has_namespaces_in_teams(&self) -> bool {
        self.subjects.has_teams()
    }

    /// Whether renders of namespaces have to wait for the first list of settings or of Teams.
    pub fn awaits_tenancy(&self) -> bool {
        [WatchKey::settings(), WatchKey::teams()]
            .iter()
            .any(|watch| self.first_listing(watch) == Listing::Pending)
    }

    pub fn answers(&self) -> &Answers {
        self.lookups.answers()
    }

    /// Whether a newer answer to the lookup may be on its way.
    pub fn is_lookup_behind(&self, id: &LookupId) -> bool {
        self.lookups.is_behind(id)
    }

    pub fn looked_up_kinds(&self) -> impl Iterator<Item = &Kind> {
        self.lookups.kinds()
    }

    pub fn is_watching(&self, key: &WatchKey) -> bool {
        self.watches.latest_list(key).is_some()
    }

    /// How the latest list of a watch stands. One that does not run yet is pending, if its kind is served.
    pub fn listing(&self, key: &WatchKey) -> Listing {
        match (self.watches.latest_list(key), self.catalog.resource(&key.kind)) {
            (Some(listing), _) => listing.clone(),
            (None, Some(_)) => Listing::Pending,
            (None, None) => Listing::Failed(self.catalog.why_missing(&key.kind)),
        }
    }

    /// How the first list of a watch stands. Configs and subjects stay usable while they are listed again.
    pub fn first_listing(&self, key: &WatchKey) -> Listing {
        if self.watches.has_listed(key) { Listing::Done } else { self.listing(key) }
    }

    /// Whether all that selection reads for one kind of config has been listed.
    pub fn subjects_listing(&self, kind: ConfigKind) -> Listing {
        let mut listings = kind.inputs().map(|input| self.first_listing(&WatchKey::bodies(&input)));
        listings.find(|listing| *listing != Listing::Done).unwrap_or(Listing::Done)
    }

    /// Whether every config is known. Before that, an object without a claim proves nothing.
    pub fn knows_configs(&self) -> bool {
        let is_known =
            |kind: Kind| self.catalog.is_gone(&kind) || self.watches.has_listed(&WatchKey::bodies(&kind));
        self.discovery.has_answered() && ConfigKind::ALL.map(ConfigKind::kind).into_iter().all(is_known)
    }

    /// After an outage the configs may be other ones, since etcd may have been restored from a backup.
    pub fn is_listing_configs(&self) -> bool {
        self.watches.pending().any(|key| ConfigKind::of(&key.kind).is_some())
    }

    /// Whether each watch has listed, or has failed to.
    pub fn have_watches_answered(&self) -> bool {
        self.watches.keys().all(|key| self.first_listing(key) != Listing::Pending)
    }

    /// The kinds that are listed at intervals since they cannot be watched, and why.
    pub fn watch_failures(&self) -> impl Iterator<Item = (&Kind, &str)> {
        self.watches.watch_failures().map(|(key, cause)| (&key.kind, cause))
    }

    /// Whether a recent deletion of a config or a subject of this kind may have come from the deletion of its CRD.
    pub fn may_be_losing(&self, kind: &Kind) -> bool {
        self.discovery.suspects(kind)
    }

    /// When the changes that watches are holding back will have come.
    pub fn caught_up_at(&self) -> Time {
        self.caught_up_at
    }

    pub fn wake_at(&self) -> [Option<Time>; 2] {
        [self.discovery.wake_at(), self.lookups.wake_at()]
    }

    #[cfg(test)]
    pub fn has_no_lookups(&self) -> bool {
        self.lookups.is_empty()
    }
}

// Discovery and the set of watches.
impl Cluster {
    /// The discovery to run now, if one is due. The first waits for the watches on CRDs, so that no change is missed.
    pub fn begin_discovery(&mut self, now: Time) -> Option<Effect> {
        if self.discovery.wake_at()? > now {
            return None;
        }
        let api_watches = API_KINDS.map(|kind| WatchKey::unfiltered(&Kind::parse(kind)));
        if api_watches.iter().any(|key| self.first_listing(key) == Listing::Pending) {
            return None;
        }
        self.discovery.begin(now);
        self.tenancy.begin_discovery();
        self.lookups.begin_discovery();
        let inputs = self.watches.keys().filter(|key| !key.scope.is_filtered()).map(|key| key.kind.clone());
        let mut kinds: BTreeSet<Kind> = inputs.collect();
        kinds.extend(ConfigKind::ALL.map(ConfigKind::kind));
        kinds.extend(self.catalog.being_removed.iter().cloned());
        kinds.retain(|kind| !self.catalog.is_built_in(kind));
        Some(Effect::Discover(kinds.into_iter().collect()))
    }

    /// Takes in the answer to a discovery, which is `None` if that failed.
    pub fn end_discovery(&mut self, now: Time, catalog: Option<Catalog>) -> Vec<Change> {
        let Some(mut catalog) = catalog else {
            self.discovery.fail(now);
            return Vec::new();
        };
        self.discovery.succeed();
        self.lookups.end_discovery();
        catalog.keep_stale_groups_of(&self.catalog);
        let changed_kinds = catalog.kinds_that_differ(&self.catalog);
        let earlier = std::mem::replace(&mut self.catalog, catalog);
        if self.watches.keys().any(|key| self.catalog.resource(&key.kind).is_none()) {
            self.discovery.note_kind_missing(now);
        }
        let mut changes = vec![Change::Discovery];
        changes.extend(self.tenancy.end_discovery(&earlier, &self.catalog, &self.subjects));
        for kind in changed_kinds {
            self.lookups.outdate_kind(now, &kind, &self.catalog);
            changes.push(Change::Watch(kind.clone()));
            changes.push(Change::Input(Dependency::Kind(kind)));
        }
        changes
    }

    /// Keeps asking for an aggregated API that is down, if one of these kinds belongs to it.
    pub fn await_stale_groups<'a>(&mut self, now: Time, mut kinds_in_use: impl Iterator<Item = &'a Kind>) {
        if kinds_in_use.any(|kind| self.catalog.stale_groups.contains(kind.group())) {
            self.discovery.note_kind_missing(now);
        }
    }

    pub fn suspect_crd_deletion(&mut self, now: Time, kind: &Kind) {
        self.discovery.suspect(now, kind);
    }

    /// Stops the watches that are not needed, and forgets what they brought. That is no news of any deletion.
    pub fn stop_unneeded_watches(&mut self, needed: &NeededWatches) -> Vec<WatchKey> {
        let stopped = self.watches.stop_unneeded(needed, &self.catalog);
        for key in stopped.iter().filter(|key| key.scope == Scope::All) {
            self.subjects.forget_kind(&key.kind);
            self.tenancy.begin_list(&key.kind);
        }
        stopped
    }

    pub fn start_needed_watches(&mut self, needed: NeededWatches) -> Vec<Effect> {
        self.watches.start_needed(needed, &self.catalog)
    }
}

// The events of watches.
impl Cluster {
    pub fn observe(&mut self, now: Time, key: &WatchKey, event: WatchEvent) -> Vec<Change> {
        match event {
            WatchEvent::Listing => {
                self.watches.set_listing(key, Listing::Pending);
                self.subjects.begin_list(&key.kind);
                self.tenancy.begin_list(&key.kind);
                Vec::new()
            }
            WatchEvent::Listed => self.end_list(now, key, Listing::Done),
            WatchEvent::ListFailed(cause) => {
                self.end_list(now, key, Listing::Failed(format!("cannot list {}: {cause}", key.kind)))
            }
            WatchEvent::Applied(object) => self.observe_object(now, key, object, true),
            WatchEvent::Deleted(object) => self.observe_object(now, key, object, false),
            WatchEvent::WatchFailed(cause) => self.set_watch_failure(key, Some(cause)),
            WatchEvent::WatchResumed => self.set_watch_failure(key, None),
            WatchEvent::Delayed(delay) => {
                self.caught_up_at = now + delay;
                Vec::new()
            }
            WatchEvent::KindNotFound => {
                self.discovery.request(now + SECOND);
                Vec::new()
            }
        }
    }

    fn set_watch_failure(&mut self, key: &WatchKey, cause: Option<String>) -> Vec<Change> {
        self.watches.set_watch_failure(key, cause);
        vec![Change::Watch(key.kind.clone())]
    }

    fn end_list(&mut self, now: Time, key: &WatchKey, outcome: Listing) -> Vec<Change> {
        let is_first = !self.watches.has_listed(key);
        let is_done = outcome == Listing::Done;
        let had_failed = matches!(self.listing(key), Listing::Failed(_));
        self.watches.set_listing(key, outcome);

        let mut changes = vec![Change::Watch(key.kind.clone())];
        let brings_first_subjects = is_first && key.scope == Scope::All;
        if brings_first_subjects || had_failed || !is_done {
            changes.push(Change::Input(Dependency::Kind(key.kind.clone())));
        }
        if !key.scope.is_filtered() && (is_done || is_first) {
            self.lookups.outdate_kind(now, &key.kind, &self.catalog);
        }
        if is_done && key.scope == Scope::Metadata && API_KINDS.contains(&key.kind.as_str()) {
            self.discovery.request(now);
        }
        if is_done && key.scope == Scope::All {
            let gone = self.subjects.end_list(&key.kind);
            changes.extend(self.report_subjects(now, &key.kind, gone, false));
            self.tenancy.end_list(&key.kind);
            self.check_deletions(now);
        }
        changes
    }

    fn observe_object(&mut self, now: Time, watch: &WatchKey, object: Value, exists: bool) -> Vec<Change> {
        if watch.scope.is_filtered() {
            return Vec::new();
        }
        let key = ObjectKey::of(&watch.kind, &object);
        // The end of a list has every lookup of its kind read again, and discovery run.
        if self.listing(watch) == Listing::Done {
            if API_KINDS.contains(&key.kind.as_str()) {
                self.discovery.note_api_changed(now);
            }
            self.lookups.outdate_object(now, &key);
        }
        if Tenancy::KINDS.contains(&key.kind.as_str()) {
            let changes = if exists {
                self.tenancy.store(&key, &object, &self.subjects)
            } else {
                self.tenancy.delete(&key, &self.subjects)
            };
            self.check_deletions(now);
            // The end of the first list has everything rendered.
            return if self.watches.has_listed(watch) { changes } else { Vec::new() };
        }
        let changed =
            self.subjects.set(&key.kind, &key.name, exists.then_some(object), self.watches.has_listed(watch));
        self.report_subjects(now, &key.kind, changed, exists)
    }

    fn check_deletions(&mut self, now: Time) {
        if self.tenancy.has_unchecked_deletions() {
            self.discovery.request(now + DELETION_CHECK_DELAY);
        }
    }

    /// Takes in the reply to our write of a status, unless the watch has told of a deletion meanwhile.
    pub fn store_reported(&mut self, key: &ObjectKey, object: &Value) -> Vec<Change> {
        if self.tenancy.is_live(key) { self.tenancy.store(key, object, &self.subjects) } else { Vec::new() }
    }

    fn report_subjects(
        &mut self,
        now: Time,
        kind: &Kind,
        changed: Vec<subjects::Changed>,
        exist: bool,
    ) -> Vec<Change> {
        if !exist && !changed.is_empty() && !self.catalog.is_built_in(kind) {
            self.discovery.suspect(now, kind);
        }
        // Until the first list has ended nothing is rendered, and then everything is.
        let listed = changed.into_iter().filter(|(kind, _)| self.subjects_listing(*kind) == Listing::Done);
        let mut changes =
            Vec::from_iter(listed.map(|(kind, name)| Change::Input(Dependency::Subject(kind, name))));
        changes.extend(std::mem::take(&mut self.subjects.left_teams).into_iter().map(Change::TeamStanding));
        changes
    }
}
