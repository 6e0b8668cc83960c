//! The headers that every response gets.

use axum::{
    extract::State,
    http::{HeaderMap, HeaderValue, header},
    response::Response,
};
use pombo_shared::rules::settings::Settings;

pub(crate) fn content_policy(settings: &Settings) -> HeaderValue {
    let logo = settings
        .brand
        .logo_url
        .iter()
        .map(|url| format!(" {}", url.origin().ascii_serialization()));
    let framers = settings.portal.embed_origins.join(" ");
    let policy = format!(
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'{}; connect-src 'self'; \
         form-action 'self'; frame-ancestors {}; base-uri 'none'",
        logo.collect::<String>(),
        if framers.is_empty() {
            "'none'"
        } else {
            &framers
        },
    );
    policy
        .try_into()
        .expect("the settings take only plain origins")
}

/// A browser says where a form came from. With no referrer, the panel's own have the origin `null`.
pub(crate) fn is_from_another_site(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let authority = text("origin").and_then(|origin| Some(origin.split_once("://")?.1));
    match text("sec-fetch-site") {
        Some(site) => site != "same-origin",
        None => authority.is_some() && authority != text("host"),
    }
}

pub(crate) async fn protect(State(policy): State<HeaderValue>, mut response: Response) -> Response {
    response
        .headers_mut()
        .insert(header::CONTENT_SECURITY_POLICY, policy);
    for (name, value) in [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // A sign-in link holds its token in its path.
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}
