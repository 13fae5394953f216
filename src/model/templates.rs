//! The templates that the configs choose from, each with what it should render.

use serde_json::{Value, json};

use super::server::namespace_key;
use crate::key::{Kind, ObjectKey};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Template {
    /// A ConfigMap of the config's own. It fails without the annotation `value`.
    Note,
    /// A RoleBinding of the config's own.
    Binding,
    /// A quota whose name is the same for every config, and whose content is not.
    ContestedQuota,
    /// A quota of the config's own. It fails without the annotation `value`.
    OwnQuota,
    /// The same, but only while a looked-up ConfigMap picks the config.
    PickedQuota,
    RefusedQuota,
    /// One ClusterRole for all configs and subjects. It fails without the annotation `value`.
    SharedRole,
    /// A PersistentVolumeClaim, which is retained.
    Volume,
    /// A patch that sets a label on the subject.
    Label,
    Unparsable,
}

/// What a template reads.
pub struct Reading<'a> {
    pub config: &'a str,
    pub subject: &'a str,
    pub size: &'a str,
    pub value: Option<&'a str>,
    pub picked: &'a str,
}

pub enum Rendering {
    /// With the object's `data`, `spec`, `rules` or `subjects`.
    Object(ObjectKey, Value),
    Nothing,
    Failure,
}

const RBAC: &str = "rbac.authorization.k8s.io/v1";

impl Template {
    pub const ALL: [Self; 10] = [
        Self::Note,
        Self::Binding,
        Self::ContestedQuota,
        Self::OwnQuota,
        Self::PickedQuota,
        Self::RefusedQuota,
        Self::SharedRole,
        Self::Volume,
        Self::Label,
        Self::Unparsable,
    ];

    pub fn text(self, config: &str) -> String {
        let quota =
            |name: &str, hard: &str| object("v1", "ResourceQuota", name, &format!("spec: {{hard: {hard} }}"));
        let text = match self {
            Self::Note => {
                object("v1", "ConfigMap", "CONFIG", "data: {'k{{ labels.size }}': '{{ annotations.value }}'}")
            }
            Self::Binding => {
                object(RBAC, "RoleBinding", "CONFIG", "subjects: [{kind: ServiceAccount, name: a}]")
            }
            Self::ContestedQuota => quota("quota", "{CONFIG: '1'}"),
            Self::OwnQuota => quota("CONFIG", "{pods: '{{ annotations.value }}'}"),
            Self::PickedQuota => {
                let condition = "{% if lookup('v1', 'ConfigMap', 'hub', 'switch').data.pick == 'CONFIG' %}";
                format!(
                    "{condition}\n{}{{% endif %}}",
                    quota("CONFIG-picked", "{pods: '{{ annotations.value }}'}")
                )
            }
            Self::RefusedQuota => quota("CONFIG-refused", "{pods: '1'}"),
            Self::SharedRole => {
                let role = object(RBAC, "ClusterRole", "shared", "rules: [{verbs: [get]}]");
                format!("{{% set needed = annotations.value | int %}}\n{role}")
            }
            Self::Volume => object("v1", "PersistentVolumeClaim", "data", "spec: {volumeMode: Block}"),
            Self::Label => object("v1", "Namespace", "'{{ name }}'", "  labels: {CONFIG: patched}"),
            Self::Unparsable => "{{ does not parse".into(),
        };
        text.replace("CONFIG", config)
    }

    pub fn render(self, Reading { config, subject, size, value, picked }: &Reading) -> Rendering {
        let object = |kind: &str, name: &str, content: Value| {
            Rendering::Object(ObjectKey::new(Kind::parse(kind), subject, name), content)
        };
        let quota = |suffix: &str, pods: &str| {
            object(Kind::QUOTA, &format!("{config}{suffix}"), json!({"hard": {"pods": pods}}))
        };
        match (self, value) {
            (Self::PickedQuota, _) if picked != config => Rendering::Nothing,
            (Self::Note | Self::OwnQuota | Self::PickedQuota | Self::SharedRole, None) => Rendering::Failure,
            (Self::Note, Some(value)) => object("ConfigMap", config, json!({format!("k{size}"): value})),
            (Self::Binding, _) => {
                object(Kind::ROLE_BINDING, config, json!([{"kind": "ServiceAccount", "name": "a"}]))
            }
            (Self::ContestedQuota, _) => object(Kind::QUOTA, "quota", json!({"hard": {*config: "1"}})),
            (Self::OwnQuota, Some(pods)) => quota("", pods),
            (Self::PickedQuota, Some(pods)) => quota("-picked", pods),
            (Self::RefusedQuota, _) => quota("-refused", "1"),
            (Self::SharedRole, Some(_)) => Rendering::Object(
                ObjectKey::new(Kind::parse(Kind::CLUSTER_ROLE), "", "shared"),
                json!([{"verbs": ["get"]}]),
            ),
            (Self::Volume, _) => object("PersistentVolumeClaim", "data", json!({"volumeMode": "Block"})),
            (Self::Label, _) => Rendering::Object(namespace_key(subject), Value::Null),
            (Self::Unparsable, _) => Rendering::Failure,
        }
    }

    pub fn is_for_a_quota(self) -> bool {
        matches!(self, Self::ContestedQuota | Self::OwnQuota | Self::PickedQuota | Self::RefusedQuota)
    }
}

fn object(api_version: &str, kind: &str, name: &str, content: &str) -> String {
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n{content}\n")
}

/// The part of a stored object that [`Rendering::Object`] gives.
pub fn content(object: &Value) -> &Value {
    ["data", "spec", "rules", "subjects"].iter().find_map(|field| object.get(field)).unwrap_or(&Value::Null)
}
