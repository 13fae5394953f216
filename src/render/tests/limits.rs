//! No template crashes the process or runs away. A test thread has the 2 MiB stack of a tokio worker.

use super::*;

/// Templates that must be refused, and part of the reason.
fn hostile() -> Vec<(Engine, String, &'static str)> {
    let each = |statement: &str| {
        format!("{{% set n = namespace(a=[1]) %}}{{% for i in range(99999) %}}{statement}{{% endfor %}}")
    };
    let bomb = (1..30)
        .fold("k0: &a0 [x]\n".to_owned(), |text, n| text + &format!("k{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    let jinja = [
        (each("{% for j in range(100000) %}{% endfor %}"), "steps"),
        (each("{{ 'x' * 1000 }}"), "steps"),
        (format!("{{% for i in range(4000) %}}{}{{% endfor %}}", "x".repeat(1000)), "3 MiB"),
        (each("{% set n.a = n.a ~ n.a %}"), "limit"),
        (each("{% set n.a = [n.a] %}"), "nests deeper"),
        (each("{% set n.a = n %}"), "nests deeper"),
        (each("{% set n.a = dict(a=n.a) %}"), "nests deeper"),
        (each("{% set n.a = [n.a, n.a] %}"), "8 MiB"),
        (each("{% set n.a = n.a | chain([1]) %}"), "steps"),
        (each("{% set n.a = n.a[0:] + [loop] %}"), "limit"),
        (
            format!(
                "{{% set a = [range(50000)] %}}{{% set b = [range(50000)] %}}{}",
                each("{{ 1 if a != b }}")
            ),
            "steps",
        ),
        ("{% set a = [a] %}".repeat(10_000), "nests deeper"),
        ("{% set a = namespace(a=a) %}".repeat(5000), "nests deeper"),
        (each("{% set n.a = (i | quantity) * 3 / 7 %}"), "steps"),
        (
            format!("{{% set q = 2 | quantity %}}{}", each("{% set n.a = q * (n.a if i else 2) %}")),
            "too large",
        ),
        ("{{ ('9' * 4000000) | quantity }}".into(), "steps"),
        ("{{ (1 | quantity) * '1e999999999' }}".into(), "too large"),
        ("{{ range(100000) | map('quantity') | sum }}".into(), "steps"),
        (format!("{{% set s = ' ' * 4000000 ~ 'x' %}}{}", each("{% set n.a = s * 0 %}")), "steps"),
        (each("{% set n.a = n.a | union([i]) %}"), "steps"),
        (each("{% set n.a = range(9999) | difference(range(9999)) %}"), "steps"),
        (each("{% set n.a = [n.a, n.a] | flatten %}"), "limit"),
        ("{{ ([{'a': range(999)}] * 200) | combine(list_merge='append') }}".into(), "steps"),
        (each("{% set n.a = {'a': n.a} | dict2items %}"), "nests deeper"),
        (each("{% set n.a = [n.a] | to_nice_json %}"), "limit"),
        (each("{% set n.a = [n.a] | to_nice_yaml %}"), "limit"),
        (each("{% set n.a = (n.a ~ '.') | regex_escape %}"), "limit"),
        (each("{% set n.a = ('x' * 100000) | dns_label %}"), "steps"),
        (each("{% set n.a = ('x' * 100000) is search('y') %}"), "steps"),
        ("{{ ('x' * 10000) | regex_replace('(.+)', '\\\\1' * 100000) }}".into(), "steps"),
        ("{{ ('x' * 8000000).rsplit('x') }}".into(), "steps"),
        ("{{ ('x' * 1000000).lstrip('y' * 1000000 ~ 'x') }}".into(), "steps"),
        ("{{ 'x' * 2000000000 }}".into(), "limit"),
        ("{{ [1] * 90000000 }}".into(), "limit"),
        ("{{ (['x' * 1000000] * 100000) | string }}".into(), "8 MiB"),
        ("{{ range(100000) | map('default', 1) | join('x' * 100000) }}".into(), "steps"),
        ("{{ range(100000) | select('startingwith', range(100000)) }}".into(), "steps"),
        ("{{ ('x' * 8000000) | split('x') }}".into(), "steps"),
        ("{{ ('x' * 1000000) | trim('y' * 1000000 ~ 'x') }}".into(), "steps"),
        ("{{ ('x' * 100000) | replace('x', 'y' * 100000) }}".into(), "steps"),
        ("{{ ('x' * 10000) | regex_replace('.+', '$0' * 1000000) }}".into(), "steps"),
        ("{{ 'x' | regex_replace('x', '${' * 20000) }}".into(), "steps"),
        ("{{ 'x' | regex_search('(\\\\w{100}){100}') }}".into(), "limit"),
        ("{{ 'a\\nb' | indent(2000000000) }}".into(), "steps"),
        ("{{ '%2000000000s' | format('x') }}".into(), "steps"),
        ("{{ [1] | batch(2000000000, 1) }}".into(), "steps"),
        ("{{ [1] | slice(2000000000) }}".into(), "steps"),
        ("{{ [[1]] | tojson(2000000000) }}".into(), "above 8"),
        ("{{ ('[' * 100000) | from_json }}".into(), "recursion limit"),
        (format!("{{{{ {bomb:?} | from_yaml }}}}"), "steps"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}".into(), "recursion limit"),
        ("{% for i in [1] recursive %}{{ loop([1]) }}{% endfor %}".into(), "recursion limit"),
        (format!("{{{{ name{} }}}}", "|lower".repeat(20_000)), "in a row"),
        (format!("{{{{ {}name }}}}", "not ".repeat(20_000)), "in a row"),
        (format!("{{{{ {}name }}}}", "-".repeat(20_000)), "in a row"),
        (format!("{{{{ name{} }}}}", "[0]".repeat(20_000)), "in a row"),
        (format!("{{% for {}a %}}", "(".repeat(20_000)), "nested brackets"),
        (format!("{{% if a %}}{}", "{% elif a %}".repeat(20_000)), "`elif`"),
        ("{% if a %}".repeat(20_000), "nested blocks"),
        ("{% with %}".repeat(20_000), "recursion"),
        (format!("a: &a {{{{ 'x' * 1000000 }}}}\nb: [{}]", "*a, ".repeat(1000)), "aliases expanded"),
    ];
    let go = [
        ("{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}".to_owned(), "limit"),
        ("{{ repeat 2000000000 \"x\" }}".into(), "limit"),
        ("{{ define \"a\" }}{{ template \"a\" }}{{ end }}{{ template \"a\" }}".into(), "limit"),
        ("[{{ range until 150000 }}{{ quote . }}, {{ lower \"a b\" }}, {{ end }}]".into(), "limit"),
    ];
    let either = [
        (bomb.clone(), "aliases expanded"),
        ("- ".repeat(1000), "nest deeper"),
        ("#".repeat(262_145), "256 KiB"),
    ];
    let jinja = jinja.into_iter().chain(either.clone()).map(|(source, reason)| (Jinja, source, reason));
    jinja.chain(go.into_iter().chain(either).map(|(source, reason)| (Go, source, reason))).collect()
}

#[test]
fn a_runaway_template_is_refused_by_naming_a_limit() {
    let mut wrong = Vec::new();
    for (engine, source, reason) in hostile() {
        let result = Scene::with("").objects(engine, &source).map(|objects| objects.len());
        if !result.as_ref().is_err_and(|error| error.to_string().contains(reason)) {
            wrong.push(format!("{source:.150}: {result:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_deepest_jinja_that_is_allowed_fits_the_stack() {
    let expression = format!("{}name{}{}", "dict(a=".repeat(23), ").a".repeat(23), "|lower".repeat(25));
    let branches =
        format!("{{% if 0 %}}{}{{% else %}}{{{{ {expression} }}}}{{% endif %}}", "{% elif 0 %}".repeat(200));
    let nested = format!("{}{branches}{}", "{% with %}".repeat(39), "{% endwith %}".repeat(39));
    assert_eq!(Scene::with("").text(Jinja, &nested).unwrap(), "team");
    let deep = "{% set a = [a or 1] %}".repeat(99);
    let recursive = "{% macro m(n) %}{{ m(n - 1) if n else [a | to_yaml, a | string, a == a[:]] | length }}{% endmacro %}";
    assert_eq!(Scene::with("").text(Jinja, &format!("{deep}{recursive}{{{{ m(20) }}}}")).unwrap(), "3");
}

#[test]
fn jinja_steps_backwards_without_overflow() {
    let text = |source: &str| {
        let source = source.replace("MIN", &i64::MIN.to_string()).replace("MAX", &i64::MAX.to_string());
        Scene::with("").text(Jinja, &format!("{{{{ {source} | join(',') }}}}"))
    };
    for (source, expected) in [
        ("name[::MIN]", "m"),
        ("name[::MIN.0]", "m"),
        ("[1, 2][::MIN]", "2"),
        ("(1, 2)[::MIN]", "2"),
        ("range(3)[1:MIN:MIN]", "1"),
        ("[][::MIN]", ""),
        ("range(5, 0, -2)", "5,3,1"),
        ("range(MAX - 1, MAX)", "9223372036854775806"),
    ] {
        assert_eq!(text(source).as_deref(), Ok(expected), "{source}");
    }
    for source in ["range(2, 1, MIN)", "range(7, MIN, -1)", "range(MAX, 0, -MAX)", "range(MIN, none, -1)"] {
        let cause = "range: the numbers are too large to count down with";
        assert_eq!(text(source), Err(Error::new(Some(1), cause)), "{source}");
    }
}

#[test]
fn a_thousand_objects_need_full_effort_and_one_more_is_refused() {
    for (engine, start, end) in
        [(Go, "{{ range until N }}", "{{ end }}"), (Jinja, "{% for i in range(N) %}", "{% endfor %}")]
    {
        let source = |count: &str| format!("{}---\n{HEAD}{end}", start.replace('N', count));
        let (quick, full) = (Scene { effort: Effort::Quick, ..Scene::with("") }, Scene::with(""));
        assert_eq!(quick.objects(engine, &source("20")).unwrap().len(), 20);
        assert_eq!(quick.objects(engine, &source("1000")), Err(Error::NeedsFullEffort));
        assert_eq!(quick.objects(engine, &source("90000")), Err(Error::NeedsFullEffort));
        assert_eq!(full.objects(engine, &source("1000")).unwrap().len(), 1000);
        assert_eq!(full.error(engine, &source("1001")), "line 2: more than the limit of 1000 objects");
    }
}

#[test]
fn lookups_are_counted() {
    let scene =
        (0..101).fold(Scene::with(""), |scene, name| scene.answering(&name.to_string(), Ok(json!({}))));
    let source =
        "{% for i in range(300) %}{% do lookup('v1', 'Secret', 'source', (i % N) | string) %}{% endfor %}";
    assert_eq!(scene.objects(Jinja, &source.replace('N', "100")), Ok(vec![]));
    assert_eq!(
        scene.error(Jinja, &source.replace('N', "101")),
        "line 1: more than the limit of 100 different lookups"
    );
}
