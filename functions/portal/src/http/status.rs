//! How a refusal or a fault becomes a status.

use axum::http::StatusCode;
use pombo_shared::{
    aws::fault::Fault,
    base::refusal::Code,
    reasons,
    services::{Services, metrics::Metric},
};

reasons! {
    pub(crate) enum BadRequest {
        NothingHere: NotFound => "não há nada neste endereço", "there is nothing at this address";
    }
}

pub(crate) fn status_of(code: Code) -> StatusCode {
    match code {
        Code::Invalid => StatusCode::BAD_REQUEST,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::Conflict | Code::Limit => StatusCode::CONFLICT,
    }
}

/// Counts and logs a fault. Its cause goes only to the log, and never to the company.
pub(crate) fn report(services: &Services, fault: &Fault) {
    services.metrics.count(Metric::Fault);
    tracing::error!(%fault, "request failed");
}
