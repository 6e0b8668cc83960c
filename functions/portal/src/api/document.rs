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
    errors::ErrorReply,
    outgoing,
    table::{ROUTES, Route},
};

/// The error replies that any route may give.
const ERRORS_OF_ALL: [(&str, &str); 4] = [
    ("400", "A field is wrong, and the message names it."),
    ("401", "The key is missing or not valid."),
    ("404", "This company has no such thing."),
    (
        "429",
        "Too many requests. `Retry-After` gives the seconds to wait.",
    ),
];
/// The further error replies of a route that changes something.
const ERRORS_OF_CHANGES: [(&str, &str); 3] = [
    ("403", "The key may only read."),
    ("409", "The present state, or a limit, does not allow it."),
    ("413", "The body is over 64 KiB."),
];

/// Builds the document from the table of routes, the settings and the catalogue.
pub(super) async fn document(services: &Services) -> Result<Value, Fault> {
    let mut schemas = Schemas::default();
    let mut paths = json!({});
    for route in ROUTES.iter() {
        let method = route.method.as_str().to_lowercase();
        paths[route.path][method] = operation(route, &mut schemas);
    }
    describe_offered_schemes(&services.settings.schemes, &mut schemas);

    let mut components = json!({
        "schemas": schemas.0,
        "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}},
    });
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

/// Where not every scheme is offered, describes `Signing` as any string, with the offered ones as
/// examples. A webhook keeps a scheme that is no longer offered, so a closed list would make a
/// client refuse its own webhook.
fn describe_offered_schemes(schemes: &Schemes, schemas: &mut Schemas) {
    if !schemes.offers(Signing::Forsign) {
        let names: Vec<Signing> = schemes.offered().map(|(name, _)| name).collect();
        schemas.named(
            "Signing",
            json!({"type": "string", "description": "The name of a scheme.", "examples": names}),
        );
    }
}

/// Describes one route, and adds the schemas that it refers to.
fn operation(route: &Route, schemas: &mut Schemas) -> Value {
    let fields = (route.command.fields)();
    let (in_path, others): (Vec<_>, Vec<_>) = fields
        .into_iter()
        .partition(|field| route.id.as_ref() == Some(&field.name));

    let mut parameters = Vec::new();
    for field in &in_path {
        parameters.push(parameter("id", "path", field, schemas));
    }
    if route.method.is_safe() {
        for field in &others {
            parameters.push(parameter(&field.name, "query", field, schemas));
        }
    }

    // The `webhooks` of `/v1/webhooks/{id}`.
    let noun = route.path.split('/').nth(2).unwrap_or_default();
    let mut operation = json!({
        "tags": [noun.to_title_case()],
        "summary": route.command.description,
        "operationId": route.name.to_snake_case(),
        "parameters": parameters,
        "responses": responses(route, schemas),
    });
    if let Some(name) = route.body {
        operation["requestBody"] = request_body(name, &others, schemas);
    }
    operation
}

fn responses(route: &Route, schemas: &mut Schemas) -> Value {
    let reply = (route.reply)(schemas);
    let mut responses = json!({
        route.status.as_str(): {"description": "Done, or queued.", "content": json_content(reply)},
    });

    let mut errors = ERRORS_OF_ALL.to_vec();
    if !route.method.is_safe() {
        errors.extend(ERRORS_OF_CHANGES);
    }
    for (status, meaning) in errors {
        let content = json_content(schemas.of::<ErrorReply>());
        responses[status] = json!({"description": meaning, "content": content});
    }
    responses
}

/// Describes a body of these fields, and adds its schema under `name`.
fn request_body(name: &str, fields: &[Field], schemas: &mut Schemas) -> Value {
    let mut required = Vec::new();
    let mut properties = json!({});
    for field in fields {
        if field.is_required {
            required.push(&field.name);
        }
        properties[&field.name] = property(field, schemas);
    }

    let schema = json!({
        "type": "object",
        "required": required,
        "properties": properties,
        "additionalProperties": false,
    });
    let content = json_content(schemas.named(name, schema));
    json!({"required": !required.is_empty(), "content": content})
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

/// The schema of a body's field. An optional one may also be null.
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

fn json_content(schema: Value) -> Value {
    json!({"application/json": {"schema": schema}})
}
