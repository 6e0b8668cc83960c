//! The part of the OpenAPI document that describes the requests a company's server gets.

use std::{collections::HashSet, sync::Arc};

use pombo_shared::{
    aws::fault::Fault,
    base::language::Language,
    rules::{
        event::{
            BodyForm,
            built_in::{Kind, Preset, body_schema},
            catalogue::{Listed, TypeDetails},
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

/// The most bytes of samples and schemas in the document, since Lambda replies with at most 6 MB.
/// Types past this much are described without theirs.
const MAX_DETAIL_BYTES: usize = 2_000_000;

/// The document's `webhooks`: a request for each event type that is not archived. Adds the bodies'
/// schemas to `schemas`.
pub(super) async fn webhooks(services: &Services, schemas: &mut Value) -> Result<Value, Fault> {
    let settings = &services.settings;
    let edition = services.recent_catalogue().await?;
    let headers = headers(&settings.schemes);

    if settings.intake.preset == Preset::On {
        schemas["NamedBody"] = body_schema(Kind::Operation).parse().unwrap_or_default();
    }
    schemas["DottedBody"] = body_schema(Kind::Dotted).parse().unwrap_or_default();

    let mut webhooks = json!({});
    let mut detail_bytes = 0;
    let offered = edition.catalogue.listed().filter(|it| !it.is_archived());
    for (position, listed) in offered.enumerate() {
        if let Some(registered) = listed.registered {
            detail_bytes += registered.detail_bytes;
        }
        let details = if detail_bytes <= MAX_DETAIL_BYTES {
            edition.details(services, &listed).await?
        } else {
            Arc::default()
        };

        let data = data_schema(position, &listed, &details, schemas);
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

/// Describes a type's data, with its sample. If the type has a schema, that is added to `schemas`
/// under a name which `position` makes unique.
fn data_schema(
    position: usize,
    listed: &Listed,
    details: &TypeDetails,
    schemas: &mut Value,
) -> Value {
    let mut data = json!({"type": "object"});
    if let Some(text) = &details.schema
        && let Ok(schema) = text.parse()
    {
        let type_name = listed.name.name().replace([':', '/'], "_");
        let name = format!("Data{position}_{type_name}");
        data = reference(&name);

        let place = data["$ref"].as_str().unwrap_or_default();
        let mut schema = as_documented(schema);
        rebase_references(&mut schema, place);
        schemas[&name] = schema;
    }
    if let Some(text) = &details.sample
        && let Ok(sample) = text.parse::<Value>()
    {
        data["examples"] = json!([sample]);
    }
    data
}

fn reference(schema: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{schema}")})
}

/// Rewrites a schema's references to its own parts, so that they hold at `place` in the document.
fn rebase_references(schema: &mut Value, place: &str) {
    match schema {
        // References inside a schema that has an `$id` are relative to that id.
        Value::Object(fields) if fields.get("$id").is_some_and(Value::is_string) => {}
        Value::Object(fields) => {
            for (name, value) in fields {
                if name == "$ref"
                    && let Some(pointer) = local_pointer(value)
                {
                    *value = json!(format!("{place}{pointer}"));
                } else {
                    rebase_references(value, place);
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                rebase_references(item, place);
            }
        }
        _ => {}
    }
}

/// The JSON pointer in a reference such as `#` or `#/$defs/line`. An anchor's name is not one.
fn local_pointer(reference: &Value) -> Option<&str> {
    let fragment = reference.as_str()?.strip_prefix('#');
    fragment.filter(|it| it.is_empty() || it.starts_with('/'))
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

/// Describes the headers of every request, and those of each scheme that is offered.
fn headers(schemes: &Schemes) -> Vec<Value> {
    let mut headers = vec![
        header(
            "Webhook-Id",
            true,
            "The delivery's id, the same on every attempt. Drop repeats by it.",
        ),
        header("Webhook-Attempt", true, "The attempt's number, from 1."),
        header(
            "Webhook-Sequence",
            false,
            "For an ordered webhook: counts its key's deliveries, from 1.",
        ),
        header("Webhook-Test", false, "`true` on a test."),
    ];

    let symmetric = schemes.offered().filter(|(_, it)| !it.is_asymmetric);
    for (signing, scheme) in symmetric {
        for (name, value) in &scheme.headers {
            let description = format!("{signing}: {}", describe_value(scheme, value));
            headers.push(header(name, false, &description));
        }
    }

    // The asymmetric scheme shares its header with the standard one.
    let shared = headers
        .iter_mut()
        .rfind(|it| it["name"] == "Webhook-Signature");
    if let Some(shared) = shared {
        let standard = shared["description"].as_str().unwrap_or_default();
        shared["description"] = json!(format!(
            "{standard} ed25519: `v2a,…` and `v1a,…`, as in Standard Webhooks."
        ));
    }

    // Keep the first of each name: the operator's scheme may use a name that another has.
    let mut seen = HashSet::new();
    headers.retain(|header| seen.insert(header["name"].to_string().to_lowercase()));
    headers
}

/// Says in words what a scheme puts in one of its headers.
fn describe_value(scheme: &Scheme, value: &Template) -> String {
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
        let algorithm = algorithm.to_string().to_uppercase();
        meaning += &format!(" Each is `{each}`, the HMAC-{algorithm} of `{signed}` in {encoding}.");
        if let Some(separator) = &scheme.separator {
            meaning += &format!(
                " While a secret is being replaced there are several, joined by `{separator}`."
            );
        }
    }
    if value.holds(Slot::Timestamp) {
        meaning += &format!(" The timestamp is in Unix {timestamp}.");
    }
    meaning
}

fn header(name: &str, is_required: bool, meaning: &str) -> Value {
    json!({
        "name": name,
        "in": "header",
        "required": is_required,
        "description": meaning,
        "schema": {"type": "string"},
    })
}
