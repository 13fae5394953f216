//! A subject as the Go struct that the old operator passed to templates.

use serde_json::Value as Json;

use super::meter::Meter;
use super::value::{Holds, TEXT_LIST, TimeType, Value};
use super::{Result, time};
use crate::render::Context;

pub struct Struct {
    shape: &'static Shape,
    pub values: Vec<Value>,
    /// `.Params`, which only the subject has, and which is neither printed nor serialised.
    params: Option<Value>,
}

struct Shape {
    go_type: &'static str,
    /// Go's name, JSON's key, and the type. A key that ends in `!` is written even when empty,
    /// and a struct without a key is written inline.
    fields: &'static [(&'static str, &'static str, Type)],
}

enum Type {
    Text,
    Named(&'static str),
    Int64,
    Bool,
    Time,
    Labels,
    Pointer(&'static Type),
    List(&'static str, &'static Type),
    Struct(&'static Shape),
    /// A struct whose fields can be named as if they were its parent's.
    Embedded(&'static Shape),
}

const TEXTS: Type = Type::List(TEXT_LIST, &Type::Text);
const UID: Type = Type::Named("types.UID");
const TYPE_META: (&str, &str, Type) = (
    "TypeMeta",
    "",
    Type::Embedded(&Shape {
        go_type: "v1.TypeMeta",
        fields: &[("Kind", "kind", Type::Text), ("APIVersion", "apiVersion", Type::Text)],
    }),
);
const OBJECT_META: (&str, &str, Type) = ("ObjectMeta", "metadata", Type::Embedded(&METADATA));

const METADATA: Shape = Shape {
    go_type: "v1.ObjectMeta",
    fields: &[
        ("Name", "name", Type::Text),
        ("GenerateName", "generateName", Type::Text),
        ("Namespace", "namespace", Type::Text),
        ("SelfLink", "selfLink", Type::Text),
        ("UID", "uid", UID),
        ("ResourceVersion", "resourceVersion", Type::Text),
        ("Generation", "generation", Type::Int64),
        ("CreationTimestamp", "creationTimestamp", Type::Time),
        ("DeletionTimestamp", "deletionTimestamp", Type::Pointer(&Type::Time)),
        ("DeletionGracePeriodSeconds", "deletionGracePeriodSeconds", Type::Pointer(&Type::Int64)),
        ("Labels", "labels", Type::Labels),
        ("Annotations", "annotations", Type::Labels),
        ("OwnerReferences", "ownerReferences", Type::List("[]v1.OwnerReference", &Type::Struct(&OWNER))),
        ("Finalizers", "finalizers", TEXTS),
        // Subjects are kept without it, so it is always empty.
        ("ManagedFields", "managedFields", Type::List("[]v1.ManagedFieldsEntry", &Type::Text)),
    ],
};

const OWNER: Shape = Shape {
    go_type: "v1.OwnerReference",
    fields: &[
        ("APIVersion", "apiVersion!", Type::Text),
        ("Kind", "kind!", Type::Text),
        ("Name", "name!", Type::Text),
        ("UID", "uid!", UID),
        ("Controller", "controller", Type::Pointer(&Type::Bool)),
        ("BlockOwnerDeletion", "blockOwnerDeletion", Type::Pointer(&Type::Bool)),
    ],
};

const NAMESPACE: Shape = Shape {
    go_type: "v1.Namespace",
    fields: &[
        TYPE_META,
        OBJECT_META,
        ("Spec", "spec", Type::Struct(&SPEC)),
        ("Status", "status", Type::Struct(&STATUS)),
    ],
};

const SPEC: Shape = Shape {
    go_type: "v1.NamespaceSpec",
    fields: &[(
        "Finalizers",
        "finalizers",
        Type::List("[]v1.FinalizerName", &Type::Named("v1.FinalizerName")),
    )],
};

const STATUS: Shape = Shape {
    go_type: "v1.NamespaceStatus",
    fields: &[
        ("Phase", "phase", Type::Named("v1.NamespacePhase")),
        ("Conditions", "conditions", Type::List("[]v1.NamespaceCondition", &Type::Struct(&CONDITION))),
    ],
};

const CONDITION: Shape = Shape {
    go_type: "v1.NamespaceCondition",
    fields: &[
        ("Type", "type!", Type::Named("v1.NamespaceConditionType")),
        ("Status", "status!", Type::Named("v1.ConditionStatus")),
        ("LastTransitionTime", "lastTransitionTime", Type::Time),
        ("Reason", "reason", Type::Text),
        ("Message", "message", Type::Text),
    ],
};

const GROUP: Shape = Shape {
    go_type: "v1.Group",
    fields: &[TYPE_META, OBJECT_META, ("Users", "users!", Type::List("v1.OptionalNames", &Type::Text))],
};

const USER: Shape = Shape {
    go_type: "v1.User",
    fields: &[
        TYPE_META,
        OBJECT_META,
        ("FullName", "fullName", Type::Text),
        ("Identities", "identities", TEXTS),
        ("Groups", "groups!", TEXTS),
    ],
};

/// What a template starts with as dot.
pub fn dot(context: &Context, meter: &Meter) -> Result<Value> {
    let shape = match context.subject["kind"].as_str() {
        Some("Group") => &GROUP,
        Some("User") => &USER,
        _ => &NAMESPACE,
    };
    let params =
        context.params.iter().map(|(name, value)| Ok((meter.bytes(name)?, meter.import(value, Value::int)?)));
    decode_struct(shape, context.subject, Some(meter.dict(Holds::Any, params)?), meter)
}

fn decode_struct(shape: &'static Shape, json: &Json, params: Option<Value>, meter: &Meter) -> Result<Value> {
    let mut values = Vec::with_capacity(shape.fields.len());
    for (_, key, of) in shape.fields {
        values.push(decode(of, if key.is_empty() { json } else { &json[key.trim_end_matches('!')] }, meter)?);
    }
    Ok(Value::Struct(Struct { shape, values, params }.into()))
}

fn decode(of: &Type, json: &Json, meter: &Meter) -> Result<Value> {
    let text = json.as_str().unwrap_or_default();
    Ok(match (of, json) {
        (Type::Text, _) => meter.text(text)?,
        (Type::Named(go_type), _) => Value::Named((*go_type, meter.bytes(text)?).into()),
        (Type::Int64, _) => Value::int64(json.as_i64().unwrap_or_default()),
        (Type::Bool, _) => Value::Bool(json.as_bool().unwrap_or_default()),
        (Type::Time, _) => Value::Time(text.parse().unwrap_or(time::ZERO), TimeType::Kubernetes),
        (Type::Labels, Json::Object(labels)) => {
            let entry = |(key, value)| Ok((meter.bytes(key)?, decode(&Type::Text, value, meter)?));
            meter.dict(Holds::Labels, labels.iter().map(entry))?
        }
        (Type::Labels, _) => Value::Dict(meter.empty_dict(Holds::Labels, true)?),
        (Type::Pointer(_), Json::Null) => Value::Pointer(None),
        (Type::Pointer(target), _) => Value::Pointer(Some(decode(target, json, meter)?.into())),
        (Type::List(go_type, of), Json::Array(items)) => {
            meter.typed_list(go_type, items.iter().map(|item| decode(of, item, meter)))?
        }
        (Type::List(go_type, _), _) => meter.nil_list(go_type)?,
        (Type::Struct(shape) | Type::Embedded(shape), _) => decode_struct(shape, json, None, meter)?,
    })
}

impl Struct {
    pub fn go_type(&self) -> &'static str {
        self.shape.go_type
    }

    pub fn fields(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.shape.fields.iter().map(|(name, ..)| *name).zip(&self.values)
    }

    pub fn field(&self, wanted: &str) -> Option<&Value> {
        let found = self.shape.fields.iter().zip(&self.values).find_map(|field| match field {
            ((name, ..), value) if *name == wanted => Some(value),
            ((_, _, Type::Embedded(_)), Value::Struct(inner)) => inner.field(wanted),
            _ => None,
        });
        found.or(self.params.as_ref().filter(|_| wanted == "Params"))
    }

    /// The keys and values that Go's JSON has, in its order.
    pub fn json_entries(&self) -> Vec<(&'static str, &Value)> {
        let mut entries = Vec::new();
        for ((_, key, _), value) in self.shape.fields.iter().zip(&self.values) {
            match (key.strip_suffix('!'), value) {
                (Some(key), _) => entries.push((key, value)),
                (None, Value::Struct(inline)) if key.is_empty() => entries.extend(inline.json_entries()),
                (None, _) if value.is_true() => entries.push((*key, value)),
                (None, _) => {}
            }
        }
        entries
    }
}
