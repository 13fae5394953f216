//! The benchmark's floor for memory: a program that watches the namespaces, keeps nothing, and does nothing else.

use futures::TryStreamExt;
use k8s_openapi::api::core::v1::Namespace;
use kube::runtime::watcher;
use kube::{Api, Client};

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let namespaces: Api<Namespace> = Api::all(Client::try_default().await?);
    let events = watcher(namespaces, watcher::Config::default().page_size(100));
    Ok(events.try_for_each(async |_| Ok(())).await?)
}
