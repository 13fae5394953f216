//! The guard `Inputs`: one policy for all configs, which lists the labels and annotations that they read.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Policy, cel, named, resource_rule, validation};
use crate::core::configs::Config;
use crate::key::ConfigKey;
use crate::render::MetadataKey;

/// A write to a subresource can change labels too.
const RESOURCES: [&str; 3] = ["namespaces", "namespaces/status", "namespaces/finalize"];

pub fn policy(configs: &[(&ConfigKey, &Config)]) -> Policy {
    let (mut labels, mut annotations) = (BTreeMap::new(), BTreeMap::new());
    for (config_key, config) in configs {
        for key in config.revisions().flat_map(|revision| &revision.guarded_keys) {
            match key {
                MetadataKey::Label(key) => labels.entry(key).or_insert(*config_key),
                MetadataKey::Annotation(key) => annotations.entry(key).or_insert(*config_key),
            };
        }
    }
    let (mut variables, mut validations) = (Vec::new(), Vec::new());
    for (noun, readers) in [("label", labels), ("annotation", annotations)] {
        let entry = |(key, config): (&String, &ConfigKey)| {
            format!("{}: {}", cel::text(key), cel::text(&config.to_string()))
        };
        let entries: Vec<String> = readers.into_iter().map(entry).collect();
        let value = |object: &str| format!("{object}.metadata.?{noun}s[?key]");
        let (readers, changed) = (format!("variables.{noun}Readers"), format!("variables.{noun}sChanged"));
        variables.push(named(&format!("{noun}Readers"), format!("dyn({{{}}})", entries.join(", "))));
        variables.push(named(
            &format!("{noun}sChanged"),
            format!("{readers}.filter(key, {} != {})", value("object"), value("oldObject")),
        ));
        let message = format!(
            "string({readers}[{changed}[0]]) + ' reads the {noun} ' + string({changed}[0]) + ' and guards it. Ask a cluster admin to change it'"
        );
        validations.push(validation(&format!("size({changed}) == 0"), &message));
    }
    let spec = json!({
        "matchConstraints": {"resourceRules": [resource_rule("", &RESOURCES, &["UPDATE"])]},
        "matchConditions": [named("not-an-admin", "!authorizer.group('').resource('namespaces').check('patch').allowed()")],
        "variables": variables,
        "validations": validations,
    });
    Policy { name: "nsconfig-guard-inputs".into(), spec: Some(spec) }
}
