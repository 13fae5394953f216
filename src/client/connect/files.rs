//! Finds, reads and merges kubeconfig files.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail};
use kube::config::{AuthInfo, Cluster, Kubeconfig, KubeconfigError};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

/// Kubeconfigs in order of precedence. The first file that defines a name supplies the whole entry.
pub struct Files(Vec<(PathBuf, Kubeconfig)>);

/// Where a user is defined.
#[derive(Clone)]
pub struct UserEntry {
    pub file: PathBuf,
    pub name: String,
}

/// The paths in `$KUBECONFIG`.
pub fn listed_paths() -> Vec<PathBuf> {
    let list = env::var_os("KUBECONFIG").unwrap_or_default();
    env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect()
}

/// The path of `~/.kube/config`.
pub fn home_path() -> PathBuf {
    env::home_dir().unwrap_or_default().join(".kube/config")
}

impl Files {
    /// Skips the files that do not exist, unless none does.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            if !matches!(path.try_exists(), Ok(false)) {
                files.push((path.clone(), read(path)?));
            }
        }
        if files.is_empty() {
            let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
            bail!("there is no kubeconfig at {}", names.join(" or "));
        }
        Ok(Self(files))
    }

    pub fn current_context(&self) -> Option<&str> {
        let mut names = self.0.iter().filter_map(|(_, file)| file.current_context.as_deref());
        names.find(|name| !name.is_empty())
    }

    pub fn context(&self, name: &str) -> Option<kube::config::Context> {
        let mut entries = self.0.iter().flat_map(|(_, file)| &file.contexts);
        entries.find(|entry| entry.name == name)?.context.clone()
    }

    pub fn cluster(&self, name: &str) -> Option<Cluster> {
        self.0.iter().find_map(|(path, file)| {
            let entry = file.clusters.iter().find(|entry| entry.name == name)?;
            Some(normalise_cluster(entry.cluster.clone().unwrap_or_default(), path))
        })
    }

    pub fn user(&self, name: &str) -> Option<(UserEntry, AuthInfo)> {
        self.0.iter().find_map(|(path, file)| {
            let entry = file.auth_infos.iter().find(|entry| entry.name == name)?;
            let user = normalise_user(entry.auth_info.clone().unwrap_or_default(), path);
            Some((UserEntry { file: path.clone(), name: name.to_owned() }, user))
        })
    }
}

/// One file as it is written, with its relative paths untouched.
pub fn read(path: &Path) -> Result<Kubeconfig> {
    let context = || format!("cannot read the kubeconfig {}", path.display());
    let bytes = fs::read(path).with_context(context)?;
    // A byte order mark switches the decoder to UTF-16, which PowerShell writes.
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    match Kubeconfig::from_yaml(&text) {
        Ok(kubeconfig) => Ok(kubeconfig),
        Err(error) => parse_without_nulls(&text).ok_or(without_quotation(error)).with_context(context),
    }
}

/// kubectl writes nulls that kube refuses, such as `config: null` in an `auth-provider`.
fn parse_without_nulls(text: &str) -> Option<Kubeconfig> {
    let mut document = serde_saphyr::from_str(text).ok()?;
    remove_nulls(&mut document);
    serde_json::from_value(document).ok()
}

fn remove_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(remove_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_nulls),
        _ => {}
    }
}

/// The parser's own message quotes the lines around a mistake, and they may hold a token.
fn without_quotation(error: KubeconfigError) -> anyhow::Error {
    let KubeconfigError::Parse(error) = error else { return error.into() };
    match error.location() {
        Some(at) => anyhow!("bad YAML or a wrong field at line {}, column {}", at.line(), at.column()),
        None => anyhow!("bad YAML or a wrong field"),
    }
}

fn normalise_cluster(cluster: Cluster, kubeconfig: &Path) -> Cluster {
    Cluster {
        server: non_empty(cluster.server),
        proxy_url: non_empty(cluster.proxy_url),
        tls_server_name: non_empty(cluster.tls_server_name),
        certificate_authority: beside(kubeconfig, cluster.certificate_authority),
        certificate_authority_data: unwrapped(cluster.certificate_authority_data),
        ..cluster
    }
}

fn normalise_user(mut user: AuthInfo, kubeconfig: &Path) -> AuthInfo {
    // A command without a slash is looked up in PATH.
    if let Some(exec) = &mut user.exec
        && exec.command.as_ref().is_some_and(|command| command.contains('/'))
    {
        exec.command = beside(kubeconfig, exec.command.take());
    }
    AuthInfo {
        username: non_empty(user.username),
        token: non_empty(exposed(user.token)).map(Into::into),
        token_file: beside(kubeconfig, user.token_file),
        client_certificate: beside(kubeconfig, user.client_certificate),
        client_certificate_data: unwrapped(user.client_certificate_data),
        client_key: beside(kubeconfig, user.client_key),
        client_key_data: unwrapped(exposed(user.client_key_data)).map(Into::into),
        impersonate: non_empty(user.impersonate),
        impersonate_uid: non_empty(user.impersonate_uid),
        ..user
    }
}

/// To kubectl, which is written in Go, an empty string is an absent field.
pub fn non_empty(field: Option<String>) -> Option<String> {
    field.filter(|text| !text.is_empty())
}

fn exposed(field: Option<SecretString>) -> Option<String> {
    field.map(|secret| secret.expose_secret().to_owned())
}

/// Go's base64 decoder skips line breaks, and kube's does not.
fn unwrapped(base64: Option<String>) -> Option<String> {
    non_empty(base64.map(|text| text.replace(['\r', '\n'], "")))
}

/// A relative path starts at the folder of the kubeconfig that holds it.
fn beside(kubeconfig: &Path, path: Option<String>) -> Option<String> {
    let path = kubeconfig.parent()?.join(non_empty(path)?);
    Some(path.to_string_lossy().into_owned())
}
