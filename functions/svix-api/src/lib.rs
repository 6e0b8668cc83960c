//! Answers Svix's API, so that a backend written for Svix changes only its URL and token.
//!
//! It only translates. `routes` picks a handler in `resources/`, which reads Svix's fields, runs
//! Pombo's own operations, and gives their result in Svix's shape.

#![doc(hidden)]

mod call;
mod errors;
mod input;
mod pages;
mod repeats;
mod reply;
mod resources;
mod routes;

use axum::{
    body::to_bytes,
    extract::Request,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use pombo_shared::{
    operations::{error::Result, operator_keys::key_of_token},
    services::{Services, idempotency::Origin},
};

use crate::{
    call::Call,
    errors::{BadCall, MAX_BODY_BYTES},
    input::Input,
    reply::Reply,
    routes::Path,
};

/// Answers one request.
pub async fn handle(services: &Services, request: Request) -> Response {
    let method = request.method().clone();
    match answer(services, request).await {
        Ok(reply) => reply.into_response(),
        Err(error) => errors::reply_to(error, &method, services).into_response(),
    }
}

async fn answer(services: &Services, request: Request) -> Result<Reply> {
    let (head, body) = request.into_parts();
    let path = Path::of(head.uri.path())?;
    if path.segments() == ["health"] {
        return Ok(Reply::no_content());
    }

    let token = bearer_token(&head.headers).ok_or(BadCall::NoToken)?;
    let key_id = key_of_token(services, token).await?;
    let key_id = key_id.ok_or(BadCall::NoToken)?;

    let body = to_bytes(body, MAX_BODY_BYTES).await;
    let body = body.map_err(|_| BadCall::TooLarge)?;
    let input = Input::new(head.uri.query().unwrap_or_default(), &body)?;

    let call = Call {
        services,
        idempotency_key: repeats::key_of(services, &head, &path, &key_id),
        key_id,
        origin: Origin::new(None)?,
    };
    // A message is the busy path, and has a cheaper way of its own to meet a repeat.
    if path.is_of_new_messages() {
        return routes::dispatch(&call, &head.method, &path, input).await;
    }
    repeats::answer_once(call, &head.method, &path, input).await
}

/// The token in `Authorization: Bearer TOKEN`.
fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = authorization.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
