//! The format of a test file. Doc comments here are the descriptions in its JSON Schema.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::cli::files;
use crate::key::items;
use crate::render::{drop_nulls, yaml};

type Object = Map<String, Value>;

/// The cases that `nsconfig test` runs against some configs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TestFile {
    /// Files or folders with the configs, and with objects for all cases. They are relative to this file.
    pub files: Vec<PathBuf>,
    pub cases: Vec<Case>,
}

/// Some subjects, and what the configs are expected to make of them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    /// Subjects, NamespaceSettings, and what templates look up.
    #[serde(default)]
    pub given: Vec<Object>,
    /// Each has to be part of some rendered object. Quantities compare as amounts.
    #[serde(default)]
    pub objects: Vec<Object>,
    /// None may be part of a rendered object.
    #[serde(default)]
    pub absent: Vec<Object>,
    /// Exactly the reasons of the failures and warnings, such as InvalidParameter.
    #[serde(default)]
    pub problems: Vec<String>,
}

/// Each document of the file.
pub fn read(path: &Path) -> Result<Vec<TestFile>> {
    let bytes = std::fs::read(path)?;
    let text = files::decode(&bytes)?;
    let documents = yaml::read_as_written(&text)?.into_iter().zip(yaml::read(&text)?);
    let documents = documents.filter(|(written, _)| !written.is_null());
    let tests: Vec<TestFile> =
        documents.map(|(written, typed)| parse(written, &typed)).collect::<Result<_>>()?;
    if tests.is_empty() {
        bail!("the file holds no test");
    }
    Ok(tests)
}

/// People leave numbers unquoted. So all is taken as it is `written`, but for the fields of given objects that
/// can be something other than text.
fn parse(mut written: Value, typed: &Value) -> Result<TestFile> {
    let cases = written.get_mut("cases").and_then(Value::as_array_mut).into_iter().flatten();
    for (case, typed_case) in cases.zip(items(&typed["cases"])) {
        let given = case.get_mut("given").and_then(Value::as_array_mut).into_iter().flatten();
        for (object, typed_object) in given.zip(items(&typed_case["given"])) {
            *object = with_types(object.take(), typed_object);
        }
        if let Some(fields) = case.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
    }
    let test = TestFile::deserialize(written)?;
    if test.cases.is_empty() {
        bail!("`cases` is empty");
    }
    for case in &test.cases {
        case.check().with_context(|| format!("the case {:?}", case.name))?;
    }
    Ok(test)
}

fn with_types(mut written: Value, typed: &Value) -> Value {
    let holds_only_text =
        |field: &str| matches!(field, "metadata" | "data" | "stringData" | "users" | "extra");
    for (field, value) in
        written.as_object_mut().into_iter().flatten().filter(|(field, _)| !holds_only_text(field))
    {
        *value = typed[field].clone();
    }
    drop_nulls(&mut written);
    written
}

impl Case {
    /// A case that cannot fail is refused.
    fn check(&self) -> Result<()> {
        if self.objects.is_empty() && self.absent.is_empty() && self.problems.is_empty() {
            bail!("it expects nothing: give it `objects`, `absent` or `problems`");
        }
        if self.objects.iter().any(Map::is_empty) {
            bail!("an empty entry of `objects` expects nothing");
        }
        // A misspelt field would make a namespace unselected, or any object absent.
        for object in self.given.iter().chain(&self.absent) {
            check_spelling(object.keys(), &["kind", "metadata"])?;
            let metadata = object.get("metadata").and_then(Value::as_object);
            check_spelling(
                metadata.into_iter().flat_map(Map::keys),
                &["name", "namespace", "labels", "annotations"],
            )?;
            if object.contains_key("name") || object.contains_key("namespace") {
                bail!("`name` and `namespace` belong under `metadata`");
            }
        }
        Ok(())
    }
}

fn check_spelling<'a>(fields: impl Iterator<Item = &'a String>, known: &[&str]) -> Result<()> {
    for field in fields {
        if let Some(meant) = known.iter().find(|known| strsim::damerau_levenshtein(known, field) == 1) {
            bail!("unknown field `{field}` (did you mean `{meant}`?)");
        }
    }
    Ok(())
}
