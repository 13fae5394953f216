//! Whether a refused update may be about an immutable field, so that only a new object can have the change.
//!
//! The answer can lead to a deletion, so a refusal that could mean anything else is a no. "The volume may not
//! shrink" is such a refusal: deleting a database to make its volume smaller is never what was meant.

use serde_json::Value;

use super::{Call, Server, Verb};
use crate::catalog::Endpoint;
use crate::key::{Kind, ObjectKey, items, text};
use crate::refusal::Refusal;

pub async fn may_be_immutable(server: &impl Server, endpoint: &Endpoint, refusal: &Refusal) -> bool {
    let fields = &refusal.invalid_fields;
    // An admission policy that forbids updates names no field, and a deletion would get round it.
    if refusal.code != 422 || fields.is_empty() || !fields.iter().all(|field| is_content(field)) {
        return false;
    }
    if refusal.message.contains("is immutable") {
        return true;
    }
    // A webhook's rules are unknown, so it has to say so in words.
    if refusal.message.starts_with("admission webhook") {
        return false;
    }
    if endpoint.is_built_in {
        return true;
    }
    match read_crd(server, endpoint).await {
        Ok(crd) => fields.iter().all(|field| is_fixed_by_rule(schema_of(&crd, endpoint), field)),
        // A kind without a CRD belongs to an aggregated API, which validates as the API server does.
        Err(refusal) => refusal.code == 404,
    }
}

/// Invalid metadata may be what others have added, and the status is never ours.
fn is_content(field: &str) -> bool {
    !matches!(field.split(['.', '[']).next(), Some("metadata" | "status"))
}

async fn read_crd(server: &impl Server, endpoint: &Endpoint) -> Result<Value, Refusal> {
    let crds = Endpoint::built_in(Kind::CRD, "customresourcedefinitions", false);
    let key =
        ObjectKey::new(crds.kind.clone(), "", &format!("{}.{}", endpoint.plural, endpoint.kind.group()));
    server
        .call(Call { verb: Verb::Get, endpoint: &crds, key: &key, body: Value::Null, is_dry_run: false })
        .await
}

fn schema_of<'a>(crd: &'a Value, endpoint: &Endpoint) -> &'a Value {
    let (_, version) = endpoint.api_version.split_once('/').unwrap_or_default();
    let served = items(&crd["spec"]["versions"]).iter().find(|served| served["name"] == version);
    served.map_or(&Value::Null, |served| &served["schema"]["openAPIV3Schema"])
}

/// Whether the CEL rules on `field` and on its parents hold it equal to its old value, and do not merely order the two.
fn is_fixed_by_rule(schema: &Value, field: &str) -> bool {
    let mut nodes = vec![schema];
    let mut node = schema;
    for segment in field.split(['.', '[']) {
        node = match &node["properties"][segment] {
            Value::Null if node["items"].is_object() => &node["items"],
            Value::Null => &node["additionalProperties"],
            property => property,
        };
        nodes.push(node);
    }
    let rules = nodes.iter().flat_map(|node| items(&node["x-kubernetes-validations"]));
    let transitions: Vec<&str> =
        rules.map(|rule| text(rule, "/rule")).filter(|rule| rule.contains("oldSelf")).collect();
    transitions.iter().any(|rule| rule.contains("=="))
        && transitions.iter().all(|rule| !rule.contains(['<', '>']))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_rule_of_equality_makes_a_field_immutable() {
        let ruled = |rule: &str| json!({"x-kubernetes-validations": [{"rule": rule}]});
        let mut placement = ruled("self.zone == oldSelf.zone");
        placement["properties"] = json!({"zone": {}});
        let fields = json!({
            "class": ruled("self == oldSelf"),
            "size": ruled("self >= oldSelf"),
            "users": ruled("oldSelf.all(user, user in self)"),
            "name": ruled("self == self.lowerAscii()"),
            "placement": placement,
            "disks": {"items": {"properties": {"id": ruled("self == oldSelf")}}},
        });
        let schema = json!({"properties": {"spec": {"properties": fields}}});

        for (field, expected) in [
            ("spec.class", true),
            ("spec.placement.zone", true),
            ("spec.disks[0].id", true),
            ("spec.size", false),
            ("spec.users", false),
            ("spec.name", false),
            ("spec.unknown", false),
        ] {
            assert_eq!(is_fixed_by_rule(&schema, field), expected, "{field}");
        }
    }
}
