//! Lookups on a real API server, and where the values of Secrets may not go.

use std::time::Duration;

use data_encoding::BASE64;
use serde_json::{Value, json};
use testbed::{Cluster, Fault, Operator, Verdict, eventually};

use crate::render::{config, note, render};
use crate::story::{Config, binding, object, put_in_shop};

const CONFIG: &str = "NamespaceConfig";
const SOURCE: &str = "/api/v1/namespaces/vault/secrets/source";
/// Renders nothing if the source is missing, so a failure that read as "missing" would delete the copies.
const COPY: &str = "{% set source = lookup('v1', 'Secret', 'vault', 'source') %}{% if source %}
{apiVersion: v1, kind: Secret, metadata: {name: copy}, data: {{ source.data }} }{% endif %}";

fn cluster_with(tenants: &[&str]) -> Cluster {
    let cluster = Cluster::lease();
    cluster.namespace("vault", &[]);
    for tenant in tenants {
        cluster.namespace(tenant, &[("tenant", "true")]);
    }
    cluster
}

fn set_secret(cluster: &Cluster, name: &str, value: &str) {
    let metadata = json!({"name": name, "namespace": "vault"});
    let data = json!({"key": BASE64.encode(value.as_bytes())});
    cluster.apply_value(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}));
}

#[track_caller]
fn wait_for_copy(cluster: &Cluster, tenant: &str, value: &str) -> Value {
    let encoded = BASE64.encode(value.as_bytes());
    cluster.wait_until("Secret", &format!("{tenant}/copy"), |copy| copy["data"]["key"] == encoded)
}

#[track_caller]
fn wait_for_failure(cluster: &Cluster, name: &str, cause: &str) {
    cluster.wait_until(CONFIG, name, |config| config["status"]["failures"].to_string().contains(cause));
}

#[test]
fn copies_follow_their_source_with_one_read_for_all() {
    let tenants = ["bank", "mill", "shop"];
    let cluster = cluster_with(&tenants);
    let _operator = cluster.operator();
    cluster.apply_value(&config("copy", "Jinja", &[COPY]));
    assert_eq!(cluster.ready(CONFIG, "copy")["status"]["objects"], 0);

    for value in ["arrived", "changed"] {
        let mark = cluster.quiet();
        set_secret(&cluster, "unrelated", value);
        set_secret(&cluster, "source", value);
        tenants.iter().for_each(|tenant| drop(wait_for_copy(&cluster, tenant, value)));
        let reads = cluster.work(mark).into_iter().filter(|request| request.namespace == "vault");
        assert_eq!(reads.map(|read| read.name).collect::<Vec<_>>(), ["source"]);
    }

    cluster.delete("Secret", "vault/source");
    eventually("the copies are gone", || cluster.managed("Secret").is_empty());
}

#[test]
fn a_go_template_that_lists_sees_arrivals_and_departures() {
    let cluster = cluster_with(&["shop"]);
    let _operator = cluster.operator();
    let names = r#"is{{ range (lookup "v1" "Secret" "vault" "").items }}-{{ .metadata.name }}{{ end }}"#;
    cluster.apply_value(&config("list", "Go", &[&note("names", names)]));
    let wait_for =
        |names: &str| cluster.wait_until("ConfigMap", "shop/names", |note| note["data"]["value"] == names);

    wait_for("is");
    set_secret(&cluster, "a", "x");
    set_secret(&cluster, "b", "x");
    wait_for("is-a-b");
    cluster.delete("Secret", "vault/a");
    wait_for("is-b");
}

fn labelled_secret(name: &str, labels: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "vault", "labels": labels});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata})
}

/// A template for the ConfigMap `note_name`, which names the Secrets that `selector` selects.
fn selected_names(note_name: &str, selector: &str) -> String {
    let secrets = format!("lookup('v1', 'Secret', 'vault', '', selector='{selector}').items");
    note(note_name, &format!("is-{{{{ {secrets} | map(attribute='metadata.name') | join('-') }}}}"))
}

#[test]
fn a_list_by_label_is_made_by_the_server_and_follows_relabelling() {
    let cluster = cluster_with(&["shop"]);
    cluster.apply_value(&labelled_secret("a", json!({"share": "yes"})));
    cluster.apply_value(&labelled_secret("b", json!({"share": "no"})));
    let _operator = cluster.operator();
    let go =
        r#"is{{ range (lookup "v1" "Secret" "vault" "" "share=no").items }}-{{ .metadata.name }}{{ end }}"#;
    cluster.apply_value(&config("jinja", "Jinja", &[&selected_names("shared", "share=yes")]));
    cluster.apply_value(&config("go", "Go", &[&note("kept", go)]));
    let wait_for = |note: &str, names: &str| {
        cluster.wait_until("ConfigMap", note, |note| note["data"]["value"] == names)
    };
    wait_for("shop/shared", "is-a");
    wait_for("shop/kept", "is-b");

    cluster.apply_value(&labelled_secret("b", json!({"share": "yes"})));
    wait_for("shop/shared", "is-a-b");
    wait_for("shop/kept", "is");

    let mut reads = cluster.work(cluster.start());
    reads.retain(|request| request.namespace == "vault" && request.resource == "secrets");
    assert!(!reads.is_empty());
    assert!(reads.iter().all(|read| read.uri.contains("labelSelector=share%3D")), "{reads:#?}");
}

#[test]
fn the_server_and_render_select_the_same_objects() {
    let cases = [
        ("tier=gold", "is-a"),
        ("tier == gold", "is-a"),
        ("tier!=gold", "is-b-c"),
        ("tier in (gold, iron)", "is-a-b"),
        ("tier notin (gold),example.com/x", "is-b"),
        ("example.com/x=", "is-b"),
        ("!tier", "is-c"),
        ("", "is-a-b-c"),
    ];
    let secrets = [
        labelled_secret("a", json!({"tier": "gold"})),
        labelled_secret("b", json!({"tier": "iron", "example.com/x": ""})),
        labelled_secret("c", json!({})),
    ];
    let templates: Vec<_> =
        cases.iter().enumerate().map(|(index, case)| selected_names(&format!("n{index}"), case.0)).collect();
    let config = config("select", "Jinja", &templates.iter().map(String::as_str).collect::<Vec<_>>());
    let cluster = cluster_with(&["shop"]);
    for secret in &secrets {
        cluster.apply_value(secret);
    }
    let _operator = cluster.operator();
    cluster.apply_value(&config);
    cluster.ready(CONFIG, "select");

    let shop = cluster.get("Namespace", "shop").unwrap();
    let files = json!([config, shop, secrets[0], secrets[1], secrets[2]]);
    let rendered =
        render(&[&json!({"apiVersion": "v1", "kind": "List", "items": files}).to_string()], &["-o", "json"]);
    for (index, (selector, names)) in cases.iter().enumerate() {
        let live = cluster.get("ConfigMap", &format!("shop/n{index}")).unwrap();
        assert_eq!(live["data"]["value"], *names, "{selector}");
        assert_eq!(rendered.items()[index]["data"]["value"], *names, "{selector}");
    }
}

#[test]
fn a_misspelt_parameter_marks_its_config_before_any_subject_exists() {
    let cluster = cluster_with(&[]);
    let _operator = cluster.operator();
    let mut config = config("typo", "Jinja", &[&note("size", "{{ params.memroy }}")]);
    config["spec"]["parameters"] =
        json!([{"name": "memory", "optional": true, "description": "For all pods"}]);
    cluster.apply_value(&config);
    wait_for_failure(&cluster, "typo", "unknown parameter `memroy`: did you mean `memory`?");
}

#[test]
fn a_lookup_that_is_forbidden_or_times_out_deletes_nothing() {
    let cluster = cluster_with(&["shop"]);
    let proxy = cluster.proxy();
    let mut operator = cluster.launch().via(&proxy).start();
    let fail_with =
        |fault| proxy.rule(move |request| if request.path == SOURCE { fault } else { Fault::Pass });
    set_secret(&cluster, "source", "first");
    cluster.apply_value(&config("copy", "Jinja", &[COPY]));
    let first = wait_for_copy(&cluster, "shop", "first");

    for code in [403, 504] {
        fail_with(Fault::Reply(code));
        set_secret(&cluster, "source", &code.to_string());
        wait_for_failure(&cluster, "copy", "lookup of Secret vault/source");
        proxy.heal();
        wait_for_copy(&cluster, "shop", &code.to_string());
        cluster.wait_until(CONFIG, "copy", |config| config["status"]["failed"] == 0);
    }

    // After a start there is no earlier answer to go by, and this read never gets one.
    fail_with(Fault::Delay(Duration::from_secs(600)));
    operator.restart();
    cluster.apply_value(&config("other", "Jinja", &[&note("other", "x")]));
    cluster.ready(CONFIG, "other");
    cluster.quiet();

    assert_eq!(cluster.get("Secret", "shop/copy").unwrap()["metadata"]["uid"], first["metadata"]["uid"]);
    assert!(cluster.writes(cluster.start()).iter().all(|write| write.verb != "delete"));
}

#[test]
fn a_tenants_text_cannot_steer_a_lookup_to_another_path() {
    let cluster = cluster_with(&["shop"]);
    set_secret(&cluster, "source", "x");
    let _operator = cluster.operator();
    cluster.annotate("Namespace", "shop", "wanted", "source?watch=true");
    let found = "{{ lookup('v1', 'Secret', 'vault', annotations.wanted) | length }}";
    cluster.apply_value(&config("steered", "Jinja", &[&note("found", found)]));
    assert_eq!(cluster.wait_for("ConfigMap", "shop/found")["data"]["value"], "0");

    cluster.annotate("Namespace", "shop", "wanted", "../secrets/source");
    wait_for_failure(&cluster, "steered", "lookup of Secret");
    assert!(cluster.requests(cluster.start()).iter().all(|request| request.name != "source"));
}

/// All that the operator has said: in status, in Events and in its log.
fn everything_said(cluster: &Cluster, operator: &Operator) -> String {
    let statuses: Value = cluster.list(CONFIG, "").iter().map(|config| config["status"].clone()).collect();
    format!("{statuses}\n{}\n{}", Value::from(cluster.list("v1/Event", "")), operator.log())
}

#[test]
fn no_value_of_a_secret_reaches_status_events_or_the_log() {
    const LOOKED_UP: &str = "swordfish of the vault!";
    const RENDERED: &str = "marzipan of the template!";
    let cluster = cluster_with(&["shop"]);
    set_secret(&cluster, "source", LOOKED_UP);
    let _webhook = cluster.webhook("secrets", |secret| {
        let plain = secret["data"]["key"].as_str().map(|key| BASE64.decode(key.as_bytes()).unwrap());
        Verdict::Deny(format!(
            "weak: {} is {}",
            secret["data"],
            String::from_utf8_lossy(&plain.unwrap_or_default())
        ))
    });
    let operator = cluster.launch().args(["--log-level=debug"]).start();
    let secret = |rest: &str| format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\n{rest}");
    let jinja = "{% set value = lookup('v1', 'Secret', 'vault', 'source').data.key | b64decode %}";
    let go = r#"{{ $value := (lookup "v1" "Secret" "vault" "source").data.key | b64dec }}"#;
    let cases = [
        ("Jinja", "{{ fail('bad: ' ~ value) }}".to_owned(), "bad: "),
        ("Jinja", "{{ value | int }}".into(), "line 1"),
        ("Jinja", "{{ lookup('v1', 'Secret', 'vault', value ~ '/') }}".into(), "lookup of Secret"),
        ("Jinja", note("'{{ value }}/'", "x"), "may not"),
        ("Jinja", note("a", "x").replace("ConfigMap", "{{ value }}"), "does not serve"),
        ("Go", "{{ fail (print \"bad: \" ($value | b64enc)) }}".into(), "bad: "),
        ("Go", "a: b: {{ $value }}".into(), "invalid YAML"),
        // The API server quotes a bad label, and a webhook may quote anything.
        ("Jinja", note("a\n  labels: {a: '{{ value }}'}", "x"), "metadata.labels"),
        ("Jinja", note("'{{ value }}'", "x"), "metadata.name"),
        ("Jinja", COPY.into(), "weak"),
        ("Go", secret(&format!("stringData: {{key: {RENDERED}}}")), "weak"),
    ];

    for (index, (engine, template, _)) in cases.iter().enumerate() {
        let start = if template.contains(RENDERED) {
            ""
        } else if *engine == "Go" {
            go
        } else {
            jinja
        };
        cluster.apply_value(&config(&format!("c{index}"), engine, &[&format!("{start}{template}")]));
    }
    for (index, (.., cause)) in cases.iter().enumerate() {
        wait_for_failure(&cluster, &format!("c{index}"), cause);
    }
    eventually("each failure is an Event", || cluster.events("shop").len() >= cases.len());

    let said = everything_said(&cluster, &operator);
    for value in [LOOKED_UP, RENDERED] {
        for part in [&value[..8], &BASE64.encode(value.as_bytes())[..12]] {
            let leaks: Vec<_> = said.split(['\n', '{']).filter(|line| line.contains(part)).collect();
            assert!(leaks.is_empty(), "{leaks:#?}");
        }
    }
}

#[test]
fn a_template_that_lists_many_objects_and_then_looks_one_up_renders() {
    let cluster = cluster_with(&["shop"]);
    for index in 0..400 {
        cluster.namespace(&format!("filler-{index}"), &[("index", &index.to_string())]);
    }
    set_secret(&cluster, "source", "x");
    let _operator = cluster.operator();
    let walk =
        "{% for it in lookup('v1', 'Namespace', '', '')['items'] %}{% set text = it | to_json %}{% endfor %}";

    cluster.apply_value(&config("copy", "Jinja", &[&format!("{walk}{COPY}")]));

    wait_for_copy(&cluster, "shop", "x");
}

#[test]
fn doubt_about_a_looked_up_kind_keeps_no_binding_of_another_config() {
    let cluster = Cluster::lease();
    cluster.install_kind("example.com", "Widget", "widgets", "Namespaced", &["v1"]);
    cluster.namespace("shop", &[("tenant", "true"), ("member", "true")]);
    put_in_shop(&cluster, &object("example.com/v1", "Widget", "gate", ""));
    let proxy = cluster.proxy();
    let _operator = cluster.launch().via(&proxy).start();
    let gated = format!(
        "{{% if lookup('example.com/v1', 'Widget', name, 'gate') %}}\n{}{{% endif %}}",
        note("note", "x")
    );
    Config::new("gated").template(gated).serve(&cluster);
    Config::new("access").selecting("member", "true").template(binding("view")).serve(&cluster);
    cluster.quiet();
    // Only discovery can tell that the Widget has not gone with its CRD.
    proxy.rule(|request| if request.path == "/apis" { Fault::Reply(503) } else { Fault::Pass });

    cluster.delete("Widget", "shop/gate");
    cluster.quiet();
    cluster.label("Namespace", "shop", "member", None);

    cluster.wait_gone("RoleBinding", "shop/team");
    assert_eq!(cluster.managed("ConfigMap"), ["shop/note"]);
    proxy.heal();
    cluster.wait_gone("ConfigMap", "shop/note");
}
