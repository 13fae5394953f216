//! The YAML reader, against kubectl's results and on hostile text.

use super::*;

/// The cases are model-written, and their results are those of sigs.k8s.io/yaml.
#[test]
fn reads_what_kubectl_reads() {
    let mut wrong = Vec::new();
    for line in include_str!("../../../tests/data/yaml.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let documents = read(case["yaml"].as_str().unwrap());
        let first = documents.map(|documents| documents.into_iter().next().unwrap_or_default());
        if first.as_ref().ok() != case.get("json") {
            wrong.push(format!("{line}\n  gives {first:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn reads_every_document() {
    let documents = read("a: 1\n---\n---\n- b\n...\n").unwrap();
    assert_eq!(Value::from(documents), serde_json::json!([{"a": 1}, null, ["b"]]));
}

#[test]
fn errors_name_the_line_and_quote_nothing() {
    for (text, message) in [
        ("a: 1\nb: !!int hunter2\n", "line 2: invalid YAML: a value does not fit its tag"),
        ("a: 1\n\nb: @hunter2\n", "line 3: invalid YAML: a value starts with a reserved character"),
        ("a: 1\nb: x\0y\n", "line 2: invalid YAML: control characters are not allowed"),
    ] {
        assert_eq!(read(text).unwrap_err().to_string(), message);
    }
}

#[test]
fn nesting_and_aliases_are_bounded() {
    let chain = |item: fn(usize) -> String| {
        (1..200).fold("k0: &a0 x\n".to_owned(), |text, n| text + &format!("k{n}: &a{n} {}\n", item(n - 1)))
    };
    let long = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a, ".repeat(1000));
    for (text, limit) in [
        ("[".repeat(100_000), "limit"),
        ("- ".repeat(100_000), "limit of 100"),
        (chain(|n| format!("[*a{n}]")), "limit of 100"),
        (chain(|n| format!("[*a{n}, *a{n}, *a{n}]")), "aliases expanded"),
        (long, "aliases expanded"),
        ("&a [*a]".to_owned(), "alias"),
    ] {
        let message = read(&text).unwrap_err().to_string();
        assert!(message.contains(limit), "{message}");
    }
}

#[test]
fn arbitrary_text_is_read_or_refused_with_one_of_its_lines() {
    let pieces = [
        "a",
        "0",
        "0x",
        "1e9",
        "é",
        ": ",
        ":",
        "- ",
        "? ",
        "\n",
        "\n  ",
        "\r",
        "\t",
        " ",
        "[",
        "]",
        "{",
        "}",
        ",",
        "&a ",
        "*a",
        "<<",
        "!!int ",
        "!!binary ",
        "!",
        "|",
        ">-",
        "|2",
        "'",
        "\"",
        "\\",
        "\\u",
        "#",
        "---",
        "...",
        "%YAML 1.1",
        "\u{feff}",
        "\u{2028}",
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let text: String = (0..random.usize(..14)).map(|_| random.choice(pieces).unwrap()).collect();
        if let Err(error) = read(&text) {
            let lines = 1..=text.split('\n').count();
            assert!(
                matches!(error, Error::Failed { line: Some(line), .. } if lines.contains(&line)),
                "{text:?}"
            );
        }
    }
}
