//! The client of the API server, with its requests counted.

use std::path::Path;
use std::task;

use futures::future::{BoxFuture, FutureExt};
use http::{Method, Request, Response, StatusCode, Uri};
use kube::Client;
use kube::client::Body;
use prometheus::IntCounterVec;
use tower::Service;

use super::{Cluster, Metrics};
use crate::client;

/// A client for the given kubeconfig, or else `$KUBECONFIG`, `~/.kube/config` or the pod's account.
pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> anyhow::Result<Client> {
    Ok(client::connect(kubeconfig, context).await?.build())
}

/// As [`connect`], with every request counted.
pub(super) async fn connect_counted(cluster: &Cluster, metrics: &Metrics) -> anyhow::Result<Client> {
    let builder = client::connect(cluster.kubeconfig.as_deref(), cluster.context.as_deref()).await?;
    let count = tower::layer::layer_fn(|inner| Counted { inner, requests: metrics.api_requests.clone() });
    Ok(builder.with_layer(&count).build())
}

/// Counts requests by verb and status code. The code is `error` when no reply came.
struct Counted<S> {
    inner: S,
    requests: IntCounterVec,
}

impl<S, B> Service<Request<Body>> for Counted<S>
where
    S: Service<Request<Body>, Response = Response<B>, Future: Send + 'static> + 'static,
    B: 'static,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut task::Context<'_>) -> task::Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let verb = verb(request.method(), request.uri());
        let requests = self.requests.clone();
        let count = move |reply: &Result<S::Response, S::Error>| {
            let status = reply.as_ref().map(Response::status);
            let code = status.as_ref().map_or("error", StatusCode::as_str);
            requests.with_label_values(&[verb, code]).inc();
        };
        self.inner.call(request).inspect(count).boxed()
    }
}

/// The verb as RBAC and the audit log name it.
fn verb(method: &Method, uri: &Uri) -> &'static str {
    match *method {
        Method::POST => "create",
        Method::PUT => "update",
        Method::PATCH => "patch",
        Method::DELETE => "delete",
        _ if is_watch(uri) => "watch",
        _ if is_collection(uri) => "list",
        _ => "get",
    }
}

fn is_watch(uri: &Uri) -> bool {
    uri.query().is_some_and(|query| query.split('&').any(|parameter| parameter == "watch=true"))
}

/// Whether the path ends with a resource's plural, as `/api/v1/namespaces/shop/secrets` does.
fn is_collection(uri: &Uri) -> bool {
    let segments: Vec<&str> = uri.path().split('/').skip(1).collect();
    let after_version = match segments.as_slice() {
        ["api", _version, rest @ ..] => rest,
        ["apis", _group, _version, rest @ ..] => rest,
        _ => return false,
    };
    matches!(after_version, [_] | ["namespaces", _, _])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_are_told_apart_by_their_url() {
        for (url, expected) in [
            ("/apis", "get"),
            ("/apis/apps/v1", "get"),
            ("/api/v1/namespaces?limit=100", "list"),
            ("/api/v1/namespaces/a", "get"),
            ("/api/v1/namespaces/a/secrets", "list"),
            ("/apis/apps/v1/namespaces/a/deployments/b", "get"),
            ("/apis/apps/v1/deployments?&watch=true&timeoutSeconds=290", "watch"),
        ] {
            assert_eq!(verb(&Method::GET, &url.parse().unwrap()), expected, "{url}");
        }
    }
}
