//! What one event on a subject costs the operator, among few subjects and among ten times as many.

use serde_json::json;
use testbed::Cluster;

use crate::Options;
use crate::fleet::{self, FLEET, in_parallel, namespace};
use crate::report::Report;

/// Each subject changes this often, which is too seldom for its changes to be paced.
const ROUNDS: u32 = 5;

/// A kind of subject. Its events lead to a render, and to no write.
struct Subjects {
    noun: &'static str,
    set_up: fn(&Cluster),
    add: fn(&Cluster, u32),
    change: fn(&Cluster, u32, u32),
}

pub fn run(options: &Options, report: &mut Report) {
    let namespaces = Subjects {
        noun: "a Namespace",
        set_up: select_namespaces,
        add: fleet::add_namespace,
        change: annotate,
    };
    let identities =
        Subjects { noun: "an Identity", set_up: select_users, add: add_user, change: change_identity };
    for subjects in [namespaces, identities] {
        measure(options, report, &subjects);
    }
}

fn measure(options: &Options, report: &mut Report, subjects: &Subjects) {
    let (few, many) = (options.subjects, 10 * options.subjects);
    report.case(format!("one event on {}", subjects.noun));
    let cluster = fleet::cluster_with(0);
    (subjects.set_up)(&cluster);
    let operator = options.operator(&cluster);
    let [among_few, among_many] = [0..few, few..many].map(|added| {
        let total = added.end;
        in_parallel("subjects", added, 16, |n| (subjects.add)(&cluster, n));
        fleet::wait_for_controllers(&cluster);
        fleet::wait_for_rest(&cluster, &operator);
        let before = operator.cpu_time();
        for event in 0..few * ROUNDS {
            (subjects.change)(&cluster, event % few, total + event);
        }
        cluster.quiet();
        let cpu = 1e6 * (operator.cpu_time() - before).as_secs_f64() / f64::from(few * ROUNDS);
        report.figure(&format!("CPU among {total}"), cpu, "us", None);
        cpu
    });
    report.figure("CPU among many, to that among few", among_many / among_few, "x", 1.1);
}

fn select_namespaces(cluster: &Cluster) {
    let mut config = fleet::config(FLEET, json!({"tenant": "true"}), &fleet::templates(FLEET, 1)[9..]);
    config["spec"]["maxDeletions"] = 10.into();
    cluster.apply_value(&config);
}

fn annotate(cluster: &Cluster, n: u32, value: u32) {
    cluster.annotate("Namespace", &namespace(n), "unread", value.to_string().as_str());
}

fn select_users(cluster: &Cluster) {
    cluster.install_user_api();
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ name }}', namespace: default}}";
    let mut config = fleet::config(FLEET, json!({}), &[template.into()]);
    config["kind"] = "UserConfig".into();
    config["spec"]["providerName"] = "staff".into();
    cluster.apply_value(&config);
}

fn add_user(cluster: &Cluster, n: u32) {
    let (api_version, metadata) = ("user.openshift.io/v1", json!({"name": format!("user-{n}")}));
    let user = cluster.create(&json!({"apiVersion": api_version, "kind": "User", "metadata": metadata}));
    let user = json!({"name": metadata["name"], "uid": user["metadata"]["uid"]});
    cluster.create(&json!({"apiVersion": api_version, "kind": "Identity", "metadata": metadata, "providerName": "staff", "user": user}));
}

fn change_identity(cluster: &Cluster, n: u32, value: u32) {
    cluster.patch("Identity", &format!("user-{n}"), json!({"extra": {"login": value.to_string()}}));
}
