//! One call to the API: reads its arguments, and runs its operation.

use axum::{
    Json,
    body::{Body, to_bytes},
    extract::{FromRequestParts, Path, Request},
    response::{IntoResponse, Response},
};
use pombo_shared::{
    base::{
        refusal::{Code, Refusal},
        text::quoted,
    },
    operations::{arguments::Arguments, caller::Caller, error::Error, payload::Payload},
    rules::signing::{BadSigning, Schemes},
    services::Services,
};
use serde_json::{Value, json};

use super::{
    authentication::Key,
    errors::{BadCall, fail, refuse},
    table::Route,
};
use crate::http::{MAX_BODY_BYTES, status::BadRequest, url_encoded::UrlEncoded};

/// Runs the route's operation as the key's company, and replies with its result.
pub(super) async fn answer(
    route: &Route,
    services: &Services,
    key: Key,
    request: Request,
) -> Response {
    let mut caller = Caller::new(services, key.company, key.role, key.actor);
    caller.polled_webhook = key.polled_webhook;
    let query = request.uri().query().unwrap_or_default().to_owned();
    let run = async {
        caller.require(route.command.access)?;
        let arguments = read_arguments(route, request).await?;
        (route.command.run)(&caller, arguments).await
    };

    match run.await {
        Ok(reply) => (route.status, Json(reply)).into_response(),
        Err(Error::Refused(refusal)) => {
            let refusal = reword(refusal, route, &query, &services.settings.schemes);
            refuse(&refusal)
        }
        Err(Error::Fault(fault)) => fail(services, &fault),
    }
}

/// Gathers the operation's arguments: the id in the path, and the query of a GET or the body of
/// another method. An argument in the wrong place is refused rather than ignored.
async fn read_arguments(route: &Route, request: Request) -> Result<Value, Refusal> {
    let (mut parts, body) = request.into_parts();
    let body = read_json(body).await?;
    let query = parts.uri.query().unwrap_or_default();
    let query = UrlEncoded::parse(query.as_bytes()).json();

    let (given, place) = if route.method.is_safe() {
        require_no_arguments(body, "body")?;
        (query, "query")
    } else {
        require_no_arguments(query, "query")?;
        (body, "body")
    };
    let mut arguments = Arguments::new(given)?.0;

    if let Some(name) = &route.id {
        let Path(id) = Path::<String>::from_request_parts(&mut parts, &())
            .await
            .map_err(|_| BadRequest::NothingHere)?;
        let replaced = arguments.insert(name.clone(), id.into());
        if replaced.is_some_and(|other| !other.is_null()) {
            return Err(misplaced(name, place));
        }
    }
    Ok(arguments.into())
}

/// Parses the body. An empty one, or `null`, counts as `{}`.
async fn read_json(body: Body) -> Result<Value, BadCall> {
    let bytes = to_bytes(body, MAX_BODY_BYTES)
        .await
        .map_err(|_| BadCall::TooLarge)?;
    if bytes.trim_ascii().is_empty() {
        return Ok(json!({}));
    }

    match Payload::from_slice(&bytes).map(|payload| payload.0) {
        Ok(Value::Null) => Ok(json!({})),
        Ok(json) => Ok(json),
        Err(cause) => Err(BadCall::NotJson {
            line: cause.line(),
            column: cause.column(),
        }),
    }
}

fn require_no_arguments(given: Value, place: &'static str) -> Result<(), Refusal> {
    match Arguments::new(given)?.0.keys().next() {
        Some(name) => Err(misplaced(name, place)),
        None => Ok(()),
    }
}

fn misplaced(name: &str, place: &'static str) -> Refusal {
    let name = quoted(name);
    BadCall::Misplaced { name, place }.into()
}

/// Rewords an operation's refusal in terms of the address that was called, and of what a company
/// may choose.
fn reword(refusal: Refusal, route: &Route, query: &str, schemes: &Schemes) -> Refusal {
    if let Some(BadSigning::Unknown { name, .. }) = refusal.reason_as() {
        let not_offered = schemes.not_offered(name.clone());
        return Refusal {
            field: refusal.field,
            ..not_offered.into()
        };
    }
    if !matches!(refusal.code(), Code::Invalid) {
        return refusal;
    }

    let is_about_path = route.id.as_ref().is_some_and(|id| refusal.is_about(id));
    if is_about_path {
        return BadRequest::NothingHere.into();
    }

    let has_bare_plus = query
        .split('&')
        .filter_map(|pair| pair.split_once('='))
        .any(|(name, value)| refusal.is_about(name) && value.contains('+'));
    if has_bare_plus {
        return Refusal {
            field: refusal.field,
            ..BadCall::BarePlus.into()
        };
    }
    refusal
}
