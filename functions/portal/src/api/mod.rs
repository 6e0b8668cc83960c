//! The REST API. Its router and its OpenAPI document are made from one table of routes.

mod authentication;
mod call;
mod document;
mod errors;
mod outgoing;
mod table;

use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    extract::{Request, State},
    middleware::from_fn_with_state,
    response::{IntoResponse, Response},
    routing::{MethodFilter, any, get, on},
};
use pombo_shared::services::Services;

use self::{
    authentication::{Key, authenticate},
    errors::{BadCall, fail, refuse},
};

/// The routes under `/v1`, which need an API key, and the OpenAPI document, which does not.
pub(crate) fn routes(services: &Arc<Services>) -> Router<Arc<Services>> {
    let mut router = Router::new();
    for route in table::ROUTES.iter() {
        let method = MethodFilter::try_from(route.method.clone());
        let method = method.expect("the methods are usual ones");
        let answer = async move |State(services): State<Arc<Services>>,
                                 key: Extension<Key>,
                                 request: Request| {
            call::answer(route, &services, key.0, request).await
        };
        router = router.route(route.path, on(method, answer));
    }

    let no_method = async || refuse(&BadCall::NoMethod.into());
    let no_route = async || refuse(&BadCall::NoRoute.into());
    router
        .route_layer(from_fn_with_state(services.clone(), authenticate))
        .method_not_allowed_fallback(no_method)
        .route("/v1/{*unknown}", any(no_route))
        .route("/openapi.json", get(describe))
}

async fn describe(State(services): State<Arc<Services>>) -> Response {
    match document::document(&services).await {
        Ok(document) => Json(document).into_response(),
        Err(fault) => fail(&services, &fault),
    }
}
