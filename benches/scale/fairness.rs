//! Whether one slow kind, or one busy subject, can take the operator for itself.

use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use serde_json::json;
use testbed::Fault;

use crate::Options;
use crate::fleet::{self, FLEET, namespace, seconds_until, took_effect, wait_for_objects};
use crate::latency::percentiles;
use crate::report::Report;

pub fn run(options: &Options, report: &mut Report) {
    slow_kind(options, report);
    busy_subject(options, report);
}

fn slow_kind(options: &Options, report: &mut Report) {
    report.case("200 quotas roll out, and each write of one takes 8 s");
    let cluster = fleet::cluster_with(200);
    let proxy = cluster.proxy();
    proxy.rule(|request| match request.method != "GET" && request.path.contains("/resourcequotas") {
        true => Fault::Delay(Duration::from_secs(8)),
        false => Fault::Pass,
    });
    let _operator = options.launch(&cluster).via(&proxy).start();
    fleet::apply_fleet(&cluster, &fleet::templates(FLEET, 1)[9..]);
    wait_for_objects(&cluster, FLEET, 200);
    cluster.apply_value(&fleet::config(
        "slow",
        json!({"tenant": "true"}),
        &fleet::templates("slow", 1)[3..4],
    ));

    let repair = |n: u32| {
        sleep(Duration::from_millis(500));
        let (mark, start) = (cluster.mark(), SystemTime::now());
        let name = format!("{}/{FLEET}-settings", namespace(n));
        cluster.delete("ConfigMap", &name);
        cluster.wait_for("ConfigMap", &name);
        let write = testbed::eventually("the repair is logged", || {
            cluster
                .writes(mark)
                .into_iter()
                .find(|write| took_effect(write) && write.resource == "configmaps")
        });
        seconds_until(Some(&write), start)
    };
    percentiles(report, "repair of another config's object", (0..20).map(repair).collect(), 1000.0);
}

fn busy_subject(options: &Options, report: &mut Report) {
    report.case("an annotation that 30 templates read changes 30 times a second, for 15 s");
    let cluster = fleet::cluster_with(1);
    let _operator = options.operator(&cluster);
    let templates = Vec::from_iter((0..30).map(|n| fleet::templates(&format!("t{n}"), 1).remove(9)));
    fleet::apply_fleet(&cluster, &templates);
    wait_for_objects(&cluster, FLEET, 30);

    let (mark, start, began) = (cluster.quiet(), SystemTime::now(), Instant::now());
    for edit in 1..=450 {
        cluster.annotate("Namespace", &namespace(0), "cpu", edit.to_string().as_str());
        sleep((Duration::from_secs(1) / 30 * edit).saturating_sub(began.elapsed()));
    }
    let (requests, seconds, end) = (cluster.work(mark), began.elapsed().as_secs_f64(), Instant::now());
    testbed::eventually("the last change is served", || {
        cluster.list("ConfigMap", "revision").iter().all(|object| object["data"]["cpu"] == "450")
    });
    report.figure("requests a second", requests.len() as f64 / seconds, "", 100.0);
    let first = requests.iter().find(|request| took_effect(request));
    report.figure("until the first change is served", 1000.0 * seconds_until(first, start), "ms", None);
    report.figure("until the last change is served", end.elapsed().as_secs_f64(), "s", None);
}
