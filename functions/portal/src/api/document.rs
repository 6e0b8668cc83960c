//! The OpenAPI document.

use heck::{ToSnakeCase, ToTitleCase};
use pombo_shared::{
    aws::fault::Fault,
    operations::{arguments::Field, schemas::Schemas},
    rules::signing::{Schemes, Signing},
    services::Services,
};
use serde_json::{Value, json};

use super::{
    call::ErrorReply,
    outgoing,
    table::{ROUTES, Route},
};

const OF_ALL: [(&str, &str); 4] = [
    ("400", "A field is wrong, and the message names it."),
    ("401", "The key is missing or not valid."),
    ("404", "This company has no such thing."),
    (
        "429",
        "Too many requests. `Retry-After` gives the seconds to wait.",
    ),
];
const OF_CHANGES: [(&str, &str); 3] = [
    ("403", "The key may only read."),
    ("409", "The present state, or a limit, does not allow it."),
    ("413", "The body is over 64 KiB."),
];

pub(super) async fn document(services: &Services) -> Result<Value, Fault> {
    let (mut schemas, mut paths) = (Schemas::default(), json!({}));
    for route in ROUTES.iter() {
        paths[route.path][route.method.as_str().to_lowercase()] = operation(route, &mut schemas);
    }
    describe_offered_schemes(&services.settings.schemes, &mut schemas);
    let mut components = json!({"schemas": schemas.0, "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}}});
    let webhooks = outgoing::webhooks(services, &mut components["schemas"]).await?;
    let brand = &services.settings.brand;
    let mut document = json!({
        "openapi": "3.1.0",
        "info": {
            "title": brand.name.as_deref().unwrap_or("Pombo"),
            "description": "Manage your webhooks, read their logs, and resend what was missed.",
            "version": env!("CARGO_PKG_VERSION"),
        },
        "paths": paths,
        "components": components,
        "security": [{"apiKey": []}],
        "webhooks": webhooks,
    });
    if let Some(url) = &brand.help_url {
        document["externalDocs"] = json!({"url": url});
    }
    if let Some(url) = &brand.logo_url {
        document["info"]["x-logo"] = json!({"url": url});
    }
    Ok(document)
}

/// A webhook keeps a scheme that is no longer offered, so a closed list would make a client refuse its own webhook.
fn describe_offered_schemes(schemes: &Schemes, schemas: &mut Schemas) {
    if !schemes.offers(Signing::Forsign) {
        let names: Vec<Signing> = schemes.offered().map(|(name, _)| name).collect();
        schemas.named(
            "Signing",
            json!({"type": "string", "description": "The name of a scheme.", "examples": names}),
        );
    }
}

fn operation(route: &Route, schemas: &mut Schemas) -> Value {
    let (in_path, others): (Vec<_>, Vec<_>) = (route.command.fields)()
        .into_iter()
        .partition(|field| route.id.as_ref() == Some(&field.name));
    let mut parameters: Vec<_> = in_path
        .iter()
        .map(|field| parameter("id", "path", field, schemas))
        .collect();
    if route.method.is_safe() {
        parameters.extend(
            others
                .iter()
                .map(|field| parameter(&field.name, "query", field, schemas)),
        );
    }
    let mut operation = json!({
        "tags": [route.path.split('/').nth(2).unwrap_or_default().to_title_case()],
        "summary": route.command.description,
        "operationId": route.name.to_snake_case(),
        "parameters": parameters,
        "responses": {route.status.as_str(): {
            "description": "Done, or queued.",
            "content": json_of((route.reply)(schemas)),
        }},
    });
    for (status, meaning) in OF_ALL
        .iter()
        .chain(OF_CHANGES.iter().filter(|_| !route.method.is_safe()))
    {
        operation["responses"][*status] =
            json!({"description": meaning, "content": json_of(schemas.of::<ErrorReply>())});
    }
    if let Some(name) = route.body {
        let required: Vec<_> = others
            .iter()
            .filter(|field| field.is_required)
            .map(|field| &field.name)
            .collect();
        let properties: Value = others
            .iter()
            .map(|field| (&field.name, property(field, schemas)))
            .collect();
        let body = json!({"type": "object", "required": required, "properties": properties, "additionalProperties": false});
        operation["requestBody"] = json!({"required": !required.is_empty(), "content": json_of(schemas.named(name, body))});
    }
    operation
}

fn parameter(name: &str, place: &str, field: &Field, schemas: &mut Schemas) -> Value {
    let schema = (field.schema)(schemas);
    json!({
        "name": name,
        "in": place,
        "description": field.description,
        "required": field.is_required,
        "schema": schema,
    })
}

fn property(field: &Field, schemas: &mut Schemas) -> Value {
    let schema = (field.schema)(schemas);
    let mut property = if field.is_required {
        schema
    } else {
        json!({"oneOf": [{"type": "null"}, schema]})
    };
    if !field.description.is_empty() {
        property["description"] = json!(field.description);
    }
    property
}

fn json_of(schema: Value) -> Value {
    json!({"application/json": {"schema": schema}})
}
