//! The commands' only way to the API server: gets, lists and dry runs, each asked once.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use anyhow::{anyhow, bail};
use http::Method;
use indicatif::ProgressBar;
use serde_json::Value;

use crate::catalog::{Catalog, Endpoint};
use crate::client::{Collection, Pages, Request, discover, is_reachable};
use crate::core::Scope;
use crate::drift::{Digest, digest};
use crate::key::{ConfigKind, Kind, ObjectKey};
use crate::refusal::{NO_REPLY, Refusal};

const PAGE_SIZE: usize = 500;
const TIMEOUT: Duration = Duration::from_secs(30);

pub type Reply<T> = Result<T, Refusal>;

/// What was read: the key, the `apiVersion` and the label selector.
type ReadId = (ObjectKey, String, String);

pub struct Reader {
    client: kube::Client,
    progress: ProgressBar,
    pub catalog: Catalog,
    found: RefCell<HashMap<ReadId, Reply<Value>>>,
    /// By the digest of the request.
    dry_runs: RefCell<HashMap<Digest, Reply<Value>>>,
    warnings: RefCell<HashMap<ObjectKey, Vec<String>>>,
    /// The rights that dry runs turned out to need, such as `patch` on a kind, and how to say each.
    lacking: RefCell<BTreeMap<(Kind, &'static str), String>>,
    gaps: RefCell<BTreeSet<String>>,
    /// Why the API server itself cannot be reached.
    lost: RefCell<Option<String>>,
    /// API groups whose own server has not answered. Each further request would wait for its own timeout.
    silent_groups: RefCell<BTreeSet<String>>,
}

pub fn not_found(key: &ObjectKey) -> Refusal {
    Refusal::new(404, format!("{} \"{}\" not found", key.kind.short(), key.name))
}

/// A resource as RBAC names it.
fn resource(endpoint: &Endpoint) -> String {
    format!("{}.{}", endpoint.plural, endpoint.kind.group()).trim_end_matches('.').into()
}

/// They are most of a small object, and every comparison would copy them.
fn without_managed_fields(mut object: Value) -> Value {
    object["metadata"].as_object_mut().map(|metadata| metadata.remove("managedFields"));
    object
}

impl Reader {
    /// `progress` counts the objects that are read.
    pub async fn new(client: kube::Client, progress: ProgressBar) -> anyhow::Result<Self> {
        let catalog = match discover(&client, &ConfigKind::ALL.map(ConfigKind::kind)).await {
            // Few users may read CRDs, and those only tell whether they are old or on their way out.
            Err(Refusal { code: 403, .. }) => discover(&client, &[]).await,
            other => other,
        };
        let catalog = catalog.map_err(|refusal| anyhow!("cannot reach the cluster: {}", refusal.message))?;
        let (found, dry_runs, warnings, lacking, gaps, lost, silent_groups) = Default::default();
        Ok(Self { client, progress, catalog, found, dry_runs, warnings, lacking, gaps, lost, silent_groups })
    }

    /// What could not be read, and why.
    pub fn gaps(&self) -> Vec<String> {
        self.gaps.borrow().iter().cloned().collect()
    }

    pub(super) fn note_gap(&self, gap: String) {
        self.gaps.borrow_mut().insert(gap);
    }

    /// The rights for want of which steps went without a dry run.
    pub fn lacking_rights(&self) -> Vec<String> {
        self.lacking.borrow().values().cloned().collect()
    }

    /// Fails once a request has had no answer. Each further one would wait for its own timeout.
    pub(super) fn check_connection(&self) -> anyhow::Result<()> {
        match &*self.lost.borrow() {
            Some(cause) => bail!("cannot reach the cluster: {cause}"),
            None => Ok(()),
        }
    }

    /// One object, or with an empty name a whole list.
    pub async fn get(&self, endpoint: &Endpoint, key: &ObjectKey) -> Reply<Value> {
        self.get_selected(endpoint, key, "").await
    }

    /// As [`Self::get`], but a list has only the objects that the label selector `selector` selects.
    pub async fn get_selected(&self, endpoint: &Endpoint, key: &ObjectKey, selector: &str) -> Reply<Value> {
        if self.catalog.resource(&key.kind).is_none() {
            return if key.name.is_empty() {
                Ok(serde_json::json!({"items": []}))
            } else {
                Err(not_found(key))
            };
        }
        let id = (key.clone(), endpoint.api_version.clone(), selector.to_owned());
        if let Some(known) = self.found.borrow().get(&id) {
            return known.clone();
        }
        let request =
            Request::get(endpoint.path(&key.namespace, &key.name)).selecting(selector).with_timeout(TIMEOUT);
        let reply = self.send(endpoint, &request).await;
        let verb = if key.name.is_empty() { "list" } else { "get" };
        let reply = reply
            .map_err(|refusal| if refusal.code == 404 { refusal } else { self.gap(verb, endpoint, refusal) });
        self.progress.inc(1);
        self.found.borrow_mut().insert(id, reply.clone());
        reply
    }

    /// The objects of a kind in one namespace, or in all. [`Scope::Metadata`] lists only those that bear our label.
    pub async fn list(&self, endpoint: &Endpoint, namespace: &str, scope: Scope) -> Reply<Vec<Value>> {
        let mut objects = Vec::new();
        self.for_each(endpoint, namespace, scope, |object| objects.push(object)).await?;
        if scope.shows_bodies() {
            let id =
                |object| (ObjectKey::of(&endpoint.kind, object), endpoint.api_version.clone(), String::new());
            self.found.borrow_mut().extend(objects.iter().map(|object| (id(object), Ok(object.clone()))));
        }
        Ok(objects)
    }

    /// As [`Self::list`], but no more than one page is in memory at a time.
    pub async fn for_each(
        &self,
        endpoint: &Endpoint,
        namespace: &str,
        scope: Scope,
        mut take: impl FnMut(Value),
    ) -> Reply<()> {
        if self.catalog.resource(&endpoint.kind).is_none() {
            return Ok(());
        }
        let collection = Collection {
            endpoint: endpoint.clone(),
            namespace: namespace.to_owned(),
            label_selector: if scope.shows_bodies() { scope } else { Scope::Managed }.label_selector(),
            metadata_only: !scope.shows_bodies(),
        };
        let mut pages = Pages::new(&collection, PAGE_SIZE);
        loop {
            let reply = self.send(endpoint, &pages.request().with_timeout(TIMEOUT)).await;
            let page = pages.accept(reply.map_err(|refusal| self.gap("list", endpoint, refusal))?);
            for object in page.objects {
                self.progress.inc(1);
                take(without_managed_fields(object));
            }
            if page.is_last {
                return Ok(());
            }
        }
    }

    /// Takes back a gap that the result does not depend on.
    pub fn forgive(&self, refusal: &Refusal) {
        self.gaps.borrow_mut().remove(&refusal.message);
    }

    /// What the server has warned of in the latest dry run for an object.
    pub(super) fn warnings_about(&self, key: &ObjectKey) -> Vec<String> {
        self.warnings.borrow().get(key).cloned().unwrap_or_default()
    }

    /// Every Secret that has been read.
    pub(super) fn secrets(&self) -> Vec<Value> {
        let found = self.found.borrow();
        let secrets = found.iter().filter(|((key, ..), _)| key.kind.as_str() == Kind::SECRET);
        secrets.filter_map(|(_, reply)| reply.clone().ok()).collect()
    }

    fn gap(&self, verb: &str, endpoint: &Endpoint, Refusal { code, message, .. }: Refusal) -> Refusal {
        let message = match code {
            403 => format!("you lack the right to {verb} {}", resource(endpoint)),
            _ => format!("cannot {verb} {}: {message}", resource(endpoint)),
        };
        self.note_gap(message.clone());
        Refusal::new(code, message)
    }

    /// What the server would answer to a `POST` or a `PATCH`, or `None` if a dry run cannot tell.
    pub(super) async fn dry_run(
        &self,
        method: Method,
        endpoint: &Endpoint,
        key: &ObjectKey,
        body: &Value,
    ) -> Option<Reply<Value>> {
        let (verb, name) = if method == Method::POST { ("create", "") } else { ("patch", key.name.as_str()) };
        let right = (key.kind.clone(), verb);
        if self.lacking.borrow().contains_key(&right) {
            return None;
        }
        let id = digest((key, verb, body));
        let known = self.dry_runs.borrow().get(&id).cloned();
        let reply = match known {
            Some(reply) => reply,
            None => {
                let path = endpoint.path(&key.namespace, name);
                let uri = format!("{path}?dryRun=All&fieldManager=nsconfig&fieldValidation=Strict");
                let request = Request::new(method, uri, body).with_timeout(TIMEOUT);
                let reply = self.send(endpoint, &request).await.map(without_managed_fields);
                self.warnings.borrow_mut().insert(key.clone(), request.warnings());
                self.progress.inc(1);
                self.dry_runs.borrow_mut().insert(id, reply.clone());
                reply
            }
        };
        let Err(refusal) = &reply else { return Some(reply) };
        let says = |words: &str| refusal.message.contains(words);
        let lacked = if says(&format!("cannot {verb} resource")) { verb } else { "bind or escalate" };
        if refusal.code == 403
            && (lacked == verb || says("is attempting to grant") || says("must have cluster-admin"))
        {
            self.lacking.borrow_mut().insert(right, format!("{lacked} {}", resource(endpoint)));
            return None;
        }
        // What is not found may be something that the preview has only pretended to make.
        let is_moot = says("not found")
            || says("does not support dry run")
            || (refusal.is_transient() && refusal.code != 409);
        (!is_moot).then_some(reply)
    }

    async fn send(&self, endpoint: &Endpoint, request: &Request) -> Reply<Value> {
        let group = endpoint.kind.group();
        if self.silent_groups.borrow().contains(group) {
            return Err(Refusal::timed_out());
        }
        let reply = request.send_patiently(&self.client).await;
        if let Err(Refusal { code: code @ (NO_REPLY | 401), message, .. }) = &reply {
            if *code == NO_REPLY && is_reachable(&self.client).await {
                self.silent_groups.borrow_mut().insert(group.to_owned());
            } else {
                self.lost.replace(Some(message.clone()));
            }
        }
        reply
    }
}
