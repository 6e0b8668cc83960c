//! The SAM template as JSON, with `!Ref X` as `{"!Ref": "X"}`.

use serde_json::Value;

pub(crate) fn template() -> Value {
    let mut yaml: serde_yaml_ng::Value =
        serde_yaml_ng::from_str(include_str!("../../../infra/template.yaml")).unwrap();
    // Twice, since an alarm may take its keys from one that takes some from a third.
    yaml.apply_merge().unwrap();
    yaml.apply_merge().unwrap();
    serde_json::to_value(yaml).unwrap()
}

/// The resources of one type, by logical id.
pub(crate) fn resources(kind: &str) -> Vec<(String, Value)> {
    let all = template()["Resources"].as_object().unwrap().clone();
    let found: Vec<_> = all
        .into_iter()
        .filter(|(_, resource)| resource["Type"] == kind)
        .collect();
    assert!(!found.is_empty(), "the template has no {kind}");
    found
}

/// `EventsDeadLetterQueue` is `events-dead-letter` locally.
pub(crate) fn local_name(logical_id: &str) -> String {
    let name = logical_id
        .trim_end_matches(".Arn")
        .trim_end_matches("Table")
        .trim_end_matches("Queue");
    let name = name.replace("DeadLetter", "-dead-letter").to_lowercase();
    match name.strip_prefix("ordered") {
        Some(rest) => format!("ordered-{rest}.fifo"),
        None => name,
    }
}
