//! Whether a schema names a field of the data.

use std::{collections::HashSet, sync::Arc};

use serde_json::Value;

/// The keywords whose schemas describe the same place, as a filter sees it. A filter looks through
/// lists.
const SAME_PLACE: [&str; 7] = [
    "allOf",
    "anyOf",
    "oneOf",
    "then",
    "else",
    "items",
    "prefixItems",
];

/// Whether the schema says that the data may have a field at this path.
pub fn names_field(schema: &Value, path: &[Arc<str>]) -> bool {
    let mut here = vec![schema];
    for (position, name) in path.iter().enumerate() {
        let is_last = position + 1 == path.len();
        let mut below = Vec::new();
        for part in with_all_that_they_include(here, schema) {
            let required = part["required"].as_array();
            if is_last && required.is_some_and(|names| names.iter().any(|it| *it == **name)) {
                return true;
            }
            match part["properties"].get(&**name) {
                Some(property) => below.push(property),
                None => below.extend(schemas_of_any_name(part)),
            }
        }
        if below.is_empty() {
            return false;
        }
        here = below;
    }
    true
}

/// The schemas of a map's values, whose names the schema does not list.
fn schemas_of_any_name(part: &Value) -> impl Iterator<Item = &Value> {
    let patterned = part["patternProperties"].as_object();
    let additional = Some(&part["additionalProperties"]).filter(|it| it.is_object());
    patterned
        .into_iter()
        .flat_map(|patterns| patterns.values())
        .chain(additional)
}

/// The parts, and all that they refer to or are made of, each once.
fn with_all_that_they_include<'a>(mut to_visit: Vec<&'a Value>, root: &'a Value) -> Vec<&'a Value> {
    let mut seen = HashSet::new();
    let mut all = Vec::new();
    while let Some(part) = to_visit.pop() {
        if !seen.insert(std::ptr::from_ref(part)) {
            continue;
        }
        if let Value::Array(parts) = part {
            to_visit.extend(parts);
            continue;
        }
        to_visit.extend(SAME_PLACE.iter().filter_map(|keyword| part.get(keyword)));
        to_visit.extend(part["$ref"].as_str().and_then(|to| referred(root, to)));
        all.push(part);
    }
    all
}

/// Follows a `$ref` to a part of the schema, or to a document that it defines with `$id`.
fn referred<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let (document, pointer) = reference.split_once('#').unwrap_or((reference, ""));
    if document.is_empty() {
        return root.pointer(pointer);
    }
    let definitions = root["$defs"]
        .as_object()
        .or(root["definitions"].as_object())?;
    let name = document.trim_start_matches("./");
    let has_that_id = |part: &&Value| part["$id"].as_str().is_some_and(|id| id.ends_with(name));
    definitions.values().find(has_that_id)?.pointer(pointer)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_is_found_through_lists_branches_maps_and_circular_references() {
        let schema = json!({
            "required": ["id"],
            "properties": {
                "lines": {"items": {"$ref": "#/$defs/line"}},
                "to": {"$ref": "./address.json"},
                "metadata": {"additionalProperties": {"type": "string"}},
            },
            "$defs": {
                "line": {"oneOf": [{"properties": {"sku": true}}, {"$ref": "#/$defs/line"}]},
                "address": {"$id": "address.json", "required": ["city"]},
            },
        });
        let names = |path: &str| {
            let path: Vec<_> = path.split('.').map(Arc::from).collect();
            names_field(&schema, &path)
        };

        for known in ["id", "lines.sku", "to.city", "metadata.plan"] {
            assert!(names(known), "{known}");
        }
        for unknown in ["sku", "id.part", "lines.price", "metadata.plan.name"] {
            assert!(!names(unknown), "{unknown}");
        }
    }
}
