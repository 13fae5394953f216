use serde_json::{Value, json};

use super::json::{is_empty, remove};
use super::*;
use crate::api::Enforcement::{self, CreateOnly, Declared, Exact, Patch};
use crate::key::{ConfigKey, ConfigKind, Kind, ObjectKey, Pair, name};

fn pair(config: &str) -> Pair {
    ConfigKey { kind: ConfigKind::Namespace, name: name(config) }.with(&name("team"))
}

fn key(kind: &str) -> ObjectKey {
    ObjectKey::new(Kind::parse(kind), "team", "it")
}

fn is_built_in(kind: &str) -> bool {
    crate::catalog::is_group_of_kubernetes(Kind::parse(kind).group())
}

fn content(kind: &str, body: Value, enforcement: Enforcement, excluded: &[&str]) -> Content {
    let excluded = Vec::from_iter(excluded.iter().map(|path| path.parse().unwrap()));
    Content::new(&Kind::parse(kind), is_built_in(kind), body, enforcement, &excluded)
}

/// What one claim wants of an object that we last left as `last`.
fn desired(kind: &str, last: &Value, content: Content) -> Desired {
    let mut desired = Desired::new(key(kind), is_built_in(kind), Written::read(&key(kind), last));
    let fates = Fates {
        if_made: Fate::Delete,
        if_found: Fate::Retain,
        is_disposable: false,
        assumed_origin: Origin::Made,
    };
    desired.set_owner(&pair("a"), fates, Provenance::default());
    desired.set_base(content);
    desired
}

fn created(kind: &str, content: Content) -> Value {
    desired(kind, &Value::Null, content).create().unwrap()
}

fn set(mut object: Value, pointer: &str, value: Value) -> Value {
    let (parent, field) = pointer.rsplit_once('/').unwrap();
    object.pointer_mut(parent).unwrap()[field] = value;
    object
}

fn unmarked(mut object: Value) -> Value {
    strip_marks(&mut object);
    object
}

#[test]
fn every_spelling_of_a_path_reads_alike() {
    for text in [
        ".a[0].b",
        "$.a[0].b",
        "/a/0/b",
        "a[0].b",
        ".a.0.b",
        ".a[0]['b']",
        "$['a'][0].[\"b\"]",
        " .a[0].b[*] ",
    ] {
        assert_eq!(text.parse(), Ok(Path::of(&["a", "0", "b"])), "{text}");
    }
    assert_eq!(".a['x.y/z']".parse(), Ok(Path::of(&["a", "x.y/z"])));
    assert_eq!("/a/x.y~1z~0".parse(), Ok(Path::of(&["a", "x.y/z~"])));
    for text in
        ["", ".", "$", "/", ".a..b", ".a[", ".a[x]", ".a['b]", ".a[-1]", ".a]", ".a b", ".a[?(@.x)]", ".*"]
    {
        assert!(text.parse::<Path>().is_err(), "{text}");
    }
}

#[test]
fn no_path_panics() {
    let mut rng = fastrand::Rng::with_seed(1);
    let object = json!({"a": [{"a": 1, "0": [2]}, 3], "0": {"a": null}});
    for _ in 0..20_000 {
        let pieces = [".", "[", "]", "'", "\"", "*", "$", "/", "~", "a", "0", "é", ".a", "[0]", "[*]"];
        let text: String = (0..rng.usize(..8)).map(|_| rng.choice(pieces).unwrap()).collect();
        if let Ok(path) = text.parse::<Path>() {
            let mut carried = object.clone();
            path.carry(&object, &mut carried);
            assert_eq!(carried["a"], object["a"], "{text}");
            path.remove(&mut carried);
        }
    }
}

#[test]
fn what_counts_as_drift() {
    let policy = json!({"spec": {"ingress": [{"from": [{"podSelector": {}}]}]}});
    let quota = json!({"spec": {"hard": {"cpu": "4000m", "pods": 10}}});
    let pod = json!({"spec": {"containers": [{"name": "a", "env": [{"name": "x", "value": "1"}]}]}});
    let twice = json!([{"name": "x", "value": "1"}, {"name": "x", "value": "2"}]);
    let cases = [
        (Kind::NETWORK_POLICY, &policy, Exact, "/spec/ingress/0/from/0/namespaceSelector", json!({}), true),
        (Kind::NETWORK_POLICY, &policy, Exact, "/spec/egress", json!([]), false),
        (Kind::NETWORK_POLICY, &policy, Declared, "/spec/ingress", json!([{}, {}]), true),
        (Kind::QUOTA, &quota, Exact, "/spec/hard", json!({"cpu": "4", "pods": "10"}), false),
        (Kind::QUOTA, &quota, Exact, "/spec/hard/cpu", json!("5"), true),
        (Kind::QUOTA, &quota, Exact, "/spec/scopes", json!(["BestEffort"]), true),
        (Kind::QUOTA, &quota, Declared, "/spec/scopes", json!(["BestEffort"]), false),
        (Kind::QUOTA, &quota, CreateOnly, "/spec/hard/cpu", json!("5"), false),
        (Kind::QUOTA, &quota, Exact, "/status", json!({"used": {"cpu": "1"}}), false),
        (Kind::QUOTA, &quota, Exact, "/metadata/labels/theirs", json!("x"), false),
        (Kind::QUOTA, &quota, CreateOnly, "/metadata/annotations/nsconfig.io", json!("x"), false),
        ("Pod", &pod, Declared, "/spec/containers/0/image", json!("x"), false),
        ("Pod", &pod, Declared, "/spec/containers/0/env", twice, true),
        (Kind::SERVICE_ACCOUNT, &json!({}), Exact, "/imagePullSecrets", json!([{"name": "x"}]), false),
    ];
    for (kind, body, enforcement, pointer, value, is_drift) in cases {
        let content = content(kind, body.clone(), enforcement, &[]);
        let clean = created(kind, content.clone());
        let (desired, live) = (desired(kind, &clean, content), set(clean.clone(), pointer, value));
        assert_eq!(
            view(&Kind::parse(kind), is_built_in(kind), &live) != desired.view(),
            is_drift,
            "{kind} {pointer}"
        );
        assert_eq!(
            view(&Kind::parse(kind), is_built_in(kind), &desired.merge(&live)),
            desired.view(),
            "{kind} {pointer}"
        );
    }
}

#[test]
fn dropped_keys_go_and_other_peoples_stay() {
    let before = json!({
        "metadata": {"labels": {"ours": "1"}},
        "data": {"a": "1"},
        "spec": {"probe": {"path": "/"}, "volumes": [{"name": "ours"}], "kept": 1},
    });
    let mut live = created("Thing", content("Thing", before, Declared, &[]));
    let last = live.clone();
    for (pointer, value) in [
        ("/metadata/labels/theirs", json!("1")),
        ("/data/theirs", json!("1")),
        ("/spec/probe/default", json!(1)),
        ("/spec/volumes", json!([{"name": "theirs"}, {"name": "ours", "default": 1}])),
    ] {
        live = set(live, pointer, value);
    }
    let merged =
        desired("Thing", &last, content("Thing", json!({"spec": {"kept": 1}}), Declared, &[])).merge(&live);
    let expected = json!({
        "metadata": {"labels": {"theirs": "1"}},
        "data": {"theirs": "1"},
        "spec": {"volumes": [{"name": "theirs"}], "kept": 1},
    });
    assert_eq!(unmarked(merged), expected);
}

#[test]
fn a_forged_tree_removes_nothing() {
    let ours = || content("ConfigMap", json!({"data": {"a": "1"}}), Declared, &[]);
    let last = created("ConfigMap", ours());
    let mut live = set(last.clone(), "/data/theirs", json!("1"));
    live["metadata"]["annotations"][marks::FIELDS] =
        r#"{"enforcement":"Declared","keys":{"data":{"a":0,"theirs":0}}}"#.into();
    let desired = desired("ConfigMap", &last, ours());
    assert_ne!(view(&Kind::parse("ConfigMap"), true, &live), desired.view());
    assert_eq!(desired.merge(&live), set(last, "/data/theirs", json!("1")));
}

#[test]
fn excluded_paths_keep_their_live_value_or_its_absence() {
    let body = |value: &str| {
        json!({
            "data": {"edited": value, "removed": value},
            "env": [{"name": "a", "value": value}, {"name": "b", "value": value}],
        })
    };
    let excluded = [".data.edited", "/data/removed", ".env[1].value"];
    let last = created("Thing", content("Thing", body("1"), Exact, &excluded));
    let live = set(last.clone(), "/data", json!({"edited": "x"}));
    let live = set(live, "/env", json!([{"name": "b", "value": "x"}, {"name": "a", "value": "x"}]));
    let merged = desired("Thing", &last, content("Thing", body("2"), Exact, &excluded)).merge(&live);
    assert_eq!(merged["data"], json!({"edited": "x"}));
    assert_eq!(merged["env"], json!([{"name": "a", "value": "2"}, {"name": "b", "value": "x"}]));
}

#[test]
fn a_patch_gives_back_what_it_overwrote() {
    let theirs = json!({
        "metadata": {"labels": {"level": "restricted"}},
        "containers": [{"name": "app", "image": "i"}],
    });
    let body = json!({
        "metadata": {"labels": {"level": "privileged", "new": "1"}},
        "containers": [{"name": "app", "tty": true}, {"name": "ours"}],
    });
    let mut patch = Desired::new(key("Thing"), true, None);
    patch.add_patch(&pair("a"), content("Thing", body, Patch, &[".metadata"]), false);
    patch.default_to_first_patcher();
    let patched = set(patch.merge(&theirs), "/containers/1/default", json!(1));
    assert_eq!(unmarked(patched.clone())["metadata"]["labels"], json!({"level": "privileged", "new": "1"}));

    let mut end = Desired::new(key("Thing"), true, Written::read(&key("Thing"), &patched));
    end.take_back(&pair("a"));
    assert_eq!(end.merge(&patched), theirs);
}

#[test]
fn marks_have_the_documented_format() {
    let body = json!({"metadata": {"name": "it"}, "data": {"a": "secret", "b": "1"}});
    let object = created("ConfigMap", content("ConfigMap", body, Declared, &[".data.b", ".status"]));
    let owner = r#"{"v":1,"config":{"kind":"NamespaceConfig","name":"a"},"subject":"team","object":{"group":"","kind":"ConfigMap","namespace":"team","name":"it"},"then":"Delete","origin":"Made"}"#;
    let fields = r#"{"enforcement":"Declared","excluded":[["data","b"]],"keys":{"data":{"a":0}}}"#;
    assert_eq!(
        object["metadata"]["annotations"],
        json!({"nsconfig.io/owner": owner, "nsconfig.io/fields": fields})
    );
    assert!(Marks::read(&key("ConfigMap"), &object).is_some());
    assert!(Marks::read(&key("Secret"), &object).is_none(), "a copy");
    let future =
        set(object, "/metadata/annotations", json!({"nsconfig.io/owner": owner.replace(":1,", ":2,")}));
    assert!(Marks::read(&key("ConfigMap"), &future).is_none(), "an unknown version");
}

/// A ConfigMap whose keys are too many for a plain `fields` mark.
fn many_keys(range: std::ops::Range<usize>, enforcement: Enforcement) -> Content {
    let data: Value = range.map(|index| (format!("{index:050}"), "x")).collect();
    content("ConfigMap", json!({"metadata": {"name": "it"}, "data": data}), enforcement, &[])
}

fn annotations_size(object: &Value) -> usize {
    let annotations = object["metadata"]["annotations"].as_object().unwrap();
    annotations.iter().map(|(key, value)| key.len() + value.as_str().unwrap().len()).sum()
}

#[test]
fn marks_fit_whatever_the_number_of_keys_and_any_edit_is_seen() {
    let kind = Kind::parse("ConfigMap");
    for count in [10, 5_000, 40_000] {
        let stored = created("ConfigMap", many_keys(0..count, Declared));
        assert!(annotations_size(&stored) < 256 * 1024, "{count}");

        let edited = set(stored.clone(), &format!("/data/{:050}", count - 1), json!("y"));
        assert_ne!(view(&kind, true, &edited), view(&kind, true, &stored), "{count}");
        assert_eq!(desired("ConfigMap", &stored, many_keys(0..count, Declared)).merge(&edited), stored);
    }
}

#[test]
fn a_long_mark_that_is_already_stored_is_not_rewritten() {
    let wanted = desired("ConfigMap", &Value::Null, many_keys(0..2_000, Declared));
    let plain = wanted.marks().unwrap().fields.clone();
    let mut stored = wanted.create().unwrap();
    assert_ne!(stored["metadata"]["annotations"]["nsconfig.io/fields"], *plain);
    stored["metadata"]["annotations"]["nsconfig.io/fields"] = plain.as_str().into();

    assert_eq!(desired("ConfigMap", &stored, many_keys(0..2_000, Declared)).merge(&stored), stored);
}

#[test]
fn a_packed_tree_laid_over_its_object_is_the_tree_again() {
    let ours = json!({"spec": {"rules": [{"a": 1}, {"b": [1]}], "containers": [{"name": "web", "image": "a"}], "c": {}}});
    let mut live = set(ours.clone(), "/spec/theirs", json!({"a": 1}));
    live["spec"]["containers"] = json!([{"name": "theirs"}, {"name": "web", "image": "b", "default": 1}]);
    let keys = tree::keys("", &ours);

    assert_eq!(packed::unpack(&packed::pack(&keys, 1000), &live), keys);
}

/// The object after a patch with this body, and after that patch has gone again.
fn patch_and_take_back(kind: &str, theirs: &Value, body: Value) -> (Value, Value) {
    let mut patch = Desired::new(key(kind), is_built_in(kind), None);
    patch.add_patch(&pair("a"), content(kind, body.clone(), Patch, &[]), false);
    patch.default_to_first_patcher();
    let patched = patch.merge(theirs);

    let mut repeated = Desired::new(key(kind), is_built_in(kind), Written::read(&key(kind), &patched));
    repeated.take_back(&pair("a"));
    let end = repeated.clone();
    repeated.add_patch(&pair("a"), content(kind, body, Patch, &[]), false);
    repeated.default_to_first_patcher();
    assert_eq!(repeated.merge(&patched), patched, "a second step changes nothing");
    assert_eq!((repeated.patchers_losing_fields(), end.patchers_losing_fields()), (vec![], vec![pair("a")]));
    (patched.clone(), end.merge(&patched))
}

fn random_value(rng: &mut fastrand::Rng, depth: usize) -> Value {
    let mut map = json!({"leaf": rng.u8(..3)});
    for field in ["a", "b", "list", "env"].into_iter().filter(|_| depth > 0) {
        let mut named = |name: &str| set(random_value(rng, depth - 1), "/name", name.into());
        let (x, y) = (named("x"), named("y"));
        map[field] = match (field, rng.u8(..4)) {
            (_, 0) => continue,
            ("list" | "env", 1) => json!([x]),
            ("list" | "env", 2) => json!([y, x]),
            ("list" | "env", _) => json!([x, y]),
            _ => random_value(rng, depth - 1),
        };
    }
    map
}

#[test]
fn any_patch_that_goes_leaves_the_object_as_it_was() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..500 {
        let theirs = json!({"metadata": {"name": "it"}, "spec": random_value(&mut rng, 2)});
        let body = json!({"spec": random_value(&mut rng, 2)});

        let (_, restored) = patch_and_take_back("Thing.example.com", &theirs, body.clone());

        assert_eq!(restored, theirs, "{body}");
    }
}

#[test]
fn secret_and_large_values_stay_as_patched_and_out_of_the_marks() {
    let large = "x".repeat(100_000);
    for (kind, old) in [(Kind::SECRET, "aHVudGVyMg=="), ("ConfigMap", &large)] {
        let theirs = json!({"metadata": {"labels": {"level": "theirs"}}, "data": {"key": old}});
        let body = json!({"metadata": {"labels": {"level": "ours"}}, "data": {"key": "new", "added": "new"}});

        let (patched, restored) = patch_and_take_back(kind, &theirs, body);

        assert!(!patched.to_string().contains(old), "{kind}");
        assert_eq!(restored, set(theirs, "/data/key", "new".into()), "{kind}");
    }
}

/// The content that `live` has after a step, if it was created from `before` and is now to be `after`.
fn updated(kind: &str, enforcement: Enforcement, before: Value, live: Value, after: Value) -> Value {
    let last = created(kind, content(kind, before, enforcement, &[]));
    let mut stored = last.clone();
    json_patch::merge(&mut stored, &live);
    let mut merged = unmarked(desired(kind, &last, content(kind, after, enforcement, &[])).merge(&stored));
    if is_empty(&merged["metadata"]) {
        remove(&mut merged, "metadata");
    }
    merged
}

#[test]
fn an_empty_string_is_a_placeholder_only_where_others_fill_things_in() {
    let hooks =
        |bundle: &str, path: &str| json!({"webhooks": [{"name": "a", "caBundle": bundle, "path": path}]});
    let data = |text: &str| json!({"data": {"key": text}});
    let env = |text: &str| json!({"env": [{"name": "a", "value": text}]});
    for (enforcement, before, live, after, expected) in [
        (Declared, hooks("", "/1"), hooks("filled", "/1"), hooks("", "/2"), hooks("filled", "/2")),
        (Declared, hooks("ours", "/1"), json!({}), hooks("", "/1"), hooks("", "/1")),
        (Exact, hooks("", "/1"), hooks("filled", "/1"), hooks("", "/1"), hooks("", "/1")),
        (Declared, json!({"a": ""}), json!({"a": "filled"}), json!({}), json!({"a": "filled"})),
        (Declared, data(""), data("edited"), data(""), data("")),
        (Declared, env(""), env("edited"), env(""), env("")),
    ] {
        assert_eq!(updated("Thing", enforcement, before, live, after), expected);
    }
}

#[test]
fn our_named_items_stand_in_the_templates_order_among_those_of_others() {
    let list = |names: &str| json!({"initContainers": Vec::from_iter(names.chars().map(|name| json!({"name": name})))});
    for (before, live, after, expected) in [
        ("a", "aX", "na", "naX"),
        ("ab", "XaYb", "ba", "XbYa"),
        ("ab", "bXa", "ab", "aXb"),
        ("ab", "aXb", "anb", "aXnb"),
    ] {
        assert_eq!(updated("Thing", Declared, list(before), list(live), list(after)), list(expected));
    }
}

#[test]
fn node_ports_follow_their_ports() {
    let service = |ports: &[(&str, u16, u16)]| {
        let port = |&(name, port, node_port): &(&str, u16, u16)| {
            let mut port = json!({"name": name, "port": port});
            if node_port > 0 {
                port["nodePort"] = node_port.into();
            }
            port
        };
        json!({"spec": {"type": "NodePort", "ports": Vec::from_iter(ports.iter().map(port))}})
    };
    let (before, live) = (service(&[("a", 80, 0), ("b", 81, 0)]), service(&[("a", 80, 1), ("b", 81, 2)]));
    for (after, expected) in [
        (vec![("b", 80, 0), ("a", 81, 0)], vec![("b", 80, 1), ("a", 81, 2)]),
        (vec![("new", 79, 0), ("b", 8081, 0)], vec![("new", 79, 0), ("b", 8081, 2)]),
        (vec![("a", 80, 0), ("b", 81, 1)], vec![("a", 80, 0), ("b", 81, 1)]),
    ] {
        assert_eq!(
            updated(Kind::SERVICE, Declared, before.clone(), live.clone(), service(&after)),
            service(&expected)
        );
    }
}

#[test]
fn the_first_releases_marks_are_no_drift_and_gain_the_new_fields_with_the_next_write() {
    let body = |text: &str| {
        json!({
            "metadata": {"finalizers": ["a/ours"]},
            "caBundle": "",
            "env": [{"name": "a"}, {"name": "b"}],
            "text": text,
        })
    };
    let mut stored = created("Thing", content("Thing", body("1"), Declared, &[]));
    stored["env"] = json!([{"name": "b"}, {"name": "a"}]);
    let annotations = &mut stored["metadata"]["annotations"];
    annotations[marks::OWNER] =
        annotations[marks::OWNER].as_str().unwrap().replace(r#","origin":"Made""#, "").into();
    let keys = json!({"metadata": {"finalizers": 0}, "caBundle": 0, "env": [{"name": "a"}, {"name": "b"}], "text": 0});
    annotations[marks::FIELDS] = json!({"enforcement": "Declared", "keys": keys}).to_string().into();
    let wanted = |text| desired("Thing", &stored, content("Thing", body(text), Declared, &[]));

    assert_eq!(wanted("1").with_stored_provenance().merge(&stored), stored);
    assert_eq!(wanted("2").merge(&stored), created("Thing", content("Thing", body("2"), Declared, &[])));
}

#[test]
fn removing_what_a_tree_covers_keeps_other_fields_and_the_names_of_items() {
    let env = |name: &str, value: &str| json!({"name": name, "value": value});
    let cases = [
        (json!({"a": 1}), json!({"a": 2, "b": 3}), json!({"b": 3})),
        (json!({"rules": [{"x": 1}]}), json!({"rules": [{"x": 1, "y": 2}]}), json!({})),
        (json!({"finalizers": ["a"]}), json!({"finalizers": ["a", "b"]}), json!({"finalizers": ["a", "b"]})),
        (
            json!({"env": [env("A", "1")]}),
            json!({"env": [env("A", "2"), env("B", "3")]}),
            json!({"env": [{"name": "A"}, env("B", "3")]}),
        ),
    ];
    for (owner, mut patch, expected) in cases {
        super::tree::remove_covered("", &mut patch, &super::tree::keys("", &owner));
        assert_eq!(patch, expected);
    }
}
