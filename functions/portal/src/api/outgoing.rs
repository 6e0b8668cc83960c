//! The part of the OpenAPI document that describes the requests a company's server gets.

use pombo_shared::{
    base::language::Language,
    rules::{
        event::catalogue::{CATALOGUE, CatalogueEntry, Kind, body_schema},
        signing::{
            BUILT_IN,
            scheme::Scheme,
            template::{Slot, Template},
        },
    },
};
use serde_json::{Value, json};

/// Adds the bodies' schemas to `schemas`.
pub(super) fn webhooks(schemas: &mut Value) -> Value {
    for (name, kind) in [("NamedBody", Kind::Operation), ("DottedBody", Kind::Dotted)] {
        schemas[name] = body_schema(kind).parse().unwrap_or_default();
    }
    let headers = headers();
    CATALOGUE.iter().map(|entry| (entry.name, request(entry, &headers))).collect()
}

fn request(entry: &CatalogueEntry, headers: &[Value]) -> Value {
    let body = if entry.kind == Kind::Dotted { "DottedBody" } else { "NamedBody" };
    json!({"post": {
        "summary": entry.meaning_in(Language::English),
        "security": [],
        "parameters": headers,
        "requestBody": {
            "required": true,
            "content": {"application/json": {"schema": {"$ref": format!("#/components/schemas/{body}")}}},
        },
        "responses": {
            "2XX": {"description": "Delivered."},
            "default": {"description": "Failed. It is tried again on the schedule."},
        },
    }})
}

fn headers() -> Vec<Value> {
    let mut headers = vec![
        header("Webhook-Id", true, "The delivery's id, the same on every attempt. Drop repeats by it."),
        header("Webhook-Attempt", true, "The attempt's number, from 1."),
        header("Webhook-Test", false, "`true` on a test."),
    ];
    for (signing, scheme) in BUILT_IN.iter() {
        headers.extend(
            scheme
                .headers
                .iter()
                .map(|(name, value)| header(name, false, &format!("{signing}: {}", meaning(scheme, value)))),
        );
    }
    headers
}

fn meaning(scheme: &Scheme, value: &Template) -> String {
    let Scheme { each, encoding, algorithm, signed, timestamp, .. } = scheme;
    let mut meaning = format!("`{value}`.");
    if value.holds(Slot::Signatures) {
        meaning += &format!(
            " Each is `{each}`, the HMAC-{} of `{signed}` in {encoding}.",
            algorithm.to_string().to_uppercase()
        );
    }
    if value.holds(Slot::Timestamp) {
        meaning += &format!(" The timestamp is in Unix {timestamp}.");
    }
    meaning
}

fn header(name: &str, is_required: bool, meaning: &str) -> Value {
    json!({"name": name, "in": "header", "required": is_required, "description": meaning, "schema": {"type": "string"}})
}
