//! A parameter with no usable value fails exactly the templates that read it.

use super::*;

const MESSAGE: &str = "annotation cpu is `lots`: not a quantity";

fn scene() -> Scene {
    let mut scene = Scene::with("cpu");
    scene.params.unusable.insert("cpu".into(), MESSAGE.into());
    scene
}

#[test]
fn a_template_that_reads_it_fails_with_its_message() {
    for (engine, source) in [
        (Jinja, "{{ params.cpu }}"),
        (Jinja, "{{ params[annotations.x] }}"),
        (Jinja, "{{ params.cpu | default(1) }}"),
        (Jinja, "{{ params.cpu is defined }}"),
        (Jinja, "{{ params.get('cpu', 1) }}"),
        (Jinja, "{{ params | attr('cpu') | default(1) }}"),
        (Jinja, "{{ 'cpu' in params }}"),
        (Jinja, "{% set p = params %}{% if p.cpu %}{% endif %}"),
        (Jinja, "{{ params }}"),
        (Jinja, "{{ params | to_json }}"),
        (Jinja, "{% for name in params %}{% endfor %}"),
        (Jinja, "{% for name, value in params.items() %}{% endfor %}"),
        (Jinja, "{{ lookup('v1', 'Secret', 'source', params.cpu) }}"),
        (Go, "{{ .Params.cpu }}"),
        (Go, "{{ index .Params .Annotations.x }}"),
        (Go, "{{ .Params.cpu | default 1 }}"),
        (Go, "{{ hasKey .Params \"cpu\" }}"),
        (Go, "{{ dig \"cpu\" 1 .Params }}"),
        (Go, "{{ pick .Params \"cpu\" }}"),
        (Go, "{{ with $p := .Params }}{{ if $p.cpu }}{{ end }}{{ end }}"),
        (Go, "{{ .Params }}"),
        (Go, "{{ toJson .Params }}"),
        (Go, "{{ toYaml .Params }}"),
        (Go, "{{ toToml .Params }}"),
        (Go, "{{ (deepCopy .Params).cpu }}"),
        (Go, "{{ (merge (dict) .Params).cpu }}"),
        (Go, "{{ range .Params }}{{ end }}"),
        (Go, "{{ lookup \"v1\" \"Secret\" \"source\" (toString .Params.cpu) }}"),
    ] {
        let scene = scene();
        let context = scene.context();
        let result = Template::compile(engine, source, false).unwrap().objects(&context);
        let error = Error::UnusableParameter { name: "cpu".into(), message: MESSAGE.into() };
        assert_eq!(result, Err(error), "{source}");
        assert_eq!(context.lookups.asked(), [], "{source}");
    }
}

#[test]
fn a_template_that_does_not_read_it_renders() {
    for (engine, source) in [
        (Jinja, "{{ params.count }}"),
        (Jinja, "{{ params.get('count') }}"),
        (Jinja, "{% if params and 'count' in params %}2{% endif %}"),
        (Jinja, "{% macro m(p) %}{{ p.count }}{% endmacro %}{{ m(params) }}"),
        (Jinja, "{{ params.count if params.on else params.cpu }}"),
        (Go, "{{ .Params.count }}"),
        (Go, "{{ with .Params }}{{ index . \"count\" }}{{ end }}"),
        (Go, "{{ (pick .Params \"count\").count }}"),
        (Go, "{{ (omit .Params \"cpu\").count }}"),
        (Go, "{{ if .Params.on }}2{{ else }}{{ .Params.cpu }}{{ end }}"),
    ] {
        assert_eq!(scene().text(engine, source).as_deref(), Ok("2"), "{source}");
    }
}
