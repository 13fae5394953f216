//! What all the claims on one object add up to.

use std::borrow::Cow;

use internment::ArcIntern;
use serde_json::{Value, json};

use super::content::Content;
use super::digests::{Digest, digest};
use super::json::{child, remove};
use super::managers::has_no_other_manager;
use super::marks::{
    BaseFields, Details, Fate, Fields, Marks, Owner, PairMark, PatchFields, is_left_to_us, is_retained,
    set_marks,
};
use super::normalise::strip_server_fields;
use super::overlay::overlay;
use super::provenance::{Origin, Provenance};
use super::view::view;
use super::{packed, tree};
use crate::key::{Name, ObjectKey, Pair, text};

/// The marks that we last wrote. They, and not the object's own, say what may be removed.
#[derive(Clone, Debug, PartialEq)]
pub struct Written {
    pub marks: Marks,
    /// The digest of the uid that bore them.
    pub uid: Digest,
}

impl Written {
    pub fn read(key: &ObjectKey, object: &Value) -> Option<Self> {
        Some(Self { marks: Marks::read(key, object)?, uid: uid(object) })
    }
}

fn uid(object: &Value) -> Digest {
    digest(text(object, "/metadata/uid"))
}

/// What follows an object's last claim. Only the step can tell whether it makes the object or finds it.
#[derive(Clone, Copy, Debug)]
pub struct Fates {
    pub if_made: Fate,
    pub if_found: Fate,
    /// Whether `Delete` holds for an object that was found, too.
    pub is_disposable: bool,
    /// What the object counts as if its marks do not say.
    pub assumed_origin: Origin,
}

/// Which object of that name a step may write to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Target {
    #[default]
    Any,
    OursOrNew,
    OursOnly,
}

/// A winning claim and the patches on top of it. With no owner, the object is let go.
#[derive(Clone, Debug)]
pub struct Desired {
    pub key: ObjectKey,
    pub is_built_in: bool,
    pub owner: Option<Owner>,
    /// Whether the object is labelled as retained.
    pub retained: bool,
    /// Whether the object loses the keys that its last owner has set.
    pub withdraws_keys: bool,
    pub target: Target,
    pub(super) fields: Fields,
    pub(super) base: Option<Content>,
    /// One for each of `fields.patches`, strongest first. `None` leaves that patch as it is.
    pub(super) patches: Vec<Option<Content>>,
    pub(super) written: Option<Written>,
    /// The fields of `written`.
    pub(super) old: Fields,
    /// The pairs whose earlier patches are taken back, as far as no claim still sets their keys.
    pub(super) taken_back: Vec<Pair>,
    pub(super) provenance: Option<ArcIntern<Provenance>>,
    /// `None` if the owner is to stay as it is marked, or is only a patch.
    fates: Option<Fates>,
}

// Adding up the claims.
impl Desired {
    pub fn new(key: ObjectKey, is_built_in: bool, written: Option<Written>) -> Self {
        let old = written.as_ref().map(|written| Fields::parse(&written.marks.fields)).unwrap_or_default();
        Self {
            key,
            is_built_in,
            owner: None,
            retained: false,
            withdraws_keys: false,
            target: Target::Any,
            fields: Fields::default(),
            base: None,
            patches: Vec::new(),
            written,
            old,
            taken_back: Vec::new(),
            provenance: None,
            fates: None,
        }
    }

    /// The origin in `provenance` gives way to the one that was last written.
    pub fn set_owner(&mut self, pair: &Pair, fates: Fates, provenance: Provenance) {
        self.owner = Some(Owner { pair: pair.clone(), fate: fates.if_made });
        self.provenance = Some(provenance.into());
        self.fates = Some(fates);
        if let Some(written) = &self.written {
            self.set_origin(written.marks.origin(fates.assumed_origin));
        }
    }

    pub(super) fn set_origin(&mut self, origin: Origin) {
        let (Some(fates), Some(owner), Some(provenance)) =
            (self.fates, &mut self.owner, &mut self.provenance)
        else {
            return;
        };
        owner.fate = if origin == Origin::Made { fates.if_made } else { fates.if_found };
        if provenance.origin != origin {
            let is_disposable = (origin == Origin::Found).then_some(fates.is_disposable);
            *provenance = Provenance { origin, is_disposable, ..Provenance::clone(provenance) }.into();
        }
    }

    /// Leaves the owner and its fields as they were last written. Those marks must go to no other object of the name.
    pub fn keep_owner(&mut self) {
        self.target = Target::OursOnly;
        if let Some(Written { marks, .. }) = &self.written {
            self.owner = Some(marks.owner_with_fate());
            self.provenance = marks.provenance.clone();
        }
        self.keep_base();
    }

    /// As [`Desired::keep_owner`], but the object is repaired to this content, or made again. One that someone has
    /// put in its place counts as found.
    pub fn restore(&mut self, content: Content, target: Target, fates: Fates) {
        self.keep_owner();
        self.target = target;
        self.fates = Some(fates);
        self.base = Some(content);
    }

    /// An object that nobody owns is marked in the name of its strongest patch.
    pub fn default_to_first_patcher(&mut self) {
        if let (None, Some(patch)) = (&self.owner, self.fields.patches.first()) {
            self.owner = Some(Owner { pair: patch.by.pair(), fate: Fate::Unpatch });
            self.provenance = Some(Provenance { origin: Origin::Found, ..Provenance::default() }.into());
        }
    }

    pub fn set_base(&mut self, content: Content) {
        let Content { enforcement, excluded, .. } = &content;
        self.fields.base =
            Some(BaseFields { enforcement: *enforcement, excluded: excluded.clone(), keys: content.keys() });
        self.base = Some(content);
    }

    /// Leaves the winner's fields as they are.
    pub fn keep_base(&mut self) {
        self.fields.base = self.old.base.clone();
    }

    pub fn add_patch(&mut self, pair: &Pair, content: Content, retain: bool) {
        self.fields.patches.push(PatchFields { by: PairMark::new(pair), retain, keys: content.keys() });
        self.patches.push(Some(content));
    }

    /// Leaves the fields that `pair` patched as they are, unless it has just set them again.
    pub fn keep_patches(&mut self, pair: &Pair) {
        for (old_index, old) in
            self.old.patches.iter().enumerate().filter(|(_, patch)| patch.by.pair() == *pair)
        {
            let is_of_pair = |new: &PatchFields| new.by.pair() == *pair;
            let patches = &mut self.fields.patches;
            if patches.iter().any(|new| is_of_pair(new) && new.has_keys_like(old)) {
                continue;
            }
            // The values that the pair sets now are stronger than those that it keeps. Otherwise the order stays.
            let index =
                patches.iter().rposition(is_of_pair).map_or(old_index.min(patches.len()), |last| last + 1);
            patches.insert(index, old.clone());
            self.patches.insert(index, None);
        }
    }

    /// Removes the fields that `pair` patched.
    pub fn take_back(&mut self, pair: &Pair) {
        self.taken_back.push(pair.clone());
    }
}

// What they add up to.
impl Desired {
    /// The winning claim's content. Without one the object is never created.
    pub fn base(&self) -> Option<&Content> {
        self.base.as_ref()
    }

    /// Every rendered content, strongest first.
    pub fn contents(&self) -> impl Iterator<Item = &Content> {
        self.base.iter().chain(self.patches.iter().flatten())
    }

    pub fn has_grants(&self) -> bool {
        self.provenance.as_ref().is_some_and(|provenance| !provenance.grants.is_empty())
    }

    /// The version in which the strongest content is rendered.
    pub fn api_version(&self) -> Option<&str> {
        self.contents().next().map(|content| text(&content.body, "/apiVersion"))
    }

    /// The pairs that take back fields which no claim sets any more.
    pub fn patchers_losing_fields(&self) -> Vec<Pair> {
        let mut ended =
            self.old.patches.iter().filter(|patch| self.taken_back.contains(&patch.by.pair())).peekable();
        if ended.peek().is_none() {
            return Vec::new();
        }
        let kept = self.fields.all_keys();
        let loses_fields = |old: &&PatchFields| {
            if packed::is_packed(&old.keys) {
                self.fields.patches.iter().all(|new| new.by.pair() != old.by.pair())
            } else {
                !tree::covers("", &kept, &old.keys)
            }
        };
        ended.filter(loses_fields).map(|patch| patch.by.pair()).collect()
    }

    /// Whether every template that has read this very object has read it as it is. `None` is for no object.
    pub fn is_up_to_date_with(&self, live: Option<&Value>) -> bool {
        self.contents()
            .filter_map(|content| content.precondition.as_ref())
            .all(|precondition| precondition.is_met_by(live))
    }

    /// Whether `live` is the very object that we last wrote.
    pub fn wrote(&self, live: &Value) -> bool {
        self.written.as_ref().is_some_and(|written| written.uid == uid(live))
    }

    /// The marks of `live`, if it was made or adopted before this step. A backup brings them back with another uid.
    pub fn owner_marks(&self, live: &Value) -> Option<Marks> {
        let marks = match &self.written {
            Some(written) if self.wrote(live) => Some(written.marks.clone()),
            _ => Marks::read(&self.key, live),
        };
        marks.filter(|marks| marks.fate != Fate::Unpatch)
    }

    /// Whether `live` is someone else's, and the template says to leave such an object alone.
    pub fn leaves_alone(&self, live: &Value) -> bool {
        self.target == Target::OursOrNew
            && self.owner_marks(live).is_none()
            && !is_left_to_us(&self.key, live)
    }

    /// The same, with the origin that `live` has. The old operator has made what a takeover adopts, unless that may
    /// be a source or a seed.
    pub fn for_object(&self, live: &Value, is_takeover: bool) -> Cow<'_, Self> {
        let Some(fates) = self.fates else { return Cow::Borrowed(self) };
        let is_inherited =
            is_takeover && fates.assumed_origin == Origin::Made && fates.if_found == fates.if_made;
        self.with_origin(match self.owner_marks(live) {
            Some(marks) => marks.origin(fates.assumed_origin),
            None if is_retained(live) => Origin::Found,
            None if is_inherited || self.has_lost_its_marks(live) => Origin::Made,
            None => Origin::Found,
        })
    }

    /// Whether the object was found, and holds what others have put there, so that it is not ours to delete.
    pub fn is_someone_elses(&self) -> bool {
        self.provenance.as_ref().is_some_and(|provenance| provenance.is_disposable == Some(false))
    }

    /// Whether someone has stripped the marks from an object that holds nothing but what we wrote.
    fn has_lost_its_marks(&self, live: &Value) -> bool {
        Marks::read(&self.key, live).is_none() && has_no_other_manager(live)
    }

    fn with_origin(&self, origin: Origin) -> Cow<'_, Self> {
        let mut desired = Cow::Borrowed(self);
        if self.fates.is_some()
            && self.provenance.as_ref().is_some_and(|provenance| provenance.origin != origin)
        {
            desired.to_mut().set_origin(origin);
        }
        desired
    }

    /// The same, but with the provenance that was last written if that will do. No object is written only to bring
    /// its marks up to date, so an upgrade rewrites nothing.
    pub fn with_stored_provenance(&self) -> Cow<'_, Self> {
        let (Some(written), Some(wanted)) = (&self.written, &self.provenance) else {
            return Cow::Borrowed(self);
        };
        let stored = &written.marks.provenance;
        if *stored == self.provenance || !wanted.is_met_by(stored.as_deref()) {
            return Cow::Borrowed(self);
        }
        let mut tolerant = self.clone();
        match stored {
            Some(_) => tolerant.provenance = stored.clone(),
            None => tolerant.spell_as_first_released(),
        }
        Cow::Owned(tolerant)
    }

    pub fn marks(&self) -> Option<Marks> {
        self.marks_with(self.written.as_ref().and_then(|written| written.marks.overwritten.clone()))
    }

    pub(super) fn marks_with(&self, overwritten: Option<Name>) -> Option<Marks> {
        let Owner { pair, fate } = self.owner.clone()?;
        let fields = Name::new(self.fields_mark());
        Some(Marks::new(pair, Details { fate, provenance: self.provenance.clone(), fields, overwritten }))
    }

    /// The view of an object that needs no step.
    pub fn view(&self) -> Digest {
        let object = self.assemble(self.base.as_ref().map(|base| base.body.clone()), self.marks());
        view(&self.key.kind, self.is_built_in, &object)
    }

    /// Stands for what the claims want, whether the object was made or found.
    pub fn aim(&self) -> Digest {
        self.with_origin(Origin::Made).view()
    }

    /// The view of an object that needs no step and bears the marks that were last written, given the `aim`.
    pub fn stored_view(&self, aim: Digest) -> Digest {
        match (self.with_stored_provenance(), self.with_origin(Origin::Made)) {
            (Cow::Borrowed(_), Cow::Borrowed(_)) => aim,
            (tolerant, _) => tolerant.view(),
        }
    }

    /// The body that creates the object.
    pub fn create(&self) -> Option<Value> {
        let base = self.base.as_ref().filter(|_| self.target != Target::OursOnly)?;
        Some(self.new_object(base.body.clone()))
    }

    /// The body that takes the place of `live`, with its excluded paths carried over.
    pub fn recreate(&self, live: &Value) -> Option<Value> {
        let mut body = self.base.as_ref()?.beside(live);
        body["apiVersion"] = live["apiVersion"].clone();
        strip_server_fields(&mut body);
        remove(&mut body, "status");
        remove(child(&mut body, "metadata"), "finalizers");
        Some(self.new_object(body))
    }

    fn new_object(&self, body: Value) -> Value {
        self.assemble(Some(body), self.with_origin(Origin::Made).marks_with(None))
    }

    fn assemble(&self, base: Option<Value>, marks: Option<Marks>) -> Value {
        let mut object = base.unwrap_or_else(|| json!({}));
        for patch in self.patches.iter().rev().flatten() {
            overlay("", &mut object, &patch.beside(&Value::Null), false);
        }
        set_marks(&self.key, &mut object, marks.as_ref(), self.retained);
        object
    }
}
