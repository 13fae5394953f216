//! The templates that the configs choose from, each with what it should render.

use serde_json::{Value, json};

use super::server::namespace_key;
use crate::key::{Kind, ObjectKey};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Template {
    /// A ConfigMap of the config's own. It fails without the annotation `value`.
    Note,
    /// A RoleBinding of the config's own, unless the annotation `value` is 2.
    Binding,
    /// Another, which fails without that annotation.
    FragileBinding,
    /// A ConfigMap with the enforcement `CreateOnly`.
    Seed,
    /// A ConfigMap with `ifExists: Leave`.
    Guest,
    /// The looked-up ConfigMap itself, rendered from its own content.
    Echo,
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

/// The templates of this config have no names.
pub const NAMELESS_CONFIG: &str = "c1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
const NEEDS_VALUE: &str = "{% set needed = annotations.value | int %}";
const PICK: &str = "lookup('v1', 'ConfigMap', 'hub', 'switch').data.pick";

impl Template {
    pub const ALL: [Self; 14] = [
        Self::Note,
        Self::Binding,
        Self::FragileBinding,
        Self::Seed,
        Self::Guest,
        Self::Echo,
        Self::ContestedQuota,
        Self::OwnQuota,
        Self::PickedQuota,
        Self::RefusedQuota,
        Self::SharedRole,
        Self::Volume,
        Self::Label,
        Self::Unparsable,
    ];

    /// The template as it stands in a config.
    pub fn spec(self, config: &str) -> Value {
        let mut spec = json!({"objectTemplate": self.text(config)});
        if config != NAMELESS_CONFIG {
            spec["name"] = format!("{self:?}").to_lowercase().into();
        }
        match self {
            Self::Seed => spec["enforcement"] = "CreateOnly".into(),
            Self::Guest => spec["ifExists"] = "Leave".into(),
            _ => {}
        }
        spec
    }

    pub fn text(self, config: &str) -> String {
        let quota =
            |name: &str, hard: &str| object("v1", "ResourceQuota", name, &format!("spec: {{hard: {hard} }}"));
        let binding =
            |name: &str| object(RBAC, "RoleBinding", name, "subjects: [{kind: ServiceAccount, name: a}]");
        let text = match self {
            Self::Note => {
                object("v1", "ConfigMap", "CONFIG", "data: {'k{{ labels.size }}': '{{ annotations.value }}'}")
            }
            Self::Binding => format!(
                "{{% if annotations.value | default('') != '2' %}}\n{}{{% endif %}}",
                binding("CONFIG")
            ),
            Self::FragileBinding => format!("{NEEDS_VALUE}\n{}", binding("CONFIG-fragile")),
            Self::Seed => object("v1", "ConfigMap", "CONFIG-seed", ""),
            Self::Guest => object("v1", "ConfigMap", "CONFIG-guest", ""),
            Self::Echo => object(
                "v1",
                "ConfigMap",
                "switch",
                &format!("  namespace: hub\ndata: {{pick: '{{{{ {PICK} }}}}'}}"),
            ),
            Self::ContestedQuota => quota("quota", "{CONFIG: '1'}"),
            Self::OwnQuota => quota("CONFIG", "{pods: '{{ annotations.value }}'}"),
            Self::PickedQuota => {
                let condition = format!("{{% if {PICK} == 'CONFIG' %}}");
                format!(
                    "{condition}\n{}{{% endif %}}",
                    quota("CONFIG-picked", "{pods: '{{ annotations.value }}'}")
                )
            }
            Self::RefusedQuota => quota("CONFIG-refused", "{pods: '1'}"),
            Self::SharedRole => {
                let role = object(RBAC, "ClusterRole", "shared", "rules: [{verbs: [get]}]");
                format!("{NEEDS_VALUE}\n{role}")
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
        let binding =
            |name: &str| object(Kind::ROLE_BINDING, name, json!([{"kind": "ServiceAccount", "name": "a"}]));
        match (self, value) {
            (Self::PickedQuota, _) if picked != config => Rendering::Nothing,
            (Self::Note | Self::OwnQuota | Self::PickedQuota | Self::SharedRole, None) => Rendering::Failure,
            (Self::Note, Some(value)) => object("ConfigMap", config, json!({format!("k{size}"): value})),
            (Self::Binding, Some("2")) | (Self::Echo, _) => Rendering::Nothing,
            (Self::Binding, _) => binding(config),
            (Self::FragileBinding, None) => Rendering::Failure,
            (Self::FragileBinding, Some(_)) => binding(&format!("{config}-fragile")),
            (Self::Seed, _) => object("ConfigMap", &format!("{config}-seed"), Value::Null),
            (Self::Guest, _) => object("ConfigMap", &format!("{config}-guest"), Value::Null),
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
