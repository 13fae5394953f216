//! How the commands connect to a cluster.

use std::rc::Rc;

use anyhow::{Result, bail};
use indicatif::ProgressBar;

use crate::key::ConfigKind;
use crate::preview::Reader;
use crate::process;

pub async fn connect(cluster: &process::Cluster) -> Result<kube::Client> {
    process::connect(cluster.kubeconfig.as_deref(), cluster.context.as_deref()).await
}

/// Runs discovery and returns a reader. Fails if the cluster lacks the CRD for configs of `kind`.
pub async fn reader_requiring_crd(
    client: kube::Client,
    kind: ConfigKind,
    progress: &ProgressBar,
) -> Result<Rc<Reader>> {
    let reader = Reader::new(client, progress.clone()).await?;
    if reader.catalog.resource(&kind.kind()).is_none() {
        bail!(
            "the cluster has no {} CRD: nsconfig is not installed (`nsconfig diff -f` works without)",
            kind.name()
        );
    }
    Ok(Rc::new(reader))
}
