//! Carrying objects from one control plane to another, with their uids, ages, generations and status.
//!
//! The API server would replace all of those, so the objects go straight into etcd.

use serde_json::Value;

use crate::{Cluster, eventually};

impl Cluster {
    /// Every object of these kinds, with its key in etcd.
    pub fn dump(&self, kinds: &[&str]) -> Vec<(String, Value)> {
        let mut entries = Vec::new();
        for kind in kinds {
            for listed in self.list(kind, "") {
                let name = full_name(&listed);
                // The items of a list lack their apiVersion and kind.
                let mut object = self.wait_for(kind, &name);
                object["metadata"].as_object_mut().expect("an object has metadata").remove("resourceVersion");
                entries.push((format!("{}/{name}", self.etcd_prefix(kind)), object));
            }
        }
        entries
    }

    /// Stores one entry of a dump, and waits until the API server has it.
    #[track_caller]
    pub fn load(&self, key: &str, object: &Value) {
        self.plane().etcd.put(key, &object.to_string());
        let (kind, name) = (object["kind"].as_str().expect("a kind"), full_name(object));
        eventually(&format!("{kind} {name} is served"), || {
            self.get(kind, &name).is_some_and(|served| served["metadata"]["uid"] == object["metadata"]["uid"])
        });
    }

    /// Custom resources lie under their group, and built-in ones under their plural alone.
    fn etcd_prefix(&self, kind: &str) -> String {
        match self.path(kind, "").split('/').collect::<Vec<_>>()[..] {
            [_, "apis", group, _, plural] if group.contains('.') && !group.ends_with(".k8s.io") => {
                format!("/registry/{group}/{plural}")
            }
            [.., plural] => format!("/registry/{plural}"),
            [] => unreachable!("a split has at least one part"),
        }
    }
}

fn full_name(object: &Value) -> String {
    let parts = ["namespace", "name"].iter().filter_map(|part| object["metadata"][part].as_str());
    parts.collect::<Vec<_>>().join("/")
}
