//! What a company reaches by itself: the developer panel and the REST API.
#![doc(hidden)]

mod api;
mod http;
mod panel;

use std::sync::Arc;

use axum::{Router, middleware::map_response};
use pombo_shared::services::Services;

use self::http::security::protect;

pub fn router(services: Arc<Services>) -> Router {
    api::routes(&services).merge(panel::routes::routes(&services)).with_state(services).layer(map_response(protect))
}
