//! What a Jinja template sees and can call.

use super::*;

#[test]
fn a_whole_plain_scalar_keeps_its_type() {
    for (value, expected) in [
        ("{{ params.count }}", json!(2)),
        ("{{ params.on }}", json!(true)),
        ("{{ labels.n }}", json!("3")),
        ("{{ labels.n | int * 1.5 }}", json!(4.5)),
        ("{{ params.users }}", json!(["ann", "007"])),
        ("\n  {{ labels }}", json!({"env": "dev", "n": "3"})),
        ("\n  <<: {{ labels }}\n  env: x", json!({"env": "x", "n": "3"})),
        ("{{ {'<<': {'b': 1} } }}", json!({"<<": {"b": 1}})),
        ("{{ none }}", Value::Null),
        ("{{ 1 if false }}", Value::Null),
        ("80{{ params.count }}", json!(802)),
        ("80{{ labels.n }}", json!("803")),
        ("{{ params.count }}Gi", json!("2Gi")),
        ("'{{ params.count }} {{ params.on }} {{ params.users }}'", json!(r#"2 true ["ann","007"]"#)),
        ("|\n  {{ name }}\n", json!("team\n")),
    ] {
        assert_eq!(Scene::with("").body(Jinja, &format!("a: {value}")).unwrap()["a"], expected, "{value}");
    }
}

#[test]
fn expressions_and_statements_print_what_they_should() {
    for (source, text) in [
        ("{{ name }} {{ subject.kind }} {{ labels['env'] }} {{ true }}\n", "team Namespace dev true\n"),
        (
            "{{ 'y' if labels.no else 'n' }} {{ labels.no | default(1) }} {{ labels.no is defined }}",
            "n 1 false",
        ),
        ("{{ 'hi' | b64encode }} {{ 'aGk=' | b64decode }} {{ ('' | sha256)[:8] }}", "aGk= hi e3b0c442"),
        ("{{ 'a-12' | regex_replace('([a-z])-(\\\\d+)', '$2/$1') }}", "12/a"),
        ("{{ 'a1b22' | regex_findall('[0-9]+') }} {{ 'a1' | regex_search('a(.)', 1) }}", r#"["1","22"] 1"#),
        ("{{ 'y' if name | regex_search('^\\\\w{1,63}$') }}{{ 'n' if name | regex_search('x') }}", "y"),
        (
            "{{ labels | to_json }} {{ [1] | tojson }} {{ {'a': [1]} | to_yaml }}",
            "{\"env\":\"dev\",\"n\":\"3\"} [1] a:\n- 1",
        ),
        ("{{ ('{\"a\": [1]}' | from_json).a[0] }} {{ ('a: yes' | from_yaml).a }}", "1 true"),
        (
            "{{ '1Gi' | quantity_add('512Mi') }} {{ '500m' | quantity_mul(1.5) }} {{ 2 | quantity_mul('2') }}",
            "1536Mi 750m 4",
        ),
        ("{{ [1] | tojson(indent=2) }}", "[\n  1\n]"),
        ("{{ name | required('why') }} {{ ' a ' | trim }} {{ 'a,b' | split(',') | last }}", "team a b"),
        (
            "{{ 'a,b'.split(',') }} {{ name.startswith('t') }} {{ ' A'.strip().lower() }}",
            r#"["a","b"] true a"#,
        ),
        (
            "{{ labels.keys() }} {{ labels.values() }} {{ labels.get('x', 1) }}",
            r#"["env","n"] ["dev","3"] 1"#,
        ),
        ("{% for k, v in labels.items() if k != 'n' %}{{ k }}={{ v }}{% else %}-{% endfor %}", "env=dev"),
        ("{% for i in range(9) %}{% if i > 2 %}{% break %}{% endif %}{{ loop.index }}{% endfor %}", "123"),
        (
            "{% for x in [[1, [2]], 3] recursive %}{{ x if x is number }}{% if x is sequence %}{{ loop(x) }}{% endif %}{% endfor %}",
            "123",
        ),
        (
            "{% set n = namespace(l=[]) %}{% for i in [1, 2] %}{% set n.l = n.l + [i] %}{% endfor %}{{ n.l }}",
            "[1,2]",
        ),
        ("{% for g in [{'k': 1}] | groupby('k') %}{{ g.grouper }}{{ g.list }}{% endfor %}", r#"1[{"k":1}]"#),
        (
            "{{ [2, 1] | sort(reverse=true) | map('string') | join('-') }} {{ dict(labels, n=1) }}",
            r#"2-1 {"env":"dev","n":1}"#,
        ),
        (
            "{{ [1, 2] == [1] + [2] }} {{ 1 < 2 < 3 }} {{ 'n' in labels }} {{ (1, 2) | reverse }}",
            "true true true [2,1]",
        ),
        ("{% set s %}{{ name }}:{{ true }}{% endset %}{{ s | b64encode }}", "dGVhbTp0cnVl"),
        (
            "{% macro m(a, b=1) %}{{ a }}{{ b }}{{ caller() }}{% endmacro %}{% call m(name) %}!{% endcall %}",
            "team1!",
        ),
        ("{% filter upper %}a{{ name }}{% endfilter %}{% raw %}{{ b }}{% endraw %}", "ATEAM{{ b }}"),
    ] {
        assert_eq!(Scene::with("").text(Jinja, source).as_deref(), Ok(text), "{source}");
    }
}

#[test]
fn comparing_an_undefined_value_is_a_test_and_not_an_error() {
    for (test, result) in [
        ("labels.no == 'a'", "false"),
        ("'a' != labels.no", "true"),
        ("labels.no in ['a', '']", "false"),
        ("labels.no not in ['a']", "true"),
        ("'a' in labels.no", "false"),
        ("labels.env == 'dev' and 'de' in labels.env", "true"),
    ] {
        assert_eq!(
            Scene::with("").text(Jinja, &format!("{{{{ {test} }}}}")).as_deref(),
            Ok(result),
            "{test}"
        );
    }
    assert_eq!(
        Scene::with("").error(Jinja, "{{ name ~ labels.no }}"),
        "line 1: `labels.no` is undefined: give it a `default`, or test it with `is defined`"
    );
}

#[test]
fn a_boolean_is_spelt_the_same_in_any_text() {
    for expression in [
        "params.on ~ ''",
        "'' ~ params.on",
        "params.on | string",
        "[params.on] | join",
        "[params.on] | map('string') | first",
        "'%s' | format(params.on)",
        "'x' | replace('x', params.on)",
        "params.on | b64encode | b64decode",
    ] {
        let text = Scene::with("").text(Jinja, &format!("{{{{ {expression} }}}}"));
        assert_eq!(text.as_deref(), Ok("true"), "{expression}");
    }
}

#[test]
fn a_macros_output_is_data() {
    let body = "{% macro m() %}b: {{ annotations.x }}{% endmacro %}a: {{ m() }}";
    assert_eq!(Scene::with("c\nd: e").body(Jinja, body), Ok(json!({"a": "b: c\nd: e"})));
}

#[test]
fn lookups_are_answered_from_memory() {
    let secret = json!({"kind": "Secret", "data": {"a": "aGk="}});
    let scene = Scene::with("")
        .answering("a", Ok(secret))
        .answering("b", Ok(json!({})))
        .answering("c", Err("forbidden"));
    let read =
        |name| scene.text(Jinja, &format!("\n{{{{ lookup('v1', 'Secret', 'source', '{name}').data }}}}"));
    assert_eq!(read("a").unwrap(), "\n{\"a\":\"aGk=\"}");
    let ending =
        ".data` is undefined: give it a `default`, or write `.get(\"data\", {})` to read a field of it";
    assert!(read("b").unwrap_err().to_string().ends_with(ending), "{:?}", read("b"));
    assert_eq!(read("c"), Err(Error::new(Some(2), "forbidden")));
    assert_eq!(read("d"), Err(Error::Unanswered));
}

#[test]
fn a_lookup_asks_with_its_selector() {
    for (engine, source) in [
        (Jinja, "{{ lookup('v1', 'Secret', 'source', '', selector='a=b') }}"),
        (Go, r#"{{ lookup "v1" "Secret" "source" "" "a=b" }}"#),
    ] {
        let scene = Scene::with("");
        let context = scene.context();
        assert_eq!(Template::compile(engine, source, false).unwrap().text(&context), Err(Error::Unanswered));
        assert_eq!(context.lookups.asked()[0].selector, "a=b");
    }
}

#[test]
fn a_selector_that_would_list_too_much_is_refused() {
    for (arguments, cause) in [
        ("'', selector=labels.no", "undefined"),
        ("'', selector=none", "expected text"),
        ("'', selector='a=b&watch=1'", "the selector is malformed"),
        ("'a', selector='a=b'", "the name must be"),
        ("'', 'a=b'", "selector=\"a=b\""),
        ("'', labels='a=b'", "unknown keyword argument"),
    ] {
        let error =
            Scene::with("").error(Jinja, &format!("{{{{ lookup('v1', 'Secret', 'source', {arguments}) }}}}"));
        assert!(error.contains(cause), "{arguments}: {error}");
    }
}

#[test]
fn arbitrary_templates_render_or_fail_with_a_line() {
    let operands = [
        "name",
        "labels",
        "1",
        "-1",
        "1e308",
        "'é'",
        "[1, 'a']",
        "{}",
        "none",
        "no",
        "loop",
        "n",
        "m",
        "range(3)",
        "2**62",
        "params.cpu",
        "params.huge",
        "0",
    ];
    let forms = [
        "A + B",
        "A * B",
        "A ~ B",
        "A // B",
        "A % B",
        "A ** B",
        "A[B]",
        "A[B:]",
        "A[::B]",
        "A in B",
        "A < B",
        "A(B)",
        "[A, B]",
        "{A: B}",
        "A | batch(B)",
        "A | slice(B)",
        "A | indent(B)",
        "A | join(B)",
        "A | round(B)",
        "A | format(B)",
        "A | split(B)",
        "A | tojson(B)",
        "A | to_yaml",
        "A | zip(B)",
        "A | sort",
        "A | sum",
        "A | int(0, B)",
        "A.cycle()",
        "A | map(B)",
        "A | groupby(B)",
        "A | quantity_mul(B)",
        "A | regex_replace(B, B)",
        "A is divisibleby(B)",
        "range(A, B)",
        "A - B",
        "A / B",
        "-A",
        "[A, B] | max",
        "[A, B] | sum",
        "A | quantity_round(B)",
        "A | combine(B, recursive=true)",
        "A | dict2items",
        "A | items2dict(B, B)",
        "A | union(B)",
        "A | flatten(B)",
        "A | to_nice_yaml(B)",
        "A | dns_label",
        "A is match(B)",
        "A.rsplit(B, B)",
        "A.find(B)",
    ];
    let statements = [
        "{{ E }}",
        "{% set n.a = E %}",
        "{% if E %}{% break %}{% endif %}",
        "{% for a, b in E %}{{ a }}{% endfor %}",
        "{% set s %}{{ E }}{% continue %}{% endset %}",
        "{% with a = E %}{% break %}{% endwith %}",
        "{{ loop(E) }}",
        "{% for a in E %}{% else %}{% break %}{% endfor %}",
        "{% for a in E if a %}{% continue %}{% else %}{% continue %}{% endfor %}",
        "{% call m(E) %}{% break %}{% endcall %}",
        "{% set l = loop %}{{ l(E) }}",
        "{% macro r() %}{{ loop(E) }}{% endmacro %}{{ r() }}",
        "{% autoescape E %}{{ name ~ '<' }}{% endautoescape %}",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    let amounts = [("cpu", "500m"), ("huge", "-1e27")];
    let scene = Scene { effort: Effort::Quick, ..Scene::with("").with_amounts(&amounts) };
    for _ in 0..8000 {
        let mut expression = random.choice(operands).unwrap().to_owned();
        for _ in 0..random.usize(..3) {
            let form = random.choice(forms).unwrap().replace('B', random.choice(operands).unwrap());
            expression = format!("({})", form.replace('A', &expression));
        }
        let statement = random.choice(statements).unwrap().replace('E', &expression);
        let start =
            "{% set n = namespace() %}{% macro m(a) %}{{ a }}{% endmacro %}{% for i in [1, 2] recursive %}";
        let result = scene.text(Jinja, &format!("{start}{statement}{{% endfor %}}"));
        assert!(
            !matches!(result, Err(Error::Failed { line: None | Some(0 | 2..), .. })),
            "{statement}: {result:?}"
        );
    }
}
