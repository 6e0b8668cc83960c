//! One call to the API: its key, its arguments, and the shape of a refusal.

use std::sync::Arc;

use axum::{
    Json,
    body::to_bytes,
    extract::{FromRequestParts, Path, Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use pombo_shared::{
    aws::fault::Fault,
    base::{
        language::Language,
        refusal::{Code, Refusal},
        text::{Quoted, quoted},
    },
    operations::{
        arguments::Arguments,
        caller::{AnyCompany, Caller, Role},
        error::{Error, RefusalView},
        payload::Payload,
    },
    reasons,
    rules::{
        account::audit::Actor,
        signing::{BadSigning, Schemes},
    },
    services::Services,
};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::table::Route;
use crate::http::{
    MAX_BODY_BYTES, request_limit,
    status::{BadRequest, report, status_of},
    url_encoded::UrlEncoded,
};

reasons! {
    pub(super) enum BadCall {
        NoKey: Forbidden =>
            "envie uma chave de API válida em Authorization: Bearer <chave>",
            "send a valid API key as Authorization: Bearer <key>";
        NoRoute: NotFound =>
            "esta rota não existe; /openapi.json lista todas", "no such route; /openapi.json lists them";
        NoMethod: Invalid => "esta rota não aceita este método", "this route has no such method";
        TooLarge: Limit => "o corpo tem mais de 64 KiB", "the body is larger than 64 KiB";
        NotJson { line: usize, column: usize }: Invalid =>
            "o corpo não é JSON, a partir da linha {line}, coluna {column}",
            "the body is not JSON, from line {line}, column {column}";
        Misplaced { name: Quoted, place: &'static str }: Invalid =>
            "o argumento {name} não é aceito aqui ({place})", "the argument {name} is not taken in the {place}";
        BarePlus: Invalid =>
            "tem um +, que em uma query vale um espaço; escreva-o como %2B",
            "has a +, which a query reads as a space; write it as %2B";
    }
}

/// What a checked API key allows.
#[derive(Clone)]
pub(super) struct Key {
    company: AnyCompany,
    role: Role,
    actor: Actor,
}

#[derive(Serialize, ToSchema)]
pub(super) struct ErrorReply {
    error: RefusalView,
}

pub(super) async fn authenticate(
    State(services): State<Arc<Services>>,
    mut request: Request,
    next: Next,
) -> Response {
    let credential = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let key = credential
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or("", |(_, key)| key.trim());
    let admitted = async {
        let Caller {
            company,
            role,
            actor,
            ..
        } = Caller::with_api_key(&services, key)
            .await?
            .ok_or(BadCall::NoKey)?;
        request_limit::admit(&services, company.as_ref().ok_or(BadCall::NoKey)?, key).await?;
        Ok(Key {
            company,
            role,
            actor,
        })
    };
    match admitted.await {
        Ok(key) => {
            request.extensions_mut().insert(key);
            next.run(request).await
        }
        Err(Error::Refused(refusal)) => request_limit::with_retry_after(refuse(&refusal), &refusal),
        Err(Error::Fault(fault)) => fail(&services, &fault),
    }
}

pub(super) async fn answer(
    route: &Route,
    services: &Services,
    key: Key,
    request: Request,
) -> Response {
    let caller = Caller::new(services, key.company, key.role, key.actor);
    let query = request.uri().query().unwrap_or_default().to_owned();
    let run = async {
        caller.require(route.command.access)?;
        (route.command.run)(&caller, arguments(route, request).await?).await
    };
    match run.await {
        Ok(reply) => (route.status, Json(reply)).into_response(),
        Err(Error::Refused(refusal)) => refuse(&explained(
            refusal,
            route,
            &query,
            &services.settings.schemes,
        )),
        Err(Error::Fault(fault)) => fail(services, &fault),
    }
}

async fn arguments(route: &Route, request: Request) -> Result<Value, Refusal> {
    let (mut parts, body) = request.into_parts();
    let body = to_bytes(body, MAX_BODY_BYTES)
        .await
        .map_err(|_| BadCall::TooLarge)?;
    let body = match Payload::from_slice(&body).map(|payload| payload.0) {
        Ok(Value::Null) => json!({}),
        Ok(json) => json,
        Err(_) if body.trim_ascii().is_empty() => json!({}),
        Err(cause) => {
            return Err(BadCall::NotJson {
                line: cause.line(),
                column: cause.column(),
            }
            .into());
        }
    };
    let query = UrlEncoded::parse(parts.uri.query().unwrap_or_default().as_bytes()).json();
    let (given, stray, place) = if route.method.is_safe() {
        (query, body, "body")
    } else {
        (body, query, "query")
    };
    if let Some(name) = Arguments::new(stray)?.0.keys().next() {
        return Err(BadCall::Misplaced {
            name: quoted(name),
            place,
        }
        .into());
    }
    let mut arguments = Arguments::new(given)?.0;
    if let Some(name) = &route.id {
        let Path(id) = Path::<String>::from_request_parts(&mut parts, &())
            .await
            .map_err(|_| BadRequest::NothingHere)?;
        if arguments
            .insert(name.clone(), id.into())
            .is_some_and(|other| !other.is_null())
        {
            return Err(BadCall::Misplaced {
                name: quoted(name),
                place: if route.method.is_safe() {
                    "query"
                } else {
                    "body"
                },
            }
            .into());
        }
    }
    Ok(arguments.into())
}

/// Puts a refusal in the terms of the address that was called, and of what a company may choose.
fn explained(refusal: Refusal, route: &Route, query: &str, schemes: &Schemes) -> Refusal {
    if let Some(BadSigning::Unknown { name, .. }) = refusal.reason_as() {
        let offered = schemes.not_offered(name.clone());
        return Refusal {
            field: refusal.field,
            ..offered.into()
        };
    }
    let has_plus = |pair: &str| {
        pair.split_once('=')
            .is_some_and(|(name, value)| refusal.is_about(name) && value.contains('+'))
    };
    match refusal.code() {
        Code::Invalid if route.id.as_ref().is_some_and(|id| refusal.is_about(id)) => {
            BadRequest::NothingHere.into()
        }
        Code::Invalid if query.split('&').any(has_plus) => Refusal {
            field: refusal.field,
            ..BadCall::BarePlus.into()
        },
        _ => refusal,
    }
}

pub(super) fn refuse(refusal: &Refusal) -> Response {
    let status = match refusal.reason_as() {
        Some(BadCall::NoKey) => StatusCode::UNAUTHORIZED,
        Some(BadCall::NoMethod) => StatusCode::METHOD_NOT_ALLOWED,
        Some(BadCall::TooLarge) => StatusCode::PAYLOAD_TOO_LARGE,
        _ => status_of(refusal.code()),
    };
    let mut response = (
        status,
        Json(ErrorReply {
            error: RefusalView::new(refusal, Language::English),
        }),
    )
        .into_response();
    if status == StatusCode::UNAUTHORIZED {
        response
            .headers_mut()
            .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

pub(super) fn fail(services: &Services, fault: &Fault) -> Response {
    report(services, fault);
    let error = json!({"code": "internal", "message": "something failed on our side; try again"});
    (
        StatusCode::INTERNAL_SERVER_ERROR,
        Json(json!({"error": error})),
    )
        .into_response()
}
