//! What `diff` shows, and what it keeps to itself.

use testbed::Verdict;

use super::*;

#[test]
fn one_edit_to_a_fleet_is_one_hunk_and_a_count() {
    let names: Vec<_> = (10..40).map(|number| format!("team-{number}")).collect();
    let cluster = cluster_with(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let (_operator, user) = (cluster.operator(), User::admin(&cluster));
    let base = |mode: &str| config("base", &[&note("note", &format!("{{{{ name }}}}\n  mode: {mode}"))]);
    serve(&cluster, &base("slow"));

    let expected = "\
NamespaceConfig base selects 30 namespaces

  ~ change ConfigMap note for 30 namespaces
    team-10, team-11, team-12, team-13, team-14 and 25 more
        data:
      -   mode: slow
      +   mode: fast

30 to change.
";
    assert_eq!(user.diff(&base("fast"), "").says(1, &[]).all(), expected);
    user.diff(&base("{{ name }}-fast"), "--all")
        .says(1, &["team-39\n", "+   mode: <namespace>-fast\n\n30 to change."]);
    assert_eq!(user.diff(&base("slow"), "").says(0, &[]).all(), "No changes.\n");
    let mut idle = config("idle", &[]);
    idle["spec"]["labelSelector"]["matchLabels"]["tenant"] = "ture".into();
    user.diff(&idle, "").says(0, &["No changes.", "warning: NamespaceConfig idle selects no namespace"]);
}

#[test]
fn a_lookup_by_label_sees_only_what_it_selects() {
    let cluster = cluster_with(&["shop"]);
    let (_operator, user) = (cluster.operator(), User::admin(&cluster));
    for tier in ["gold", "iron"] {
        cluster.apply(&object(
            "ConfigMap",
            tier,
            &format!("  namespace: default\n  labels: {{tier: {tier}}}"),
        ));
    }
    let listing = |tier: &str| {
        let items = format!("lookup('v1', 'ConfigMap', 'default', '', selector='tier={tier}').items");
        config(
            "base",
            &[&note("note", &format!("is-{{{{ {items} | map(attribute='metadata.name') | join }}}}!"))],
        )
    };
    serve(&cluster, &listing("gold"));

    user.diff(&listing("gold"), "").says(0, &["No changes."]);
    user.diff(&listing("iron"), "").says(1, &["is-gold!", "is-iron!"]);
}

#[test]
fn what_is_risky_comes_first() {
    let cluster = cluster_with(&["shop"]);
    let (_operator, user) = (cluster.operator(), User::admin(&cluster));
    serve(&cluster, &config("base", &[&note("note", "x")]));
    let helms = "  namespace: shop\n  annotations: {meta.helm.sh/release-name: shop}\nspec: {hard: {pods: 10, secrets: 5}}";
    cluster.apply(&object("ResourceQuota", "compute", helms));
    let mut edited = config("base", &[&quota(10), &binding("edit")]);
    edited["spec"]["labelSelector"] = json!({});

    let expected = "\
Check these first
  ! ConfigMap note is deleted (namespace shop)
  ! RoleBinding devs grants ClusterRole edit to Group shop-devs (namespace shop)
  ! ResourceQuota compute loses .spec.hard.secrets, which others added and Exact removes (namespace shop)
  ! ResourceQuota compute is tracked by Helm, which may undo or prune it (namespace shop)
  ! NamespaceConfig base has no selector, so it selects every namespace
";
    let run = user.diff(&edited, "");
    assert!(run.out.starts_with(expected), "{}", run.out);
}

#[test]
fn no_value_of_a_secret_is_shown_old_or_new() {
    let cluster = cluster_with(&["shop"]);
    let (mut operator, user) = (cluster.operator(), User::admin(&cluster));
    let source =
        |value: &str| cluster.apply(&object("Secret", "source", &format!("stringData: {{key: {value}}}")));
    let looked_up = "lookup('v1', 'Secret', 'default', 'source').data.key";
    let copy = |name: &str| {
        note(name, &format!("{{{{ {looked_up} }}}}\n  shouted: {{{{ {looked_up} | upper | reverse }}}}"))
    };
    let own = |value: &str| {
        format!(
            "{}---\n{}",
            object("Secret", "own", &format!("stringData: {{key: {value}}}")),
            note("beside", value)
        )
    };
    source("looked-up-old");
    serve(&cluster, &config("base", &[&copy("copy"), &copy("former"), &own("rendered-old")]));
    operator.kill();
    source("looked-up-new");
    let applied = r#"{kubectl.kubernetes.io/last-applied-configuration: '{"stringData":{"key":"VALUE"}}'}"#;
    let annotated = |value: &str| {
        object(
            "Secret",
            "applied",
            &format!("  namespace: shop\n  annotations: {}", applied.replace("VALUE", value)),
        )
    };
    cluster.apply(&annotated("applied-old"));
    let edited = config(
        "base",
        &[&copy("copy"), &note("former", "public"), &own("rendered-new"), &annotated("applied-new")],
    );

    user.diff(&edited, "").says(1, &["ConfigMap former", "+   text: public", "4 to change, 1 to adopt."]);
    for run in [
        user.diff(&edited, ""),
        user.diff(&edited, "-o json"),
        user.run("explain namespace shop"),
        user.run("tree base"),
    ] {
        // The values, their starts in base64, and the ends of the two that are shouted.
        for value in
            ["looked-up-", "rendered-", "applied-old", "applied-new", "bG9va2Vk", "cmVuZGVy", "KV2AV9GB"]
        {
            assert!(!run.all().contains(value), "{value} in\n{}", run.all());
        }
    }
}

#[test]
fn a_user_who_may_only_read_gets_the_diff_or_the_missing_right() {
    let cluster = cluster_with(&["shop"]);
    let _operator = cluster.operator();
    serve(&cluster, &config("base", &[&quota(10)]));
    let edited = config("base", &[&quota(20), &note("note", "x")]);

    let expected = [
        "create ConfigMap note",
        "hard:\n      -     pods: \"10\"\n      +     pods: ",
        "dry runs need the right to create configmaps, patch resourcequotas",
    ];
    User::reader(&cluster, &["resourcequotas", "configmaps"]).diff(&edited, "").says(1, &expected);

    let half_blind = User::reader(&cluster, &["configmaps"]);
    let right = "you lack the right to list resourcequotas";
    half_blind
        .diff(&edited, "")
        .says(2, &["ResourceQuota compute fails", "1 to create.", "error: the diff is incomplete", right]);
    half_blind
        .run("explain namespace shop")
        .says(0, &["ResourceQuota compute (template 0) is unknown", right]);
    half_blind.run("tree base").says(2, &["error: the tree is incomplete", right]);
    half_blind.run("wait namespace shop --timeout 0").says(2, &[right]);
}

#[test]
fn what_a_webhook_changes_is_no_difference_and_what_it_refuses_is_a_failure() {
    let cluster = cluster_with(&["shop"]);
    let _webhook = cluster.webhook("configmaps", |object| match object["data"]["text"].as_str() {
        Some("quiet") => Verdict::Patch(json!([{"op": "add", "path": "/data/text", "value": "LOUD"}])),
        Some("rude") => Verdict::Deny("mind your language".into()),
        _ => Verdict::Allow,
    });
    let (_operator, user) = (cluster.operator(), User::admin(&cluster));
    serve(&cluster, &config("base", &[&note("note", "quiet")]));

    user.run("diff").says(0, &["No changes."]);
    user.run("wait namespace shop").says(0, &["has 1 object in place"]);
    user.diff(&config("base", &[&note("note", "rude")]), "")
        .says(1, &["mind your language", "No changes. 1 failure."]);
}

#[test]
fn a_kind_that_the_config_itself_installs_is_previewed() {
    let cluster = cluster_with(&["shop"]);
    let version = "{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object} } }";
    let crd = format!(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: toys.example.com}}\n\
         spec: {{group: example.com, scope: Namespaced, names: {{kind: Toy, plural: toys}}, versions: [{version}]}}"
    );
    let toy = "apiVersion: example.com/v1\nkind: Toy\nmetadata: {name: ball}";
    let user = User::admin(&cluster);

    user.diff(&config("base", &[toy]), "").says(1, &["KindNotServed", "1 failure."]);
    user.diff(&config("base", &[toy, &crd]), "").says(1, &["create Toy ball", "\n2 to create.\n"]);
}
