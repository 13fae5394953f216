//! The mistakes that a newcomer is most likely to make, as `nsconfig render` reports them.

use serde_json::json;

use crate::render::{config, note, render};

const SHOP: &str = "
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {tenant: 'true', replicas: '10', cost-center: a1}
";

/// Each mistake becomes line 6 of this template.
const QUOTA: &str = "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: compute}\nspec:\n  hard:\n    ";

/// Each row has the mistake, and the advice that its message gives.
const MISTAKES: [(&str, &str); 10] = [
    ("a: {{ namespace }}", "write `name` for the subject's name"),
    ("a: {{ labels.replicas * 2 }}", "convert it with `int`"),
    ("a: {{ params.memroy }}", "did you mean `memory`?"),
    ("a: {{ labels.cost-center }}", "is written `labels[\"cost-center\"]`"),
    ("a: {{ labels.team }}", "give it a `default`"),
    ("a: {{ lables.tenant }}", "did you mean `labels`?"),
    ("{{ params | to_yaml | indent(4) }}", "print the list or map itself"),
    ("a: {{ params.memory | quote }}", "a printed value needs no quoting"),
    ("a: {{ labels.team | default \"none\" }}", "arguments go in brackets"),
    ("a: {{ .Name }}", "set `templateEngine: Go`"),
];

#[test]
fn each_message_has_the_template_the_line_and_what_to_write() {
    for (mistake, advice) in MISTAKES {
        let mut config = config("quota", "Jinja", &[&note("fine", "a"), &format!("{QUOTA}{mistake}\n")]);
        config["spec"]["parameters"] = json!([{"name": "memory", "type": "Quantity", "default": "4Gi"}]);

        let run = render(&[&config.to_string(), SHOP], &[]);

        assert_eq!(run.code, 1, "{mistake}: {run:?}");
        for part in ["NamespaceConfig quota: template 1", ": line 6: ", advice] {
            assert!(run.stderr.contains(part), "{mistake}: {run:?}");
        }
    }
}
