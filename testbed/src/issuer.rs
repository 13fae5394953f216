//! An OIDC provider that does nothing but exchange refresh tokens.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use crate::Cluster;
use crate::http::{Failure, RUNTIME, listen};

/// An OIDC provider with the API server's certificate. It knows one public client, `testbed`, which must
/// name itself in the form. Each refresh token works once: `refresh-0` buys `refresh-1`, and so on.
pub struct Issuer {
    shared: Arc<Shared>,
    server: JoinHandle<()>,
}

struct Shared {
    url: String,
    id_token: String,
    refreshes: AtomicUsize,
}

impl Cluster {
    /// Starts a provider that hands out `id_token`. A ServiceAccount's token serves, since it is a JWT.
    pub fn issuer(&self, id_token: &str) -> Issuer {
        let (listener, port) = listen();
        let url = format!("https://127.0.0.1:{port}");
        let shared = Arc::new(Shared { url, id_token: id_token.to_owned(), refreshes: 0.into() });
        let server = RUNTIME.spawn(accept(listener, crate::tls::acceptor(self), shared.clone()));
        Issuer { shared, server }
    }
}

impl Issuer {
    /// The value for `idp-issuer-url`.
    pub fn url(&self) -> &str {
        &self.shared.url
    }

    /// How many refresh tokens have been spent.
    pub fn refreshes(&self) -> usize {
        self.shared.refreshes.load(Ordering::Relaxed)
    }
}

impl Drop for Issuer {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn accept(listener: TcpListener, tls: TlsAcceptor, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        let handshake = tls.accept(stream);
        let shared = shared.clone();
        connections.spawn(async move {
            let stream = TokioIo::new(handshake.await.ok()?);
            http1::Builder::new()
                .serve_connection(stream, service_fn(|request| answer(request, &shared)))
                .await
                .ok()
        });
    }
}

async fn answer(request: Request<Incoming>, shared: &Shared) -> Result<Response<Full<Bytes>>, Failure> {
    let (head, body) = request.into_parts();
    let form = body.collect().await?.to_bytes();
    let (status, reply) = match head.uri.path() {
        "/.well-known/openid-configuration" => {
            (200, json!({"token_endpoint": format!("{}/token", shared.url)}))
        }
        "/token" => exchange(str::from_utf8(&form)?, shared),
        _ => (404, Value::Null),
    };
    let response = Response::builder().status(status).header("content-type", "application/json");
    Ok(response.body(reply.to_string().into())?)
}

fn exchange(form: &str, shared: &Shared) -> (u16, Value) {
    let has = |wanted: &str| form.split('&').any(|pair| pair == wanted);
    let spent = shared.refreshes.load(Ordering::Relaxed);
    if !has("client_id=testbed") {
        return (401, json!({"error": "invalid_client"}));
    }
    if !has("grant_type=refresh_token") || !has(&format!("refresh_token=refresh-{spent}")) {
        // Some real providers also repeat the refused token.
        return (400, json!({"error": "invalid_grant", "error_description": form}));
    }
    shared.refreshes.fetch_add(1, Ordering::Relaxed);
    let next = format!("refresh-{}", spent + 1);
    (200, json!({"access_token": "unused", "id_token": shared.id_token, "refresh_token": next}))
}
