//! Making text safe to show. Tenants write some of what ends up in logs, status and terminals.

use std::error::Error;

/// Makes text safe for a terminal. The escapes are JSON's, so a line of JSON keeps its meaning.
pub fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => escaped.push_str("\\n"),
            control if control.is_control() => escaped.push_str(&format!("\\u{:04x}", u32::from(control))),
            other => escaped.push(other),
        }
    }
    escaped
}

/// An error and its causes, each said once.
pub fn one_line(error: &(dyn Error + 'static)) -> String {
    let mut line = String::new();
    for cause in anyhow::Chain::new(error) {
        let (text, is_last) = match cause.downcast_ref() {
            // kube's own wording holds a dump of the whole Status.
            Some(kube::Error::Api(status)) => (status.message.clone(), true),
            Some(kube::Error::Service(_)) => ("no answer from the API server".to_owned(), false),
            _ => (cause.to_string(), false),
        };
        if !line.contains(&text) {
            line = if line.is_empty() { text } else { format!("{line}: {text}") };
        }
        if is_last {
            break;
        }
    }
    escape_controls(&line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_json_keeps_its_meaning() {
        let text = "a\n\x7f\u{85}";
        let line = escape_controls(&serde_json::to_string(text).unwrap());
        assert_eq!(serde_json::from_str::<String>(&line).unwrap(), text);
    }

    #[test]
    fn a_refusal_by_the_server_is_told_by_its_message() {
        let refusal = kube::Error::Api(kube::core::Status::failure("pods is forbidden", "Forbidden").boxed());
        let error = anyhow::Error::new(refusal).context("cannot list pods");
        assert_eq!(one_line(error.as_ref()), "cannot list pods: pods is forbidden");
    }
}
