//! Checks an object's fields, those of our own kinds against their CRD's schema, as the API server would on its way in.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use serde_json::{Map, Value};

use crate::api::SETTINGS_NAME;
use crate::key::Kind;
use crate::render::drop_nulls;

static CRDS: LazyLock<Vec<Value>> = LazyLock::new(crate::api::crds);

/// What is wrong with a config's fields.
#[derive(Default)]
pub struct Findings {
    pub warnings: Vec<String>,
    /// If there are errors, the config does not mean what its author intended, and must not be rendered.
    pub errors: Vec<String>,
}

/// Drops the status and the null and unknown fields of `config`, and checks the types of the rest.
pub fn prune_and_check(kind: &Kind, config: &mut Value) -> Findings {
    let mut findings = Findings::default();
    drop_nulls(config);
    if let Some(fields) = config.as_object_mut() {
        fields.remove("status");
    }
    if let Some(crd) = CRDS.iter().find(|crd| crd["spec"]["names"]["kind"] == kind.short()) {
        findings.check_value("", config, &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]);
    }
    if kind.as_str() == Kind::SETTINGS && config["metadata"]["name"] != SETTINGS_NAME {
        findings.errors.push(format!("a NamespaceSettings has to be called {SETTINGS_NAME}"));
    }
    findings
}

impl Findings {
    fn check_value(&mut self, path: &str, value: &mut Value, schema: &Value) {
        match (schema["type"].as_str().unwrap_or_default(), value) {
            ("object", Value::Object(fields)) => self.check_object(path, fields, schema),
            ("array", Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.check_value(&format!("{path}[{index}]"), item, &schema["items"]);
                }
            }
            ("", _)
            | ("string", Value::String(_))
            | ("boolean", Value::Bool(_))
            | ("integer", Value::Number(_)) => {}
            ("string", Value::Bool(_) | Value::Number(_)) => {
                self.errors.push(format!("`{path}` must be text: quote it"))
            }
            (wanted, _) => self.errors.push(format!("`{path}` must be of type {wanted}")),
        }
    }

    fn check_object(&mut self, path: &str, fields: &mut Map<String, Value>, schema: &Value) {
        let properties = schema["properties"].as_object();
        for (field, value) in fields.iter_mut() {
            let field_path = if path.is_empty() { field.clone() } else { format!("{path}.{field}") };
            match properties {
                Some(properties) => match properties.get(field) {
                    Some(field_schema) => self.check_value(&field_path, value, field_schema),
                    None => self.report_unknown_field(&field_path, most_similar(field, properties)),
                },
                // A schema without properties is a map, such as `matchLabels`, which takes any key.
                None => self.check_value(&field_path, value, &schema["additionalProperties"]),
            }
        }
        if let Some(properties) = properties {
            fields.retain(|field, _| properties.contains_key(field));
        }
    }

    fn report_unknown_field(&mut self, path: &str, suggestion: Option<&str>) {
        let hint = suggestion.map(|field| format!(" (did you mean `{field}`?)")).unwrap_or_default();
        if is_selector_field(path) || suggestion.is_some_and(is_selector_field) {
            self.errors.push(format!(
                "unknown field `{path}`{hint}: a cluster would ignore it, and select too much"
            ));
        } else {
            self.warnings.push(format!("unknown field `{path}`{hint}"));
        }
    }
}

/// The property that an unknown `field` is probably a misspelling of.
fn most_similar<'a>(field: &str, properties: &'a Map<String, Value>) -> Option<&'a str> {
    let similarity = |known: &str| strsim::sorensen_dice(&known.to_lowercase(), &field.to_lowercase());
    let candidates = properties.keys().map(String::as_str).filter(|known| similarity(known) >= 0.6);
    candidates.max_by(|a, b| similarity(a).total_cmp(&similarity(b)))
}

/// Whether a field is a selector or a part of one, even if wrong indentation has put it somewhere else.
fn is_selector_field(path: &str) -> bool {
    let path = path.to_lowercase();
    path == "providername"
        || ["selector", "matchlabel", "matchexpression"].iter().any(|part| path.contains(part))
}

/// YAML reads `true` and `010` as other types, which kubectl refuses here, and a selector would never match.
pub fn check_metadata(metadata: &Value) -> Result<()> {
    let mut texts: Vec<_> = ["name", "namespace"].map(|field| (field.to_owned(), &metadata[field])).into();
    for field in ["labels", "annotations"] {
        match &metadata[field] {
            Value::Null => {}
            Value::Object(map) => {
                texts.extend(map.iter().map(|(key, value)| (format!("{field}.{key}"), value)))
            }
            _ => bail!("`metadata.{field}` must be a map"),
        }
    }
    match texts.iter().find(|(_, value)| !value.is_string() && !value.is_null()) {
        Some((path, _)) => bail!("`metadata.{path}` must be text: quote it"),
        None if metadata["name"].as_str().is_none_or(str::is_empty) => bail!("`metadata.name` is missing"),
        None => Ok(()),
    }
}
