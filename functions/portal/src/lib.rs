//! What a company reaches by itself: the developer panel and the REST API.
#![doc(hidden)]

mod api;
mod http;
mod panel;

use std::sync::Arc;

use axum::{
    Router,
    middleware::{from_fn_with_state, map_response_with_state},
};
use pombo_shared::services::Services;

use self::http::security::protect;
use crate::http::security::content_policy;

pub fn router(services: Arc<Services>) -> Router {
    let policy = content_policy(&services.settings);
    let router = api::routes(&services)
        .merge(panel::routes::routes(&services))
        .with_state(services);
    router
        .clone()
        .layer(from_fn_with_state(router, http::slashes::forgive))
        .layer(map_response_with_state(policy, protect))
}
