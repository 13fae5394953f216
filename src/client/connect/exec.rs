//! Runs a credential plugin, by the `client.authentication.k8s.io` protocol.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;

use super::credential::{Credential, Identity, bearer};
use super::files::non_empty;

#[derive(Deserialize)]
struct ExecCredential {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

pub async fn run(plugin: &ExecConfig) -> Result<Credential> {
    let program = non_empty(plugin.command.clone()).context("the kubeconfig's exec plugin has no command")?;
    // Arguments and variables may hold secrets, so only the program is named.
    let context = || format!("cannot get credentials from the exec plugin {program}");
    let output = output(&program, plugin).await.with_context(context)?;
    parse(&output).with_context(context)
}

async fn output(program: &str, plugin: &ExecConfig) -> Result<Vec<u8>> {
    let mut command = command(program, plugin)?;
    let output = tokio::task::spawn_blocking(move || command.output()).await?;
    let output = output.map_err(|error| cannot_start(error, plugin))?;
    ensure!(output.status.success(), "it ended with {}", output.status);
    Ok(output.stdout)
}

fn command(program: &str, plugin: &ExecConfig) -> Result<Command> {
    let is_interactive = is_interactive(plugin)?;
    let mut info = json!({
        "apiVersion": plugin.api_version,
        "kind": "ExecCredential",
        "spec": {"interactive": is_interactive},
    });
    if let Some(cluster) = &plugin.cluster {
        info["spec"]["cluster"] = serde_json::to_value(cluster)?;
    }

    let mut command = Command::new(program);
    command.args(plugin.args.iter().flatten());
    for variable in plugin.env.iter().flatten() {
        if let Some(name) = variable.get("name") {
            command.env(name, variable.get("value").map_or("", String::as_str));
        }
    }
    command.env("KUBERNETES_EXEC_INFO", info.to_string());
    // Input that is piped in belongs to the command, as in `nsconfig diff -f -`.
    command.stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() });
    // A plugin prints its prompts and its errors there.
    command.stderr(Stdio::inherit());
    Ok(command)
}

fn is_interactive(plugin: &ExecConfig) -> Result<bool> {
    let has_terminal = io::stdin().is_terminal();
    match plugin.interactive_mode {
        Some(ExecInteractiveMode::Never) => Ok(false),
        Some(ExecInteractiveMode::Always) if !has_terminal => {
            bail!("its interactiveMode is Always, and standard input is not a terminal")
        }
        _ => Ok(has_terminal),
    }
}

fn cannot_start(error: io::Error, plugin: &ExecConfig) -> anyhow::Error {
    if error.kind() != io::ErrorKind::NotFound {
        return error.into();
    }
    let hint = non_empty(plugin.install_hint.clone());
    let hint = hint.as_deref().unwrap_or("Install it, or correct the kubeconfig's command");
    // An error is shown as one line, and a hint often has several.
    let words: Vec<_> = hint.split_whitespace().collect();
    anyhow!("it was not found. {}", words.join(" "))
}

fn parse(output: &[u8]) -> Result<Credential> {
    // kubectl takes YAML as well as JSON. The parser's error is dropped, since it quotes the output.
    let reply: Option<ExecCredential> = serde_saphyr::from_slice(output).ok();
    let status = reply.context("its output is not an ExecCredential with a status")?.status;
    let identity = match (non_empty(status.client_certificate_data), non_empty(status.client_key_data)) {
        (Some(certificate), Some(key)) => Some(Identity { certificate, key }),
        (None, None) => None,
        _ => bail!("it returned only one of clientCertificateData and clientKeyData"),
    };
    let authorization = non_empty(status.token).map(|token| bearer(&token)).transpose()?;
    ensure!(authorization.is_some() || identity.is_some(), "it returned no token and no certificate");
    Ok(Credential { authorization, identity, expires: status.expiration_timestamp })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_output_is_refused_without_being_quoted() {
        for (output, expected) in [
            ("secret", "its output is not an ExecCredential with a status"),
            ("status: {token: secret, expirationTimestamp: soon}", "its output is not an ExecCredential"),
            ("status: {token: ''}", "it returned no token and no certificate"),
            ("status: {clientKeyData: secret}", "it returned only one of"),
            (r#"{"status": {"token": "secret\nsecret"}}"#, "the token holds a line break"),
        ] {
            let message = format!("{:#}", parse(output.as_bytes()).err().expect(output));
            assert!(message.starts_with(expected), "{message}");
            assert!(!message.contains("secret"), "{message}");
        }
    }
}
