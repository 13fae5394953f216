//! GroupConfig and UserConfig, and APIs that come and go.

use std::time::Duration;

use serde_json::{Value, json};
use testbed::{Cluster, Fault, condition, documents, eventually, project_file};

use crate::story::RETAINED;

const CRD: &str = "CustomResourceDefinition";
const TEAMS: &str = "team-namespace";
const SANDBOXES: &str = "user-sandbox";

const VOLUME: &str = "
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: 'team-{{ name }}'}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
";

fn sample(name: &str) -> Value {
    documents(&project_file(&format!("config/samples/{name}.yaml"))).remove(0)
}

/// A config whose one Go template is a ConfigMap in `default`, named after the subject.
fn register(kind: &str, text: &str, mut spec: Value) -> Value {
    let template = format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{{{ .Name }}}}\n  namespace: default\ndata:\n  text: {text}"
    );
    spec["templates"] = json!([{"objectTemplate": template}]);
    json!({"apiVersion": "redhatcop.redhat.io/v1alpha1", "kind": kind, "metadata": {"name": "register"}, "spec": spec})
}

fn cluster_with_user_api() -> Cluster {
    let cluster = Cluster::lease();
    cluster.install_user_api();
    cluster
}

fn group(cluster: &Cluster, name: &str) {
    let metadata = json!({"name": name, "labels": {"team": "true"}});
    cluster.create(
        &json!({"apiVersion": "user.openshift.io/v1", "kind": "Group", "metadata": metadata, "users": ["ann"]}),
    );
}

fn user(cluster: &Cluster, name: &str) -> Value {
    cluster.create(&json!({"apiVersion": "user.openshift.io/v1", "kind": "User", "metadata": {"name": name}}))
}

fn identity(cluster: &Cluster, user: &Value, provider: &str, extra: Value) {
    let (name, uid) = (user["metadata"]["name"].as_str().unwrap(), &user["metadata"]["uid"]);
    cluster.create(&json!({
        "apiVersion": "user.openshift.io/v1",
        "kind": "Identity",
        "metadata": {"name": format!("{provider}.{name}")},
        "providerName": provider,
        "user": {"name": name, "uid": uid},
        "extra": extra,
    }));
}

fn uid(object: &Value) -> &Value {
    &object["metadata"]["uid"]
}

#[track_caller]
fn wait_until_idle(cluster: &Cluster, kind: &str, name: &str) {
    cluster.wait_until(kind, name, |config| {
        let ready = condition(config, "Ready");
        ready["status"] == "False" && ready["message"].as_str().unwrap().contains("user.openshift.io")
    });
}

#[test]
fn a_group_gets_a_namespace_that_a_namespace_config_fills_in_any_order_of_templates() {
    let cluster = cluster_with_user_api();
    let operator = cluster.operator();
    cluster.apply_value(&sample("quota-from-annotations"));
    let mut teams = sample(TEAMS);

    for team in ["bank", "shop"] {
        teams["spec"]["templates"].as_array_mut().unwrap().reverse();
        cluster.apply_value(&teams);
        cluster.ready("GroupConfig", TEAMS);
        group(&cluster, team);

        let binding = cluster.wait_for("RoleBinding", &format!("team-{team}/team"));
        assert_eq!(binding["subjects"][0]["name"], team);
        cluster.wait_for("ResourceQuota", &format!("team-{team}/compute"));
    }

    let teams = cluster.wait_until("GroupConfig", TEAMS, |teams| teams["status"]["objects"] == 4);
    assert_eq!(teams["metadata"]["finalizers"], json!(["groupconfig-controller"]));
    cluster.quiet();
    let writes = cluster.object_writes(cluster.start());
    assert!(writes.len() == 6 && writes.iter().all(|write| write.code == 201), "{writes:#?}");
    assert_eq!(operator.metric("nsconfig_reconcile_errors_total", &[]), Some(0.0));
}

#[test]
fn a_groups_namespace_that_is_deleted_is_made_and_filled_again() {
    let cluster = cluster_with_user_api();
    let operator = cluster.operator();
    cluster.apply_value(&sample("quota-from-annotations"));
    cluster.apply_value(&sample(TEAMS));
    group(&cluster, "shop");
    let objects = [("RoleBinding", "team-shop/team"), ("ResourceQuota", "team-shop/compute")];
    let first = objects.map(|(kind, name)| cluster.wait_for(kind, name));

    cluster.delete("Namespace", "team-shop");

    for ((kind, name), first) in objects.into_iter().zip(&first) {
        cluster.wait_until(kind, name, |object| uid(object) != uid(first));
    }
    assert_eq!(operator.metric("nsconfig_reconcile_errors_total", &[]), Some(0.0));
}

#[test]
fn a_group_that_vanishes_loses_its_binding_and_keeps_its_namespace_and_volumes() {
    let cluster = cluster_with_user_api();
    let proxy = cluster.proxy();
    let _operator = cluster.launch().via(&proxy).start();
    let mut teams = sample(TEAMS);
    teams["spec"]["templates"].as_array_mut().unwrap().push(json!({"objectTemplate": VOLUME}));
    cluster.apply_value(&teams);
    cluster.apply_value(&sample("quota-from-annotations"));
    group(&cluster, "shop");
    let data = [("Namespace", "team-shop"), ("PersistentVolumeClaim", "team-shop/data")];
    let made = data.map(|(kind, name)| cluster.wait_for(kind, name));
    let quota = cluster.wait_for("ResourceQuota", "team-shop/compute");
    cluster.wait_for("RoleBinding", "team-shop/team");
    let wait_for_label = |label: &str, other: &str| {
        for ((kind, name), made) in data.into_iter().zip(&made) {
            let object = cluster.wait_until(kind, name, |it| it["metadata"]["labels"][label] == "true");
            assert_eq!(uid(&object), uid(made));
            assert!(object["metadata"]["labels"][other].is_null(), "{object}");
            assert!(object["metadata"]["deletionTimestamp"].is_null(), "{object}");
        }
    };

    // The watches then show each object without its marks before the reply to that write does.
    proxy.rule(|_| Fault::DelayReply(Duration::from_millis(200)));
    cluster.delete("Group", "shop");

    cluster.wait_gone("RoleBinding", "team-shop/team");
    wait_for_label("nsconfig.io/retained", "nsconfig.io/managed");
    for (kind, _) in data {
        let says_so = |event: &Value| {
            event["reason"] == "Retained" && event["message"].as_str().unwrap().contains(kind)
        };
        eventually(&format!("an Event names the {kind}"), || cluster.events("default").iter().any(says_so));
    }
    // A retained namespace is still a subject of other configs.
    cluster.quiet();
    assert_eq!(uid(&cluster.wait_for("ResourceQuota", "team-shop/compute")), uid(&quota));

    group(&cluster, "shop");
    cluster.wait_for("RoleBinding", "team-shop/team");
    wait_for_label("nsconfig.io/managed", "nsconfig.io/retained");
}

#[test]
fn a_group_that_vanishes_while_the_operator_is_down_loses_its_binding() {
    let cluster = cluster_with_user_api();
    let mut operator = cluster.operator();
    group(&cluster, "bank");
    group(&cluster, "shop");
    cluster.apply_value(&sample(TEAMS));
    cluster.ready("GroupConfig", TEAMS);
    operator.terminate();

    cluster.delete("Group", "shop");
    operator.restart();

    cluster.wait_gone("RoleBinding", "team-shop/team");
    cluster.wait_until("Namespace", "team-shop", |it| {
        it["metadata"]["labels"]["nsconfig.io/retained"] == "true"
    });
    assert_eq!(cluster.managed("RoleBinding"), ["team-bank/team"]);
}

#[test]
fn go_templates_follow_a_groups_users_and_a_users_name_and_identities() {
    let cluster = cluster_with_user_api();
    let _operator = cluster.operator();
    let wait_for_text = |name: &str, text: &str| {
        cluster.wait_until("ConfigMap", &format!("default/{name}"), |note| note["data"]["text"] == text);
    };
    cluster.apply_value(&register("GroupConfig", "{{ range .Users }}{{ . }};{{ end }}", json!({})));
    cluster.apply_value(&register(
        "UserConfig",
        "of {{ .FullName }}{{ range .Identities }}/{{ . }}{{ end }}",
        json!({}),
    ));

    group(&cluster, "shop");
    wait_for_text("shop", "ann;");
    cluster.patch("Group", "shop", json!({"users": ["ann", "bob"]}));
    wait_for_text("shop", "ann;bob;");

    identity(&cluster, &user(&cluster, "ann"), "staff", json!({}));
    cluster.patch("User", "ann", json!({"fullName": "Ann Lee", "identities": ["staff:ann"]}));
    wait_for_text("ann", "of Ann Lee/staff:ann");
}

#[test]
fn a_user_is_selected_once_if_one_identity_satisfies_both_selectors() {
    let cluster = cluster_with_user_api();
    let (paid, free) = (|| json!({"plan": "paid"}), || json!({"plan": "free"}));
    let [twice, split, _without, reborn] =
        ["twice", "split", "without", "reborn"].map(|it| user(&cluster, it));
    identity(&cluster, &twice, "staff", paid());
    identity(&cluster, &twice, "guests", paid());
    identity(&cluster, &split, "staff", free());
    identity(&cluster, &split, "guests", paid());
    // This Identity has the name of a User, and the uid of one that is gone.
    identity(&cluster, &reborn, "staff", paid());
    cluster.delete("User", "reborn");
    user(&cluster, "reborn");
    let _operator = cluster.operator();
    let selector = json!({"matchLabels": paid()});

    for (spec, selected) in [
        (json!({}), &["default/split", "default/twice"][..]),
        (json!({"providerName": "staff", "identityExtraFieldSelector": selector}), &["default/twice"]),
    ] {
        cluster.apply_value(&register("UserConfig", "x", spec));
        let config = cluster.ready("UserConfig", "register");
        assert_eq!(cluster.managed("ConfigMap"), selected);
        assert_eq!(config["status"]["selected"], selected.len());
        assert_eq!(config["metadata"]["finalizers"], json!(["userconfig-controller"]));
    }

    cluster.patch("Identity", "staff.split", json!({"extra": paid()}));
    cluster.wait_for("ConfigMap", "default/split");
    cluster.delete("Identity", "staff.twice");
    cluster.wait_gone("ConfigMap", "default/twice");
}

#[test]
fn a_sandbox_goes_with_its_user() {
    let cluster = cluster_with_user_api();
    let _operator = cluster.operator();
    cluster.apply_value(&sample(SANDBOXES));
    identity(&cluster, &user(&cluster, "ann"), "staff", json!({}));
    assert_eq!(cluster.wait_for("RoleBinding", "sandbox-ann/owner")["subjects"][0]["name"], "ann");

    cluster.delete("User", "ann");

    cluster.wait_gone("Namespace", "sandbox-ann");
}

#[test]
fn configs_say_why_they_are_idle_and_start_when_the_user_api_arrives() {
    let cluster = Cluster::lease();
    for name in [TEAMS, SANDBOXES, "quota-from-annotations"] {
        cluster.apply_value(&sample(name));
    }
    let _operator = cluster.operator();
    wait_until_idle(&cluster, "GroupConfig", TEAMS);
    wait_until_idle(&cluster, "UserConfig", SANDBOXES);
    cluster.namespace("mill", &[("tenant", "true")]);
    cluster.wait_for("ResourceQuota", "mill/compute");

    cluster.install_user_api();
    group(&cluster, "shop");
    identity(&cluster, &user(&cluster, "ann"), "staff", json!({}));

    cluster.wait_for("RoleBinding", "team-shop/team");
    cluster.wait_for("RoleBinding", "sandbox-ann/owner");
    cluster.ready("GroupConfig", TEAMS);
    cluster.ready("UserConfig", SANDBOXES);
}

#[test]
fn the_user_api_vanishing_deletes_nothing_even_after_a_restart() {
    let cluster = cluster_with_user_api();
    let mut operator = cluster.operator();
    for name in ["ann", "bob", "eve"] {
        group(&cluster, name);
        identity(&cluster, &user(&cluster, name), "staff", json!({}));
    }
    let configs = [("GroupConfig", TEAMS), ("UserConfig", SANDBOXES)];
    for (kind, name) in configs {
        cluster.apply_value(&sample(name));
        cluster.ready(kind, name);
    }
    let mark = cluster.quiet();

    // The server deletes a CRD's objects first, and each looks like any other deletion.
    for plural in ["identities", "groups", "users"] {
        cluster.delete(CRD, &format!("{plural}.user.openshift.io"));
        cluster.wait_gone(CRD, &format!("{plural}.user.openshift.io"));
    }
    configs.iter().for_each(|(kind, name)| wait_until_idle(&cluster, kind, name));
    cluster.quiet();
    operator.restart();
    cluster.quiet();

    assert!(cluster.object_writes(mark).is_empty(), "{:#?}", cluster.object_writes(mark));
    assert_eq!(cluster.managed("RoleBinding").len(), 6);

    cluster.delete("GroupConfig", TEAMS);
    cluster.wait_gone("GroupConfig", TEAMS);
    assert_eq!(
        cluster.managed("RoleBinding"),
        ["sandbox-ann/owner", "sandbox-bob/owner", "sandbox-eve/owner"]
    );
}

#[test]
fn a_rendered_kind_may_vanish_and_return_and_takes_no_other_object_with_it() {
    let cluster = cluster_with_user_api();
    let install = || cluster.install_kind("example.com", "Widget", "widgets", "Cluster", &["v1"]);
    install();
    let _operator = cluster.operator();
    group(&cluster, "shop");
    let mut teams = sample(TEAMS);
    let widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: '{{ name }}'}}";
    teams["spec"]["templates"].as_array_mut().unwrap().push(json!({"objectTemplate": widget}));
    cluster.apply_value(&teams);
    cluster.ready("GroupConfig", TEAMS);
    let mark = cluster.quiet();

    cluster.delete(CRD, "widgets.example.com");
    cluster.wait_gone(CRD, "widgets.example.com");
    cluster.wait_until("GroupConfig", TEAMS, |it| it["status"]["failures"][0]["reason"] == "KindNotServed");
    install();

    cluster.wait_for("Widget", "shop");
    cluster
        .wait_until("GroupConfig", TEAMS, |it| it["status"]["failed"] == 0 && it["status"]["objects"] == 3);
    let writes = cluster.object_writes(mark);
    assert!(writes.iter().all(|write| write.resource == "widgets"), "{writes:#?}");
}

#[test]
fn a_user_gets_nothing_in_a_sandbox_that_someone_else_has_made() {
    let cluster = cluster_with_user_api();
    let _operator = cluster.operator();
    let theirs = cluster.namespace("sandbox-ann", &[]);
    cluster.apply_value(&sample(SANDBOXES));

    for name in ["ann", "bob"] {
        identity(&cluster, &user(&cluster, name), "staff", json!({}));
    }
    cluster.wait_for("RoleBinding", "sandbox-bob/owner");
    cluster
        .wait_until("UserConfig", SANDBOXES, |config| config["status"]["warnings"][0]["reason"] == "NotOurs");
    cluster.quiet();
    assert_eq!(cluster.managed("RoleBinding"), ["sandbox-bob/owner"]);

    cluster.delete("User", "ann");
    cluster.delete("User", "bob");
    cluster.wait_gone("Namespace", "sandbox-bob");
    assert_eq!(cluster.get("Namespace", "sandbox-ann"), Some(theirs));
}

#[test]
fn a_group_gets_nothing_in_a_namespace_while_the_template_that_makes_it_fails() {
    for mistake in ["{{ 1 +", "{{ missing.value }}"] {
        let cluster = cluster_with_user_api();
        let _operator = cluster.operator();
        cluster.namespace("team-shop", &[]);
        let mut broken = sample(TEAMS);
        let template = &mut broken["spec"]["templates"][0]["objectTemplate"];
        *template = format!("{}# {mistake}", template.as_str().unwrap()).into();
        group(&cluster, "shop");
        group(&cluster, "bank");

        cluster.apply_value(&broken);

        cluster.wait_until("GroupConfig", TEAMS, |it| it["status"]["warnings"][0]["reason"] == "NotOurs");
        cluster.apply_value(&sample(TEAMS));
        cluster.wait_for("RoleBinding", "team-bank/team");
        cluster.quiet();
        assert_eq!(cluster.managed("RoleBinding"), ["team-bank/team"]);
    }
}

#[test]
fn a_group_that_comes_back_gets_its_retained_namespace_again() {
    let cluster = cluster_with_user_api();
    let _operator = cluster.operator();
    cluster.apply_value(&sample(TEAMS));
    group(&cluster, "shop");
    cluster.wait_for("RoleBinding", "team-shop/team");
    cluster.delete("Group", "shop");
    cluster.wait_gone("RoleBinding", "team-shop/team");
    let retained =
        cluster.wait_until("Namespace", "team-shop", |it| it["metadata"]["labels"][RETAINED] == "true");

    group(&cluster, "shop");

    cluster.wait_for("RoleBinding", "team-shop/team");
    assert_eq!(uid(&cluster.wait_for("Namespace", "team-shop")), uid(&retained));
}
