//! An admission webhook on loopback, whose verdicts come from a closure.

use std::sync::Arc;

use data_encoding::BASE64;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use crate::http::{Failure, RUNTIME, crypto, listen};
use crate::{Cluster, eventually};

/// The name of the object whose dry run shows that the API server has begun to call the webhook.
const PROBE: &str = "testbed-webhook-probe";

type Judge = Arc<dyn Fn(&Value) -> Verdict + Send + Sync>;

/// What a webhook says to an object that is being created or updated.
pub enum Verdict {
    /// Admits it as it is.
    Allow,
    /// Admits it after this JSON patch, a list of operations.
    Patch(Value),
    /// Refuses it with this message.
    Deny(String),
}

/// A running webhook. Once this is dropped, the API server admits everything again.
pub struct Webhook(JoinHandle<()>);

impl Cluster {
    /// Puts a mutating webhook before a resource, such as `configmaps`, and waits until it is in force.
    /// The closure gets the object, and must not block or call the cluster.
    pub fn webhook(
        &self,
        resource: &str,
        judge: impl Fn(&Value) -> Verdict + Send + Sync + 'static,
    ) -> Webhook {
        let (listener, port) = listen();
        let webhook = Webhook(RUNTIME.spawn(accept(listener, self.tls_acceptor(), Arc::new(judge))));
        let probe_name = format!("{PROBE}-{port}");
        let hook = |name: &str, resource: &str, condition: String| {
            json!({
                "name": format!("{name}.testbed.example.com"),
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "failurePolicy": "Ignore",
                "matchConditions": [{"name": name, "expression": condition}],
                "rules": [{"operations": ["CREATE", "UPDATE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource]}],
                "clientConfig": {
                    "url": format!("https://127.0.0.1:{port}/{name}"),
                    "caBundle": BASE64.encode(self.plane().certificate.as_bytes()),
                },
            })
        };
        self.apply_value(&json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": format!("testbed-{port}")},
            "webhooks": [
                hook("probe", "configmaps", format!("request.?name.orValue('') == '{probe_name}'")),
                hook("judge", resource, format!("!request.?name.orValue('').startsWith('{PROBE}')")),
            ],
        }));
        let (path, probe) =
            (self.path("ConfigMap", "default/") + "?dryRun=All", json!({"metadata": {"name": probe_name}}));
        eventually("the webhook is in force", || {
            self.request("POST", &path, &probe).is_err_and(|refusal| refusal.message.contains(PROBE))
        });
        webhook
    }

    /// The API server's own certificate is good for any port of 127.0.0.1.
    pub(crate) fn tls_acceptor(&self) -> TlsAcceptor {
        let chain = CertificateDer::pem_slice_iter(self.plane().certificate.as_bytes()).flatten().collect();
        let key = PrivateKeyDer::from_pem_file(self.plane().path("apiserver.key")).expect("read the key");
        let config =
            rustls::ServerConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
        let config = config.expect("TLS is supported").with_no_client_auth().with_single_cert(chain, key);
        Arc::new(config.expect("the key fits the certificate")).into()
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn accept(listener: TcpListener, tls: TlsAcceptor, judge: Judge) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        let _ = stream.set_nodelay(true);
        let (handshake, judge) = (tls.accept(stream), judge.clone());
        connections.spawn(async move {
            let service = service_fn(|request| review(request, judge.clone()));
            http1::Builder::new().serve_connection(TokioIo::new(handshake.await.ok()?), service).await.ok()
        });
    }
}

async fn review(request: Request<Incoming>, judge: Judge) -> Result<Response<Full<Bytes>>, Failure> {
    let is_probe = request.uri().path() == "/probe";
    let review: Value = serde_json::from_slice(&request.collect().await?.to_bytes())?;
    let verdict =
        if is_probe { Verdict::Deny(PROBE.to_owned()) } else { judge(&review["request"]["object"]) };
    let mut response = match verdict {
        Verdict::Allow => json!({"allowed": true}),
        Verdict::Deny(message) => json!({"allowed": false, "status": {"message": message}}),
        Verdict::Patch(patch) => {
            json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64.encode(patch.to_string().as_bytes())})
        }
    };
    response["uid"] = review["request"]["uid"].clone();
    let reply = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
    Ok(Response::builder().header("content-type", "application/json").body(reply.to_string().into())?)
}
