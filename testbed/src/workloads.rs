//! The controllers that act on workloads, Services and claims. Most tests do without them, which saves CPU.

use serde_json::json;

use crate::plane::spawn_controllers;
use crate::process::Process;
use crate::{Cluster, eventually};

const CONTROLLERS: [&str; 13] = [
    "cronjob",
    "daemonset",
    "deployment",
    "disruption",
    "endpoint",
    "endpointslice",
    "horizontalpodautoscaling",
    "job",
    "persistentvolume-binder",
    "pvc-protection",
    "replicaset",
    "statefulset",
    "ttl-after-finished",
];

/// The running controllers, which stop when this is dropped.
pub struct WorkloadControllers {
    _process: Process,
    // Last, so that the process is dead before the cluster is wiped.
    _cluster: Cluster,
}

impl Cluster {
    /// Starts the controllers, and waits until they work. They make pods, which no node runs.
    pub fn workload_controllers(&self) -> WorkloadControllers {
        let mut process = spawn_controllers(&self.plane().path(""), &CONTROLLERS, "workload-controllers.log");
        let spec = json!({"minAvailable": 1, "selector": {}});
        self.create(&json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "probe"}, "spec": spec}));
        eventually("the workload controllers run", || {
            process.assert_running();
            self.wait_for("PodDisruptionBudget", "default/probe")["status"]["observedGeneration"] == 1
        });
        self.delete("PodDisruptionBudget", "default/probe");
        WorkloadControllers { _process: process, _cluster: self.clone() }
    }
}
