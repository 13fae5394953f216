//! A preview of one subject, which costs the same in a fleet of any size.
//!
//! It begins with the subject and its namespace. If the subject has objects elsewhere, the preview runs
//! again with those in view, and then with the subjects whose marks they bear, which may be the winners.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::reader::Reply;
use super::{Change, Configs, Deed, Extent, Preview, Reader};
use crate::catalog::Endpoint;
use crate::core::{Claimed, Problem, Reason, Scope, WatchKey};
use crate::drift::Marks;
use crate::key::{ConfigKey, ConfigKind, Kind, Name, ObjectKey, Pair, text};
use crate::refusal::Refusal;
use crate::render::Source;

/// A wider view may let a render through that claims more. That ends soon.
const ROUNDS: usize = 4;

#[derive(Clone)]
pub struct Focus {
    pub kind: ConfigKind,
    name: Name,
    /// The subjects, and the objects that a list of the subject's namespace does not bring.
    keys: BTreeSet<ObjectKey>,
}

/// What one config makes of the subject.
pub struct Account {
    pub config: ConfigKey,
    pub mismatch: Option<String>,
    pub parameters: Vec<Source>,
    pub problems: Vec<Problem>,
    pub objects: Vec<ObjectState>,
}

pub struct ObjectState {
    pub key: ObjectKey,
    /// `None` if no template renders it any more.
    pub template: Option<usize>,
    pub state: State,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    InPlace,
    Missing,
    Differs,
    Leaving,
    Held,
    Waiting,
    Failing,
    Unknown,
}

impl Focus {
    pub fn new(kind: ConfigKind, name: &str) -> Self {
        let subject = ObjectKey::new(kind.subject_kind(), "", name);
        Self { kind, name: subject.name.clone(), keys: [subject].into() }
    }

    /// An account for each config of the subject's kind.
    pub async fn accounts(mut self, reader: &Rc<Reader>, allow_system: bool) -> Result<Vec<Account>> {
        let configs = Rc::new(Configs::read(reader, self.kind).await?);
        let pairs: Vec<Pair> =
            configs.keys().filter(|key| key.kind == self.kind).map(|key| key.with(&self.name)).collect();
        let mut accounts = Vec::new();
        for _ in 0..ROUNDS {
            let mut preview =
                Preview::run(reader.clone(), configs.clone(), Extent::Subject(self.clone()), allow_system)
                    .await?;
            let changes = preview.take_changes();
            accounts = pairs.iter().filter_map(|pair| account(&preview, pair, &changes)).collect();
            let known = self.keys.len();
            for object in accounts.iter().flat_map(|account| &account.objects) {
                self.widen(reader, &object.key).await;
            }
            if self.keys.len() == known {
                break;
            }
        }
        Ok(accounts)
    }

    fn home(&self) -> Option<&str> {
        (self.kind == ConfigKind::Namespace).then_some(self.name.as_str())
    }

    async fn widen(&mut self, reader: &Reader, key: &ObjectKey) {
        if self.home() != Some(key.namespace.as_str()) {
            self.keys.insert(key.clone());
            self.keys.extend(
                (!key.namespace.is_empty())
                    .then(|| ObjectKey::new(Kind::parse(Kind::NAMESPACE), "", &key.namespace)),
            );
        }
        let Ok(endpoint) = reader.catalog.endpoint(&key.kind, None) else { return };
        let marks = reader.get(&endpoint, key).await.ok().and_then(|object| Marks::read(key, &object));
        self.keys.extend(marks.iter().flat_map(Marks::claims).map(|claim| claim.pair.subject_key()));
    }

    /// The part of a watch's list that is in view.
    pub(super) async fn list(
        &self,
        reader: &Reader,
        watch: &WatchKey,
        endpoint: &Endpoint,
    ) -> Reply<Vec<Value>> {
        let has_users = self.keys.iter().any(|key| key.kind.as_str() == Kind::USER);
        let mut objects = match self.home() {
            _ if watch.kind.as_str() == Kind::IDENTITY && has_users => {
                reader.list(endpoint, "", Scope::All).await?
            }
            Some(home) if endpoint.namespaced => reader.list(endpoint, home, watch.scope).await?,
            _ => Vec::new(),
        };
        for key in self.keys.iter().filter(|key| key.kind == watch.kind) {
            match reader.get(endpoint, key).await {
                Err(Refusal { code: 404, .. }) => {}
                found => objects.push(found?),
            }
        }
        Ok(objects)
    }
}

fn account(preview: &Preview, pair: &Pair, changes: &[Change]) -> Option<Account> {
    let standing = preview.core.inspect().standing(pair)?;
    let status = &preview.configs.get(&pair.config)["status"];
    let change = |key: &ObjectKey| changes.iter().find(|change| change.key == *key);
    let state = |claimed: &Claimed| {
        let (state, detail) = state(claimed, change(&claimed.key), status);
        ObjectState { key: claimed.key.clone(), template: claimed.template, state, detail }
    };
    let mut objects: Vec<_> = standing.objects.iter().map(state).collect();
    let is_claimed = |key: &ObjectKey| standing.objects.iter().any(|claimed| claimed.key == *key);
    for change in changes.iter().filter(|change| change.pair == *pair && !is_claimed(&change.key)) {
        let fate = match change.deed {
            Deed::Delete => "it is to be deleted",
            Deed::Retain => "it is to be retained, and no longer managed",
            _ => "its patch is to be taken back",
        };
        objects.push(ObjectState {
            key: change.key.clone(),
            template: None,
            state: State::Leaving,
            detail: fate.into(),
        });
    }
    let (mismatch, parameters, problems) = (standing.mismatch, standing.parameters, standing.problems);
    Some(Account { config: pair.config.clone(), mismatch, parameters, problems, objects })
}

/// `status` is the config's, in which the operator tells what only real writes can show.
fn state(claimed: &Claimed, change: Option<&Change>, status: &Value) -> (State, String) {
    if let Some(problem) = &claimed.problem {
        let state = match problem.reason {
            Reason::Held => State::Held,
            Reason::CannotList => State::Unknown,
            _ if problem.is_failure => State::Failing,
            _ => State::Waiting,
        };
        return (state, problem.message.to_string());
    }
    let Some(change) = change.filter(|change| !change.was_marked || !change.paths.is_empty()) else {
        let detail =
            if claimed.template.is_none() { "it is kept as it is while the render fails" } else { "" };
        return (State::InPlace, detail.into());
    };
    let mut failures = status["failures"].as_array().into_iter().flatten();
    match (failures.find(|failure| failure["object"] == claimed.key.to_string()), change.deed) {
        (Some(failure), _) => {
            (State::Failing, format!("the operator reports: {}", text(failure, "/message")))
        }
        (None, Deed::Create) => (State::Missing, "the operator has yet to create it".into()),
        _ if change.paths.is_empty() => (State::Waiting, "the operator has yet to adopt it".into()),
        _ => (State::Differs, format!("the operator has yet to change {}", change.paths.join(", "))),
    }
}
