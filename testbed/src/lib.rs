//! A real Kubernetes control plane on loopback, with a blocking API for tests.
//!
//! ```text
//! let cluster = Cluster::lease();
//! let operator = cluster.operator();
//! cluster.namespace("shop", &[("tenant", "true")]);
//! cluster.apply(CONFIG);
//! cluster.wait_for("ResourceQuota", "shop/compute");
//!
//! let mark = cluster.quiet();
//! cluster.delete("ResourceQuota", "shop/compute");
//! cluster.wait_for("ResourceQuota", "shop/compute");
//! assert_eq!(cluster.writes(mark).len(), 1);
//! ```
//!
//! Everything here is test code, so whatever goes wrong is a panic that says what. When a test fails,
//! for any reason, the configs' status and the operators' logs are printed.

mod addon;
mod api;
mod audit;
mod backup;
mod cluster;
mod discovery;
mod dump;
mod etcd;
mod gate;
mod http;
mod issuer;
mod operator;
mod plane;
mod process;
mod proxy;
mod relay;
mod tls;
mod tools;
mod wait;
mod webhook;
mod workloads;

pub use addon::{AddOn, Health};
pub use api::{Api, Refusal, documents};
pub use audit::{Mark, Request};
pub use backup::Backup;
pub use cluster::Cluster;
pub use gate::Gate;
pub use issuer::Issuer;
pub use operator::{Launch, Operator};
pub use proxy::{Fault, Proxied, Proxy};
pub use relay::{Relay, Tunnel};
pub use tools::{nsconfig, project_file, project_path, tool};
pub use wait::{Outcome, condition, eventually, eventually_within};
pub use webhook::{Verdict, Webhook};
pub use workloads::WorkloadControllers;
