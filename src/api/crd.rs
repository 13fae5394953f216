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
                "additionalPrinterColumns": printer_columns(),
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

fn printer_columns() -> Vec<Value> {
    let column = |name: &str, value_type: &str, path: &str| json!({"name": name, "type": value_type, "jsonPath": path});
    vec![
        column("Ready", "string", r#".status.conditions[?(@.type=="Ready")].status"#),
        column("Selected", "integer", ".status.selected"),
        column("Objects", "integer", ".status.objects"),
        column("Failed", "integer", ".status.failed"),
        column("Held", "integer", ".status.held"),
        column("Age", "date", ".metadata.creationTimestamp"),
    ]
}

/// All three kinds share one Rust type, but only a UserConfig has the fields that select by Identity.
fn spec_schema(kind: ConfigKind) -> Value {
    let mut spec = schema::<Spec>();
    if kind != ConfigKind::User
        && let Some(properties) = spec["properties"].as_object_mut()
    {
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

/// Adapts one generated schema to what a CRD needs.
fn make_structural(schema: &mut Schema) {
    // A YAML key with no value is null. Without `nullable` the server drops it, as if it were not set.
    schema.remove("nullable");
    schema.remove("title");
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    // The server knows only the signed formats.
    let signed_format = match schema.get("format").and_then(Value::as_str) {
        Some("uint32") => "int32",
        Some("uint" | "uint64") => "int64",
        _ => return,
    };
    schema.insert("format".into(), signed_format.into());
}
