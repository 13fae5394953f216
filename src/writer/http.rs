//! Requests to a real API server.

use std::time::Duration;

use http::Method;
use serde_json::Value;
use tokio::time::sleep;

use super::{Call, Server, Verb};
use crate::client::Request;
use crate::drift::FIELD_MANAGER;
use crate::key::text;
use crate::process::Permit;
use crate::refusal::{NO_REPLY, Refusal};

/// The server is told to give up first, so a write cannot land long after we have.
const SERVER_TIMEOUT: &str = "timeout=20s";
const TIMEOUT: Duration = Duration::from_secs(22);
/// How long a request keeps its place after an overloaded or absent server. This slows the whole writer.
const PAUSE: Duration = Duration::from_millis(500);

pub struct Http {
    pub client: kube::Client,
    pub permit: Permit,
}

impl Server for Http {
    async fn call(&self, call: Call<'_>) -> Result<Value, Refusal> {
        let result = self.send(&call).await;
        if result.as_ref().is_err_and(|refusal| matches!(refusal.code, NO_REPLY | 429 | 503)) {
            sleep(PAUSE).await;
        }
        result
    }
}

impl Http {
    async fn send(&self, call: &Call<'_>) -> Result<Value, Refusal> {
        if call.verb != Verb::Get && !self.permit.may_write() {
            return Err(Refusal::new(429, "this replica's lease has run out"));
        }
        request(call).send(&self.client).await
    }
}

fn request(call: &Call) -> Request {
    let write = &*format!("&fieldManager={FIELD_MANAGER}&fieldValidation=Strict");
    let name = call.key.name.as_str();
    let (method, name, subresource, options) = match call.verb {
        Verb::Get => (Method::GET, name, "", ""),
        Verb::Create => (Method::POST, "", "", write),
        Verb::Patch => (Method::PATCH, name, "", write),
        Verb::PatchStatus | Verb::AddCondition => (Method::PATCH, name, "/status", write),
        Verb::Delete => (Method::DELETE, name, "", ""),
    };
    let path = call.endpoint.path(&call.key.namespace, name);
    let dry_run = if call.is_dry_run { "&dryRun=All" } else { "" };
    let uri = format!("{path}{subresource}?{SERVER_TIMEOUT}{options}{dry_run}");
    if call.verb == Verb::Get {
        return Request::get(uri).selecting(text(&call.body, "/labelSelector")).with_timeout(TIMEOUT);
    }
    let request = Request::new(method, uri, &call.body).with_timeout(TIMEOUT);
    if call.verb == Verb::AddCondition { request.strategic() } else { request }
}
