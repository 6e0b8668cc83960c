//! The check of a call's API key.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, header},
    middleware::Next,
    response::Response,
};
use pombo_shared::{
    base::ids::WebhookId,
    operations::{
        caller::{AnyCompany, Caller, Role},
        error::Error,
    },
    rules::account::audit::Actor,
    services::Services,
};

use super::errors::{BadCall, fail, refuse};
use crate::http::request_limit;

/// What a checked API key allows.
#[derive(Clone)]
pub(super) struct Key {
    pub(super) company: AnyCompany,
    pub(super) role: Role,
    pub(super) actor: Actor,
    pub(super) polled_webhook: Option<WebhookId>,
}

/// Middleware that refuses a call without a valid key, and gives the others their [`Key`].
pub(super) async fn authenticate(
    State(services): State<Arc<Services>>,
    mut request: Request,
    next: Next,
) -> Response {
    let token = bearer_token(request.headers()).unwrap_or_default();
    match admit(&services, token).await {
        Ok(key) => {
            request.extensions_mut().insert(key);
            next.run(request).await
        }
        Err(Error::Refused(refusal)) => request_limit::with_retry_after(refuse(&refusal), &refusal),
        Err(Error::Fault(fault)) => fail(&services, &fault),
    }
}

/// The token in `Authorization: Bearer TOKEN`.
fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = authorization.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("bearer") {
        return None;
    }
    Some(token.trim())
}

/// Looks the key up, and counts the call against the limit on requests.
async fn admit(services: &Services, token: &str) -> Result<Key, Error> {
    let caller = Caller::with_api_key(services, token).await?;
    let caller = caller.ok_or(BadCall::NoKey)?;

    let company = caller.company.as_ref().ok_or(BadCall::NoKey)?;
    request_limit::admit(services, company, token).await?;

    Ok(Key {
        company: caller.company,
        role: caller.role,
        actor: caller.actor,
        polled_webhook: caller.polled_webhook,
    })
}
