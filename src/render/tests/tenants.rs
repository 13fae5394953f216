//! Tenants' text stays text.

use super::*;

/// Places to print `X`, and the fields that each gives, as JSON in which `X` is the text.
const POSITIONS: [(&str, &str); 13] = [
    ("a: X\nb: c\n", r#"{"a": "X", "b": "c"}"#),
    ("a: X", r#"{"a": "X"}"#),
    ("a: p-X-s\nb: c\n", r#"{"a": "p-X-s", "b": "c"}"#),
    ("a:\n- X\n- b\n", r#"{"a": ["X", "b"]}"#),
    ("a: \"X\"\nb: \"c\"\n", r#"{"a": "X", "b": "c"}"#),
    ("a: 'X'\nb: 'c'\n", r#"{"a": "X", "b": "c"}"#),
    ("a:\n  b: |\n    X: s\n  c: d\n", r#"{"a": {"b": "X: s\n", "c": "d"}}"#),
    ("a:\n  b: >-\n    p X\n  c: d\n", r#"{"a": {"b": "p X", "c": "d"}}"#),
    ("a: [X, b]\n", r#"{"a": ["X", "b"]}"#),
    ("a: {b: X, c: d}\n", r#"{"a": {"b": "X", "c": "d"}}"#),
    ("a:\n  b:\n    X: v\n", r#"{"a": {"b": {"X": "v"}}}"#),
    ("a: { X: {b: c} }\n", r#"{"a": {"X": {"b": "c"}}}"#),
    ("a: &a b # X\nc: *a\n", r#"{"a": "b", "c": "b"}"#),
];

/// Seeded texts that are made of YAML's syntax.
fn texts(count: usize) -> impl Iterator<Item = String> {
    let pieces = [
        "e",
        "evil",
        "é",
        " ",
        "\t",
        "\n",
        "\n  ",
        "\n    ",
        "\r",
        ": ",
        ":",
        "- ",
        "? ",
        ",",
        "[",
        "]",
        "{",
        "}",
        "'",
        "\"",
        "\\",
        "\\n",
        " #",
        "#",
        "&a ",
        "*a",
        "!!str ",
        "|",
        ">",
        "<<",
        "~",
        "null",
        "\n---\n",
        "\n...\n",
        "\0",
        "\u{85}",
        "\u{2028}",
        "\u{feff}",
        "\u{fdd0}0\u{fdd1}",
        "\nevil: 1",
        "\", evil: \"",
        "', evil: '",
        "{{ 1 }}",
        "\n---\napiVersion: v1\nkind: Evil\nmetadata: {name: b}\n",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    (0..count).map(move |_| (0..random.usize(1..5)).map(|_| random.choice(pieces).unwrap()).collect())
}

/// `value`, with `change` applied to its texts and keys. A null is empty text.
fn map_texts(value: &Value, change: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| map_texts(item, change)).collect(),
        Value::Object(map) => map.iter().map(|(key, item)| (change(key), map_texts(item, change))).collect(),
        scalar => change(scalar.as_str().unwrap_or_default()).into(),
    }
}

fn expected(fields: &str, text: &str) -> Value {
    map_texts(&serde_json::from_str(fields).unwrap(), &|part| part.replace('X', text))
}

fn compile(engine: Engine, body: &str, print: &str) -> Template {
    Template::compile(engine, &format!("{HEAD}{}", body.replace('X', print)), false).unwrap()
}

#[test]
fn jinja_delivers_any_text_whole() {
    for (body, fields) in POSITIONS {
        let template = compile(Jinja, body, "{{ annotations.x }}");
        for text in texts(400).chain(["", "010", "no"].map(String::from)) {
            let objects = template.objects(&Scene::with(&text).context()).unwrap();
            assert_eq!(only_body(objects), expected(fields, &text), "{body:?} with {text:?}");
        }
    }
}

/// Expressions that pass the text `x` through a filter or a method, and must give it back unchanged.
const ROUND_TRIPS: [&str; 22] = [
    "({} | combine({'k': x})).k",
    "({'k': {'l': []} } | combine({'k': {'l': [x]} }, recursive=true, list_merge='append')).k.l[0]",
    "({x: 1} | dict2items)[0].key",
    "[{'key': x, 'value': 1}] | items2dict | first",
    "true | ternary(x, 1)",
    "x | mandatory",
    "labels.no | default(x)",
    "[x, 1] | difference([1]) | first",
    "[] | union([x]) | first",
    "[x, 1] | intersect([x]) | first",
    "[[[x]]] | flatten | first",
    "x | regex_search('(?s)(.*)', '\\\\1') | first",
    "x | regex_search(x | regex_escape)",
    "x | regex_replace('(?s)^(.*)$', '\\\\g<1>')",
    "x if x is match(x | regex_escape) and x is search(x | regex_escape)",
    "x | to_nice_json | from_json",
    "x | to_nice_yaml | from_yaml",
    "{x: [x]} | to_nice_yaml | from_yaml | first",
    "({'k': [{'l': x}]} | to_nice_yaml(indent=2) | from_yaml).k[0].l",
    "('-' ~ x ~ '-').removeprefix('-').removesuffix('-')",
    "'e'.join(x.rsplit('e'))",
    "('Z' ~ x ~ 'Z').lstrip('Z').rstrip('Z')",
];

#[test]
fn jinja_delivers_any_text_whole_through_filters() {
    for expression in ROUND_TRIPS {
        let print = format!("{{% set x = annotations.x %}}{{{{ {expression} }}}}");
        // Each position gets its own share of the texts.
        let mut texts = texts(20 * POSITIONS.len());
        for (body, fields) in POSITIONS {
            let template = compile(Jinja, body, &print);
            for text in texts.by_ref().take(20) {
                let found = template.objects(&Scene::with(&text).context()).map(only_body);
                assert_eq!(found, Ok(expected(fields, &text)), "{expression} in {body:?} with {text:?}");
            }
        }
    }
}

#[test]
fn jinja_delivers_what_a_filter_makes_of_any_text_whole() {
    for filter in ["dns_label", "regex_escape", "to_nice_json", "to_nice_yaml", "indent(3)"] {
        let print = format!("{{{{ annotations.x | {filter} }}}}");
        let alone = Template::compile(Jinja, &print, false).unwrap();
        for (body, fields) in POSITIONS {
            let template = compile(Jinja, body, &print);
            for text in texts(40) {
                let scene = Scene::with(&text);
                let made = alone.text(&scene.context()).unwrap();
                let found = template.objects(&scene.context()).map(only_body);
                assert_eq!(found, Ok(expected(fields, &made)), "{filter} in {body:?} with {text:?}");
            }
        }
    }
}

#[test]
fn an_indented_text_arrives_whole_in_a_block() {
    let template = compile(Jinja, "a:\n  b: |-\n    X\n  c: d\n", "{{ annotations.x | indent(4) }}");
    for text in texts(600) {
        let scene = Scene::with(&text);
        // `indent` itself drops a last line break.
        let lines = scene.text(Jinja, "{{ annotations.x | indent(0) }}").unwrap();
        let found = template.objects(&scene.context()).map(only_body);
        assert_eq!(found, Ok(json!({"a": {"b": lines, "c": "d"}})), "{text:?}");
    }
}

#[test]
fn the_filters_that_read_text_give_their_own_type_or_fail() {
    let label = regex::Regex::new("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$").unwrap();
    for text in texts(600) {
        let scene = Scene::with(&text);
        let print = |filter: &str| scene.text(Jinja, &format!("{{{{ annotations.x | {filter} }}}}"));
        assert!(label.is_match(&print("dns_label").unwrap()), "{text:?}");
        assert_eq!(print("bool").ok(), text.trim().is_empty().then(|| "false".into()), "{text:?}");
        // None of the texts is a quantity.
        assert!(print("quantity").is_err() && print("quantity_round(1)").is_err(), "{text:?}");
    }
}

#[test]
fn go_delivers_any_text_or_refuses() {
    let no_space = |value: &Value| map_texts(value, &|text| text.replace([' ', '\t', '\n', '\r'], ""));
    for (body, fields) in POSITIONS {
        let template = compile(Go, body, "{{ .Annotations.x }}");
        let mut delivered = 0;
        // Blank text leaves a field null, as a missing label always has.
        for text in texts(1500).filter(|text| !text.trim().is_empty()) {
            match template.objects(&Scene::with(&text).context()).map(only_body) {
                Ok(found) => {
                    assert_eq!(
                        no_space(&found),
                        no_space(&expected(fields, &text)),
                        "{body:?} with {text:?}"
                    );
                    let whole = json!(text.trim_ascii()).to_string();
                    let is_whole = found.to_string().contains(&whole[1..whole.len() - 1]);
                    assert!(is_whole || !fields.contains('X'), "{body:?} with {text:?}");
                    delivered += 1;
                }
                Err(error) => {
                    let error = error.to_string();
                    assert!(
                        error.contains("`quote`") && error.contains("trustInput"),
                        "{body:?} with {text:?}: {error}"
                    );
                }
            }
        }
        assert!(delivered > 100, "{body:?}");
    }
}

#[test]
fn go_delivers_any_text_that_is_quoted_or_serialised() {
    for (body, fields) in [
        ("a: {{ .Annotations.x | quote }}\nb: c", r#"{"a": "X", "b": "c"}"#),
        ("a: [{{ quote .Annotations.x }}, b]", r#"{"a": ["X", "b"]}"#),
        ("a:\n  {{ quote .Annotations.x }}: b", r#"{"a": {"X": "b"}}"#),
        ("a: {{ toJson .Annotations }}\nb: c", r#"{"a": {"x": "X"}, "b": "c"}"#),
        (
            "a:\n  b: c\n  {{- toYaml .Annotations | nindent 2 }}\nd: e",
            r#"{"a": {"b": "c", "x": "X"}, "d": "e"}"#,
        ),
        ("a:\n{{ list .Annotations.x | toYaml | indent 2 }}\nd: e", r#"{"a": ["X"], "d": "e"}"#),
    ] {
        let template = compile(Go, body, "");
        // Go's YAML writer takes these two for line breaks, and its `toYaml` drops a last newline.
        let is_fair = |text: &String| !body.contains("toYaml") || !text.contains(['\u{85}', '\u{2028}']);
        for text in texts(600).filter(is_fair) {
            let found = template.objects(&Scene::with(&text).context()).map(only_body);
            assert_eq!(found, Ok(expected(fields, &text)), "{body:?} with {text:?}");
        }
    }
}

#[test]
fn go_never_lets_reworked_text_add_a_node() {
    for (body, fields) in [
        ("a:\n  b: {{ .Annotations.x | lower }}\n  c: d", r#"{"a": {"b": "", "c": ""}}"#),
        ("a:\n  b: {{ .Annotations.x | squote }}\n  c: d", r#"{"a": {"b": "", "c": ""}}"#),
        ("a:\n  b: {{ .Annotations.x | toYaml }}\n  c: d", r#"{"a": {"b": "", "c": ""}}"#),
        ("a: {b: '{{ .Annotations.x | toJson }}', c: d}", r#"{"a": {"b": "", "c": ""}}"#),
        ("a:\n  b: |\n    {{- .Annotations.x | nindent 4 }}\n  c: d", r#"{"a": {"b": "", "c": ""}}"#),
        (
            "a:\n  b: |\n    {{ .Annotations.x }}{{ .Annotations.x }}: s\n  c: d",
            r#"{"a": {"b": "", "c": ""}}"#,
        ),
    ] {
        let (template, expected) = (compile(Go, body, ""), expected(fields, ""));
        for text in texts(1000).filter(|text| !text.trim().is_empty()) {
            let Ok(mut found) = template.objects(&Scene::with(&text).context()).map(only_body) else {
                continue;
            };
            found["a"]
                .as_object_mut()
                .unwrap()
                .values_mut()
                .filter(|value| value.is_string())
                .for_each(|value| *value = "".into());
            // Reworked text may still spell null.
            found["a"].as_object_mut().unwrap().entry("b").or_insert("".into());
            assert_eq!(found, expected, "{body:?} with {text:?}");
        }
    }
}

#[test]
fn ordinary_go_templates_pass_the_check() {
    let script = "if a: # b\n  c\n\nd";
    for (text, body, a) in [
        ("http://h:80/p?q=1#f", "a: {{ .Annotations.x }}", json!("http://h:80/p?q=1#f")),
        (" two words\n", "a: {{ .Annotations.x }}  \n", json!("two words")),
        ("-1", "a: {{ .Annotations.x }}", json!(-1)),
        ("null", "a: {{ .Annotations.x }}", json!("null")),
        ("a: b # c", "a: '{{ .Annotations.x }}'", json!("a: b # c")),
        ("it's", "a: '{{ .Annotations.x | replace \"'\" \"''\" }}'", json!("it's")),
        ("b c", "{{ $q := quote .Annotations.x }}a: {{ $q }}", json!("b c")),
        ("", "a: {{ .Annotations.x | quote }}{{ .Annotations.x }}", json!("")),
        ("", "a: {{ .Annotations.x | default \"[]\" }}", json!([])),
        ("", "a: {{ .Annotations.missing }}", json!("<no value>")),
        ("", "{{ .Annotations.x }}\n{{ \"a: b\" }}", json!("b")),
        ("", "a: '{{ toJson .Labels }}'", json!(r#"{"env":"dev","n":"3"}"#)),
        ("", "a:\n  {{ toYaml .Labels | indent 2 | trim }}", json!({"env": "dev", "n": "3"})),
        ("", "a: |\n{{ toYaml .Labels | indent 2 }}\n", json!("env: dev\n\"n\": \"3\"\n")),
        ("", "a: &{{ .Name }} b\nc: *{{ .Name }}", json!("b")),
        (
            "",
            "a:\n{{- range $k, $v := .Labels }}\n  {{ $k }}: {{ quote $v }}\n{{- end }}",
            json!({"env": "dev", "n": "3"}),
        ),
        (script, "a: |-\n  {{- .Annotations.x | nindent 2 }}\nb: c", json!(script)),
        (script, "a: |-\n{{ .Annotations.x | indent 4 }}\nb: c", json!(script)),
        (script, "a: |-\n  {{ .Annotations.x | indent 2 | trim }}\nb: c", json!(script)),
        (script, "a: |-\n  b\n  {{- .Annotations.x | nindent 2 }}", json!(format!("b\n{script}"))),
        (
            "b, c:d",
            "a:\n{{- range splitList \",\" .Annotations.x }}\n- {{ . }}\n{{- end }}",
            json!(["b", "c:d"]),
        ),
        (
            r#"["b", "c d"]"#,
            "a: [{{ range fromJsonArray .Annotations.x }}{{ . }}, {{ end }}]",
            json!(["b", "c d"]),
        ),
    ] {
        assert_eq!(Scene::with(text).body(Go, body).map(|found| found["a"].clone()), Ok(a), "{body}");
    }
}

#[test]
fn go_refuses_input_that_is_syntax_unless_it_is_trusted() {
    for (text, body, trusted) in [
        ("b\nc: d", "a: {{ .Annotations.x }}", json!({"a": "b", "c": "d"})),
        ("b #c", "a: {{ .Annotations.x }}", json!({"a": "b"})),
        ("'b'", "a: {{ .Annotations.x }}", json!({"a": "b"})),
        ("b,c", "a: [{{ .Annotations.x }}]", json!({"a": ["b", "c"]})),
        ("", "a: [{{ .Annotations.x }}]", json!({"a": []})),
        ("b\nc: d", "a: {{ .Annotations.x | lower }}", json!({"a": "b", "c": "d"})),
    ] {
        let mut scene = Scene::with(text);
        let error = scene.body(Go, &format!("{body}\n")).unwrap_err().to_string();
        assert!(error.starts_with("line 4: a printed value would change the YAML's structure"), "{error}");
        scene.trust_input = true;
        assert_eq!(scene.body(Go, body), Ok(trusted));
    }
}
