//! How the parts tell each other what has happened.
//!
//! A part returns a list of [`Change`]s, and the core hands each to the parts that come after. An object that
//! cannot go on yet waits for one of the same values, so no part has to know who is waiting for it.

use internment::ArcIntern;

use crate::key::{ConfigKey, ConfigKind, Kind, Name, ObjectKey, Pair};
use crate::render::Query;

/// The arguments of a `lookup`, interned, since a thousand subjects may ask the same.
pub type LookupId = ArcIntern<Query>;

/// Something that a render reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependency {
    /// A Namespace, a Group, or a User with its Identities.
    Subject(ConfigKind, Name),
    /// A config's spec, and whether the config is being deleted.
    Revision(ConfigKey),
    Lookup(LookupId),
    /// Whether a kind is served, and can be listed.
    Kind(Kind),
    /// Whether a config has objects for a subject already.
    Served(Pair),
    /// What a pair's values depend on: the tenant's settings, its grants, and the exceptions in force.
    Terms(Pair),
    /// The shares of so many of a config's namespaces that all are rendered again.
    Grants(ConfigKey),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Something that renders read is different now.
    Input(Dependency),
    /// The answer to a discovery has come.
    Discovery,
    /// A kind's list has ended or failed, or its watch has started, stopped or failed.
    Watch(Kind),
    /// A lookup has been read again, whether or not its answer is new, or nothing reads it any more.
    LookupRead(LookupId),

    ConfigAdded(ConfigKey),
    /// A config's metadata or status is different now, or a write to them has failed.
    Config(ConfigKey),
    /// The cluster records other kinds for a config than before, or refuses to for another reason.
    Registration(ConfigKey),
    /// Such a refusal has ended or changed. It names no config, since one object may have claims of several that
    /// are refused.
    RegistrationRefusal,
    /// Someone has asked for a config's deletion.
    ConfigDeleting(ConfigKey),
    ConfigGone(ConfigKey),
    /// The configs' guards may need other admission policies than before.
    Guards,

    /// A render has begun to read this lookup, and none did before. The lane is that of the render.
    LookupAdded(LookupId, Lane),
    LookupDropped(LookupId),
    /// Templates look up other kinds than before.
    LookedUpKinds,
    /// A render of this config that had been unfinished or failing has now given all its objects, or none is
    /// unfinished any more.
    RenderCompleted(ConfigKey),
    /// A config has been rendered for every subject, or released for all, so all its objects are planned again.
    Swept(ConfigKey),
    /// A config has been rendered for this subject, or the subject's problems are different now.
    Subject(Name),
    /// No render is outstanding, so every claim that should exist does.
    ClaimsKnown,

    /// A config uses other kinds than before.
    Kinds(ConfigKey),
    /// An object has to be planned again, with this urgency.
    Object(ObjectKey, Lane),
    /// Someone else has changed, created or deleted an object, or may have.
    Drift(ObjectKey),
    /// What a quota records, allows or uses is different now.
    Quota(ObjectKey),
    /// An object's step has ended, or there was no step to send.
    Progress(ObjectKey),
    /// An object's last claim has gone.
    Unclaimed(ObjectKey),
    /// One of a pair's claims has got a verdict that it was awaiting or that is different now, or has gone.
    Verdict(Pair),
    /// A namespace's settings have come, or their spec or status is different now.
    Settings(Name),
    /// A Team has come or gone, or its spec is different now.
    Team(Name),
    /// A Team's status, or the namespaces that have its label, are different now.
    TeamStanding(Name),
    /// A Team has begun or ceased to list this namespace.
    TeamEntry(Name),
    /// A NamespaceRequest has come, gone or changed.
    Request(ObjectKey),
    /// Someone has deleted a NamespaceRequest, and not its namespace or its CRD.
    RequestWithdrawn(ObjectKey),
    /// Something that a config's status counts may be different now.
    Tally(ConfigKey),
    /// The deletions that a config has due were counted against its `maxDeletions`.
    DeletionsCounted(ConfigKey),
}

impl Change {
    pub fn may_need_other_watches(&self) -> bool {
        matches!(
            self,
            Self::Discovery
                | Self::Watch(_)
                | Self::ConfigAdded(_)
                | Self::ConfigGone(_)
                | Self::Input(Dependency::Revision(_))
                | Self::Kinds(_)
                | Self::LookedUpKinds
        )
    }
}

/// How urgently an object is planned, the most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    Repair,
    /// For one subject that has changed.
    Subject,
    Bulk,
    /// When the sweep over all of a config's subjects gets to it.
    Sweep,
}
