//! Finds the schemas inside a schema.

use serde_json::{Map, Value};

/// Keywords whose values are data, where a `$ref` is only a word.
const LITERALS: [&str; 5] = ["const", "default", "enum", "example", "examples"];
/// Keywords whose values map names to schemas. There a key such as `enum` is only a name.
const MAPS: [&str; 6] = [
    "$defs",
    "definitions",
    "dependencies",
    "dependentSchemas",
    "patternProperties",
    "properties",
];

/// The schemas directly inside this one, each with its JSON pointer from here.
///
/// An object under an unknown keyword counts as one, since a `$ref` may point into it.
pub(super) fn inside(schema: &mut Map<String, Value>) -> Vec<(String, &mut Map<String, Value>)> {
    let mut found = Vec::new();
    for (keyword, value) in schema {
        if LITERALS.contains(&keyword.as_str()) {
            continue;
        }
        let place = format!("/{}", escaped(keyword));
        match value {
            Value::Array(items) => {
                for (position, item) in items.iter_mut().enumerate() {
                    if let Value::Object(item) = item {
                        found.push((format!("{place}/{position}"), item));
                    }
                }
            }
            Value::Object(inner) => {
                if !MAPS.contains(&keyword.as_str()) {
                    found.push((place, inner));
                    continue;
                }
                for (name, item) in inner {
                    if let Value::Object(item) = item {
                        found.push((format!("{place}/{}", escaped(name)), item));
                    }
                }
            }
            _ => {}
        }
    }
    found
}

/// A key as one step of a JSON pointer.
pub(super) fn escaped(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}
