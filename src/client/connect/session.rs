//! Sends requests with the current credential, and renews that credential when it has expired.

use std::sync::Arc;

use anyhow::{Context, Result};
use data_encoding::BASE64;
use http::header::AUTHORIZATION;
use http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use jiff::{SignedDuration, Timestamp};
use kube::client::Body;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tower::{BoxError, ServiceExt};

use super::credential::{Credential, Identity};
use super::target::Target;
use super::transport::{self, Transport};

/// A credential that the server refuses is renewed once it is this old. Without the wait, a plugin whose
/// tokens are never accepted would be run for every request.
const REFUSED_LIFETIME: SignedDuration = SignedDuration::from_secs(10);

/// Requests wait on the lock during a renewal, so one renewal serves them all.
#[derive(Clone)]
pub struct Session(Arc<Mutex<State>>);

struct State {
    target: Target,
    credential: Credential,
    obtained: Timestamp,
    transport: Transport,
}

impl Session {
    /// Obtains the first credential, so that a prompt or an error comes before any other output.
    pub async fn open(mut target: Target) -> Result<Self> {
        let credential = target.source.fetch().await?;
        let transport = transport_for(&target, credential.identity.as_ref())?;
        let state = State { target, credential, obtained: Timestamp::now(), transport };
        Ok(Self(Arc::new(Mutex::new(state))))
    }

    pub async fn send(self, mut request: Request<Body>) -> Result<Response<Incoming>, BoxError> {
        let state = self.unexpired().await?;
        if let Some(header) = &state.credential.authorization {
            request.headers_mut().insert(AUTHORIZATION, header.clone());
        }
        let transport = state.transport.clone();
        let obtained = state.obtained;
        drop(state);

        let response = transport.oneshot(request).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.0.lock().await.note_refusal(obtained);
        }
        Ok(response)
    }

    async fn unexpired(&self) -> Result<OwnedMutexGuard<State>> {
        let mut state = self.0.clone().lock_owned().await;
        if state.credential.expires.is_none_or(|expires| expires > Timestamp::now()) {
            return Ok(state);
        }
        // The renewal has its own task, so that a request that times out does not abandon a login halfway.
        let renewal = tokio::spawn(async move {
            state.renew().await?;
            Ok(state)
        });
        renewal.await?
    }
}

impl State {
    async fn renew(&mut self) -> Result<()> {
        let credential = self.target.source.fetch().await?;
        // A connection keeps the certificate that opened it, so a new certificate needs a new pool.
        if credential.identity != self.credential.identity {
            self.transport = transport_for(&self.target, credential.identity.as_ref())?;
        }
        self.credential = credential;
        self.obtained = Timestamp::now();
        Ok(())
    }

    /// `obtained` identifies the credential that was refused, which may have been replaced since.
    fn note_refusal(&mut self, obtained: Timestamp) {
        if obtained != self.obtained {
            return;
        }
        let limit = obtained.checked_add(REFUSED_LIFETIME).unwrap_or(obtained);
        self.credential.expires = Some(self.credential.expires.map_or(limit, |expires| expires.min(limit)));
    }
}

fn transport_for(target: &Target, identity: Option<&Identity>) -> Result<Transport> {
    let mut config = target.config.clone();
    if let Some(Identity { certificate, key }) = identity {
        config.auth_info.client_certificate_data = Some(BASE64.encode(certificate.as_bytes()));
        config.auth_info.client_key_data = Some(BASE64.encode(key.as_bytes()).into());
    }
    transport::open(&config, target.proxy.as_ref())
        .context("cannot set up TLS with the kubeconfig's certificates")
}
