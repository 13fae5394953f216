//! Parameters, from a config's declaration and a subject's metadata to values, warnings and errors.

use serde_json::{Value, json};

use super::{Asks, Parameters, Resolved};

impl Parameters {
    fn resolve_plainly(&self, subject: &Value) -> Resolved {
        self.resolve(subject, Asks::NONE)
    }
}

fn compile(parameters: Value, profiles: Value) -> Result<Parameters, String> {
    let parameters: Vec<_> = serde_json::from_value(parameters).unwrap();
    Parameters::compile(&parameters, serde_json::from_value::<Option<_>>(profiles).unwrap().as_ref())
}

/// Resolves the one parameter `p`, declared with `fields`, for a subject whose annotation is `text`.
fn resolve(mut fields: Value, text: &str) -> Resolved {
    (fields["name"], fields["annotation"]) = ("p".into(), "a".into());
    compile(json!([fields]), Value::Null)
        .unwrap()
        .resolve_plainly(&json!({"metadata": {"annotations": {"a": text}}}))
}

#[test]
fn values_are_read_by_type() {
    for (fields, text, value) in [
        (json!({}), " any: text ", json!("any: text")),
        (json!({}), "", json!("")),
        (json!({"values": ["Gold", 2]}), "gOLD", json!("Gold")),
        (json!({"pattern": "^team-"}), "team-a", json!("team-a")),
        (json!({"type": "Integer", "max": 10.0}), "010", json!(10)),
        (json!({"type": "Integer", "min": "-5"}), "-5", json!(-5)),
        (json!({"type": "Boolean"}), " TRUE ", json!(true)),
        (json!({"type": "Quantity", "min": 0.5}), "0.5", json!("500m")),
        (json!({"type": "Quantity", "values": ["1Gi"]}), "1024Mi", json!("1Gi")),
        (json!({"type": "List"}), "ann, 007,,bob ,", json!(["ann", "007", "bob"])),
        (json!({"type": "List"}), r#"["a,b", 123, "", null]"#, json!(["a,b", "123"])),
        (json!({"type": "List", "values": ["a", "B"]}), "b,A", json!(["B", "a"])),
        (json!({"type": "List"}), "", json!([])),
    ] {
        let resolved = resolve(fields, text);
        assert_eq!((resolved.params.values.get("p"), &*resolved.warnings), (Some(&value), &[][..]), "{text}");
    }
}

#[test]
fn a_tenants_mistake_still_leaves_a_quota() {
    let malformed = "not a quantity such as `2`, `500m` or `8Gi`; using `2` (default)";
    for (text, value, warning) in [
        ("9000", "32", "`9000`: above the maximum of 32; using `32`"),
        ("1e999999999", "32", "`1e999999999`: above the maximum of 32; using `32`"),
        ("-1", "1", "`-1`: below the minimum of 1; using `1`"),
        ("4 cores", "2", "`4 cores`: not a quantity: did you mean `4`? Using `2` (default)"),
        ("8GB", "2", "`8GB`: not a quantity: did you mean `8G` or `8Gi`? Using `2` (default)"),
        ("", "2", &format!("empty: {malformed}")),
        ("a\n\x1b[2J", "2", &format!("`a\\n\\u{{1b}}[2J`: {malformed}")),
        (&"é".repeat(9000), "2", &format!("`{}…`: {malformed}", "é".repeat(60))),
    ] {
        let resolved = resolve(json!({"type": "Quantity", "min": 1, "max": "32", "default": 2}), text);
        assert_eq!(resolved.params.values["p"], value);
        assert_eq!(resolved.warnings, [format!("annotation a is {warning}")]);
        assert_eq!(resolved.sources[0].clamped, value != "2");
    }
}

#[test]
fn a_mistake_fails_when_asked_to_or_without_a_fallback() {
    for (fields, text, error) in [
        (
            json!({"type": "Integer", "max": 3, "default": 1, "onInvalid": "Fail"}),
            "4",
            "above the maximum of 3",
        ),
        (json!({"type": "Integer", "default": 1, "onInvalid": "Fail"}), "1.5", "not a whole number"),
        (json!({"type": "Integer"}), "99999999999999999999", "too large"),
        (json!({"type": "Integer", "max": 3}), "99999999999999999999x", "not a whole number"),
        (json!({"type": "Integer", "values": [2, 4]}), "-1", "below the minimum of 0"),
        (json!({"type": "Boolean"}), "maybe", "neither true nor false"),
        (json!({"values": ["a", "b"]}), "c", "not one of a, b"),
        (json!({"pattern": "a|b"}), "ab", "not a match for `a|b`"),
        (
            json!({"type": "List", "pattern": "[a-z]+"}),
            "a,1",
            "a list whose item `1` is not a match for `[a-z]+`",
        ),
        (json!({"type": "List"}), "[a]", "not a valid JSON array"),
    ] {
        let resolved = resolve(fields, text);
        assert_eq!(resolved.errors, [format!("annotation a is `{text}`: {error}")]);
        assert_eq!(resolved.params.unusable["p"], resolved.errors[0]);
        assert!(resolved.params.values.is_empty() && resolved.warnings.is_empty());
    }
}

#[test]
fn a_value_comes_from_the_subject_then_its_profile_then_the_default() {
    let parameters = json!([{"name": "cpu", "label": "cpu", "type": "Quantity", "default": 1}]);
    let values = json!({"small": {"cpu": 0.5}, "Large": {"cpu": "16"}, "bare": {}});
    let parameters =
        compile(parameters, json!({"annotation": "size", "default": "small", "values": values})).unwrap();
    let unknown =
        "annotation size is `huge`: not one of the profiles Large, bare, small; using profile `small`";
    let invalid =
        "label cpu is `4-`: not a quantity such as `2`, `500m` or `8Gi`; using `16` (profile Large)";
    for (size, cpu, value, from, warning) in [
        (None, None, "500m", "profile small", None),
        (Some(" LARGE "), None, "16", "profile Large", None),
        (Some("large"), Some("4"), "4", "label cpu", None),
        (Some("bare"), None, "1", "default", None),
        (Some("huge"), None, "500m", "profile small", Some(unknown)),
        (Some("large"), Some("4-"), "16", "profile Large", Some(invalid)),
    ] {
        let resolved = parameters
            .resolve_plainly(&json!({"metadata": {"annotations": {"size": size}, "labels": {"cpu": cpu}}}));
        assert_eq!((&resolved.sources[0].value, &*resolved.sources[0].from), (&json!(value), from));
        assert_eq!(resolved.warnings, Vec::from_iter(warning));
    }
}

#[test]
fn an_unknown_profile_fails_a_parameter_that_may_not_fall_back() {
    let profiles =
        json!({"annotation": "size", "default": "s", "values": {"s": {"p": "1"}, "l": {"p": "2"}}});
    let parameters =
        compile(json!([{"name": "p", "annotation": "a", "onInvalid": "Fail"}]), profiles).unwrap();
    let resolve =
        |annotations| parameters.resolve_plainly(&json!({"metadata": {"annotations": annotations}}));

    assert_eq!(
        resolve(json!({"size": "xl"})).errors,
        ["annotation size is `xl`: not one of the profiles l, s"]
    );
    let unknown = resolve(json!({"size": "xl"}));
    assert_eq!((&unknown.params.unusable["p"], unknown.params.values.len()), (&unknown.errors[0], 0));
    let own = resolve(json!({"size": "xl", "a": "3"}));
    assert_eq!((own.errors.len(), own.warnings.len(), &own.params.values["p"]), (0, 1, &json!("3")));
}

#[test]
fn a_parameter_with_no_value_fails() {
    let parameters = compile(json!([{"name": "p", "annotation": "a"}]), Value::Null).unwrap();
    assert_eq!(
        parameters.resolve_plainly(&json!({})).errors,
        ["parameter `p` has no value: set the annotation a"]
    );
}

#[test]
fn the_failure_for_a_missing_value_has_the_description() {
    let parameters = compile(json!([{"name": "p", "label": "a", "description": "Who pays"}]), Value::Null);
    let errors = parameters.unwrap().resolve_plainly(&json!({})).errors;
    assert_eq!(errors, ["parameter `p` (Who pays) has no value: set the label a"]);
}

#[test]
fn an_optional_parameter_may_have_no_value() {
    let parameters = compile(json!([{"name": "p", "annotation": "a", "optional": true}]), Value::Null);
    let absent = parameters.unwrap().resolve_plainly(&json!({}));
    assert!(absent.params.values.is_empty() && absent.params.unusable.is_empty());
    assert!(absent.errors.is_empty() && absent.warnings.is_empty());

    let invalid = resolve(json!({"type": "Integer", "optional": true}), "x");
    assert!(invalid.params.values.is_empty() && invalid.errors.is_empty());
    assert_eq!(invalid.warnings, ["annotation a is `x`: not a whole number; using no value"]);

    let strict = resolve(json!({"type": "Integer", "optional": true, "onInvalid": "Fail"}), "x");
    assert_eq!(strict.errors, ["annotation a is `x`: not a whole number"]);
}

#[test]
fn drop_item_keeps_the_valid_items_of_a_list() {
    let fields = json!({"type": "List", "pattern": "[a-z]+", "default": ["z"], "onInvalid": "DropItem"});
    for (text, value) in [
        ("a, 1, b, 2", json!(["a", "b"])),
        (r#"["a", {}]"#, json!(["a"])),
        ("1", json!([])),
        ("[a", json!(["z"])),
    ] {
        let resolved = resolve(fields.clone(), text);
        assert_eq!((&resolved.params.values["p"], resolved.warnings.len()), (&value, 1), "{text}");
    }
}

#[test]
fn the_configs_own_mistakes_are_refused() {
    for (mut fields, error) in [
        (json!({"annotation": "a", "label": "b"}), "set `annotation` or `label`, not both"),
        (json!({"max": 3}), "`min` and `max` need `type: Integer` or `type: Quantity`"),
        (json!({"type": "Integer", "max": -1}), "`min`, which is 0 unless set, is above `max`"),
        (
            json!({"type": "Quantity", "max": "8GB"}),
            "`max` is `8GB`: not a quantity: did you mean `8G` or `8Gi`?",
        ),
        (json!({"type": "Integer", "max": 3, "default": 4}), "its default: `4` is above the maximum of 3"),
        (json!({"default": ["a"]}), "its default: `[\"a\"]` is not of type String"),
        (json!({"onInvalid": "DropItem"}), "`onInvalid: DropItem` needs `type: List`"),
        (json!({"pattern": "a)(b"}), "`pattern` is invalid: unopened group"),
    ] {
        fields["name"] = "p".into();
        assert_eq!(compile(json!([fields]), Value::Null).unwrap_err(), format!("parameter `p`: {error}"));
    }
    let twice = compile(json!([{"name": "p"}, {"name": "p"}]), Value::Null);
    assert_eq!(twice.unwrap_err(), "parameter `p`: it is declared twice");
    for (profiles, error) in [
        (json!({"default": "a"}), "the default, `a`, is not a profile"),
        (json!({"values": {"a": {}, "A": {}}}), "`A` and `a` differ only in letter case"),
        (json!({"values": {"a": {"q": 1}}}), "`a` sets `q`: no parameter has this name"),
        (json!({"values": {"a": {"p": "x"}}}), "`a` sets `p`: `x` is not a whole number"),
    ] {
        let compiled = compile(json!([{"name": "p", "type": "Integer"}]), profiles);
        assert_eq!(compiled.unwrap_err(), format!("profiles: {error}"));
    }
}

#[test]
fn the_settings_come_first_and_what_is_not_acceptable_counts_as_absent() {
    let parameters = json!([
        {"name": "cpu", "type": "Quantity", "annotation": "cpu", "max": 32, "selfService": true, "onInvalid": "Fail"},
        {"name": "pods", "type": "Integer", "default": 5},
    ]);
    let parameters = compile(parameters, Value::Null).unwrap();
    let subject = json!({"metadata": {"annotations": {"cpu": "3"}}});
    for (asked, cpu, warning) in [
        (json!({"cpu": 0.5}), "500m", None),
        (json!({"cpu": null}), "3", None),
        (json!({"cpu": 9000}), "32", Some("above the maximum of 32")),
        (json!({"cpu": "8GB"}), "3", Some("did you mean")),
        (json!({"cpu": [8]}), "3", Some("not of type Quantity")),
        (json!({"cpu": {"a": 8}}), "3", Some("a map")),
        (json!({"cpu": "1".repeat(5000)}), "3", Some("longer than 4 KiB")),
        (json!({"pods": 9}), "3", Some("not selfService")),
        (json!({"cpus": 9}), "3", Some("did you mean `cpu`")),
    ] {
        let resolved = parameters.resolve(&subject, &Asks::read(&json!({"parameters": asked}), &mut 10_000));

        assert_eq!(
            (&resolved.params.values["cpu"], &resolved.params.values["pods"]),
            (&json!(cpu), &json!(5))
        );
        assert_eq!((resolved.errors.len(), resolved.warnings.len()), (0, warning.iter().count()), "{asked}");
        assert!(resolved.warnings.concat().contains(warning.unwrap_or_default()), "{:?}", resolved.warnings);
    }
}

#[test]
fn a_profile_from_the_settings_is_used_only_if_it_is_allowed_known_and_complete() {
    let values = json!({"small": {"cpu": 1}, "large": {"cpu": 8}, "empty": {}});
    for (is_self_service, profile, cpu, warning) in [
        (true, "Large", 8, ""),
        (false, "large", 1, "not selfService"),
        (true, "huge", 1, "not one of the profiles"),
        (true, "empty", 1, "without a value"),
    ] {
        let profiles = json!({"default": "small", "values": values, "selfService": is_self_service});
        let parameters = compile(json!([{"name": "cpu", "type": "Integer"}]), profiles).unwrap();

        let resolved = parameters.resolve(&json!({}), &Asks::read(&json!({"profile": profile}), &mut 10_000));

        assert_eq!(resolved.params.values["cpu"], cpu);
        assert!(
            resolved.warnings.concat().contains(warning)
                && resolved.warnings.is_empty() == warning.is_empty()
        );
    }
}
