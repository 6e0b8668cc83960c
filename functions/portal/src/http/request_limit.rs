//! The limit on requests, counted by the minute of the clock.

use axum::{
    http::{StatusCode, header},
    response::Response,
};
use pombo_shared::{
    base::{ids::CompanyId, refusal::Refusal, text::digest, time::Time},
    operations::error::Error,
    reasons,
    services::Services,
};

/// How many times one credential's limit a whole company gets. It needs a limit of its own,
/// because it can make as many keys as it likes.
const SHARES_OF_A_COMPANY: u32 = 5;

reasons! {
    pub(crate) enum TooFast {
        Wait { seconds: u64 }: Limit =>
            "requisições demais; tente de novo em {seconds} s",
            "too many requests; try again in {seconds} s";
    }
}

/// Counts a request, and refuses it if its credential or its company is over the limit.
pub(crate) async fn admit(
    services: &Services,
    company: &CompanyId,
    credential: &str,
) -> Result<(), Error> {
    let Some(per_minute) = services.settings.portal.requests_per_minute else {
        return Ok(());
    };
    let now = services.now().seconds();
    let minute_end = Time::from_millis((now / 60 + 1) * 60_000);

    // The credential comes first, so that its refused requests use up nothing of the company's.
    let credential_digest = digest(credential, 8);
    let limits = [
        (credential_digest.as_str(), per_minute),
        ("all", per_minute.saturating_mul(SHARES_OF_A_COMPANY)),
    ];
    for (counter, limit) in limits {
        let requests = services.store.requests();
        let is_within_limit = requests.count(company, counter, minute_end, limit).await?;
        if !is_within_limit {
            let seconds = minute_end.seconds().abs_diff(now);
            return Err(TooFast::Wait { seconds }.into());
        }
    }
    Ok(())
}

/// Makes the response a 429 with `Retry-After`, if the refusal came from this limit.
pub(crate) fn with_retry_after(mut response: Response, refusal: &Refusal) -> Response {
    if let Some(TooFast::Wait { seconds }) = refusal.reason_as() {
        *response.status_mut() = StatusCode::TOO_MANY_REQUESTS;
        response
            .headers_mut()
            .insert(header::RETRY_AFTER, (*seconds).into());
    }
    response
}
