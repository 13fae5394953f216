//! The story of budgets: namespaces ask, change teams, are paused, have their writes refused, and go.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::Story;
use super::people::delete_namespace;
use super::server::{Server, config_key, namespace_key};
use crate::core::Time;
use crate::key::{Kind, ObjectKey, text};

const NAMESPACES: [&str; 5] = ["n0", "n1", "n2", "n3", "n4"];
const TOTAL: i64 = 10;
const DEFAULT: i64 = 2;
const QUOTA: &str = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: cpu, labels: {team: '{{ labels.team }}'}}, spec: {hard: {cpu: '{{ params.cpu }}'}}}";

pub struct Teams {
    min: i64,
    /// Each namespace's quota, as it was last seen.
    quotas: BTreeMap<&'static str, Quota>,
    /// The least that each namespace has wished since the last rest. Leaving its team counts as wishing nothing.
    least_wishes: BTreeMap<&'static str, i64>,
}

#[derive(Clone, Debug, PartialEq)]
struct Quota {
    team: String,
    amount: i64,
}

impl Story for Teams {
    fn set_up(server: &mut Server, rng: &mut Rng) -> Self {
        let min = rng.i64(0..2);
        let budget = json!({"groupBy": "team", "total": TOTAL});
        let spec = json!({
            "templateEngine": "Jinja",
            "labelSelector": {"matchLabels": {"tenant": "true"}},
            "pausedSelector": {"matchLabels": {"paused": "true"}},
            "parameters": [{"name": "cpu", "type": "Integer", "default": DEFAULT, "min": min, "selfService": true, "budget": budget}],
            "templates": [{"objectTemplate": QUOTA}],
        });
        server.apply(&json!({"apiVersion": "redhatcop.redhat.io/v1alpha1", "kind": "NamespaceConfig", "metadata": {"name": "c0"}, "spec": spec}));
        for namespace in NAMESPACES {
            label(server, namespace, json!({"tenant": "true", "team": "a"}));
        }
        Self { min, quotas: BTreeMap::new(), least_wishes: BTreeMap::new() }
    }

    fn change_something(&mut self, server: &mut Server, rng: &mut Rng) {
        let namespace = rng.choice(NAMESPACES).unwrap();
        let labels_before =
            server.objects.get(&namespace_key(namespace)).map(|it| it["metadata"]["labels"].clone());
        match rng.u8(..12) {
            _ if labels_before.is_none() => label(server, namespace, json!({"tenant": "true", "team": "a"})),
            0 => delete_namespace(server, namespace),
            1 | 2 => label(server, namespace, json!({"team": rng.choice(["a", "b"])})),
            3 => label(server, namespace, json!({"paused": rng.bool().to_string()})),
            4 => label(server, namespace, json!({"tenant": (rng.u8(..3) > 0).to_string()})),
            5 if server.closed_namespaces.remove(namespace) => {}
            5 => drop(server.closed_namespaces.insert(namespace.into())),
            6 => drop(server.delete(&settings_key(namespace), &Value::Null)),
            _ => ask(server, namespace, rng.i64(1..12)),
        }
        let labels = server.objects.get(&namespace_key(namespace)).map(|it| &it["metadata"]["labels"]);
        let has_stayed = labels
            .zip(labels_before)
            .is_some_and(|(now, before)| now["team"] == before["team"] && now["tenant"] == "true");
        let least = self.least_wishes.entry(namespace).or_insert(DEFAULT);
        *least = if has_stayed { wish(server, namespace).min(*least) } else { 0 };
    }

    fn check_cluster(&mut self, server: &Server, _: Time) {
        let quotas = quotas(server);
        for (namespace, quota) in &quotas {
            let before = self
                .quotas
                .get(namespace)
                .filter(|before| before.team == quota.team)
                .map_or(0, |before| before.amount);
            let above_min =
                quotas.values().filter(|other| other.team == quota.team && other.amount > self.min);
            let is_raised = quota.amount > before.max(self.min);
            assert!(
                !is_raised || above_min.map(|other| other.amount).sum::<i64>() <= TOTAL,
                "{namespace} is raised past the total: {quotas:?}"
            );
            let least_wish = self.least_wishes.get(namespace).copied().unwrap_or(DEFAULT);
            assert!(
                quota.amount >= before.min(least_wish),
                "{namespace} is lowered from {before}: {quotas:?}"
            );
        }
        self.quotas = quotas;
    }

    fn check_rest(&mut self, server: &mut Server) {
        if !server.objects.contains_key(&config_key("c0")) {
            return assert_eq!(self.quotas, BTreeMap::new());
        }
        let labels_of = |namespace| {
            server.objects.get(&namespace_key(namespace)).map_or(&Value::Null, |it| &it["metadata"]["labels"])
        };
        let is_stuck = |namespace| {
            labels_of(namespace)["paused"] == "true" || server.closed_namespaces.contains(namespace)
        };
        for namespace in NAMESPACES
            .into_iter()
            .filter(|namespace| !is_stuck(namespace) && labels_of(namespace)["tenant"] == "true")
        {
            let (quota, wish) = (&self.quotas[namespace], wish(server, namespace));
            let taken: i64 =
                self.quotas.values().filter(|other| other.team == quota.team).map(|other| other.amount).sum();
            assert_eq!(labels_of(namespace)["team"], quota.team);
            assert!(
                (self.min..=wish).contains(&quota.amount),
                "{namespace} wishes {wish}: {:?}",
                self.quotas
            );
            assert!(
                quota.amount == wish || taken >= TOTAL || NAMESPACES.into_iter().any(is_stuck),
                "{namespace} waits in vain: {:?}",
                self.quotas
            );
            if let Some(settings) = server.objects.get(&settings_key(namespace)) {
                assert_eq!(
                    settings["status"]["configs"][0]["parameters"][0]["value"],
                    quota.amount.to_string()
                );
            }
            self.least_wishes.insert(namespace, wish);
        }
    }

    /// A grant that could not be written is recorded nowhere, so the next process may give it to another.
    fn may_write_at_a_restart(&self, _: &ObjectKey, server: &Server) -> bool {
        !server.closed_namespaces.is_empty()
            || server.objects.values().any(|object| object["metadata"]["labels"]["paused"] == "true")
    }
}

fn label(server: &mut Server, namespace: &str, labels: Value) {
    server.apply(
        &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": labels}}),
    );
}

fn settings_key(namespace: &str) -> ObjectKey {
    ObjectKey::new(Kind::parse(Kind::SETTINGS), namespace, "default")
}

fn ask(server: &mut Server, namespace: &str, cpu: i64) {
    let (metadata, spec) = (
        json!({"namespace": namespace, "name": "default"}),
        json!({"configs": {"c0": {"parameters": {"cpu": cpu}}}}),
    );
    server.apply(&json!({"apiVersion": "nsconfig.io/v1alpha1", "kind": "NamespaceSettings", "metadata": metadata, "spec": spec}));
}

fn wish(server: &Server, namespace: &str) -> i64 {
    let settings = server.objects.get(&settings_key(namespace));
    settings
        .and_then(|settings| settings["spec"]["configs"]["c0"]["parameters"]["cpu"].as_i64())
        .unwrap_or(DEFAULT)
}

fn quotas(server: &Server) -> BTreeMap<&'static str, Quota> {
    let quota_of = |namespace| {
        let quota = server.objects.get(&ObjectKey::new(Kind::parse(Kind::QUOTA), namespace, "cpu"))?;
        Some((
            namespace,
            Quota {
                team: text(quota, "/metadata/labels/team").into(),
                amount: text(quota, "/spec/hard/cpu").parse().unwrap(),
            },
        ))
    };
    NAMESPACES.into_iter().filter_map(quota_of).collect()
}
