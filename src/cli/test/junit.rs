//! Results in JUnit's XML, which CI systems show.

use super::Outcome;
use crate::text::escape_controls;

pub fn report(outcomes: &[Outcome]) -> String {
    let mut lines = vec![
        r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned(),
        format!("<testsuites {}>", counts(outcomes)),
    ];
    for of_file in outcomes.chunk_by(|a, b| a.file == b.file) {
        lines.push(format!(r#"  <testsuite name="{}" {}>"#, escape(&of_file[0].file), counts(of_file)));
        lines.extend(of_file.iter().map(case));
        lines.push("  </testsuite>".into());
    }
    lines.push("</testsuites>".into());
    lines.join("\n")
}

fn counts(outcomes: &[Outcome]) -> String {
    let failures = outcomes.iter().filter(|outcome| !outcome.complaints.is_empty()).count();
    format!(r#"tests="{}" failures="{failures}""#, outcomes.len())
}

fn case(Outcome { file, name, complaints }: &Outcome) -> String {
    let opening = format!(r#"    <testcase classname="{}" name="{}""#, escape(file), escape(name));
    let Some(first) = complaints.first() else { return format!("{opening}/>") };
    let details: Vec<String> = complaints.iter().map(|line| escape(line)).collect();
    format!(r#"{opening}><failure message="{}">{}</failure></testcase>"#, escape(first), details.join("\n"))
}

/// XML has no way to spell most control characters, nor the two noncharacters.
fn escape(text: &str) -> String {
    let printable = escape_controls(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    printable.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
