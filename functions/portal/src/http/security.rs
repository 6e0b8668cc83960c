//! The headers that every response gets, and the check of where a form came from.

use axum::{
    extract::State,
    http::{HeaderMap, HeaderValue, header},
    response::Response,
};
use pombo_shared::rules::settings::Settings;
use url::{Host, Url};

/// The `Content-Security-Policy`. Beyond the panel's own origin, it allows only the brand's logo
/// and the sites that may embed the panel.
pub(crate) fn content_policy(settings: &Settings) -> HeaderValue {
    let logo_origin = match &settings.brand.logo_url {
        Some(url) => format!(" {}", url.origin().ascii_serialization()),
        None => String::new(),
    };
    let mut ancestors = settings.portal.embed_origins.join(" ");
    if ancestors.is_empty() {
        ancestors = "'none'".to_owned();
    }

    let policy = format!(
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'{logo_origin}; \
         connect-src 'self'; form-action 'self'; frame-ancestors {ancestors}; base-uri 'none'",
    );
    policy
        .try_into()
        .expect("the settings take only plain origins")
}

/// Whether the browser says that a form was sent from another site.
pub(crate) fn is_from_another_site(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    if let Some(site) = text("sec-fetch-site") {
        return site != "same-origin";
    }

    match text("origin").and_then(|origin| origin.split_once("://")) {
        Some((_scheme, authority)) => Some(authority) != text("host"),
        // The panel's own forms have the origin `null`, because its pages send no referrer.
        None => false,
    }
}

/// The origin at which this request reached the portal. It is https anywhere but on loopback, since
/// people send their keys to it.
pub(crate) fn own_origin(headers: &HeaderMap) -> String {
    let host = headers.get(header::HOST).and_then(|it| it.to_str().ok());
    let at = |scheme: &str| Url::parse(&format!("{scheme}://{}", host?)).ok();
    let is_loopback = |url: &Url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    };

    match at("http").filter(is_loopback).or_else(|| at("https")) {
        Some(url) => url.origin().ascii_serialization(),
        None => "$PORTAL".to_owned(),
    }
}

/// Adds the security headers. A response keeps any that it has set itself, except the policy.
pub(crate) async fn protect(State(policy): State<HeaderValue>, mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, policy);

    let defaults = [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // A sign-in link holds its token in its path.
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in defaults {
        headers
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}
