//! A Quantity parameter is an amount, and other text is never taken for a number.

use super::*;
use crate::quantity::Quantity;

fn scene() -> Scene {
    let mut scene = Scene::with("4Gi").with_amounts(&[("cpu", "4"), ("memory", "1536Mi"), ("none", "0")]);
    // This is an optional parameter with no value.
    scene.params.quantities.insert("absent".into());
    scene
}

fn print(expression: &str) -> Result<String, Error> {
    scene().text(Jinja, &format!("{{{{ {expression} }}}}"))
}

#[track_caller]
fn assert_prints(cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        assert_eq!(print(expression).as_deref(), Ok(*expected), "{expression}");
    }
}

#[track_caller]
fn assert_refused(expressions: &[&str], advice: &str) {
    for expression in expressions {
        let error = print(expression).expect_err(expression).to_string();
        assert!(error.contains(advice), "{expression}: {error}");
    }
}

#[test]
fn arithmetic_works_with_numbers_amounts_and_quantity_text() {
    assert_prints(&[
        ("params.cpu * 2", "8"),
        ("2 * params.cpu", "8"),
        ("params.cpu + params.cpu", "8"),
        ("params.cpu + 0.1 + 0.2", "4300m"),
        ("params.cpu - '500m'", "3500m"),
        ("'1Gi' + params.memory", "2560Mi"),
        ("params.memory + annotations.x", "5632Mi"),
        ("params.cpu * labels.n", "12"),
        ("params.cpu * params.count", "8"),
        ("params.cpu * '1Gi'", "4Gi"),
        ("params.memory * 1.5", "2304Mi"),
        ("params.memory / 3", "512Mi"),
        ("params.cpu / 3", "1333333334n"),
        ("params.cpu // 3", "1"),
        ("params.memory % '1Gi'", "512Mi"),
        ("-params.memory", "-1536Mi"),
        ("(1 - params.cpu) | abs", "3"),
        ("(annotations.x | quantity) * 2", "8Gi"),
        ("0.5 | quantity", "500m"),
        ("params.memory | quantity_round('1Gi')", "2Gi"),
        ("(params.cpu / 3) | quantity_round('100m')", "1400m"),
        ("('1Gi' | quantity_add('1Gi')) * 2", "4Gi"),
        ("params.cpu | quantity_mul(1.5)", "6"),
    ]);
}

#[test]
fn amounts_compare_by_value() {
    assert_prints(&[
        ("params.cpu > 16", "false"),
        ("16 > params.cpu", "true"),
        ("params.cpu < '16'", "true"),
        ("'1Gi' < params.memory <= '1.5Gi'", "true"),
        ("params.cpu == 4 and params.cpu == '4' and params.cpu == '4000m'", "true"),
        ("params.cpu != 'four'", "true"),
        ("params.cpu in [2, 4]", "true"),
        ("params.cpu is gt(16)", "false"),
        ("[params.cpu, 16] | min", "4"),
        ("([params.cpu, '16'] | max) * 2", "32"),
        ("[params.memory, '1Gi', '512Mi'] | sum", "3Gi"),
        ("[{'a': params.cpu}, {'a': 1}] | sum(attribute='a')", "5"),
        ("['10', params.cpu, '500m'] | sort | join(' ')", "500m 4 10"),
        ("['10', '9'] | map('quantity') | select('gt', 9) | join", "10"),
        ("'some' if params.none else 'none'", "none"),
        ("[params.none | bool, params.cpu | bool]", "[false,true]"),
    ]);
}

#[test]
fn an_amount_becomes_a_number_where_asked() {
    assert_prints(&[
        ("(params.memory / '512Mi') is number", "true"),
        ("params.memory / ('1Gi' | quantity)", "1.5"),
        ("(params.memory / params.memory) | to_json", "1"),
        ("params.memory | int", "1610612736"),
        ("(params.cpu / 8) | float", "0.5"),
        ("(params.cpu / 8) | int", "0"),
    ]);
}

#[test]
fn an_amount_still_passes_for_text() {
    assert_prints(&[
        ("params.cpu ~ params.cpu", "44"),
        ("params.cpu + ' cores'", "4 cores"),
        ("'cpu-' + params.cpu", "cpu-4"),
        ("params.cpu + 'Gi'", "4Gi"),
        ("params.memory | lower", "1536mi"),
        ("params.memory | replace('Mi', 'm')", "1536m"),
        ("params.memory.endswith('Mi')", "true"),
        ("params.memory[:-2]", "1536"),
        ("'Mi' in params.memory", "true"),
        ("params.memory | length", "6"),
        ("params.cpu is string", "true"),
        ("{'4': 'small'}[params.cpu]", "small"),
        ("(params.cpu * 2) | to_json", "\"8\""),
    ]);
    assert_eq!(scene().body(Jinja, "a: {{ params.cpu * 2 }}"), Ok(json!({"a": "8"})));
}

#[test]
fn an_amount_stays_one_wherever_it_is_passed() {
    for source in [
        "{% set a = params.cpu %}{{ a * 2 }}",
        "{% set n = namespace(a=params.cpu) %}{{ n.a * 2 }}",
        "{% macro twice(a) %}{{ a * 2 }}{% endmacro %}{{ twice(params.cpu) }}",
        "{% for key, a in params.items() if key == 'cpu' %}{{ a * 2 }}{% endfor %}",
        "{{ (params | combine({})).cpu * 2 }}",
        "{{ params.get('cpu') * 2 }}",
        "{{ (labels.no | default(params.cpu) | required) * 2 }}",
        "{{ true | ternary(params.cpu, 1) * 2 }}",
    ] {
        assert_eq!(scene().text(Jinja, source).as_deref(), Ok("8"), "{source}");
    }
}

#[test]
fn other_text_is_not_taken_for_a_number() {
    for expression in [
        "labels.n * 2",
        "2 * annotations.x",
        "labels.n > 16",
        "16 <= labels.n",
        "labels.n is lt(16)",
        "[labels.n, 16] | max",
        "labels.n + 1",
        "labels.n / 2",
        "(labels.no | default('2')) * 2",
        "(labels.no or '2') * 2",
        "(params.cpu | string) * 2",
    ] {
        let error = print(expression).unwrap_err().to_string();
        assert!(error.contains("`int`") && error.contains("`quantity`"), "{expression}: {error}");
    }
    assert_prints(&[("'0' * params.count", "00"), ("'-' * 3", "---"), ("name * 2", "teamteam")]);
}

#[test]
fn what_no_amount_can_do_is_an_error() {
    for (expression, cause) in [
        ("params.cpu / 0", "division by zero"),
        ("params.cpu / params.none", "division by zero"),
        ("params.cpu % 0", "division by zero"),
        ("params.memory * 1e30", "too large"),
        ("params.cpu * name", "not a quantity"),
        ("params.cpu > name", "not a quantity"),
        ("params.cpu + [1]", "expected an amount"),
        ("params.cpu + labels.no", "is undefined"),
        ("params.cpu ** 2", "use `int` first"),
        ("params.cpu | round", "quantity_round"),
        ("params.cpu | quantity_round(0)", "above zero"),
        ("'8GB' | quantity", "did you mean `8G` or `8Gi`?"),
    ] {
        let error = print(expression).unwrap_err().to_string();
        assert!(error.contains(cause), "{expression}: {error}");
    }
}

#[test]
fn arithmetic_is_exact_beyond_the_digits_of_a_float() {
    let source = "{{ params.a + params.b }} {{ params.a - params.b }} {{ params.a * 7 / 7 }}";
    let template = Template::compile(Jinja, source, false).unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..300 {
        let (a, b) = (random.i128(..) >> 30, random.i128(..) >> 30);
        let scene = Scene::with("").with_amounts(&[("a", &format!("{a}n")), ("b", &format!("{b}n"))]);
        let printed = template.text(&scene.context()).unwrap();
        let nanos: Vec<_> =
            printed.split(' ').map(|text| text.parse::<Quantity>().unwrap().nanos()).collect();
        assert_eq!(nanos, [a + b, a - b, a]);
    }
}

#[test]
fn rounding_only_the_factor_is_refused() {
    assert_refused(
        &[
            "params.memory * 1.5 | quantity_round('1Gi')",
            "params.memory * params.count | quantity_round('1Gi')",
            "params.cpu * 1.5 | quantity_round(1)",
        ],
        "write `(a * b) | quantity_round(…)`",
    );
    assert_prints(&[
        ("(params.memory * 1.5) | quantity_round('1Gi')", "3Gi"),
        ("1.5 | quantity | quantity_round(1)", "2"),
    ]);
}

#[test]
fn the_stray_digits_of_a_float_do_not_round_an_amount_up() {
    assert_prints(&[
        ("('100Gi' | quantity * (1 + 14/100)) | quantity_round('1Gi')", "114Gi"),
        ("10 | quantity * (1 - 0.7)", "3"),
        ("(1 - 0.94) * 100 | quantity", "6"),
        ("'10Gi' | quantity * (1 - 0.9)", "1Gi"),
        ("'10' | quantity_mul(1 - 0.7)", "3"),
        ("params.cpu + (1 - 0.7)", "4300m"),
        ("3 | quantity * (2 / 3)", "2"),
    ]);
}

#[test]
fn a_quotient_is_rounded_up_before_it_is_multiplied() {
    assert_prints(&[("params.cpu / 3 * 3", "4000000002n"), ("params.cpu * 3 / 3", "4")]);
}

#[test]
fn the_default_of_a_quantity_parameter_is_an_amount() {
    assert_prints(&[
        ("params.absent | default('2') + params.absent | default('2')", "4"),
        ("params.absent | default('1Gi') + '512Mi'", "1536Mi"),
        ("params.absent | default('4') > '16'", "false"),
        ("params.absent | default(1) + '500m'", "1500m"),
        ("params['absent'] | d('2') * 2", "4"),
        ("params.get('absent', '2') * 2", "4"),
        ("params.absent | default(labels.n) * 2", "6"),
        ("params.absent | default(labels.no) | default('2') * 2", "4"),
        ("params.absent | default('1' if labels.env == 'dev' else '2') * 2", "2"),
        ("params.cpu | default('2') * 2", "8"),
    ]);
    let source = "{% macro m() %}{{ params.absent | default('2') * 2 }}{% endmacro %}{{ m() }}";
    assert_eq!(scene().text(Jinja, source).as_deref(), Ok("4"));
}

#[test]
fn any_other_default_stays_as_it_is() {
    assert_prints(&[
        ("params.absent | default(none)", "null"),
        ("params.absent | default('unlimited')", "unlimited"),
        ("params.other | default('007')", "007"),
        ("('007' if params.on else params.absent) | default('2')", "007"),
        ("labels.no | default('007', params.absent)", "007"),
    ]);
    let source = "{% set params = {} %}{{ params.absent | default('007') }}";
    assert_eq!(scene().text(Jinja, source).as_deref(), Ok("007"));
}

#[test]
fn text_with_a_unit_is_not_repeated_joined_or_ordered() {
    assert_refused(
        &[
            "'2Gi' * params.count",
            "annotations.x + '1Gi'",
            "annotations.x + '0.5Gi'",
            "labels.n + '50m'",
            "annotations.x > '16Gi'",
            "labels.n is gt('500m')",
            "['2Gi', '10Gi'] | max",
            "['2', '500m'] | sort",
        ],
        "with `quantity`",
    );
    assert_refused(&["params.memory + '1GB'", "'1GB' + params.memory"], "did you mean `1G` or `1Gi`?");
    assert_prints(&[
        ("'2Gi' | quantity * params.count", "4Gi"),
        ("annotations.x | quantity > '16Gi'", "false"),
        ("['2Gi', '10Gi'] | map('quantity') | max", "10Gi"),
    ]);
}

#[test]
fn ordinary_text_is_still_joined_and_ordered() {
    assert_prints(&[
        ("'1m' + name", "1mteam"),
        ("annotations.x + '-1'", "4Gi-1"),
        ("annotations.x ~ '1Gi'", "4Gi1Gi"),
        ("labels.n + 'Gi'", "3Gi"),
        ("labels.n + '00m'", "300m"),
        ("labels.n + labels.n", "33"),
        ("['3m', name, '10'] | sort | join(' ')", "10 3m team"),
        ("['2Gi'] | max", "2Gi"),
    ]);
}

#[test]
fn an_amount_with_a_suffix_takes_no_second_unit() {
    for source in [
        "{{ params.cpu * 1000 }}m",
        "{{ params.cpu * 0.3 }}Gi\n",
        "-Xmx{{ params.memory }}g -server",
        "{{ params.memory }}{{ 'MB' }}",
        "{{ (params.cpu * 1000) ~ 'm' }}",
        "{{ params.cpu * 0.3 + 'Gi' }}",
    ] {
        let error = scene().text(Jinja, source).expect_err(source).to_string();
        assert!(error.contains("* \"1Gi\"`") && error.contains("| int`"), "{source}: {error}");
    }
    for (source, expected) in [
        ("{{ params.cpu * 2 }}Gi", "8Gi"),
        ("{{ (params.cpu * 1000) | int }}m", "4000m"),
        ("{{ params.cpu * 0.25 * '1Gi' }}", "1Gi"),
        ("{{ params.memory }}B", "1536MiB"),
        ("{{ params.memory }}max {{ params.memory }} m", "1536Mimax 1536Mi m"),
    ] {
        assert_eq!(scene().text(Jinja, source).as_deref(), Ok(expected), "{source}");
    }
}

#[test]
fn go_has_functions_for_amounts() {
    for (action, expected) in [
        ("quantitySub .Params.memory \"512Mi\"", "1Gi"),
        (".Params.memory | quantitySub \"512Mi\"", "1Gi"),
        ("quantityCmp .Params.cpu 16", "-1"),
        ("quantityCmp .Params.cpu \"4000m\"", "0"),
        ("gt (quantityCmp .Params.memory \"1Gi\") 0", "true"),
        ("quantityRound .Params.memory \"1Gi\"", "2Gi"),
        (".Params.memory | quantityRound \"1Gi\"", "2Gi"),
    ] {
        assert_eq!(scene().text(Go, &format!("{{{{ {action} }}}}")).as_deref(), Ok(expected), "{action}");
    }
    assert!(scene().error(Go, "{{ quantityRound 1 0 }}").contains("above zero"));
    assert!(scene().error(Go, "{{ quantitySub .Name 1 }}").contains("not a quantity"));
}
