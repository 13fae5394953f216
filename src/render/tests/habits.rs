//! What people write out of habit gives what they meant, or an error that says what to write.

use super::*;
use crate::render::Parameters;

const TEXT: &str = "one\n  two\n\nfour";

fn print(text: &str, expression: &str) -> Result<String, Error> {
    Scene::with(text).text(Jinja, &format!("{{{{ {expression} }}}}"))
}

#[test]
fn indent_adds_nothing_where_it_repeats_the_blocks_indentation() {
    for (block, expected) in [
        ("    {{ annotations.x | indent(4) }}", TEXT),
        ("    {{ annotations.x | indent }}", TEXT),
        ("    {{ annotations.x | indent(4) | trim }}", TEXT),
        ("    {{ annotations.x }}", TEXT),
        ("    {{ labels | to_nice_yaml | trim | indent(4) }}", "env: dev\n'n': '3'"),
        ("    a:\n      {{ annotations.x | indent(6) }}", "a:\n  one\n    two\n\n  four"),
        ("    {{ annotations.x | indent(4) | safe }}", TEXT),
        ("    - {{ labels | to_nice_yaml | indent(6) }}", "- env: dev\n  'n': '3'"),
        ("    a:\n      - {{ labels | to_nice_yaml | indent(8) }}", "a:\n  - env: dev\n    'n': '3'"),
        // These two only make up for the line's indentation within the block, so they are meant as they are.
        ("    a:\n      {{ annotations.x | indent(2) }}", "a:\n  one\n    two\n\n  four"),
        ("    {{ annotations.x | indent(2, true) }}", "  one\n    two\n\n  four"),
    ] {
        let body = Scene::with(TEXT).body(Jinja, &format!("a:\n  b: |-\n{block}\n"));
        assert_eq!(body, Ok(json!({"a": {"b": expected}})), "{block}");
    }
}

#[test]
fn yaml_text_below_a_key_is_refused() {
    for printed in ["labels | to_yaml", "labels | to_yaml | indent(4)", "labels | to_nice_yaml | trim"] {
        let error = Scene::with("").body(Jinja, &format!("spec:\n  hard:\n    {{{{ {printed} }}}}\n"));
        let error = error.unwrap_err().to_string();
        assert!(error.starts_with("line 6: ") && error.contains("print the list or map itself"), "{error}");
    }
}

#[test]
fn yaml_text_is_refused_as_a_list_item_or_on_several_lines() {
    for lines in [
        "- {{ labels | to_yaml | indent(6) }}",
        "- - {{ labels | to_yaml }}",
        "{{ labels | to_yaml | indent(4) }}\n    {{ labels | to_yaml | indent(4) }}",
        "{% for i in [1, 2] %}{{ labels | to_yaml | indent(4) }}\n    {% endfor %}",
        "{{ labels | to_nice_yaml | indent(2) | safe }}",
    ] {
        let error = Scene::with("").body(Jinja, &format!("spec:\n  hard:\n    {lines}\n"));
        let error = error.expect_err(lines).to_string();
        assert!(error.starts_with("line 6: ") && error.contains("print the list or map itself"), "{error}");
    }
}

#[test]
fn a_list_item_may_be_yaml_text_where_text_is_meant() {
    for (key, item) in [
        ("args", "{{ params.users | to_yaml }}"),
        ("a", "|-\n  {{ params.users | to_yaml }}"),
        ("a", "'{{ params.users | to_yaml }}'"),
    ] {
        let body = Scene::with("").body(Jinja, &format!("{key}:\n- {item}\n"));
        assert_eq!(body, Ok(json!({key: ["- ann\n- \"007\""]})), "{item}");
    }
}

#[test]
fn a_value_that_is_meant_to_add_lines_is_refused() {
    for body in [
        "a:\n{{ labels | to_yaml | indent(2, true) }}\nb: c\n",
        "a: |\n{{ annotations.x | indent(2, true) }}\nb: c\n",
        "a:\n  b: c\n  {{ labels | to_yaml | indent(2) }}\n",
    ] {
        let error = Scene::with(TEXT).body(Jinja, body).unwrap_err().to_string();
        assert!(error.contains("a printed value adds no lines to the YAML"), "{body}: {error}");
    }
}

#[test]
fn yaml_text_is_accepted_where_text_is_meant() {
    let yaml = "- ann\n- \"007\"";
    for body in ["a: {{ params.users | to_yaml }}", "a: |-\n  {{ params.users | to_yaml }}"] {
        assert_eq!(Scene::with("").body(Jinja, body), Ok(json!({"a": yaml})), "{body}");
    }
    let config_map = HEAD.replace("Thing", "ConfigMap") + "data:\n  a:\n    {{ params.users | to_yaml }}";
    assert_eq!(Scene::with("").objects(Jinja, &config_map).unwrap()[0]["data"]["a"], yaml);
}

#[test]
fn the_documented_differences_from_ansible_hold() {
    for (body, expected) in [
        ("a: {{ params.users | to_json }}", r#"["ann","007"]"#),
        ("a: |\n  {% for u in params.users %}\n  {{ u }}\n  {% endfor %}\n", "\nann\n\n007\n"),
        ("a: |\n  {%- for u in params.users %}\n  {{ u }}\n  {%- endfor %}\n", "ann\n007\n"),
        ("a: x{{ [name] }} {{ none }}", r#"x["team"] null"#),
        ("a: {{ 'x' ~ [name] }} {{ none | string }} {{ [none] | join }}", "x['team'] None None"),
        ("a: {{ '%s' | format([name]) }}", "['team']"),
        (r"a: {{ 'a<b' | regex_replace('\\<', '-') }} {{ 'a<b' | regex_replace('<', '-') }}", "-a<-b a-b"),
        ("a: {{ '2Gi' * 2 }} {{ '1Gi' + '2Gi' }}", "2Gi2Gi 1Gi2Gi"),
    ] {
        assert_eq!(Scene::with("").body(Jinja, body), Ok(json!({"a": expected})), "{body}");
    }
}

#[test]
fn dns_label_changes_only_what_is_not_a_label() {
    let longest = "a".repeat(63);
    for label in ["shop", "0", "a--b", &longest] {
        assert_eq!(print(label, "annotations.x | dns_label").as_deref(), Ok(label));
    }
    let mut labels = std::collections::BTreeSet::new();
    for (text, stem) in [
        ("Ann.Lee@example.com", "ann-lee-example-com-"),
        ("a.b", "a-b-"),
        ("a_b", "a-b-"),
        ("-A-b-", "a-b-"),
        ("", ""),
        ("日本", ""),
        (&"a".repeat(64), &format!("{}-", "a".repeat(54))),
    ] {
        let label = print(text, "annotations.x | dns_label").unwrap();
        let hash = print(text, "(annotations.x | sha256)[:8]").unwrap();
        assert_eq!(label, format!("{stem}{hash}"));
        assert!(labels.insert(label));
    }
}

#[test]
fn an_unknown_word_is_named_with_the_nearest_known_one() {
    for (engine, source, unknown, meant) in [
        (Jinja, "{{ name | lowr }}", "lowr", "lower"),
        (Jinja, "{{ [name] | map('uper') }}", "uper", "upper"),
        (Jinja, "{{ name is defind }}", "defind", "defined"),
        (Jinja, "{{ [name] | select('serach', 'a') }}", "serach", "search"),
        (Jinja, "{{ nmae }}", "nmae", "name"),
        (Jinja, "{{ lables.env }}", "lables", "labels"),
        (Jinja, "{% set total = 1 %}{{ totl }}", "totl", "total"),
        (Jinja, "{{ lokup('v1', 'Secret', 'a', 'b') }}", "lokup", "lookup"),
        (Jinja, "{{ name.startsWith('a') }}", "startsWith", "startswith"),
        (Go, "{{ .Name | lowr }}", "lowr", "lower"),
        (Go, "{{ .Lables }}", "Lables", "Labels"),
    ] {
        let error = Scene::with("").error(engine, source);
        assert!(error.contains(unknown) && error.contains(&format!("did you mean `{meant}`?")), "{error}");
    }
}

#[test]
fn a_misspelt_variable_is_found_without_a_render() {
    for (source, unknown, meant) in [
        ("\n{% if Name != 'shop' %}{% endif %}", "Name", "name"),
        ("\n{% if 'x' not in lables %}{% endif %}", "lables", "labels"),
        ("\n{{ nmae | default('x') }}", "nmae", "name"),
    ] {
        let error = Error::new(Some(2), format!("unknown variable `{unknown}`: did you mean `{meant}`?"));
        assert_eq!(Template::compile(Jinja, source, false).err(), Some(error), "{source}");
    }
    for source in [
        "{{ game | default('x') }}",
        "{% for label in ['x'] %}{{ label }}{% endfor %}",
        "{% macro m(names) %}{{ names }}{% endmacro %}{{ m('x') }}",
    ] {
        assert_eq!(Scene::with("").text(Jinja, source).as_deref(), Ok("x"), "{source}");
    }
}

#[test]
fn an_undefined_argument_does_not_vanish() {
    for expression in [
        "name | regex_replace('a', labels.nope)",
        "params.users | join(labels.nope)",
        "name | split(labels.nope)",
        "name | split(sep=labels.nope)",
        "name | trim(labels.nope)",
        "name | indent(labels.nope)",
        "name.split(labels.nope)",
        "params.users | map('trim', labels.nope)",
    ] {
        let error = print("", expression).expect_err(expression).to_string();
        assert!(error.contains("`labels.nope` is undefined"), "{expression}: {error}");
    }
    for expression in ["labels.n | default(labels.nope)", "labels.n | int(labels.nope)", "' 3' | trim(none)"]
    {
        assert_eq!(print("", expression).as_deref(), Ok("3"), "{expression}");
    }
}

#[test]
fn an_error_says_what_to_write() {
    let scene = Scene::with("").with_amounts(&[("cpu", "4")]).answering("a", Ok(json!({})));
    let secret = "lookup('v1', 'Secret', 'source', 'a')";
    for (source, advice, mended, result) in [
        ("params.cpu | min(2)", "`[a, b] | min`", "[params.cpu, 2] | min", "2"),
        (
            "SECRET.data.k | default('d')",
            "`.get(\"data\", {})`",
            "SECRET.get('data', {}).k | default('d')",
            "d",
        ),
        ("held.data.k | default('d')", "`.get(\"data\", {})`", "held.get('data', {}).k | default('d')", "d"),
        (
            "name | regex_replace('a', params.count)",
            "`string`",
            "name | regex_replace('a', 2 | string)",
            "te2m",
        ),
        ("name[:labels.n]", "`int`", "name[:labels.n | int]", "tea"),
        ("name | ansible.builtin.b64encode", "did you mean `b64encode`?", "name | b64encode", "dGVhbQ=="),
        ("params.users.length", "`params.users | length`", "params.users | length", "2"),
    ] {
        let print = |expression: &str| {
            let source = format!("{{% set held = SECRET %}}{{{{ {expression} }}}}");
            scene.text(Jinja, &source.replace("SECRET", secret))
        };
        let error = print(source).expect_err(source).to_string();
        assert!(error.contains(advice), "{source}: {error}");
        assert_eq!(print(mended).as_deref(), Ok(result), "{mended}");
    }
}

#[test]
fn a_function_is_not_a_value() {
    for source in [
        "{{ namespace }}",
        "a-{{ namespace | lower }}",
        "{{ 'a-' ~ namespace }}",
        "{{ namespace.name }}",
        "{{ namespace | default('a') }}",
        "{{ [lookup] }}",
        "{{ range | upper }}",
        "{% macro m() %}{% endmacro %}{{ m }}",
    ] {
        let error = Scene::with("").error(Jinja, source);
        assert!(error.contains("is a function") && error.contains("`name`"), "{source}: {error}");
    }
}

fn check_parameters(engine: Engine, source: &str) -> Result<(), Error> {
    let declared = json!([{"name": "cpu"}, {"name": "memory"}, {"name": "max-pods"}]);
    let declared: Vec<_> = serde_json::from_value(declared).unwrap();
    let parameters = Parameters::compile(&declared, None).unwrap();
    Template::compile(engine, source, false)?.check_parameters(&parameters)
}

#[test]
fn a_misspelt_parameter_is_found_without_a_render() {
    for (engine, source, advice) in [
        (Jinja, "{% if false %}\n{{ params.memroy }}{% endif %}", "`memroy`: did you mean `memory`?"),
        (Jinja, "\n{{ params['cpus'] | default(1) }}", "`cpus`: did you mean `cpu`?"),
        (Jinja, "\n{{ params.max-pods }}", "`max`: a name with `-` is written `params[\"max-pods\"]`"),
        (
            Jinja,
            "\n{{ params.disk }}",
            "`disk`: declare it under `parameters`, which has cpu, memory, max-pods",
        ),
        (Go, "\n{{ .Params.memroy }}", "`memroy`: did you mean `memory`?"),
        (Go, "{{ range .Labels }}\n{{ index $.Params \"CPU\" }}{{ end }}", "`CPU`: did you mean `cpu`?"),
    ] {
        let error = Error::new(Some(2), format!("unknown parameter {advice}"));
        assert_eq!(check_parameters(engine, source), Err(error), "{source}");
    }
}

#[test]
fn a_template_may_test_for_a_parameter_that_its_config_lacks() {
    for (engine, source) in [
        (Jinja, "{{ params.gpu | default(0) }}"),
        (Jinja, "{% if params.disk is defined %}{{ params.disk }}{% endif %}"),
        (Jinja, "{{ params.items() }} {{ params.get('disk', 1) }} {{ subject.params.disk }}"),
        (Jinja, "{% set params = {'disk': 1} %}{{ params.disk }}"),
        (Jinja, "{# params.disk #} params.disk {{ 'params.disk' }}"),
        (Go, "{{ if .Params.disk }}{{ .Params.disk }}{{ end }}"),
        (Go, "{{ with dict }}{{ .Params.disk }}{{ end }}"),
    ] {
        assert_eq!(check_parameters(engine, source), Ok(()), "{source}");
    }
}
