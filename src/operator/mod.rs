//! The operator: what this process does while it leads.

mod driver;
mod report;

use std::rc::Rc;
use std::time::Duration;

use tokio::time::Instant;
use tracing::warn;

use driver::Driver;
use report::Report;

use crate::informers::Restored;
use crate::process::{Links, Settings};
use crate::writer::Http;

/// How often an idle operator shows that it is not stuck.
const HEARTBEAT: Duration = Duration::from_secs(5);

/// Runs until `links.stop` turns true, and then until the requests in flight have ended.
pub async fn run(client: kube::Client, settings: Settings, links: Links) {
    while let Err(Restored) = serve(client.clone(), &settings, links.clone()).await {
        warn!("the cluster's state has gone back, as after a restore of etcd: reading all of it again");
    }
}

async fn serve(client: kube::Client, settings: &Settings, links: Links) -> Result<(), Restored> {
    let Links { permit, health, metrics, mut stop } = links;
    let mut driver = Driver::new(client.clone(), Rc::new(Http { client, permit }), settings);
    let mut report = Report::new(metrics, health);
    loop {
        let heartbeat = Instant::now() + HEARTBEAT;
        let deadline = report.due().map_or(heartbeat, |due| due.min(heartbeat));
        tokio::select! {
            biased;
            _ = stop.wait_for(|stop| *stop) => break,
            turn = driver.turn(deadline, |input, took| report.input(input, took)) => turn?,
        }
        report.state(&driver);
    }
    driver.finish().await;
    Ok(())
}
