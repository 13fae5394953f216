//! etcd, and wiping a cluster by deleting its keys there.
//!
//! Through the API server a namespace takes over five seconds to go, and a finalizer or webhook that a test
//! left behind can stop it. The server's caches follow etcd, so deleting keys is quick and complete.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, MutexGuard};

use data_encoding::BASE64;
use hyper::Request;
use serde_json::{Value, json};

use crate::http::Http;
use crate::process::{Process, free_port};
use crate::{eventually, tool};

const SERVER_LEASE: &str = "/registry/leases/kube-system/apiserver-";

/// Each key, with the revision of its last change.
pub type Keys = BTreeMap<String, String>;

pub struct Etcd {
    pub http: Http,
    process: Mutex<Process>,
}

impl Etcd {
    pub fn start(folder: &Path) -> Self {
        let http = Http::plain(free_port());
        let peer = format!("http://127.0.0.1:{}", free_port());
        let mut command = Command::new(tool("etcd"));
        command.current_dir(folder).env("ETCD_UNSUPPORTED_ARCH", "arm64").args([
            "--data-dir=etcd",
            "--quota-backend-bytes=8000000000",
            &format!("--listen-client-urls={}", http.url),
            &format!("--advertise-client-urls={}", http.url),
            &format!("--listen-peer-urls={peer}"),
            &format!("--initial-advertise-peer-urls={peer}"),
            &format!("--initial-cluster=default={peer}"),
        ]);
        let mut process = Process::spawn(command, &folder.join("etcd.log"));
        eventually("etcd is healthy", || {
            process.assert_running();
            matches!(http.get("/health"), Ok((200, _)))
        });
        Self { http, process: process.into() }
    }

    pub fn process(&self) -> MutexGuard<'_, Process> {
        self.process.lock().expect("no holder panics")
    }

    /// The cluster's keys, but for the lease that the API server keeps renewing.
    pub fn keys(&self) -> Keys {
        let reply = self.on_range("range", "/registry/", "/registry0", json!({"keys_only": true}));
        let text = |value: &Value| value.as_str().expect("etcd's gateway sends text").to_owned();
        let decode =
            |key| String::from_utf8(BASE64.decode(text(key).as_bytes()).expect("base64")).expect("UTF-8");
        let entries = reply["kvs"].as_array().into_iter().flatten();
        entries
            .map(|entry| (decode(&entry["key"]), text(&entry["mod_revision"])))
            .filter(|(key, _)| !key.starts_with(SERVER_LEASE))
            .collect()
    }

    /// Deletes those of `keys` that `keep` lacks, with one request for each run of neighbours.
    pub fn delete_except(&self, keys: &Keys, keep: &Keys) {
        let keys: Vec<_> = keys.keys().collect();
        let kept = |key: &String| keep.contains_key(key);
        // A range must not span the key that `keys()` hides.
        let side = |key: &String| (kept(key), key.as_str() < SERVER_LEASE);
        for run in keys.chunk_by(|a, b| side(a) == side(b)).filter(|run| !kept(run[0])) {
            self.on_range("deleterange", run[0], &format!("{}\0", run[run.len() - 1]), json!({}));
        }
    }

    pub fn put(&self, key: &str, value: &str) {
        self.call(
            "put",
            &json!({"key": BASE64.encode(key.as_bytes()), "value": BASE64.encode(value.as_bytes())}),
        );
    }

    fn on_range(&self, operation: &str, from: &str, until: &str, mut body: Value) -> Value {
        body["key"] = BASE64.encode(from.as_bytes()).into();
        body["range_end"] = BASE64.encode(until.as_bytes()).into();
        self.call(operation, &body)
    }

    fn call(&self, operation: &str, body: &Value) -> Value {
        let request = Request::post(format!("/v3/kv/{operation}")).body(body.to_string().into());
        let (code, reply) = self.http.send(request.expect("a valid request")).expect("reach etcd");
        assert_eq!(code, 200, "etcd refused {operation}: {reply}");
        serde_json::from_str(&reply).expect("etcd's gateway sends JSON")
    }
}
