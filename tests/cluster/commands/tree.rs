//! `tree` reads marks, within its budget of requests.

use super::*;

#[test]
fn each_object_is_shown_once_under_its_subject() {
    let cluster = cluster_with(&["bank", "shop"]);
    cluster.namespace("hub", &[]);
    let (_operator, user) = (cluster.operator(), User::reader(&cluster, &["configmaps", "clusterroles"]));
    let in_hub = |name: &str| note(&format!("{name}\n  namespace: hub"), "x");
    let (role, label) =
        (object("ClusterRole", "{{ name }}", ""), object("Namespace", "{{ name }}", "  labels: {seen: it}"));
    serve(
        &cluster,
        &config("base", &[&note("note", "x"), &in_hub("{{ name }}"), &in_hub("shared"), &role, &label]),
    );
    serve(&cluster, &config("other", &[&note("other", "x")]));
    let original = cluster.get("ConfigMap", "shop/note").unwrap();
    let mut copy =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "copy", "namespace": "shop"}});
    ["labels", "annotations"]
        .iter()
        .for_each(|field| copy["metadata"][field] = original["metadata"][field].clone());
    cluster.create(&copy);

    let mut lines: Vec<_> = user.run("tree base").says(0, &[]).all().lines().map(str::to_owned).collect();
    // Whichever subject is rendered first holds the shared object.
    assert_eq!(lines.extract_if(.., |line| line.ends_with("ConfigMap hub/shared")).count(), 1);
    let expected = "\
NamespaceConfig base
├── bank
│   ├── ClusterRole bank (cluster-scoped)
│   ├── ConfigMap note
│   ├── ConfigMap hub/bank
│   └── Namespace bank (cluster-scoped) (patched)
└── shop
    ├── ClusterRole shop (cluster-scoped)
    ├── ConfigMap hub/shop
    ├── ConfigMap note
    └── Namespace shop (cluster-scoped) (patched)

9 objects for 2 namespaces.";
    assert_eq!(lines.join("\n"), expected);
}

#[test]
fn a_large_config_costs_one_paged_list_for_each_kind() {
    let cluster = cluster_with(&["bank", "shop"]);
    let (_operator, user) = (cluster.operator(), User::admin(&cluster));
    let many = format!("{{% for n in range(260) %}}\n---\n{}{{% endfor %}}", note("note-{{ n }}", "x"));
    serve(&cluster, &config("base", &[&many, &quota(10)]));

    let mark = cluster.mark();
    let tree = user.run("tree base -o json").json();

    assert_eq!(
        items(&tree["subjects"]).iter().map(|it| items(&it["objects"]).len()).collect::<Vec<_>>(),
        [261, 261]
    );
    let mut requests = user.requests(mark);
    requests.retain(|request| {
        !request.is_bookkeeping()
            && !matches!(&*request.resource, "" | "customresourcedefinitions" | "apiservices")
    });
    let seen: Vec<_> =
        requests.iter().map(|it| (&*it.verb, &*it.resource, it.uri.contains("continue="))).collect();
    assert_eq!(
        seen,
        [("list", "configmaps", false), ("list", "configmaps", true), ("list", "resourcequotas", false)]
    );
}
