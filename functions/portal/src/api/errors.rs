//! The API's error replies, and the refusals that only the API makes.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use pombo_shared::{
    aws::fault::Fault,
    base::{language::Language, refusal::Refusal, text::Quoted},
    operations::error::RefusalView,
    reasons,
    services::Services,
};
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::http::status::{report, status_of};

reasons! {
    pub(super) enum BadCall {
        NoKey: Forbidden =>
            "envie uma chave de API válida em Authorization: Bearer <chave>",
            "send a valid API key as Authorization: Bearer <key>";
        NoRoute: NotFound =>
            "esta rota não existe; /openapi.json lista todas",
            "no such route; /openapi.json lists them";
        NoMethod: Invalid => "esta rota não aceita este método", "this route has no such method";
        TooLarge: Limit => "o corpo tem mais de 64 KiB", "the body is larger than 64 KiB";
        NotJson { line: usize, column: usize }: Invalid =>
            "o corpo não é JSON, a partir da linha {line}, coluna {column}",
            "the body is not JSON, from line {line}, column {column}";
        Misplaced { name: Quoted, place: &'static str }: Invalid =>
            "o argumento {name} não é aceito aqui ({place})",
            "the argument {name} is not taken in the {place}";
        BarePlus: Invalid =>
            "tem um +, que em uma query vale um espaço; escreva-o como %2B",
            "has a +, which a query reads as a space; write it as %2B";
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct ErrorReply {
    error: RefusalView,
}

/// The reply to a refused call. It is always in English.
pub(super) fn refuse(refusal: &Refusal) -> Response {
    let status = match refusal.reason_as() {
        Some(BadCall::NoKey) => StatusCode::UNAUTHORIZED,
        Some(BadCall::NoMethod) => StatusCode::METHOD_NOT_ALLOWED,
        Some(BadCall::TooLarge) => StatusCode::PAYLOAD_TOO_LARGE,
        _ => status_of(refusal.code()),
    };
    let error = RefusalView::new(refusal, Language::English);

    let mut response = (status, Json(ErrorReply { error })).into_response();
    if status == StatusCode::UNAUTHORIZED {
        response
            .headers_mut()
            .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

/// Logs a fault, and gives a 500 that does not tell its cause.
pub(super) fn fail(services: &Services, fault: &Fault) -> Response {
    report(services, fault);
    let reply = json!({
        "error": {"code": "internal", "message": "something failed on our side; try again"},
    });
    (StatusCode::INTERNAL_SERVER_ERROR, Json(reply)).into_response()
}
