//! Teams: no namespace goes before its time, `max` is never passed, and at rest every namespace and request is served.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use super::trouble::Trouble;
use crate::api::{EXPIRES, REQUEST, TEAM_LABEL};
use crate::core::Time;
use crate::duration::parse_duration;
use crate::key::{Kind, ObjectKey, items, text};
use crate::model::people::{OVERWRITING_CONFIG, TEAMS};
use crate::model::server::{Server, team_key};

pub const POLICY: &str = "nsconfig-guard-teams";
/// What a deleted request leaves its namespace, in whole seconds.
const GRACE: Time = 599_000;

/// The operator may act on any version of a Team or a request since the last rest, so the loosest of those counts.
#[derive(Default)]
pub struct Teams {
    /// By team.
    largest_max: BTreeMap<String, usize>,
    shortest_ttl: Option<Time>,
    /// By request: the earliest end that it has asked for by an edit, or by its deletion.
    earliest_ends: BTreeMap<String, Time>,
    /// By uid: the expiry that each requested namespace had at its creation, or at the last rest.
    expiries: BTreeMap<String, Option<Time>>,
}

impl Teams {
    pub fn check_cluster(&mut self, server: &Server) {
        self.note_teams(server);
        self.note_edits(server);
        for namespace in requested(server) {
            let request = annotation(namespace, REQUEST);
            if !server.objects.contains_key(&request_key(request)) {
                self.note_end(request, server.now + GRACE);
            }
            let uid = text(namespace, "/metadata/uid");
            if !self.expiries.contains_key(uid) {
                self.check_room(server, team_of(namespace));
            }
            let first = *self.expiries.entry(uid.into()).or_insert(expiry_of(namespace));
            let earliest =
                first.map(|first| self.earliest_ends.get(request).map_or(first, |end| first.min(*end)));
            let is_early = expiry_of(namespace).is_some_and(|expiry| earliest.is_none_or(|it| expiry < it));
            assert!(!is_early, "its time is brought forward from {earliest:?}: {namespace}");
        }
    }

    fn note_teams(&mut self, server: &Server) {
        for (key, team) in server.of_kind(Kind::TEAM) {
            let largest = self.largest_max.entry(key.name.to_string()).or_default();
            *largest = max_of(team).max(*largest);
            let ttl = team["spec"]["requests"]["ttl"].as_str().and_then(parse_duration);
            self.shortest_ttl = ttl.into_iter().chain(self.shortest_ttl).min();
        }
    }

    fn note_edits(&mut self, server: &Server) {
        let edited =
            server.of_kind(Kind::REQUEST).filter(|(_, request)| request["metadata"]["generation"] != 1);
        for (key, request) in edited {
            let own = request["spec"]["ttl"].as_str().and_then(parse_duration);
            let ttl = own.into_iter().chain(self.shortest_ttl).min().unwrap();
            let created = time_of(text(request, "/metadata/creationTimestamp")).unwrap();
            self.note_end(&format!("{}/{}", key.namespace, key.name), created + ttl);
        }
    }

    fn note_end(&mut self, request: &str, end: Time) {
        let earliest = self.earliest_ends.entry(request.into()).or_insert(end);
        *earliest = end.min(*earliest);
    }

    fn check_room(&self, server: &Server, team: &str) {
        let count = requested_by(server, team);
        assert!(count <= self.largest_max[team], "team {team} has {count} requested namespaces");
    }

    pub fn check_rest(&mut self, trouble: Trouble) {
        let server = trouble.server;
        for (key, team) in server.of_kind(Kind::TEAM) {
            assert_eq!(team["status"]["observedGeneration"], team["metadata"]["generation"], "{team}");
            assert_ne!(team["status"]["conditions"][0]["status"], "Unknown", "{team}");
            let members = server.of_kind(Kind::NAMESPACE).filter(|(_, it)| team_of(it) == *key.name);
            members.for_each(|(_, namespace)| check_member(server, team, namespace));
            for name in listed_by(team).filter(|name| listings(server, name) == 1) {
                assert!(server.has_namespace(name), "{name} is listed, and does not exist");
            }
        }
        server.of_kind(Kind::REQUEST).for_each(|(key, request)| check_request(trouble, key, request));
        let has_policy = server.of_kind(Kind::ADMISSION_BINDING).any(|(key, _)| *key.name == POLICY);
        assert_eq!(has_policy, server.of_kind(Kind::TEAM).next().is_some(), "the policy of teams");

        let expiries = requested(server).map(|it| (text(it, "/metadata/uid").to_owned(), expiry_of(it)));
        *self = Self { expiries: expiries.collect(), ..Self::default() };
        self.check_cluster(server);
    }
}

/// The operator is about to delete a namespace that it has made for a request.
pub fn check_deletion(server: &Server, namespace: &Value) {
    let is_due = expiry_of(namespace).is_some_and(|expiry| expiry <= server.now);
    assert!(is_due, "it is deleted before its time, at {}: {namespace}", server.now);
}

fn check_member(server: &Server, team: &Value, namespace: &Value) {
    let (labels, spec) = (&namespace["metadata"]["labels"], &team["spec"]);
    let is_requested = !annotation(namespace, REQUEST).is_empty();
    let is_listed = listed_by(team).any(|name| namespace["metadata"]["name"] == name);
    assert!(!(is_listed && is_requested), "it is listed, and still a request's: {namespace}");
    let own = &spec["requests"]["labels"]["extra"];
    let extra = if is_requested && !own.is_null() { own } else { &spec["labels"]["extra"] };
    assert_eq!(labels["extra"], *extra, "{namespace}");
    assert!(spec["labels"]["size"].is_null() || labels["size"] == spec["labels"]["size"], "{namespace}");
    assert!(!labels[OVERWRITING_CONFIG].is_null(), "{namespace}");
    let is_overdue = expiry_of(namespace).is_some_and(|expiry| expiry <= server.now);
    assert!(
        !is_overdue || listings(server, text(namespace, "/metadata/name")) > 0,
        "it is overdue: {namespace}"
    );
}

fn check_request(trouble: Trouble, key: &ObjectKey, request: &Value) {
    let Trouble { wishes, server, .. } = trouble;
    let status = &request["status"];
    let team = team_of(&wishes.told.namespaces[key.namespace.as_str()]);
    // An edit waits for its Team.
    let is_current = status["observedGeneration"] == request["metadata"]["generation"];
    assert!(is_current || !server.objects.contains_key(&team_key(team)), "{request}");
    let name = format!("{team}-{}", key.name);
    let max = server.objects.get(&team_key(team)).map_or(0, max_of);
    let has_a_last_guard = wishes.told.namespaces.get(&name).is_some_and(|namespace| {
        let mut selecting =
            wishes.told.configs.values().filter(|it| it.revision_for(Some(namespace)).selects(namespace));
        selecting.any(|it| it.is_deleting() && it.has_guard("Pods") != Some(false))
    });
    let is_as_said = match text(&status["conditions"][0], "/reason") {
        "InPlace" => server.has_namespace(&name) && status["namespace"] == name,
        "Pending" => status["namespace"] == name && (!trouble.is_all_well_in(&name) || has_a_last_guard),
        "LimitReached" => requested_by(server, team) >= max,
        "NotAllowed" => max == 0 || !status["namespace"].is_null(),
        "NameTaken" => {
            server.has_namespace(&name) || is_reserved(trouble, &name) || !status["namespace"].is_null()
        }
        reason => matches!(reason, "Expired" | "Deleted"),
    };
    assert!(is_as_said, "{request}");
}

fn is_reserved(Trouble { wishes, server, .. }: Trouble, name: &str) -> bool {
    listings(server, name) > 0
        || wishes.told.configs.values().any(|config| config.names_in_an_exception(name))
}

fn requested(server: &Server) -> impl Iterator<Item = &Value> {
    let namespaces = server.of_kind(Kind::NAMESPACE).map(|(_, namespace)| namespace);
    namespaces.filter(|namespace| !annotation(namespace, REQUEST).is_empty())
}

fn requested_by(server: &Server, team: &str) -> usize {
    requested(server).filter(|namespace| team_of(namespace) == team).count()
}

fn listings(server: &Server, name: &str) -> usize {
    let teams = TEAMS.into_iter().filter_map(|team| server.objects.get(&team_key(team)));
    teams.filter(|team| listed_by(team).any(|listed| listed == name)).count()
}

fn listed_by(team: &Value) -> impl Iterator<Item = &str> {
    items(&team["spec"]["namespaces"]).iter().map(|entry| text(entry, "/name"))
}

fn max_of(team: &Value) -> usize {
    team["spec"]["requests"]["max"].as_u64().unwrap_or(0) as usize
}

pub fn team_of(namespace: &Value) -> &str {
    namespace["metadata"]["labels"][TEAM_LABEL].as_str().unwrap_or_default()
}

fn annotation<'a>(namespace: &'a Value, key: &str) -> &'a str {
    namespace["metadata"]["annotations"][key].as_str().unwrap_or_default()
}

fn expiry_of(namespace: &Value) -> Option<Time> {
    time_of(annotation(namespace, EXPIRES))
}

fn time_of(text: &str) -> Option<Time> {
    text.parse().ok().map(Timestamp::as_millisecond)
}

fn request_key(annotation: &str) -> ObjectKey {
    let (namespace, name) = annotation.split_once('/').unwrap();
    ObjectKey::new(Kind::parse(Kind::REQUEST), namespace, name)
}
