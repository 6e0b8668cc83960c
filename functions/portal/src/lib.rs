//! What a company reaches by itself: the developer panel and the REST API.
#![doc(hidden)]

mod api;
mod http;
mod panel;

use std::sync::Arc;

use axum::{Router, middleware::map_response_with_state};
use pombo_shared::services::Services;
use tower_http::normalize_path::NormalizePath;

use self::http::security::{content_policy, protect};

/// All of the portal's routes, with the security headers on every reply.
pub fn router(services: Arc<Services>) -> Router {
    let policy = content_policy(&services.settings);
    let routes = api::routes(&services)
        .merge(panel::routes::routes(&services))
        .with_state(services);

    // A function URL ends in a slash, so a path that is joined to it starts with two. This trims
    // the slashes at both ends before a route is chosen.
    Router::new()
        .fallback_service(NormalizePath::trim_trailing_slash(routes))
        .layer(map_response_with_state(policy, protect))
}
