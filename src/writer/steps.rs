//! One step: the requests that create, update or delete an object.

use serde_json::{Value, json};

use super::immutable::may_be_immutable;
use super::requests::{Dependents, Reply, Requests};
use super::{Server, recreate};
use crate::api::Enforcement;
use crate::core::{Action, Apply, Outcome, Step, TAKEOVER, Write, WriteKind};
use crate::drift::{
    Desired, Fate, Marks, Owner, Target, difference, undroppable_field, view, without_futile_changes,
};
use crate::key::text;
use crate::refusal::{NO_REPLY, Refusal};

/// How often a step starts over when the object changes under it.
const ROUNDS: usize = 4;

pub async fn perform(server: &impl Server, step: &Step) -> Outcome {
    let mut requests = Requests { server, step, unsure: None, has_deleted: false };
    let result = match &step.action {
        Action::Apply(apply) => create_or_update(&mut requests, apply).await,
        Action::Delete { uid, resource_version, owner } => {
            delete(&requests, uid, *resource_version, owner).await
        }
        Action::Check => requests.get().await.map(|found| found.map_or(Outcome::Gone, unchanged)),
    };
    result.unwrap_or_else(|refusal| Outcome::Failed {
        refusal,
        unsure: requests.unsure,
        has_deleted: requests.has_deleted,
    })
}

fn unchanged(object: Value) -> Outcome {
    Outcome::Stored { object, write: None }
}

/// The watch brings the change, the template is rendered again, and the retry has the new content.
fn outdated() -> Refusal {
    Refusal::new(409, "the object has changed since its template read it")
}

/// Most edits take this one request. `None` means that the object has to be read after all.
async fn update_without_reading(
    requests: &mut Requests<'_, impl Server>,
    apply: &Apply,
) -> Reply<Option<Outcome>> {
    let Some(untouched) = apply.untouched.as_ref().filter(|_| apply.held_by.is_none()) else {
        return Ok(None);
    };
    let Some(patch) = apply.desired.blind_patch() else { return Ok(None) };
    let write = requests.describe(WriteKind::Updated, &untouched.body, &patch);
    let live = match requests.patch_version(patch, untouched).await {
        Ok(live) => live,
        Err(Refusal { code: 404 | 409 | 422, .. }) => return Ok(None),
        Err(refusal) => return Err(refusal),
    };
    // The reply stands in for the read, so whatever the patch has missed is still put right.
    Ok(Some(match (Update { requests, apply, desired: &apply.desired, live: &live }).run().await? {
        Outcome::Stored { object, write: None } => Outcome::Stored { object, write: Some(write) },
        outcome => outcome,
    }))
}

async fn create_or_update(requests: &mut Requests<'_, impl Server>, apply: &Apply) -> Reply<Outcome> {
    if let Some(outcome) = update_without_reading(requests, apply).await? {
        return Ok(outcome);
    }
    let desired = &apply.desired;
    let may_create = desired.is_up_to_date_with(None);
    // Most objects are new, so a step tries to create one before it reads, unless it has reason to expect one.
    let mut is_missing =
        !apply.exists && apply.held_by.is_none() && may_create && desired.target == Target::Any;
    let mut last_refusal = Refusal::new(409, "the object keeps changing");
    for _ in 0..ROUNDS {
        if is_missing && let Some(body) = desired.create() {
            // Admission comes before the server sees that the object exists, and a webhook may refuse
            // with any code. So only a read can tell whether there is an object to adopt.
            match requests.create(body).await {
                Ok(object) => return Ok(Outcome::Stored { object, write: Some(Write::creation()) }),
                Err(refusal) if matches!(refusal.code, NO_REPLY | 429) => return Err(refusal),
                Err(refusal) => last_refusal = refusal,
            }
        }
        match requests.get().await? {
            Some(live) => {
                let desired = &desired.for_object(&live, apply.is_inherited);
                match (Update { requests, apply, desired, live: &live }).run().await {
                    Err(refusal) if matches!(refusal.code, 404 | 409) && refusal != outdated() => {
                        is_missing = false
                    }
                    other => return other,
                }
            }
            None if desired.base().is_none() || desired.target == Target::OursOnly => {
                return Ok(Outcome::Gone);
            }
            None if apply.held_by.is_some() => return Ok(Outcome::Withheld("create it".into())),
            None if !may_create => return Err(outdated()),
            None if is_missing && last_refusal.code != 409 => break,
            None => is_missing = true,
        }
    }
    Err(last_refusal)
}

/// The rest of a step, once it has read the object.
struct Update<'a, 'b, S> {
    requests: &'a mut Requests<'b, S>,
    apply: &'a Apply,
    desired: &'a Desired,
    live: &'a Value,
}

impl<S: Server> Update<'_, '_, S> {
    async fn run(mut self) -> Reply<Outcome> {
        let Self { desired, live, .. } = self;
        let needs_our_own = desired.contents().next().is_none() || desired.target == Target::OursOnly;
        if needs_our_own && !desired.wrote(live) {
            return Ok(Outcome::Gone);
        }
        if desired.leaves_alone(live) {
            return Ok(Outcome::NotOurs);
        }
        if let Some(outcome) = self.outcome_without_a_write().await? {
            return Ok(outcome);
        }
        if !desired.is_up_to_date_with(Some(live)) {
            return Err(outdated());
        }
        let merged = desired.merge(live);
        if desired.withdraws_keys && desired.wrote(live) {
            return self.withdraw_keys(&merged).await;
        }
        if let Some(field) = undroppable_field(&desired.key.kind, live, &merged) {
            let refusal =
                Refusal::new(422, format!("{field}: the field is immutable, and cannot be dropped"));
            return self.recreate(refusal).await;
        }
        match self.write(&merged).await {
            Err(refusal @ Refusal { code: 422, .. }) => self.work_around(&merged, refusal).await,
            other => other,
        }
    }

    fn is_adoption(&self) -> bool {
        self.desired.owner_marks(self.live).is_none()
    }

    /// `Some` if the object is as it should be, or a hold allows no more than its marks to change.
    async fn outcome_without_a_write(&self) -> Reply<Option<Outcome>> {
        let Self { apply, desired, live, .. } = *self;
        let kind = &desired.key.kind;
        let merged = desired.with_stored_provenance().merge(live);
        if difference(desired.is_built_in, live, &merged).is_none() {
            return Ok(Some(unchanged(live.clone())));
        }
        if apply.held_by.is_some() {
            let changed = self.requests.fields_that_would_change(live, &merged).await?;
            let changed = self.requests.without_secrets(changed);
            // A takeover adopts every object, so there that goes without saying.
            let is_adopted =
                desired.base().is_some() && self.is_adoption() && apply.held_by != Some(TAKEOVER);
            let adoption = if is_adopted { "adopt it and " } else { "" };
            let change = format!("{adoption}change {}", changed.join(", "));
            return Ok((!changed.is_empty()).then_some(Outcome::Withheld(change)));
        }
        let has_its_marks = Marks::read(&desired.key, live) == Marks::read(&desired.key, &merged);
        if apply.dry_run_first && has_its_marks && undroppable_field(kind, live, &merged).is_none() {
            let stored = self.requests.dry_run_patch(live, &merged).await;
            let view_of = |object: &Value| view(kind, desired.is_built_in, object);
            if stored.is_ok_and(|stored| view_of(&stored) == view_of(live)) {
                return Ok(Some(unchanged(live.clone())));
            }
        }
        Ok(None)
    }

    async fn write(&mut self, merged: &Value) -> Reply<Outcome> {
        let Self { desired, live, .. } = *self;
        let object = self.requests.patch(live, merged).await?;
        let kind = if desired.base().is_some() && self.is_adoption() {
            WriteKind::Adopted
        } else if desired.wrote(live) || !self.is_adoption() {
            WriteKind::Updated
        } else {
            WriteKind::FirstPatched
        };
        let write = self.requests.describe(kind, live, &object);
        Ok(Outcome::Stored { object, write: Some(write) })
    }

    /// Leaves a found ConfigMap or Secret with the keys of others, or deletes it if there are none.
    async fn withdraw_keys(&mut self, merged: &Value) -> Reply<Outcome> {
        let live = self.live;
        let has_keys = |field: &str| merged[field].as_object().is_some_and(|keys| !keys.is_empty());
        if !has_keys("data") && !has_keys("binaryData") {
            return self.requests.delete_version(live, Dependents::Deleted).await;
        }
        let (object, kind) = match self.requests.patch(live, merged).await {
            // The object is immutable, or its type needs those keys. So it is retained as it is.
            Err(Refusal { code: 422, .. }) => {
                let mut retained = self.desired.clone();
                retained.withdraws_keys = false;
                retained.retained = true;
                let object = self.requests.patch(live, &retained.merge(live)).await?;
                (object, WriteKind::Updated)
            }
            reply => (reply?, WriteKind::KeysWithdrawn),
        };
        let write = self.requests.describe(kind, live, &object);
        Ok(Outcome::Stored { object, write: Some(write) })
    }

    /// Tries the other ways to get an update that the server calls invalid.
    async fn work_around(&mut self, merged: &Value, refusal: Refusal) -> Reply<Outcome> {
        let enforcement = self.desired.base().map(|base| base.enforcement);
        if !matches!(enforcement, Some(Enforcement::Declared | Enforcement::Exact)) {
            return Err(refusal);
        }
        // What others have added to an object of ours may contradict the new values.
        let exact = self.desired.merge_exactly(self.live);
        let mut last_refusal = refusal.clone();
        if exact != *merged && self.may_discard_content() {
            match self.write(&exact).await {
                Err(second) if !second.is_transient() => last_refusal = second,
                outcome => return outcome,
            }
        }
        let Requests { server, step, .. } = *self.requests;
        if !may_be_immutable(server, &step.endpoint, &last_refusal).await {
            return Err(refusal);
        }
        match self.write_real_differences(merged).await? {
            Some(outcome) => Ok(outcome),
            None => self.recreate(refusal).await,
        }
    }

    /// Leaves out the differences that a new object would not have either, as when a webhook rewrites a field at
    /// creation. `None` if an immutable field still differs.
    async fn write_real_differences(&mut self, merged: &Value) -> Reply<Option<Outcome>> {
        let Self { desired, live, .. } = *self;
        let Some(body) = desired.recreate(live) else { return Ok(None) };
        let Some(new) = recreate::as_it_would_be_stored(self.requests, body).await? else { return Ok(None) };
        let mut remaining = without_futile_changes(merged, live, &new);
        remaining["metadata"] = merged["metadata"].clone();
        if remaining == *merged {
            return Ok(None);
        }
        if difference(desired.is_built_in, live, &remaining).is_none() {
            return Ok(Some(unchanged(live.clone())));
        }
        match self.write(&remaining).await {
            Err(Refusal { code: 422, .. }) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// An object that we have only found holds someone else's data, unless its template or a person says otherwise.
    fn may_discard_content(&self) -> bool {
        let is_exact = self.desired.base().is_some_and(|base| base.enforcement == Enforcement::Exact);
        let is_ours = !self.is_adoption() && !self.desired.is_someone_elses();
        is_ours || is_exact || self.apply.may_replace_found
    }

    /// Replaces an object that differs in an immutable field, or else gives the `refusal` of its update.
    async fn recreate(&mut self, refusal: Refusal) -> Reply<Outcome> {
        if !self.may_discard_content() {
            let cause = if self.is_adoption() {
                "it exists without our marks and differs in an immutable field, so it is not adopted"
            } else {
                "it was there before its template and differs in an immutable field, so it is not replaced"
            };
            let advice = "delete it, or have it replaced with `enforcement: Exact`";
            return Err(Refusal { message: format!("{cause}: {advice}. {}", refusal.message), ..refusal });
        }
        let is_disposable = self.desired.owner.as_ref().is_some_and(|owner| owner.fate == Fate::Delete);
        match self.desired.recreate(self.live) {
            Some(body) if is_disposable && !self.desired.key.kind.holds_data() => {
                recreate::check_volumes_survive(self.desired, self.live)?;
                recreate::replace(self.requests, self.live, body).await
            }
            _ => Err(refusal),
        }
    }
}

async fn delete(
    requests: &Requests<'_, impl Server>,
    uid: &str,
    resource_version: Option<u64>,
    owner: &Owner,
) -> Reply<Outcome> {
    let resource_version = resource_version.map(|version| version.to_string());
    match requests.delete(json!({"uid": uid, "resourceVersion": resource_version}), Dependents::Deleted).await
    {
        Err(Refusal { code: 409, .. }) => {}
        other => return other,
    }
    let is_ours = |live: &Value| {
        text(live, "/metadata/uid") == uid
            && Marks::read(&requests.step.key, live).is_some_and(|marks| marks.owner_with_fate() == *owner)
    };
    match requests.get().await?.filter(is_ours) {
        // A busy object would never keep its resourceVersion long enough.
        Some(_) => requests.delete(json!({"uid": uid}), Dependents::Deleted).await,
        None => Ok(Outcome::Gone),
    }
}
