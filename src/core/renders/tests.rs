use serde_json::json;

use super::*;
use crate::core::fixtures::{
    NOTE, NOW, config, config_key, in_shop, job, listed_cluster, namespace, pair, render_facts,
    stored_configs,
};
use crate::core::messages::Lookup;

const LOOKING_UP: &str = "{% set first = lookup('v1', 'ConfigMap', 'shop', labels.size) %}";

/// A config `base`, and the namespaces `bank` and `shop` which it selects.
fn parts(templates: &[&str]) -> (Renders, Cluster, Configs) {
    let tenant = |name: &str| namespace(name, json!({"tenant": "", "size": name}));
    let mut renders = Renders::default();
    renders.add_config(&config_key("base"));
    (renders, listed_cluster(&[tenant("bank"), tenant("shop")]), stored_configs(&[config("base", templates)]))
}

fn render_shop(renders: &mut Renders, cluster: &Cluster, configs: &Configs) -> Vec<Change> {
    let render = renders.render(job(pair("base", "shop")), render_facts(cluster, configs), false);
    renders.record(&render)
}

/// The subjects of the jobs that are due.
fn due(renders: &mut Renders, cluster: &Cluster, configs: &Configs) -> Vec<String> {
    let work = std::iter::from_fn(|| renders.next_bulk(cluster, configs));
    let job = |work| {
        if let BulkWork::Render(job) = work { Some(job.pair.subject.to_string()) } else { None }
    };
    work.filter_map(job).collect()
}

#[test]
fn a_new_revision_makes_every_subject_stale() {
    let (mut renders, cluster, configs) = parts(&[NOTE]);

    renders.invalidate(&Dependency::Revision(config_key("base")));

    assert_eq!(due(&mut renders, &cluster, &configs), ["bank", "shop"]);
}

#[test]
fn a_changed_lookup_makes_only_its_reader_stale() {
    let (mut renders, cluster, configs) = parts(&[LOOKING_UP]);
    render_shop(&mut renders, &cluster, &configs);
    let read = renders.lookups_of(&pair("base", "shop")).next().unwrap().clone();

    renders.invalidate(&Dependency::Lookup(read));

    assert_eq!(due(&mut renders, &cluster, &configs), ["shop"]);
}

#[test]
fn a_render_that_stops_early_forgets_nothing_that_was_read_before() {
    let template = format!("{LOOKING_UP}{{% set second = lookup('v1', 'ConfigMap', 'shop', 'second') %}}");
    let (mut renders, mut cluster, configs) = parts(&[&template]);
    render_shop(&mut renders, &cluster, &configs);
    let first = renders.lookups_of(&pair("base", "shop")).next().unwrap().clone();
    cluster.add_lookup(NOW, &first, true);
    cluster.end_read(
        NOW,
        Lookup { target: in_shop("ConfigMap", "shop"), query: (*first).clone() },
        Ok(json!({})),
    );
    render_shop(&mut renders, &cluster, &configs);

    cluster.drop_lookup(&first);
    render_shop(&mut renders, &cluster, &configs);

    assert_eq!(renders.lookups_of(&pair("base", "shop")).count(), 2);
    assert!(renders.has_unfinished_renders(&config_key("base")));
}

#[test]
fn a_body_is_made_again_from_the_inputs_that_were_kept() {
    let (mut renders, cluster, configs) = parts(&[NOTE]);
    let render = renders.render(job(pair("base", "shop")), render_facts(&cluster, &configs), false);
    let source = Source { inputs: render.inputs.unwrap(), digest: render.output.objects[0].content.digest() };
    drop((cluster, configs));

    let content = renders.content(&in_shop("ConfigMap", "note"), true, 0, &source).unwrap();

    assert_eq!(content.body["data"], json!({"size": "shop"}));
}

#[test]
fn a_config_that_goes_takes_its_lookups_along() {
    let (mut renders, cluster, configs) = parts(&[LOOKING_UP]);
    render_shop(&mut renders, &cluster, &configs);

    let changes = renders.forget_config(&config_key("base"));

    assert!(changes.iter().any(|change| matches!(change, Change::LookupDropped(_))));
    assert!(renders.is_empty());
}
