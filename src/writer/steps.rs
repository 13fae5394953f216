//! The requests that make up one step.

use serde_json::{Value, json};
use tokio::time::sleep;

use super::immutable::may_be_immutable;
use super::{Call, Server, Verb};
use crate::api::Enforcement;
use crate::core::{Action, Apply, Outcome, Step};
use crate::drift::{Marks, Owner, changed_paths, difference, view};
use crate::key::{Kind, text};
use crate::refusal::{NO_REPLY, Refusal};

/// How often a step starts over when the object changes under it.
const ROUNDS: usize = 4;

type Reply<T> = Result<T, Refusal>;

pub async fn perform(server: &impl Server, step: &Step) -> Outcome {
    let mut run = Run { server, step, unsure: None };
    let result = match &step.action {
        Action::Apply(apply) => run.apply(apply).await,
        Action::Delete { uid, resource_version, owner } => run.delete(uid, *resource_version, owner).await,
        Action::Check => run.get().await.map(|found| found.map_or(Outcome::Gone, unchanged)),
    };
    result.unwrap_or_else(|refusal| Outcome::Failed { refusal, unsure: run.unsure })
}

fn unchanged(object: Value) -> Outcome {
    Outcome::Stored { object, wrote: false, rival: None }
}

struct Run<'a, S> {
    server: &'a S,
    step: &'a Step,
    /// The marks of a write that failed in such a way that it may have been stored all the same.
    unsure: Option<Marks>,
}

impl<S: Server> Run<'_, S> {
    async fn call(&self, verb: Verb, body: Value, is_dry_run: bool) -> Reply<Value> {
        let Step { key, endpoint, secrets, .. } = self.step;
        let is_secret = !secrets.is_empty() || key.kind.as_str() == Kind::SECRET;
        let reply = self.server.call(Call { verb, endpoint, key, body, is_dry_run }).await;
        reply.map_err(|refusal| Refusal {
            message: secrets.hide(&without_values(&refusal.message, is_secret)),
            ..refusal
        })
    }

    async fn get(&self) -> Reply<Option<Value>> {
        match self.call(Verb::Get, Value::Null, false).await {
            Err(Refusal { code: 404, .. }) => Ok(None),
            other => other.map(Some),
        }
    }

    async fn create(&mut self, body: Value) -> Reply<Outcome> {
        let marks = Marks::read(&self.step.key, &body);
        let reply = self.call(Verb::Create, body, false).await;
        self.note_if_unsure(&reply, marks);
        Ok(Outcome::Stored { object: reply?, wrote: true, rival: None })
    }

    fn note_if_unsure(&mut self, reply: &Reply<Value>, marks: Option<Marks>) {
        if reply.as_ref().is_err_and(Refusal::is_server_failure) {
            self.unsure = marks;
        }
    }

    async fn apply(&mut self, apply: &Apply) -> Reply<Outcome> {
        let mut is_missing = !apply.exists && !apply.adopt_only;
        let mut last = Refusal::new(409, "the object keeps changing");
        for _ in 0..ROUNDS {
            if let Some(body) = is_missing.then(|| apply.desired.create()).flatten() {
                // Admission comes before the server sees that the object exists, and a webhook may refuse
                // with any code. So only a read can tell whether there is an object to adopt.
                match self.create(body).await {
                    Err(refusal) if !matches!(refusal.code, NO_REPLY | 429) => last = refusal,
                    other => return other,
                }
            }
            match self.get().await? {
                Some(live) => match self.update(apply, live).await {
                    Err(Refusal { code: 404 | 409, .. }) => is_missing = false,
                    other => return other,
                },
                None if apply.desired.base().is_none() => return Ok(Outcome::Gone),
                None if apply.adopt_only => return Ok(Outcome::Withheld("create it".into())),
                None if is_missing && last.code != 409 => break,
                None => is_missing = true,
            }
        }
        Err(last)
    }

    async fn update(&mut self, apply: &Apply, live: Value) -> Reply<Outcome> {
        let (desired, key) = (&apply.desired, &self.step.key);
        if desired.contents().next().is_none() && !desired.wrote(&live) {
            return Ok(Outcome::Gone);
        }
        let merged = desired.with_stored_provenance().merge(&live, false);
        if difference(&key.kind, &live, &merged).is_none() {
            return Ok(unchanged(live));
        }
        if apply.adopt_only {
            let changed = self.changes(&live, &merged).await?;
            if !changed.is_empty() {
                return Ok(Outcome::Withheld(format!("change {}", changed.join(", "))));
            }
        } else if apply.dry_run_first && Marks::read(key, &live) == Marks::read(key, &merged) {
            let stored = self.patch(&live, &merged, true).await;
            if stored.is_ok_and(|stored| view(&key.kind, &stored) == view(&key.kind, &live)) {
                return Ok(unchanged(live));
            }
        }
        match self.write(&live, &desired.merge(&live, false)).await {
            Err(refusal @ Refusal { code: 422, .. }) => self.work_around(apply, &live, refusal).await,
            other => other,
        }
    }

    /// The fields that writing `merged` would change, once the server has filled in its defaults.
    async fn changes(&self, live: &Value, merged: &Value) -> Reply<Vec<String>> {
        let kind = &self.step.key.kind;
        let changed = changed_paths(kind, live, merged);
        if changed.is_empty() {
            return Ok(changed);
        }
        match self.patch(live, merged, true).await {
            Ok(stored) => Ok(changed_paths(kind, live, &stored)),
            Err(refusal) if refusal.is_transient() => Err(refusal),
            Err(_) => Ok(changed),
        }
    }

    async fn write(&mut self, live: &Value, merged: &Value) -> Reply<Outcome> {
        let reply = self.patch(live, merged, false).await;
        self.note_if_unsure(&reply, Marks::read(&self.step.key, merged));
        Ok(Outcome::Stored { object: reply?, wrote: true, rival: last_manager(live) })
    }

    async fn patch(&self, live: &Value, merged: &Value, is_dry_run: bool) -> Reply<Value> {
        let Some(mut patch) = difference(&self.step.key.kind, live, merged) else { return Ok(live.clone()) };
        for precondition in ["uid", "resourceVersion"] {
            patch["metadata"][precondition] = live["metadata"][precondition].clone();
        }
        self.call(Verb::Patch, patch, is_dry_run).await
    }

    /// Tries the two other ways to get an update that the server calls invalid.
    async fn work_around(&mut self, apply: &Apply, live: &Value, refusal: Refusal) -> Reply<Outcome> {
        let Some(base) = apply.desired.base().filter(|base| base.enforcement != Enforcement::CreateOnly)
        else {
            return Err(refusal);
        };
        // Defaults may contradict the new values, as `rollingUpdate` does the strategy `Recreate`.
        let exact = apply.desired.merge(live, true);
        let mut last_refusal = refusal.clone();
        if base.enforcement == Enforcement::Declared && exact != apply.desired.merge(live, false) {
            match self.write(live, &exact).await {
                Err(second) if !second.is_transient() => last_refusal = second,
                outcome => return outcome,
            }
        }
        if apply.may_recreate
            && let Some(body) = apply.desired.recreate(live)
            && may_be_immutable(self.server, &self.step.endpoint, &last_refusal).await
        {
            return self.recreate(live, body).await;
        }
        Err(refusal)
    }

    /// Content that is invalid as an update and valid as a new object differs in an immutable field, however
    /// the server words that. A dry run tells: it finds the name taken only once it has found the object valid.
    async fn recreate(&mut self, live: &Value, body: Value) -> Reply<Outcome> {
        match self.call(Verb::Create, body.clone(), true).await {
            Err(refusal) if !refusal.is_already_exists() => return Err(refusal),
            _ => {}
        }
        let metadata = &live["metadata"];
        let preconditions = json!({"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]});
        if let lingering @ Outcome::Lingering(_) = self.remove(preconditions).await? {
            return Ok(lingering);
        }
        // Only this body still has the values at the excluded paths.
        for _ in 1..ROUNDS {
            match self.create(body.clone()).await {
                Err(refusal) if !refusal.retry_after.is_zero() => sleep(refusal.retry_after).await,
                Err(refusal) if refusal.is_transient() && refusal.code != 409 => {}
                other => return other,
            }
        }
        self.create(body).await
    }

    async fn delete(&self, uid: &str, resource_version: Option<u64>, owner: &Owner) -> Reply<Outcome> {
        let resource_version = resource_version.map(|version| version.to_string());
        match self.remove(json!({"uid": uid, "resourceVersion": resource_version})).await {
            Err(Refusal { code: 409, .. }) => {}
            other => return other,
        }
        let is_ours = |live: &Value| {
            text(live, "/metadata/uid") == uid
                && Marks::read(&self.step.key, live).is_some_and(|marks| marks.owner == *owner)
        };
        match self.get().await?.filter(is_ours) {
            // A busy object would never keep its resourceVersion long enough.
            Some(_) => self.remove(json!({"uid": uid})).await,
            None => Ok(Outcome::Gone),
        }
    }

    async fn remove(&self, preconditions: Value) -> Reply<Outcome> {
        // Jobs would otherwise orphan their pods.
        let options = json!({"preconditions": preconditions, "propagationPolicy": "Background"});
        let left = match self.call(Verb::Delete, options, false).await {
            Err(Refusal { code: 404, .. }) => return Ok(Outcome::Gone),
            other => other?,
        };
        let finalizers = left["metadata"]["finalizers"].as_array().into_iter().flatten();
        let finalizers: Vec<String> = finalizers.filter_map(|name| Some(name.as_str()?.to_owned())).collect();
        if finalizers.is_empty() {
            return Ok(Outcome::Gone);
        }
        // A binding grants access for as long as it exists.
        if self.step.key.kind.is_binding() && !left["subjects"].is_null() {
            self.call(
                Verb::Patch,
                json!({"metadata": {"uid": left["metadata"]["uid"]}, "subjects": null}),
                false,
            )
            .await?;
        }
        Ok(Outcome::Lingering(finalizers))
    }
}

/// The field manager, other than us, that changed the object last.
fn last_manager(live: &Value) -> Option<String> {
    let entries = live["metadata"]["managedFields"].as_array()?.iter();
    let others = entries.filter(|entry| entry["manager"] != "nsconfig" && entry["subresource"].is_null());
    others.max_by_key(|entry| text(entry, "/time")).map(|entry| text(entry, "/manager").to_owned())
}

/// Drops the values that the server quotes: all of them, or those that echo a whole object.
fn without_values(message: &str, all: bool) -> String {
    const LEAD: &str = " value: \"";
    const LONGEST: usize = 200;
    let (mut kept, mut rest) = (String::new(), message);
    while let Some((before, quoted)) = rest.split_once(LEAD) {
        let mut is_escaped = false;
        let is_end = |c: char| {
            !std::mem::replace(&mut is_escaped, false) && {
                is_escaped = c == '\\';
                c == '"'
            }
        };
        let (value, after) = quoted.split_once(is_end).unwrap_or((quoted, ""));
        kept.extend([before, LEAD, if all || value.len() > LONGEST { "..." } else { value }, "\""]);
        rest = after;
    }
    kept + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_values_are_dropped_from_messages() {
        let echo =
            format!(r#"patch: Invalid value: "{{\"data\":\"{}\"}}": unknown field "x""#, "a".repeat(200));
        for (message, all, expected) in [
            (r#"a: Invalid value: "b": too long"#, false, r#"a: Invalid value: "b": too long"#),
            (
                r#"Invalid value: "b\"c\\", Unsupported value: "d""#,
                true,
                r#"Invalid value: "...", Unsupported value: "...""#,
            ),
            (r#"Invalid value: "cut short"#, true, r#"Invalid value: "...""#),
            (&echo, false, r#"patch: Invalid value: "...": unknown field "x""#),
        ] {
            assert_eq!(without_values(message, all), expected);
        }
    }
}
