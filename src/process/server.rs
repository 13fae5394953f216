//! The HTTP endpoints. They share the operator's thread, so a blocked operator also fails its probes.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Instant;

use anyhow::Context;
use axum::Router;
use axum::routing::get;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use tokio::net::TcpListener;
use tracing::info;

use super::{Health, Metrics};

/// Serves `/healthz` and `/readyz` in the background.
pub async fn serve_probes(address: &str, health: Health) -> anyhow::Result<()> {
    let readiness = health.clone();
    let routes = Router::new()
        .route("/healthz", get(async move || probe_response(health.is_alive(Instant::now()), "stuck\n")))
        .route("/readyz", get(async move || probe_response(readiness.is_ready(), "not synced\n")));
    serve("probes", address, routes).await
}

/// Serves `/metrics` in the background.
pub async fn serve_metrics(address: &str, metrics: Metrics) -> anyhow::Result<()> {
    let page = async move || match metrics.text() {
        Ok(text) => Ok(([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text)),
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    };
    serve("metrics", address, Router::new().route("/metrics", get(page))).await
}

fn probe_response(passes: bool, failure_body: &'static str) -> (StatusCode, &'static str) {
    if passes { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, failure_body) }
}

async fn serve(what: &str, address: &str, routes: Router) -> anyhow::Result<()> {
    if matches!(address, "0" | "") {
        return Ok(());
    }
    let listener = listen(address).await.with_context(|| format!("cannot serve {what} on {address}"))?;
    info!(address = %listener.local_addr()?, "serving {what}");
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(())
}

/// As in Go, `:8080` means every address of both IP families, or of IPv4 on a node without IPv6.
async fn listen(address: &str) -> anyhow::Result<TcpListener> {
    let Some(port) = address.strip_prefix(':') else {
        return Ok(TcpListener::bind(address).await?);
    };
    let port = port.parse().context("not a port")?;
    let everywhere: [SocketAddr; 2] =
        [(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()];
    Ok(TcpListener::bind(everywhere.as_slice()).await?)
}
