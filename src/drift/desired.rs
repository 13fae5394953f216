//! What all the claims on one object add up to, and how that is merged into the live object.

use std::borrow::Cow;

use internment::ArcIntern;
use serde_json::{Value, json};

use super::marks::{BaseFields, FIELDS, Fields, PairMark, PatchFields, RETAINED, annotation, compact};
use super::normalise::strip_server_fields;
use super::tree::{self, Reach};
use super::view::is_exact_content;
use super::was::Was;
use super::{
    Content, Digest, Fate, Marks, Owner, Provenance, child, digest, packed, remove, strip_marks, view,
};
use crate::api::Enforcement;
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

/// A winning claim and the patches on top of it. With no owner, the object is let go.
#[derive(Clone, Debug)]
pub struct Desired {
    pub key: ObjectKey,
    pub owner: Option<Owner>,
    provenance: Option<ArcIntern<Provenance>>,
    /// Whether the object is labelled as retained.
    pub retained: bool,
    fields: Fields,
    base: Option<Content>,
    /// One for each of `fields.patches`, strongest first. `None` leaves that patch as it is.
    patches: Vec<Option<Content>>,
    written: Option<Written>,
    old: Fields,
    /// The trees of the patches that are taken back, as far as no claim still sets their keys.
    taken_back: Vec<Value>,
}

impl Desired {
    pub fn new(key: ObjectKey, written: Option<Written>) -> Self {
        let old = written.as_ref().map(|written| Fields::parse(&written.marks.fields)).unwrap_or_default();
        Self {
            key,
            owner: None,
            provenance: None,
            retained: false,
            fields: Fields::default(),
            base: None,
            patches: Vec::new(),
            written,
            old,
            taken_back: Vec::new(),
        }
    }

    pub fn set_owner(&mut self, owner: Owner, provenance: Provenance) {
        self.owner = Some(owner);
        self.provenance = Some(provenance.into());
    }

    /// Leaves the owner and its fields as they were last written.
    pub fn keep_owner(&mut self) {
        if let Some(Written { marks, .. }) = &self.written {
            self.owner = Some(marks.owner.clone());
            self.provenance = marks.provenance.clone();
        }
        self.keep_base();
    }

    /// An object that nobody owns is marked in the name of its strongest patch.
    pub fn default_to_first_patcher(&mut self) {
        if let (None, Some(patch)) = (&self.owner, self.fields.patches.first()) {
            self.set_owner(Owner { pair: patch.by.pair(), fate: Fate::Unpatch }, Provenance::default());
        }
    }

    /// The same, but with the provenance that was last written if that will do. No object is written only to bring
    /// its provenance up to date, so an upgrade rewrites nothing.
    pub fn with_stored_provenance(&self) -> Cow<'_, Self> {
        let (Some(written), Some(wanted)) = (&self.written, &self.provenance) else {
            return Cow::Borrowed(self);
        };
        let stored = &written.marks.provenance;
        if *stored == self.provenance || stored.as_ref().is_some_and(|stored| !stored.is_enough_for(wanted)) {
            return Cow::Borrowed(self);
        }
        Cow::Owned(Self { provenance: stored.clone(), ..self.clone() })
    }

    pub fn has_provenance_of(&self, other: &Self) -> bool {
        self.provenance == other.provenance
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
        for old in self.old.patches.iter().filter(|patch| patch.by.pair() == *pair) {
            if !self.fields.patches.iter().any(|new| new.by.pair() == *pair && new.keys == old.keys) {
                self.fields.patches.push(old.clone());
                self.patches.push(None);
            }
        }
    }

    /// Removes the fields that `pair` patched.
    pub fn take_back(&mut self, pair: &Pair) {
        let trees = self.old.patches.iter().filter(|patch| patch.by.pair() == *pair);
        self.taken_back.extend(trees.map(|patch| patch.keys.clone()));
    }

    /// The winning claim's content. Without one the object is never created.
    pub fn base(&self) -> Option<&Content> {
        self.base.as_ref()
    }

    /// Every rendered content, strongest first.
    pub fn contents(&self) -> impl Iterator<Item = &Content> {
        self.base.iter().chain(self.patches.iter().flatten())
    }

    /// Whether `live` is the very object that we last wrote.
    pub fn wrote(&self, live: &Value) -> bool {
        self.written.as_ref().is_some_and(|written| written.uid == uid(live))
    }

    pub fn marks(&self) -> Option<Marks> {
        self.marks_with(self.written.as_ref().and_then(|written| written.marks.was.clone()))
    }

    fn marks_with(&self, was: Option<Name>) -> Option<Marks> {
        Some(Marks {
            owner: self.owner.clone()?,
            provenance: self.provenance.clone(),
            fields: Name::new(compact(&self.fields)),
            was,
        })
    }

    /// The view of an object that needs no step.
    pub fn view(&self) -> Digest {
        view(&self.key.kind, &self.assemble(self.base.as_ref().map(|base| base.body.clone()), self.marks()))
    }

    /// The body that creates the object.
    pub fn create(&self) -> Option<Value> {
        Some(self.assemble(Some(self.base.as_ref()?.body.clone()), self.marks_with(None)))
    }

    /// The body that takes the place of `live`, with its excluded paths carried over.
    pub fn recreate(&self, live: &Value) -> Option<Value> {
        let mut body = self.base.as_ref()?.beside(live);
        body["apiVersion"] = live["apiVersion"].clone();
        strip_server_fields(&mut body);
        remove(&mut body, "status");
        remove(child(&mut body, "metadata"), "finalizers");
        Some(self.assemble(Some(body), self.marks_with(None)))
    }

    fn assemble(&self, base: Option<Value>, marks: Option<Marks>) -> Value {
        let mut object = base.unwrap_or_else(|| json!({}));
        for patch in self.patches.iter().rev().flatten() {
            tree::overlay("", &mut object, &patch.beside(&Value::Null), false);
        }
        self.mark(&mut object, marks);
        object
    }

    fn mark(&self, object: &mut Value, marks: Option<Marks>) {
        let was_retained = object["metadata"]["labels"][RETAINED] == "true";
        let stored_fields = annotation(object, FIELDS).map(str::to_owned);
        strip_marks(object);
        if self.retained || (was_retained && self.base.is_none()) {
            child(child(object, "metadata"), "labels")[RETAINED] = "true".into();
        }
        if let Some(marks) = marks {
            marks.write(&self.key, object, stored_fields.as_deref());
        }
    }

    /// What should be stored in place of `live`. `exact` enforces a `Declared` winner as `Exact`.
    pub fn merge(&self, live: &Value, exact: bool) -> Value {
        let fields = self.fields.unpacked(live);
        let (old, taken_back) = if self.wrote(live) {
            let taken_back = self.taken_back.iter().map(|keys| packed::unpack(keys, live));
            (self.old.unpacked(live), taken_back.collect())
        } else {
            (Fields::default(), Vec::new())
        };
        let was = Was::parse(
            self.written.as_ref().filter(|_| self.wrote(live)).and_then(|it| it.marks.was.as_ref()),
        );
        let patched = fields.patched();
        let kept = tree::union(fields.base.iter().map(|base| &base.keys).chain([&patched]));

        let mut object = live.clone();
        was.restore(&mut object, &tree::union(&taken_back), &kept);
        let mut unpatched = live.clone();
        was.restore(&mut unpatched, &old.patched(), &Value::Null);
        let was = Was::record(&unpatched, &patched);
        if let Some(base) = self.base.as_ref().filter(|base| base.enforcement != Enforcement::CreateOnly) {
            let wanted = base.beside(&object);
            if let Some(old) = &old.base {
                tree::withdraw(&mut object, &old.keys, &kept, Reach::Whole);
            }
            if let Some(map) =
                object.as_object_mut().filter(|_| exact || base.enforcement == Enforcement::Exact)
            {
                map.retain(|field, _| !is_exact_content(&self.key.kind, field));
            }
            tree::overlay("", &mut object, &wanted, self.key.kind.is_built_in());
        }
        for (content, fields) in self.patches.iter().zip(&fields.patches).rev() {
            let wanted =
                content.as_ref().map_or_else(|| tree::project("", live, &fields.keys), |c| c.beside(&object));
            tree::overlay("", &mut object, &wanted, self.key.kind.is_built_in());
        }
        self.mark(&mut object, self.marks_with(was.to_mark()));
        object
    }
}
