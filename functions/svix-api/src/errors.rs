//! Errors in Svix's shape, and the refusals that only this API makes.

use axum::http::{Method, StatusCode};
use pombo_shared::{
    base::{
        language::Language,
        refusal::{Code, Refusal},
        text::Quoted,
    },
    operations::{error::Error, webhooks::WrongStatus},
    reasons,
    services::{Services, metrics::Metric},
};
use serde_json::json;

use crate::reply::Reply;

/// Room for an event of 1 MiB that was sent with indentation.
pub(crate) const MAX_BODY_BYTES: usize = 2 << 20;

/// Svix's names for the arguments of Pombo's operations, where they differ.
const SVIX_NAMES: [(&str, &str); 11] = [
    ("companyId", "application"),
    ("cursor", "iterator"),
    ("data", "payload"),
    ("expiresIn", "expiry"),
    ("from", "since"),
    ("id", "eventId"),
    ("overlap", "gracePeriodSeconds"),
    ("perSecond", "throttleRate"),
    ("shownSchemas", "schemas"),
    ("type", "eventType"),
    ("webhookId", "endpoint"),
];

reasons! {
    pub(crate) enum BadCall {
        NoToken: Forbidden =>
            "envie um token de createOperatorKey em Authorization: Bearer <token>",
            "send a token from createOperatorKey as Authorization: Bearer <token>";
        OutsideTheApi: NotFound =>
            "as rotas começam com /api/v1", "every route starts with /api/v1";
        NoRoute { method: Method, path: Quoted }: Invalid =>
            "o Pombo não atende {method} {path}", "Pombo does not support {method} {path}";
        TooLarge: Limit => "o corpo tem mais de 2 MiB", "the body is larger than 2 MiB";
        StillRunning: Conflict =>
            "a primeira requisição com esta idempotency-key ainda não terminou; tente de novo",
            "the first request with this idempotency-key has not ended; try again";
    }
}

/// The reply to a request that failed. A fault's cause goes only to the log.
pub(crate) fn reply_to(error: Error, method: &Method, services: &Services) -> Reply {
    match error {
        Error::Refused(refusal) => refuse(refusal, method),
        Error::Fault(fault) => {
            services.metrics.count(Metric::Fault);
            tracing::error!(%fault, "request failed");
            let detail = "something failed on our side; try again";
            let body = json!({"code": "server_error", "detail": detail});
            Reply::new(StatusCode::INTERNAL_SERVER_ERROR, &body)
        }
    }
}

fn refuse(mut refusal: Refusal, method: &Method) -> Reply {
    let place = if method.is_safe() { "query" } else { "body" };
    refusal.field = location(refusal.field, place);

    let (status, code) = match (refusal.reason_as(), refusal.code()) {
        (Some(BadCall::NoToken), _) => (StatusCode::UNAUTHORIZED, "authentication_failed"),
        // Not a 404, which a backend would take for a missing application, and not a 501, which
        // clients retry.
        (Some(BadCall::NoRoute { .. }), _) => (StatusCode::BAD_REQUEST, "not_supported"),
        (Some(BadCall::TooLarge), _) => (StatusCode::PAYLOAD_TOO_LARGE, "payload_too_large"),
        (Some(BadCall::StillRunning), _) => (StatusCode::SERVICE_UNAVAILABLE, "still_running"),
        (_, Code::Invalid) => return invalid_input(&refusal),
        (_, Code::NotFound) => (StatusCode::NOT_FOUND, "not_found"),
        (_, Code::Conflict) => (StatusCode::CONFLICT, "conflict"),
        (_, Code::Forbidden) => (StatusCode::FORBIDDEN, "forbidden"),
        (_, Code::Limit) => (StatusCode::BAD_REQUEST, "limit_reached"),
    };
    refusal.field.remove(0);
    let detail = match refusal.reason_as() {
        Some(WrongStatus::Paused | WrongStatus::Suspended) => {
            "the endpoint is disabled, or its shadow run has not ended".to_owned()
        }
        _ => refusal.to_string(),
    };
    Reply::new(status, &json!({"code": code, "detail": detail}))
}

fn invalid_input(refusal: &Refusal) -> Reply {
    let problem = json!({
        "loc": refusal.field,
        "msg": refusal.reason.sentence(Language::English),
        "type": "value_error",
    });
    Reply::new(
        StatusCode::UNPROCESSABLE_ENTITY,
        &json!({"detail": [problem]}),
    )
}

/// A field's path as Svix gives it: `body`, `query` or `path`, and then Svix's names. One from an
/// operation has no such start, and gets `place`.
fn location(mut field: Vec<String>, place: &str) -> Vec<String> {
    match field.first().map(String::as_str) {
        Some("body" | "query" | "path") => return field,
        // The fields of an event are those of the message itself.
        Some("event") => drop(field.remove(0)),
        _ => {}
    }
    if let Some(name) = field.first_mut()
        && let Some((_, in_svix)) = SVIX_NAMES.iter().find(|(own, _)| own == name)
    {
        *name = (*in_svix).to_owned();
    }
    field.insert(0, place.to_owned());
    field
}
