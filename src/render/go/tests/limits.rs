//! No template can crash the engine, exhaust memory or run long. Tests run on a 2 MiB stack.

use std::rc::Rc;

use super::{MORE, SAMPLE, cases, function_names, render};
use crate::render::go::meter::Meter;
use crate::render::go::value::{DictType, Value};
use crate::render::{Effort, Error};

const STEPS: &str = "steps";
const VALUE: &str = "limit of 4 MiB";
const MEMORY: &str = "MiB of memory";
const DEPTH: &str = "nest deeper";

/// Declares `$big`, a string of 1 MB.
const BIG: &str = r#"{{ $big := repeat 1000000 "a" }}"#;
/// Declares `$wide`, which takes little memory and has 2^60 leaves.
const WIDE: &str =
    r#"{{ $wide := dict "a" "" }}{{ range 60 }}{{ $wide = dict "a" $wide "b" $wide }}{{ end }}"#;
/// Declares `$loop`, which holds itself.
const LOOP: &str = r#"{{ $loop := dict }}{{ $_ := set $loop "a" $loop }}"#;

fn assert_refused(prelude: &str, cases: &[(&str, &str)]) {
    for (source, limit) in cases {
        let refusal = render(&format!("{prelude}{source}"), Effort::Full).map(|printed| printed.text.len());
        let named = matches!(&refusal, Err(Error::Failed { line: Some(_), cause }) if cause.contains(limit));
        assert!(named, "{source:.200}: {refusal:?}");
    }
}

#[test]
fn long_loops_run_out_of_steps() {
    assert_refused(
        BIG,
        &[
            ("{{ range 100000 }}{{ range 100000 }}{{ end }}{{ end }}", STEPS),
            ("{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}", STEPS),
            ("{{ range 100000 }}{{ $_ := sha256sum $big }}{{ end }}", STEPS),
            ("{{ until 100000 | uniq }}", STEPS),
            (r#"{{ regexMatch "(a{1,30}){1,30}b" $big }}"#, STEPS),
            (r#"{{ regexFindAll ".*b|a" $big -1 }}"#, STEPS),
            ("{{ seq 9223372036854775807 }}", VALUE),
        ],
    );
}

/// Reading the word again from each letter would take hours.
#[test]
fn a_replacement_that_is_one_long_word_is_read_once() {
    let source = format!(r#"{BIG}{{{{ regexReplaceAll "x" "xx" (print "${{" $big " $0") | len }}}}"#);
    assert_eq!(render(&source, Effort::Full).unwrap().text, "2000008");
}

#[test]
fn large_values_are_refused_before_they_are_made() {
    assert_refused(
        BIG,
        &[
            (r#"{{ repeat 2000000000 "a" }}"#, VALUE),
            (r#"{{ repeat 9223372036854775807 "ab" }}"#, VALUE),
            ("{{ until 9223372036854775807 }}", VALUE),
            (r#"{{ indent 9223372036854775807 "a" }}"#, VALUE),
            (r#"{{ repeat 100000 "\n" | nindent 100000 }}"#, VALUE),
            (r#"{{ printf "%9999999d" 1 }}"#, VALUE),
            (r#"{{ printf "%1000000v" (until 10000) }}"#, VALUE),
            (r#"{{ replace "a" $big $big }}"#, VALUE),
            (r#"{{ regexReplaceAll ".+" $big "$0$0$0$0$0" }}"#, VALUE),
            ("{{ join $big (until 10000) }}", VALUE),
            ("{{ wrapWith 1 $big $big }}", VALUE),
            (r#"{{ splitList "" $big }}"#, VALUE),
            ("{{ range 99 }}{{ $big = print $big $big }}{{ end }}", VALUE),
            ("{{ $l := list 1 }}{{ range 99 }}{{ $l = concat $l $l }}{{ end }}", VALUE),
            (r#"{{ regexMatch `(\pL{100}){10}` "a" }}"#, "regular expression is larger"),
            ("{{ range 4 }}{{ $big }}{{ end }}", "limit of 3 MiB"),
            (r#"{{ range 1000000 }}{{ "" }}{{ end }}"#, "pieces"),
        ],
    );
}

#[test]
fn values_in_use_are_limited_in_total() {
    assert_refused(
        BIG,
        &[
            ("{{ $l := list }}{{ range 99 }}{{ $l = append $l (print $big .) }}{{ end }}", MEMORY),
            ("{{ $l := list }}{{ range 1000000 }}{{ $l = list $l }}{{ end }}", MEMORY),
            (
                r#"{{ $d := dict }}{{ range 1000000 }}{{ $next := dict -}}
                   {{ $_ := set $d "a" $next }}{{ $_ := set $next "b" $d }}{{ $d = $next }}{{ end }}"#,
                MEMORY,
            ),
            (r#"{{ print "[" (repeat 100000 `{"":0},`) "0]" | fromJsonArray }}"#, MEMORY),
            (r#"{{ repeat 100000 "- a: b\n" | fromYamlArray }}"#, MEMORY),
        ],
    );
}

#[test]
fn shared_structure_does_not_blow_up() {
    assert_refused(
        WIDE,
        &[
            ("{{ $wide }}", VALUE),
            ("{{ toJson $wide }}", VALUE),
            ("{{ toToml $wide }}", VALUE),
            ("{{ toYaml $wide }}", MEMORY),
            ("{{ deepCopy $wide }}", MEMORY),
            ("{{ deepEqual $wide $wide }}", STEPS),
            ("{{ merge $wide $wide }}", STEPS),
        ],
    );
}

#[test]
fn endless_recursion_reaches_the_limit_on_depth() {
    let walks = ["print", "toJson", "toYaml", "toToml", "deepCopy", "deepEqual $loop", "merge $loop"];
    for walk in walks {
        assert_refused(LOOP, &[(&format!("{{{{ {walk} $loop }}}}"), DEPTH)]);
    }
    let (deep_regex, deep_list) = ("(?:a".repeat(13) + &")*".repeat(13), "[".repeat(99) + &"]".repeat(99));
    for work in [
        String::new(),
        "{{ range 1 }}{{ with 1 }}{{ template \"t\" }}{{ end }}{{ end }}".into(),
        format!("{{{{ {}1{} }}}}", "print (".repeat(99), ")".repeat(99)),
        format!("{{{{ mustRegexMatch (print `{deep_regex}` .) `a` }}}}"),
        format!("{{{{ fromYamlArray `{deep_list}` | len }}}}{{{{ fromJsonArray `{deep_list}` | len }}}}"),
    ] {
        let source = format!(
            r#"{{{{ define "t" }}}}{work}{{{{ template "t" add1 . }}}}{{{{ end }}}}{{{{ template "t" 0 }}}}"#
        );
        assert_refused("", &[(&source, DEPTH)]);
    }
    for opening in ["{{ if 1 }}", "{{ if 0 }}{{ else }}", "{{ block \"b\" 1 }}"] {
        assert_refused("", &[(&opening.repeat(10_000), DEPTH)]);
    }
    assert_refused("{{ ", &[(&format!("{} }}}}", "(".repeat(100_000)), DEPTH)]);
}

#[test]
fn large_but_sensible_templates_need_only_full_effort() {
    for (source, length) in [
        ("{{ range 100000 }}a{{ end }}".into(), 100_000),
        (r#"{{ repeat 2000000 "a" | b64enc }}"#.into(), 2_666_668),
        ("{{ $l := list }}{{ range 1500 }}{{ $l = append $l . }}{{ end }}{{ len $l }}".into(), 4),
        (r#"{{ range 2000 }}{{ regexReplaceAll "[0-9]+" (print "user-" .) "" }}{{ end }}"#.into(), 10_000),
        (format!("{{{{ if 0 }}}}{}{{{{ else }}}}a{{{{ end }}}}", "{{ else if not 1 }}".repeat(13_000)), 1),
        (format!("{{{{ 1{} }}}}", "|not".repeat(60_000)), 4),
    ] as [(String, _); _]
    {
        assert_eq!(render(&source, Effort::Quick).unwrap_err(), Error::NeedsFullEffort, "{source:.200}");
        assert_eq!(
            render(&source, Effort::Full).map(|printed| printed.text.len()),
            Ok(length),
            "{source:.200}"
        );
    }
}

#[test]
fn a_dict_that_holds_itself_is_freed_with_the_render() {
    let meter = Meter::new(Effort::Quick);
    let dict = meter.new_empty_dict(DictType::Any).unwrap();
    meter.insert(&dict, meter.new_bytes("a").unwrap(), Value::Dict(dict.clone())).unwrap();
    let watcher = Rc::downgrade(&dict);
    drop((dict, meter));
    assert!(watcher.upgrade().is_none());
}

/// Whatever `source` is, it ends in an error with a line, or in output that its spans cover.
fn assert_ends_well(source: &str) {
    match render(source, Effort::Quick) {
        Ok(printed) => {
            let end = printed
                .spans
                .iter()
                .try_fold(0, |at, span| (span.range.start == at).then_some(span.range.end));
            assert_eq!(end, Some(printed.text.len()), "{source}");
        }
        Err(error) => assert!(!matches!(error, Error::Failed { line: None, .. }), "{source}: {error}"),
    }
}

#[test]
fn damaged_templates_end_well() {
    let mut random = fastrand::Rng::with_seed(1);
    let sources: Vec<Vec<char>> = cases(SAMPLE)
        .chain(cases(MORE))
        .map(|case| case["template"].as_str().unwrap().chars().collect())
        .collect();
    for _ in 0..5_000 {
        let mut source = random.choice(&sources).unwrap().clone();
        for _ in 0..random.usize(1..4) {
            let donor = random.choice(&sources).unwrap();
            let piece = donor.iter().skip(random.usize(..donor.len())).take(random.usize(..8));
            let start = random.usize(..=source.len());
            source.splice(start..source.len().min(start + random.usize(..4)), piece.copied());
        }
        assert_ends_well(&String::from_iter(source));
    }
}

#[test]
fn functions_end_well_whatever_their_arguments() {
    const VALUES: &str = r#"0 1 -1 5 9223372036854775807 -9223372036854775808 1e308 5e-324 nil true ""
        . .Labels .Labels.nope .CreationTimestamp .DeletionTimestamp
        $loop list (list|list) (semver|"1") (float64|"nan")"#;
    const PIECES: &str =
        r#"a A é \xff 😀 \n \x20 \\ % * . , : - / ( ) [ ] { } $ ^ ? = & 0 1 999999999 d v e \""#;
    let mut random = fastrand::Rng::with_seed(2);
    let values: Vec<_> = VALUES.split_whitespace().map(|value| value.replace('|', " ")).collect();
    let pieces: Vec<_> = PIECES.split(' ').collect();
    let others =
        ["printf", "index", "eq", "lt", "html", ".CreationTimestamp.Format", ".CreationTimestamp.AddDate"];
    for name in function_names().chain(others) {
        for _ in 0..100 {
            let mut source = format!("{LOOP}{{{{ {name}");
            for _ in 0..random.usize(1..4) {
                let text: String = (0..random.usize(..8)).map(|_| *random.choice(&pieces).unwrap()).collect();
                source += &if random.bool() {
                    format!(" \"{text}\"")
                } else {
                    format!(" {}", random.choice(&values).unwrap())
                };
            }
            assert_ends_well(&(source + " }}"));
        }
    }
}
