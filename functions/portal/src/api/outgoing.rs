//! The part of the OpenAPI document that describes the requests a company's server gets.

use std::{collections::HashSet, sync::Arc};

use pombo_shared::{
    aws::fault::Fault,
    base::language::Language,
    rules::{
        event::{
            BodyForm,
            built_in::{Kind, Preset, body_schema},
            catalogue::Listed,
            schema::as_documented,
        },
        signing::{
            Schemes,
            scheme::Scheme,
            template::{Slot, Template},
        },
    },
    services::Services,
};
use serde_json::{Value, json};

/// Lambda replies with at most 6 MB. Types past this much are described without their samples and schemas.
const MAX_DETAIL_BYTES: usize = 2_000_000;

/// Adds the bodies' schemas to `schemas`.
pub(super) async fn webhooks(services: &Services, schemas: &mut Value) -> Result<Value, Fault> {
    let (settings, edition) = (&services.settings, services.recent_catalogue().await?);
    if settings.intake.preset == Preset::On {
        schemas["NamedBody"] = body_schema(Kind::Operation).parse().unwrap_or_default();
    }
    schemas["DottedBody"] = body_schema(Kind::Dotted).parse().unwrap_or_default();
    let (headers, mut webhooks, mut bytes) = (headers(&settings.schemes), json!({}), 0);
    for (position, listed) in edition
        .catalogue
        .listed()
        .filter(|listed| !listed.is_archived())
        .enumerate()
    {
        bytes += listed
            .registered
            .map_or(0, |registered| registered.detail_bytes);
        let details = if bytes <= MAX_DETAIL_BYTES {
            edition.details(services, &listed).await?
        } else {
            Arc::default()
        };
        let mut data = json!({"type": "object"});
        if let Some(schema) = details.schema.as_ref().and_then(|text| text.parse().ok()) {
            let name = format!(
                "Data{position}_{}",
                listed.name.name().replace([':', '/'], "_")
            );
            data = reference(&name);
            schemas[&name] = moved(
                as_documented(schema),
                data["$ref"].as_str().unwrap_or_default(),
            );
        }
        if let Some(sample) = details
            .sample
            .as_ref()
            .and_then(|text| text.parse::<Value>().ok())
        {
            data["examples"] = json!([sample]);
        }
        let body = match (listed.kind(), settings.intake.body) {
            (Kind::Dotted, BodyForm::Data) => data,
            (Kind::Dotted, BodyForm::Envelope) => {
                json!({"allOf": [reference("DottedBody"), {"properties": {"data": data}}]})
            }
            _ => reference("NamedBody"),
        };
        webhooks[listed.name.name()] = request(&listed, body, &headers);
    }
    Ok(webhooks)
}

fn reference(schema: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{schema}")})
}

/// A schema whose references to its own parts still hold at `place` in the document.
fn moved(mut schema: Value, place: &str) -> Value {
    match &mut schema {
        // Under an id, references go by that.
        Value::Object(fields) if fields.get("$id").is_some_and(Value::is_string) => {}
        Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| {
            let pointer = value
                .as_str()
                .and_then(|text| text.strip_prefix('#'))
                .filter(|rest| rest.is_empty() || rest.starts_with('/'));
            *value = match pointer {
                Some(pointer) if name == "$ref" => json!(format!("{place}{pointer}")),
                _ => moved(value.take(), place),
            };
        }),
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| *item = moved(item.take(), place)),
        _ => {}
    }
    schema
}

fn request(listed: &Listed, body: Value, headers: &[Value]) -> Value {
    json!({"post": {
        "summary": listed.description(Language::English),
        "security": [],
        "parameters": headers,
        "requestBody": {"required": true, "content": {"application/json": {"schema": body}}},
        "responses": {
            "2XX": {"description": "Delivered."},
            "default": {"description": "Failed. It is tried again on the schedule."},
        },
    }})
}

fn headers(schemes: &Schemes) -> Vec<Value> {
    let mut headers = vec![
        header(
            "Webhook-Id",
            true,
            "The delivery's id, the same on every attempt. Drop repeats by it.",
        ),
        header("Webhook-Attempt", true, "The attempt's number, from 1."),
        header("Webhook-Test", false, "`true` on a test."),
    ];
    for (signing, scheme) in schemes
        .offered()
        .filter(|(_, scheme)| !scheme.is_asymmetric)
    {
        headers.extend(scheme.headers.iter().map(|(name, value)| {
            header(
                name,
                false,
                &format!("{signing}: {}", meaning(scheme, value)),
            )
        }));
    }
    if let Some(shared) = headers
        .iter_mut()
        .rfind(|header| header["name"] == "Webhook-Signature")
    {
        let standard = shared["description"].as_str().unwrap_or_default();
        shared["description"] = json!(format!(
            "{standard} ed25519: `v2a,…` and `v1a,…`, as in Standard Webhooks."
        ));
    }
    // The operator's scheme may use a name that another has.
    let mut seen = HashSet::new();
    headers.retain(|header| seen.insert(header["name"].to_string().to_lowercase()));
    headers
}

fn meaning(scheme: &Scheme, value: &Template) -> String {
    let Scheme {
        each,
        encoding,
        algorithm,
        signed,
        timestamp,
        ..
    } = scheme;
    let mut meaning = format!("`{value}`.");
    if value.holds(Slot::Signatures) {
        meaning += &format!(
            " Each is `{each}`, the HMAC-{} of `{signed}` in {encoding}.",
            algorithm.to_string().to_uppercase()
        );
    }
    if value.holds(Slot::Signatures)
        && let Some(separator) = &scheme.separator
    {
        meaning += &format!(
            " While a secret is being replaced there are several, joined by `{separator}`."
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
