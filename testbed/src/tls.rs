//! An HTTPS server on loopback, for the stand-ins that the API server calls.

use std::sync::Arc;

use futures::future::BoxFuture;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use crate::Cluster;
use crate::http::{Failure, RUNTIME, crypto, listen};

/// From a request and its JSON body to a status code and a JSON reply.
pub type Handler = Arc<dyn Fn(Parts, Value) -> BoxFuture<'static, (u16, Value)> + Send + Sync>;

/// A running server, which stops when dropped.
pub struct TlsServer {
    pub port: u16,
    task: JoinHandle<()>,
}

impl TlsServer {
    pub fn start(cluster: &Cluster, handler: Handler) -> Self {
        let (listener, port) = listen();
        Self { port, task: RUNTIME.spawn(accept(listener, acceptor(cluster), handler)) }
    }
}

impl Drop for TlsServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// The API server's own certificate is good for any port of 127.0.0.1.
pub fn acceptor(cluster: &Cluster) -> TlsAcceptor {
    let chain = CertificateDer::pem_slice_iter(cluster.plane().certificate.as_bytes()).flatten().collect();
    let key = PrivateKeyDer::from_pem_file(cluster.plane().path("apiserver.key")).expect("read the key");
    let config = rustls::ServerConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
    let config = config.expect("TLS is supported").with_no_client_auth().with_single_cert(chain, key);
    Arc::new(config.expect("the key fits the certificate")).into()
}

async fn accept(listener: TcpListener, tls: TlsAcceptor, handler: Handler) {
    // Dropping the set ends the connections with the server.
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        let _ = stream.set_nodelay(true);
        let (handshake, handler) = (tls.accept(stream), handler.clone());
        connections.spawn(async move {
            let service = service_fn(|request| answer(request, handler.clone()));
            http1::Builder::new().serve_connection(TokioIo::new(handshake.await.ok()?), service).await.ok()
        });
    }
}

async fn answer(request: Request<Incoming>, handler: Handler) -> Result<Response<Full<Bytes>>, Failure> {
    let (head, body) = request.into_parts();
    let body = serde_json::from_slice(&body.collect().await?.to_bytes()).unwrap_or_default();
    let (code, reply) = handler(head, body).await;
    let response = Response::builder().status(code).header("content-type", "application/json");
    Ok(response.body(reply.to_string().into())?)
}
