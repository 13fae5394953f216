//! The three CustomResourceDefinitions.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::{GROUP, Spec, Status, VERSION};
use crate::key::ConfigKind;

pub fn crds() -> Vec<Value> {
    ConfigKind::ALL.into_iter().map(crd).collect()
}

fn crd(kind: ConfigKind) -> Value {
    let singular = kind.name().to_lowercase();
    let subject = kind.subject_kind();
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{singular}s.{GROUP}")},
        "spec": {
            "group": GROUP,
            "scope": "Cluster",
            "names": {
                "kind": kind.name(),
                "listKind": format!("{}List", kind.name()),
                "plural": format!("{singular}s"),
                "singular": singular,
            },
            "versions": [{
                "name": VERSION,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": columns(),
                "schema": {"openAPIV3Schema": {
                    "description": format!("Keeps objects in place for each {} that it selects.", subject.short()),
                    "type": "object",
                    "properties": {
                        "apiVersion": {"type": "string"},
                        "kind": {"type": "string"},
                        "metadata": {"type": "object"},
                        "spec": spec_schema(kind),
                        "status": status_schema(),
                    },
                }},
            }],
        },
    })
}

fn columns() -> Vec<Value> {
    [
        ("Ready", "string", r#".status.conditions[?(@.type=="Ready")].status"#),
        ("Selected", "integer", ".status.selected"),
        ("Objects", "integer", ".status.objects"),
        ("Failed", "integer", ".status.failed"),
        ("Held", "integer", ".status.held"),
        ("Age", "date", ".metadata.creationTimestamp"),
    ]
    .map(|(name, kind, path)| json!({"name": name, "type": kind, "jsonPath": path}))
    .into()
}

fn spec_schema(kind: ConfigKind) -> Value {
    let mut spec = schema::<Spec>();
    if let Some(properties) = spec["properties"].as_object_mut().filter(|_| kind != ConfigKind::User) {
        properties.remove("providerName");
        properties.remove("identityExtraFieldSelector");
    }
    spec
}

/// Helm and Flux take an object without a status for healthy. With this default they wait for the operator.
fn status_schema() -> Value {
    let mut status = schema::<Status>();
    status["default"] = json!({"observedGeneration": -1});
    status
}

fn schema<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::openapi3().with_transform(RecursiveTransform(make_structural));
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// Without `nullable` the server drops a null field, which is what an empty YAML key means.
fn make_structural(schema: &mut Schema) {
    schema.remove("nullable");
    schema.remove("title");
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    // The server knows only the signed formats.
    match schema.get("format").and_then(Value::as_str) {
        Some("uint32") => schema.insert("format".into(), "int32".into()),
        Some("uint" | "uint64") => schema.insert("format".into(), "int64".into()),
        _ => None,
    };
}
