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

/// A company can make as many keys as it likes, so all of its credentials together get only this many shares.
const SHARES_OF_A_COMPANY: u32 = 5;

reasons! {
    pub(crate) enum TooFast {
        Wait { seconds: u64 }: Limit =>
            "requisições demais; tente de novo em {seconds} s",
            "too many requests; try again in {seconds} s";
    }
}

pub(crate) async fn admit(
    services: &Services,
    company: &CompanyId,
    credential: &str,
) -> Result<(), Error> {
    let Some(most) = services.settings.portal.requests_per_minute else {
        return Ok(());
    };
    let now = services.now().seconds();
    let minute_end = Time::from_millis((now / 60 + 1) * 60_000);
    // In this order, so that one credential's refused requests use up nothing of the others'.
    for (asker, most) in [
        (digest(credential, 8).as_str(), most),
        ("all", most.saturating_mul(SHARES_OF_A_COMPANY)),
    ] {
        if !services
            .store
            .requests()
            .count(company, asker, minute_end, most)
            .await?
        {
            return Err(TooFast::Wait {
                seconds: minute_end.seconds().abs_diff(now),
            }
            .into());
        }
    }
    Ok(())
}

/// Makes it a 429, if that is what the refusal means.
pub(crate) fn with_retry_after(mut response: Response, refusal: &Refusal) -> Response {
    if let Some(TooFast::Wait { seconds }) = refusal.reason_as() {
        *response.status_mut() = StatusCode::TOO_MANY_REQUESTS;
        response
            .headers_mut()
            .insert(header::RETRY_AFTER, (*seconds).into());
    }
    response
}
