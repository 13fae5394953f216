//! A front for the API server that demands a client certificate. The server itself trusts none.

use std::fs;
use std::sync::{Arc, Mutex};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::AUTHORIZATION;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, Error, ServerConfig, SignatureScheme};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use crate::Cluster;
use crate::http::{Failure, Http, RUNTIME, crypto, listen};

/// Passes on, as the administrator, the requests of a client that shows [`Gate::certificate`].
pub struct Gate {
    /// The value for a kubeconfig's `server`.
    pub url: String,
    /// A chain of two certificates, as PEM. Further certificates may be appended, to tell clients apart.
    pub certificate: String,
    /// The certificate's key, as PEM.
    pub key: String,
    verifier: Arc<Verifier>,
    server: JoinHandle<()>,
}

#[derive(Debug)]
struct Verifier {
    accepted: CertificateDer<'static>,
    chain_lengths: Mutex<Vec<usize>>,
}

impl Cluster {
    /// Starts a gate. The API server's own certificate serves for both ends.
    pub fn gate(&self) -> Gate {
        let certificate = self.plane().certificate.clone();
        let key = fs::read_to_string(self.plane().path("apiserver.key")).expect("read the key");
        let chain: Vec<_> = CertificateDer::pem_slice_iter(certificate.as_bytes()).flatten().collect();
        let verifier = Arc::new(Verifier { accepted: chain[0].clone(), chain_lengths: Mutex::default() });
        let tls = ServerConfig::builder_with_provider(crypto())
            .with_safe_default_protocol_versions()
            .expect("TLS is supported")
            .with_client_cert_verifier(verifier.clone())
            .with_single_cert(chain, PrivateKeyDer::from_pem_slice(key.as_bytes()).expect("parse the key"))
            .expect("the key fits the certificate");
        let (listener, port) = listen();
        let token = self.plane().token("admin");
        let server = RUNTIME.spawn(accept(listener, Arc::new(tls).into(), self.http.clone(), token));
        Gate { url: format!("https://127.0.0.1:{port}"), certificate, key, verifier, server }
    }
}

impl Gate {
    /// How many certificates each client has shown.
    pub fn chain_lengths(&self) -> Vec<usize> {
        self.verifier.chain_lengths.lock().expect("no holder panics").clone()
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn accept(listener: TcpListener, tls: TlsAcceptor, upstream: Http, token: String) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        let handshake = tls.accept(stream);
        let upstream = upstream.clone();
        let token = token.clone();
        connections.spawn(async move {
            let stream = TokioIo::new(handshake.await.ok()?);
            let service = service_fn(|request| forward(request, &upstream, &token));
            http1::Builder::new().serve_connection(stream, service).await.ok()
        });
    }
}

async fn forward(
    request: Request<Incoming>,
    upstream: &Http,
    token: &str,
) -> Result<Response<Incoming>, Failure> {
    let (mut head, body) = request.into_parts();
    head.headers.insert(AUTHORIZATION, format!("Bearer {token}").parse()?);
    let body = body.collect().await?.to_bytes();
    upstream.forward(Request::from_parts(head, body)).await
}

impl ClientCertVerifier for Verifier {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        certificate: &CertificateDer,
        others: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        if *certificate != self.accepted {
            return Err(Error::General("an unknown certificate".to_owned()));
        }
        self.chain_lengths.lock().expect("no holder panics").push(1 + others.len());
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &crypto().signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &crypto().signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        crypto().signature_verification_algorithms.supported_schemes()
    }
}
