//! The embedded SQS and SES, as HTTP routes.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    response::Response,
    routing::{get, post},
};
use rustack_ses_core::{config::SesConfig, handler::RustackSesHandler, provider::RustackSes};
use serde_json::{Value, json};

use super::{
    layout::ACCOUNT,
    sqs::{self, Sqs},
};

pub(super) const SES_PATH: &str = "/ses";
pub(super) const MAILBOX_PATH: &str = "/mailbox";
/// Room to read ten messages of 1 MiB after JSON's escapes, and so to say why they are refused.
const MAX_REQUEST_BYTES: usize = 32 << 20;

pub(super) fn routes(sqs: Arc<Sqs>) -> Router {
    let sqs = post(sqs::call).with_state(sqs);
    let ses = Arc::new(RustackSes::new(SesConfig::default()));
    Router::new()
        .route("/", sqs.clone())
        // Some SDKs post to the queue's own URL.
        .route(&format!("/{ACCOUNT}/{{queue}}"), sqs)
        .route(
            &format!("{SES_PATH}/"),
            post(ses_call).with_state(Arc::new(RustackSesHandler::new(ses.clone()))),
        )
        .route(MAILBOX_PATH, get(mailbox).with_state(ses))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
}

/// Hands one SES call to the engine.
async fn ses_call(State(ses): State<Arc<RustackSesHandler>>, body: Bytes) -> Response {
    use rustack_ses_http::{
        dispatch::dispatch_operation, request::parse_form_params, response::error_to_response,
        router::resolve_operation,
    };
    let reply = async {
        let operation = resolve_operation(&parse_form_params(&body))?;
        dispatch_operation(&*ses, operation, body.clone()).await
    };
    reply
        .await
        .unwrap_or_else(|error| error_to_response(&error, "local"))
        .map(Body::new)
}

/// Lists every mail that has been sent, oldest first.
async fn mailbox(State(ses): State<Arc<RustackSes>>) -> Json<Vec<Value>> {
    let mut mails = ses.email_store().query(None, None);
    mails.sort_by(|a, b| a.timestamp.cmp(&b.timestamp));
    let views = mails.into_iter().map(|mail| {
        let (text, html) = mail
            .body
            .map(|body| (body.text_part, body.html_part))
            .unwrap_or_default();
        json!({
            "to": mail.destination.to_addresses.join(", "),
            "subject": mail.subject,
            "text": text,
            "html": html,
        })
    });
    Json(views.collect())
}
