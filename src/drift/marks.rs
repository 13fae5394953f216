//! The label and annotations that say an object is ours. They are a stored format: see docs/internals/formats.md.

use std::collections::BTreeSet;
use std::ops::Deref;

use internment::ArcIntern;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::grant::Grant;
use super::json::{child, is_empty, remove};
use super::overlay::union;
use super::packed;
use super::path::Path;
use super::provenance::{Origin, Provenance, ProvenanceMark, is_disposable};
use crate::api::Enforcement;
use crate::key::{ConfigKey, ConfigKind, Kind, Name, ObjectKey, Pair, name};

pub const MANAGED: &str = "nsconfig.io/managed";
pub const RETAINED: &str = "nsconfig.io/retained";
pub const OWNER: &str = "nsconfig.io/owner";
pub const FIELDS: &str = "nsconfig.io/fields";
pub const OVERWRITTEN: &str = "nsconfig.io/was";
pub const GRANTS: &str = "nsconfig.io/grants";

const VERSION: u32 = 1;

/// The most that the API server allows for the keys and values of an object's annotations together.
const ANNOTATIONS_LIMIT: usize = 256 * 1024;
/// A longer `fields` mark is packed, which leaves room for other people's annotations.
const MAX_PLAIN_FIELDS: usize = 32 * 1024;

/// The three annotations of one object.
#[derive(Clone, Debug, PartialEq)]
pub struct Marks {
    /// The pair of the winning claim.
    pub owner: Pair,
    details: ArcIntern<Details>,
}

/// All that the marks say but the owner. It is interned, since most objects of one template have the same.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Details {
    pub fate: Fate,
    /// `None` in the marks of the first release.
    pub(super) provenance: Option<ArcIntern<Provenance>>,
    pub(super) fields: Name,
    /// What patches overwrote.
    pub(super) overwritten: Option<Name>,
}

impl Deref for Marks {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.details
    }
}

/// The winning claim, and what happens when the last claim goes.
#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    pub pair: Pair,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fate {
    Delete,
    Retain,
    /// A claim other than the winner has said `Retain`, and its word outlasts it.
    AlwaysRetain,
    /// The object is someone else's, and only gives our fields back.
    Unpatch,
}

/// A claim, as far as the marks tell of it.
#[derive(Debug, PartialEq)]
pub struct StoredClaim {
    pub pair: Pair,
    pub mode: Mode,
    pub retain: bool,
}

/// Whether a claim is to own its object, or only to set fields on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Own,
    Patch,
}

/// Which keys we set.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fields {
    #[serde(flatten)]
    pub base: Option<BaseFields>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<PatchFields>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BaseFields {
    pub enforcement: Enforcement,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excluded: Vec<Path>,
    pub keys: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PatchFields {
    #[serde(flatten)]
    pub by: PairMark,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retain: bool,
    pub keys: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PairMark {
    config: ConfigMark,
    subject: Name,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct ConfigMark {
    kind: ConfigKind,
    name: Name,
}

#[derive(Serialize, Deserialize)]
struct OwnerMark {
    v: u32,
    #[serde(flatten)]
    by: PairMark,
    object: ObjectMark,
    then: Fate,
    #[serde(flatten)]
    provenance: Option<ProvenanceMark>,
}

#[derive(Serialize, Deserialize)]
struct ObjectMark {
    group: String,
    kind: String,
    namespace: Name,
    name: Name,
}

impl PairMark {
    pub fn new(pair: &Pair) -> Self {
        let config = ConfigMark { kind: pair.config.kind, name: pair.config.name.clone() };
        Self { config, subject: pair.subject.clone() }
    }

    pub fn pair(&self) -> Pair {
        ConfigKey { kind: self.config.kind, name: self.config.name.clone() }.with(&self.subject)
    }
}

impl Fields {
    /// Malformed text reads as no fields.
    pub fn parse(text: &str) -> Self {
        serde_json::from_str(text).unwrap_or_default()
    }

    /// The same fields, with every packed tree laid over `object`.
    pub fn unpacked(&self, object: &Value) -> Self {
        let mut fields = self.clone();
        for keys in fields.trees_mut() {
            *keys = packed::unpack(keys, object);
        }
        fields
    }

    pub fn is_packed(&self) -> bool {
        let base = self.base.iter().map(|base| &base.keys);
        base.chain(self.patches.iter().map(|patch| &patch.keys)).any(packed::is_packed)
    }

    /// Packs the trees into `room` characters. The smallest go first, so only the largest can be cut short.
    fn pack(&mut self, mut room: usize) {
        let mut trees: Vec<&mut Value> = self.trees_mut().collect();
        trees.sort_by_cached_key(|keys| compact(keys).len());
        for keys in trees {
            *keys = packed::pack(keys, room);
            room = room.saturating_sub(keys.as_str().map_or(0, str::len));
        }
    }

    pub fn trees_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let base = self.base.iter_mut().map(|base| &mut base.keys);
        base.chain(self.patches.iter_mut().map(|patch| &mut patch.keys))
    }

    /// The keys of the winner and of all patches.
    pub fn all_keys(&self) -> Value {
        union(self.base.iter().map(|base| &base.keys).chain([&self.patched()]))
    }

    /// The keys of all patches.
    pub fn patched(&self) -> Value {
        union(self.patches.iter().map(|patch| &patch.keys))
    }
}

impl Marks {
    pub(super) fn new(owner: Pair, details: Details) -> Self {
        Self { owner, details: details.into() }
    }

    pub fn owner_with_fate(&self) -> Owner {
        Owner { pair: self.owner.clone(), fate: self.fate }
    }

    /// The marks on `object`, unless they are incomplete, of an unknown version, or copied from another object.
    pub fn read(key: &ObjectKey, object: &Value) -> Option<Self> {
        let mark: OwnerMark = serde_json::from_str(annotation(object, OWNER)?).ok()?;
        let ObjectMark { group, kind, namespace, name: object_name } = mark.object;
        let named = ObjectKey { kind: Kind::new(&group, &kind), namespace, name: object_name };
        if mark.v != VERSION || named != *key || kind != key.kind.short() || !is_managed(object) {
            return None;
        }
        let details = Details {
            fate: mark.then,
            provenance: mark.provenance.map(|mark| Provenance::from_mark(mark).into()),
            fields: name(annotation(object, FIELDS).unwrap_or_default()),
            overwritten: annotation(object, OVERWRITTEN).map(name),
        };
        Some(Self::new(mark.by.pair(), details))
    }

    /// Puts the marks on an object that has none. `stored_fields` is the `fields` mark that it had, if any.
    fn write(&self, key: &ObjectKey, object: &mut Value, stored_fields: Option<&str>) {
        let owner = OwnerMark {
            v: VERSION,
            by: PairMark::new(&self.owner),
            object: ObjectMark {
                group: key.kind.group().into(),
                kind: key.kind.short().into(),
                namespace: key.namespace.clone(),
                name: key.name.clone(),
            },
            then: self.fate,
            provenance: self.provenance.as_deref().map(Provenance::to_mark),
        };
        let metadata = child(object, "metadata");
        child(metadata, "labels")[MANAGED] = "true".into();
        let annotations = child(metadata, "annotations");
        annotations[OWNER] = compact(&owner).into();
        if let Some(overwritten) = &self.overwritten {
            annotations[OVERWRITTEN] = overwritten.as_str().into();
        }
        let room = ANNOTATIONS_LIMIT.saturating_sub(annotations_size(annotations) + FIELDS.len());
        let fits = self.fields.len() <= room;
        // A long mark that is already stored stays as it is, so that no object is written for its form alone.
        let is_kept_plain = self.fields.len() <= MAX_PLAIN_FIELDS || stored_fields == Some(&self.fields);
        annotations[FIELDS] =
            if fits && is_kept_plain { self.fields.to_string() } else { self.packed_fields(room) }.into();
    }

    /// Takes half of the room at most. The rest is for the mark's other fields, and for other people.
    fn packed_fields(&self, room: usize) -> String {
        let mut fields = Fields::parse(&self.fields);
        fields.pack(room / 2);
        compact(&fields)
    }

    /// Whether the operator made the object. If the marks do not say, `assumed` counts.
    pub fn origin(&self, assumed: Origin) -> Origin {
        if self.fate == Fate::Unpatch {
            return Origin::Found;
        }
        self.provenance.as_ref().map_or(assumed, |provenance| provenance.origin)
    }

    /// Whether the guard `Objects` protects an object with these marks, if the owner's config has that guard.
    pub fn can_be_guarded(&self) -> bool {
        let base = Fields::parse(&self.fields).base;
        self.fate != Fate::Unpatch && base.is_none_or(|base| base.enforcement != Enforcement::CreateOnly)
    }

    /// Whether the object may be deleted if it was only found.
    pub fn is_disposable(&self, kind: &Kind) -> bool {
        self.recorded_disposal().unwrap_or_else(|| {
            Fields::parse(&self.fields).base.is_some_and(|base| is_disposable(kind, base.enforcement, None))
        })
    }

    /// Whether the two marks of a found object differ in what its last claim leads to.
    pub fn has_other_policy_than(&self, other: &Self) -> bool {
        self.recorded_disposal().zip(other.recorded_disposal()).is_some_and(|(ours, theirs)| ours != theirs)
    }

    fn recorded_disposal(&self) -> Option<bool> {
        self.provenance.as_ref()?.is_disposable
    }

    /// The name of the owner's template.
    pub fn template(&self) -> Option<&Name> {
        self.provenance.as_ref()?.template.as_ref()
    }

    /// The configs that share the object with its owner. `None` if the marks do not say.
    pub fn sharers(&self) -> Option<&BTreeSet<ConfigKey>> {
        self.provenance.as_ref().map(|provenance| &provenance.shared_with)
    }

    pub fn grants(&self) -> &[ArcIntern<Grant>] {
        self.provenance.as_ref().map_or(&[], |provenance| &provenance.grants)
    }

    /// The claims that the marks name: the owner if there is one, and then the patches, strongest first.
    pub fn claims(&self) -> Vec<StoredClaim> {
        let mut claims = Vec::new();
        if self.fate != Fate::Unpatch {
            let retain = self.fate != Fate::Delete;
            claims.push(StoredClaim { pair: self.owner.clone(), mode: Mode::Own, retain });
        }
        for patch in Fields::parse(&self.fields).patches {
            claims.push(StoredClaim { pair: patch.by.pair(), mode: Mode::Patch, retain: patch.retain });
        }
        claims
    }

    pub fn name(&self, pair: &Pair, mode: Mode) -> bool {
        self.claims().iter().any(|claim| claim.pair == *pair && claim.mode == mode)
    }
}

/// Puts these marks, or none, in place of those that the object has.
pub(super) fn set_marks(key: &ObjectKey, object: &mut Value, marks: Option<&Marks>, is_retained: bool) {
    let stored_fields = annotation(object, FIELDS).map(str::to_owned);
    strip_marks(object);
    if is_retained {
        child(child(object, "metadata"), "labels")[RETAINED] = "true".into();
    }
    if let Some(marks) = marks {
        marks.write(key, object, stored_fields.as_deref());
    }
}

/// How many bytes the annotations of others leave.
pub(super) fn room_for_marks(object: &Value) -> usize {
    let marks = [OWNER, FIELDS, OVERWRITTEN]
        .map(|key| annotation(object, key).map_or(0, |mark| key.len() + mark.len()));
    let others = annotations_size(&object["metadata"]["annotations"]) - marks.iter().sum::<usize>();
    ANNOTATIONS_LIMIT.saturating_sub(others)
}

fn annotations_size(annotations: &Value) -> usize {
    let entries = annotations.as_object().into_iter().flatten();
    entries.map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum()
}

pub(super) fn compact(mark: &impl Serialize) -> String {
    serde_json::to_string(mark).unwrap_or_default()
}

pub(super) fn annotation<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object["metadata"]["annotations"][key].as_str()
}

pub fn is_managed(object: &Value) -> bool {
    object["metadata"]["labels"][MANAGED] == "true"
}

pub fn is_retained(object: &Value) -> bool {
    object["metadata"]["labels"][RETAINED] == "true"
}

/// A Namespace that is labelled as retained was ours before, so `ifExists: Leave` adopts it.
pub fn is_left_to_us(key: &ObjectKey, object: &Value) -> bool {
    key.kind.as_str() == Kind::NAMESPACE && is_retained(object)
}

/// Removes every label and annotation that the operator puts on objects.
pub fn strip_marks(object: &mut Value) {
    let Some(metadata) = object.get_mut("metadata") else { return };
    for (field, keys) in
        [("labels", &[MANAGED, RETAINED][..]), ("annotations", &[OWNER, FIELDS, OVERWRITTEN, GRANTS])]
    {
        let Some(map) = metadata.get_mut(field) else { continue };
        for key in keys {
            remove(map, key);
        }
        if is_empty(map) {
            remove(metadata, field);
        }
    }
}
