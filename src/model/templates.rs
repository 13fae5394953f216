//! The templates that the configs choose from, each with what it should render.

use serde_json::{Value, json};

use super::people::Feature;
use super::server::{namespace_key, switch_key};
use super::told::LookedUp;
use crate::key::{Kind, ObjectKey, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Template {
    /// A ConfigMap of the config's own. It fails without the annotation `value`.
    Note,
    /// A ConfigMap that shows which revision serves the namespace, and whether it has an exception.
    Stamp,
    /// A RoleBinding of the config's own, unless the annotation `value` is 2.
    Binding,
    /// Another, which fails without that annotation.
    FragileBinding,
    /// A ConfigMap with the enforcement `CreateOnly`.
    Seed,
    /// A ConfigMap with `ifExists: Leave`.
    Guest,
    /// A namespace with `ifExists: Leave` and `deletionPolicy: Delete`, and a ConfigMap in it.
    Sandbox,
    /// A namespace with `deletionPolicy: Delete`.
    Annex,
    /// The looked-up ConfigMap itself, rendered from its own content.
    Echo,
    /// A ConfigMap, while a looked-up custom resource exists.
    Gated,
    /// A quota whose name is the same for every config, and whose content is not.
    ContestedQuota,
    /// A quota of the config's own. It fails without the annotation `value`.
    OwnQuota,
    /// The same, but only while a looked-up ConfigMap picks the config.
    PickedQuota,
    RefusedQuota,
    /// A quota of the amount that the namespace is granted.
    Sized,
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
    pub namespace: &'a Value,
    pub looked_up: &'a LookedUp,
}

/// Each object with its `data`, `spec`, `rules` or `subjects`. That is null if a check of its own judges it.
pub type Objects = Vec<(ObjectKey, Value)>;

/// The templates of this config have no names.
pub const NAMELESS_CONFIG: &str = "c1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
const NEEDS_VALUE: &str = "{% set needed = annotations.value | int %}";
const PICK: &str = "lookup('v1', 'ConfigMap', 'hub', 'switch').data.pick";
const SUBJECTS: &str = "subjects: [{kind: ServiceAccount, name: a}]";

impl Template {
    /// What a new revision chooses from: each template, the feature that it is part of, and the odds against it.
    pub const CHOICES: [(Self, Option<Feature>, u8); 17] = [
        (Self::Note, None, 2),
        (Self::Stamp, None, 1),
        (Self::Binding, None, 2),
        (Self::FragileBinding, Some(Feature::Failures), 2),
        (Self::Seed, Some(Feature::FoundObjects), 3),
        (Self::Guest, Some(Feature::FoundObjects), 3),
        (Self::Sandbox, Some(Feature::FoundObjects), 3),
        (Self::Annex, Some(Feature::FoundObjects), 3),
        (Self::Echo, Some(Feature::Lookups), 3),
        (Self::Gated, Some(Feature::Lookups), 2),
        (Self::ContestedQuota, Some(Feature::Sharing), 3),
        (Self::OwnQuota, None, 3),
        (Self::PickedQuota, Some(Feature::Lookups), 2),
        (Self::RefusedQuota, Some(Feature::Failures), 6),
        (Self::SharedRole, Some(Feature::Sharing), 2),
        (Self::Volume, Some(Feature::Sharing), 3),
        (Self::Label, None, 3),
    ];

    /// The template that stands in a config, by the comment with which its text begins.
    pub fn of(spec: &Value) -> Self {
        let index: u8 = text(spec, "/objectTemplate").split(' ').nth(1).unwrap().parse().unwrap();
        let mut all =
            Self::CHOICES.map(|(template, ..)| template).into_iter().chain([Self::Sized, Self::Unparsable]);
        all.find(|template| *template as u8 == index).unwrap()
    }

    /// The template as it stands in a config, whose amount has the name `parameter`.
    pub fn spec(self, config: &str, parameter: &str) -> Value {
        let text = self.text().replace("CONFIG", config).replace("PARAMETER", parameter);
        let mut spec = json!({"objectTemplate": format!("{{# {} #}}{text}", self as u8)});
        if config != NAMELESS_CONFIG {
            spec["name"] = format!("{self:?}").to_lowercase().into();
        }
        if self == Self::Seed {
            spec["enforcement"] = "CreateOnly".into();
        }
        if matches!(self, Self::Guest | Self::Sandbox) {
            spec["ifExists"] = "Leave".into();
        }
        if matches!(self, Self::Sandbox | Self::Annex) {
            spec["deletionPolicy"] = "Delete".into();
        }
        spec
    }

    fn text(self) -> String {
        let config_map = |name: &str, content: &str| object("v1", "ConfigMap", name, content);
        let quota =
            |name: &str, hard: &str| object("v1", "ResourceQuota", name, &format!("spec: {{hard: {hard} }}"));
        let binding = |name: &str| object(RBAC, "RoleBinding", name, SUBJECTS);
        let only_if = |condition: &str, text: String| format!("{{% if {condition} %}}\n{text}{{% endif %}}");
        match self {
            Self::Note => config_map("CONFIG", "data: {'k{{ labels.size }}': '{{ annotations.value }}'}"),
            Self::Stamp => config_map(
                "CONFIG-stamp",
                "data: {edition: '{{ params.edition }}', flavor: '{{ params.flavor }}'}",
            ),
            Self::Binding => only_if("annotations.value | default('') != '2'", binding("CONFIG")),
            Self::FragileBinding => format!("{NEEDS_VALUE}\n{}", binding("CONFIG-fragile")),
            Self::Seed => config_map("CONFIG-seed", ""),
            Self::Guest => config_map("CONFIG-guest", ""),
            Self::Sandbox => {
                let namespace = object("v1", "Namespace", "CONFIG-{{ name }}-sandbox", "");
                let key = config_map("key", "  namespace: CONFIG-{{ name }}-sandbox");
                format!("{namespace}---\n{key}")
            }
            Self::Annex => object("v1", "Namespace", "CONFIG-{{ name }}-annex", ""),
            Self::Echo => {
                config_map("switch", &format!("  namespace: hub\ndata: {{pick: '{{{{ {PICK} }}}}'}}"))
            }
            Self::Gated => {
                only_if("lookup('example.com/v1', 'Widget', 'hub', 'gate')", config_map("CONFIG-gated", ""))
            }
            Self::ContestedQuota => quota("quota", "{CONFIG: '1'}"),
            Self::OwnQuota => quota("CONFIG", "{pods: '{{ annotations.value }}'}"),
            Self::PickedQuota => only_if(
                &format!("{PICK} == 'CONFIG'"),
                quota("CONFIG-picked", "{pods: '{{ annotations.value }}'}"),
            ),
            Self::RefusedQuota => quota("CONFIG-refused", "{pods: '1'}"),
            Self::Sized => quota("CONFIG-sized", "{PARAMETER: '{{ params.PARAMETER }}'}"),
            Self::SharedRole => {
                format!("{NEEDS_VALUE}\n{}", object(RBAC, "ClusterRole", "shared", "rules: [{verbs: [get]}]"))
            }
            Self::Volume => object("v1", "PersistentVolumeClaim", "data", "spec: {volumeMode: Block}"),
            Self::Label => object("v1", "Namespace", "'{{ name }}'", "  labels: {CONFIG: patched}"),
            Self::Unparsable => "{{ does not parse".into(),
        }
    }

    /// `None` if it fails.
    pub fn render(self, Reading { config, namespace, looked_up }: &Reading) -> Option<Objects> {
        let subject = text(namespace, "/metadata/name");
        let value = namespace["metadata"]["annotations"]["value"].as_str();
        let object = |kind: &str, name: &str, content: Value| {
            vec![(ObjectKey::new(Kind::parse(kind), subject, &name.replace("CONFIG", config)), content)]
        };
        let config_map = |name: &str| object("ConfigMap", name, Value::Null);
        let quota = |name: &str, pods: &str| object(Kind::QUOTA, name, json!({"hard": {"pods": pods}}));
        let binding =
            |name: &str| object(Kind::ROLE_BINDING, name, json!([{"kind": "ServiceAccount", "name": "a"}]));
        Some(match self {
            Self::Note => {
                let key = format!("k{}", text(namespace, "/metadata/labels/size"));
                object("ConfigMap", config, json!({key: value?}))
            }
            Self::Stamp => config_map("CONFIG-stamp"),
            Self::Binding if value == Some("2") => Vec::new(),
            Self::Binding => binding(config),
            Self::FragileBinding => value.map(|_| binding("CONFIG-fragile"))?,
            Self::Seed => config_map("CONFIG-seed"),
            Self::Guest => config_map("CONFIG-guest"),
            Self::Sandbox => {
                let name = format!("{config}-{subject}-sandbox");
                let key = ObjectKey::new(Kind::parse("ConfigMap"), &name, "key");
                vec![(namespace_key(&name), Value::Null), (key, Value::Null)]
            }
            Self::Annex => vec![(namespace_key(&format!("{config}-{subject}-annex")), Value::Null)],
            Self::Gated if looked_up.has_widget => config_map("CONFIG-gated"),
            Self::PickedQuota if looked_up.pick == *config => quota("CONFIG-picked", value?),
            Self::Gated | Self::PickedQuota => Vec::new(),
            Self::Echo => vec![(switch_key(), Value::Null)],
            Self::ContestedQuota => object(Kind::QUOTA, "quota", json!({"hard": {*config: "1"}})),
            Self::OwnQuota => quota(config, value?),
            Self::RefusedQuota => quota("CONFIG-refused", "1"),
            Self::Sized => object(Kind::QUOTA, "CONFIG-sized", Value::Null),
            Self::SharedRole => {
                let key = ObjectKey::new(Kind::parse(Kind::CLUSTER_ROLE), "", "shared");
                value.map(|_| vec![(key, json!([{"verbs": ["get"]}]))])?
            }
            Self::Volume => object(Kind::VOLUME_CLAIM, "data", json!({"volumeMode": "Block"})),
            Self::Label => vec![(namespace_key(subject), Value::Null)],
            Self::Unparsable => return None,
        })
    }

    pub fn is_for_a_quota(self) -> bool {
        matches!(
            self,
            Self::ContestedQuota | Self::OwnQuota | Self::PickedQuota | Self::RefusedQuota | Self::Sized
        )
    }
}

fn object(api_version: &str, kind: &str, name: &str, content: &str) -> String {
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n{content}\n")
}

/// The part of a stored object that [`Objects`] gives.
pub fn content(object: &Value) -> &Value {
    ["data", "spec", "rules", "subjects"].iter().find_map(|field| object.get(field)).unwrap_or(&Value::Null)
}
