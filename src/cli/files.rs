//! Reads manifests from files, folders or standard input, in YAML or JSON.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::Value;
use walkdir::WalkDir;

use crate::key::text;
use crate::render::yaml;

/// One object, and the file that it came from.
#[derive(Clone, Debug)]
pub struct Document {
    pub file: String,
    pub object: Value,
}

/// The objects in `paths`, in order. A folder gives its YAML and JSON files, and `-` is standard input.
pub fn read(paths: &[PathBuf]) -> Result<Vec<Document>> {
    let mut documents = Vec::new();
    for path in paths {
        for path in manifest_files(path)? {
            let file = if is_stdin(&path) { "standard input".into() } else { path.display().to_string() };
            let bytes = read_bytes(&path).with_context(|| file.clone())?;
            let objects = parse_objects(&bytes).with_context(|| file.clone())?;
            for object in objects {
                documents.push(Document { file: file.clone(), object });
            }
        }
    }
    Ok(documents)
}

/// Whether a file holds the cases of `nsconfig test`, and no objects.
pub fn is_test_file(path: &Path) -> bool {
    let stem = Path::new(path.file_stem().unwrap_or_default());
    stem.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("test"))
}

/// `path` itself, or the manifests below it.
fn manifest_files(path: &Path) -> Result<Vec<PathBuf>> {
    if is_stdin(path) || !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = files_below(path)?;
    files.retain(|file| !is_test_file(file));
    if files.is_empty() {
        bail!("{}: the folder has no .yaml, .yml or .json file", path.display());
    }
    Ok(files)
}

/// The YAML and JSON files below a folder. Hidden files and folders, such as `.github`, are left out.
pub fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let file = entry?.into_path();
        let extension = file.extension().unwrap_or_default();
        let is_known = ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known));
        if is_known && !file.is_dir() {
            files.push(file);
        }
    }
    Ok(files)
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    if !is_stdin(path) {
        return Ok(std::fs::read(path)?);
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        bail!("not UTF-8 text, nor UTF-16 with a byte order mark");
    }
    Ok(text)
}

fn parse_objects(bytes: &[u8]) -> Result<Vec<Value>> {
    let text = decode(bytes)?;
    // As in kubectl, JSON may be several values in a row, as `jq` prints them, which YAML cannot read.
    let json = serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<Vec<Value>, _>>();
    let documents = match json {
        Ok(documents) => documents,
        Err(_) => yaml::read(&text)?,
    };
    let mut objects = Vec::new();
    for (index, document) in documents.into_iter().enumerate() {
        collect_objects(document, &mut objects).with_context(|| format!("document {}", index + 1))?;
    }
    Ok(objects)
}

/// Adds `value` to `objects`, or its items if it is an array or a Kubernetes list.
pub fn collect_objects(value: Value, objects: &mut Vec<Value>) -> Result<()> {
    match value {
        Value::Null => {}
        Value::Array(items) => {
            for item in items {
                collect_objects(item, objects)?;
            }
        }
        Value::Object(_) if is_list(&value) => collect_objects(list_items(value), objects)?,
        Value::Object(_) => {
            for field in ["apiVersion", "kind"] {
                if !value[field].is_string() {
                    bail!("an object has no `{field}`");
                }
            }
            objects.push(value);
        }
        _ => bail!("expected a Kubernetes object, found a single value"),
    }
    Ok(())
}

/// A custom kind's name may end in `List` too, but its objects have names.
fn is_list(object: &Value) -> bool {
    text(object, "/kind").ends_with("List") && object["metadata"]["name"].is_null()
}

/// In a list straight from the API server the items do not repeat their type, so they get it from the list.
fn list_items(mut list: Value) -> Value {
    let mut items = list["items"].take();
    let item_kind = text(&list, "/kind").strip_suffix("List").unwrap_or_default();
    if item_kind.is_empty() {
        return items;
    }
    for item in items.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        item.entry("kind").or_insert_with(|| item_kind.into());
        item.entry("apiVersion").or_insert_with(|| list["apiVersion"].clone());
    }
    items
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const YAML: &str =
        "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: a\n  annotations:\n    note: |\n      é😀\n";

    fn namespace() -> Value {
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a", "annotations": {"note": "é😀\n"}}})
    }

    #[test]
    fn every_way_of_saving_gives_the_same_object() {
        let windows = format!("\u{feff}{}", YAML.replace('\n', "\r\n"));
        let untyped = json!({"metadata": namespace()["metadata"]});
        for bytes in [
            YAML.into(),
            windows.clone().into_bytes(),
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            format!("---\n# nothing\n---\n{YAML}---\n").into(),
            format!("{:#}", namespace()).replace('😀', "\\ud83d\\ude00").into(),
            format!("[]\n[{}]", namespace()).into(),
            format!("apiVersion: v1\nkind: List\nitems:\n- {}\n", namespace()).into(),
            json!({"apiVersion": "v1", "kind": "NamespaceList", "items": [untyped]}).to_string().into(),
        ] {
            assert_eq!(parse_objects(&bytes).unwrap(), [namespace()], "{}", String::from_utf8_lossy(&bytes));
        }
    }

    #[test]
    fn a_folder_gives_its_manifests_in_order() {
        let folder = tempfile::tempdir().unwrap();
        for file in ["b.yaml", "a/c.YML", "README.md", ".github/ci.yaml"] {
            let path = folder.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, YAML).unwrap();
        }
        let files: Vec<_> =
            read(&[folder.path().into()]).unwrap().into_iter().map(|found| found.file).collect();
        assert_eq!(files, ["a/c.YML", "b.yaml"].map(|file| folder.path().join(file).display().to_string()));
    }

    #[test]
    fn errors_name_the_file_and_the_cause() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("a.yaml");
        let error = |path: &Path| format!("{:#}", read(&[path.into()]).unwrap_err());
        assert!(error(folder.path()).ends_with(": the folder has no .yaml, .yml or .json file"));
        assert!(error(&file).starts_with(&format!("{}: No such file", file.display())));
        for (bytes, cause) in [
            (&b"a: 1\nb: c: d\n"[..], "line 2: invalid YAML: mapping values are not allowed in this context"),
            (b"a: caf\xe9\n", "not UTF-8 text, nor UTF-16 with a byte order mark"),
            (b"---\n---\nkind: Namespace\n", "document 2: an object has no `apiVersion`"),
            (b"hello", "document 1: expected a Kubernetes object, found a single value"),
        ] {
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(error(&file), format!("{}: {cause}", file.display()));
        }
    }
}
