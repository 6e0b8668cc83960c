//! A type's schema as the OpenAPI document shows it.

use serde_json::{Map, Value, json};

use super::{nullable::with_nulls_allowed, subschemas};

/// The same rules, in words that OpenAPI 3.1 has and that client generators can read.
pub fn as_documented(schema: Value) -> Value {
    let mut schema = with_nulls_allowed(schema);
    if let Some(schema) = schema.as_object_mut() {
        list_boolean_constants(schema);
    }
    schema
}

/// Rewrites `"const": true` as an `enum` of one. From the first, openapi-python-client makes code
/// that does not parse.
fn list_boolean_constants(schema: &mut Map<String, Value>) {
    if let Some(constant) = schema.get("const").and_then(Value::as_bool) {
        schema.shift_remove("const");
        schema.entry("type").or_insert(json!("boolean"));
        schema.insert("enum".to_owned(), json!([constant]));
    }
    for (_, inner) in subschemas::inside(schema) {
        list_boolean_constants(inner);
    }
}
