//! The admin function behind Lambda's Invoke path, for `curl` and `aws lambda invoke` alike.

use axum::extract::{Path, RawQuery};
use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::post,
};
use pombo_shared::{operations::payload::Payload, services::Services};
use serde_json::json;

pub(super) const ADMIN_PATH: &str = "/2015-03-31/functions/admin/invocations";
/// Lambda's limit.
const MAX_PAYLOAD_BYTES: usize = 6 << 20;
const FUNCTIONS_ARN: &str = "arn:aws:lambda:us-east-1:000000000000:function";

pub(super) fn routes(services: Arc<Services>) -> Router {
    Router::new()
        .route("/2015-03-31/functions/{function}/invocations", post(invoke))
        .with_state(services)
        .layer(DefaultBodyLimit::max(MAX_PAYLOAD_BYTES))
}

async fn invoke(
    State(services): State<Arc<Services>>,
    Path(function): Path<String>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let refusal = |status, code, message: String| {
        (
            status,
            Json(json!({"error": {"code": code, "message": message}})),
        )
    };
    // There is no authentication here, and any web page that the developer opens can post to loopback.
    if headers.contains_key(header::ORIGIN) {
        return refusal(
            StatusCode::FORBIDDEN,
            "forbidden",
            "a web page may not run commands".into(),
        )
        .into_response();
    }
    if function.split(':').next() != Some("admin") {
        return refusal(
            StatusCode::NOT_FOUND,
            "not_found",
            "the only function here is admin".into(),
        )
        .into_response();
    }
    let qualifier = query
        .as_deref()
        .and_then(|query| query.strip_prefix("Qualifier="))
        .map(|alias| format!(":{alias}"));
    let arn = format!(
        "{FUNCTIONS_ARN}:{function}{}",
        qualifier.unwrap_or_default().replace("%24", "$")
    );
    let command = match Payload::from_slice(&body) {
        Ok(Payload(command)) => command,
        Err(cause) => {
            return refusal(
                StatusCode::BAD_REQUEST,
                "invalid",
                format!("the command is not JSON: {cause}"),
            )
            .into_response();
        }
    };
    match pombo_admin::invoke(&services, command, &arn).await {
        Ok(reply) => Json(reply).into_response(),
        Err(fault) => {
            let error = json!({"errorType": "Fault", "errorMessage": fault.to_string()});
            ([("x-amz-function-error", "Unhandled")], Json(error)).into_response()
        }
    }
}
