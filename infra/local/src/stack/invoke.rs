//! The admin function behind Lambda's Invoke path, for `curl` and `aws lambda invoke` alike.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, RawQuery, State, rejection::BytesRejection},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::post,
};
use pombo_shared::{
    operations::payload::Payload, rules::event::MAX_EVENT_BYTES, services::Services,
};
use serde_json::json;

pub(super) const ADMIN_PATH: &str = "/2015-03-31/functions/admin/invocations";
/// Lambda's limit.
pub(crate) const MAX_PAYLOAD_BYTES: usize = 6 << 20;
const FUNCTIONS_ARN: &str = "arn:aws:lambda:us-east-1:000000000000:function";

pub(super) fn routes(services: Arc<Services>) -> Router {
    Router::new()
        .route("/2015-03-31/functions/{function}/invocations", post(invoke))
        .with_state(services)
        .layer(DefaultBodyLimit::max(MAX_PAYLOAD_BYTES))
}

/// Runs one command, and answers as Lambda does: a fault is a 200 with an error header.
async fn invoke(
    State(services): State<Arc<Services>>,
    Path(function): Path<String>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Response {
    // There is no authentication here, and any web page that the developer opens can post to
    // loopback.
    if headers.contains_key(header::ORIGIN) {
        let message = "a web page may not run commands";
        return refusal(StatusCode::FORBIDDEN, "forbidden", message);
    }
    if function.split(':').next() != Some("admin") {
        let message = "the only function here is admin";
        return refusal(StatusCode::NOT_FOUND, "not_found", message);
    }
    let body = match body {
        Ok(body) => body,
        Err(unread) if unread.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            let message = format!(
                "a command has at most {MAX_PAYLOAD_BYTES} bytes, and an event {MAX_EVENT_BYTES}"
            );
            return refusal(StatusCode::PAYLOAD_TOO_LARGE, "invalid", &message);
        }
        Err(unread) => return unread.into_response(),
    };
    let command = match Payload::from_slice(&body) {
        Ok(Payload(command)) => command,
        Err(cause) => {
            let message = format!("the command is not JSON: {cause}");
            return refusal(StatusCode::BAD_REQUEST, "invalid", &message);
        }
    };

    let arn = invoked_arn(&function, query.as_deref());
    match pombo_admin::invoke(&services, command, &arn).await {
        Ok(reply) => Json(reply).into_response(),
        Err(fault) => {
            let error = json!({"errorType": "Fault", "errorMessage": fault.to_string()});
            ([("x-amz-function-error", "Unhandled")], Json(error)).into_response()
        }
    }
}

/// The ARN that Lambda would say was invoked, with the alias from `?Qualifier=`, if there is one.
fn invoked_arn(function: &str, query: Option<&str>) -> String {
    match query.and_then(|query| query.strip_prefix("Qualifier=")) {
        Some(alias) => format!("{FUNCTIONS_ARN}:{function}:{}", alias.replace("%24", "$")),
        None => format!("{FUNCTIONS_ARN}:{function}"),
    }
}

fn refusal(status: StatusCode, code: &str, message: &str) -> Response {
    let body = json!({"error": {"code": code, "message": message}});
    (status, Json(body)).into_response()
}
