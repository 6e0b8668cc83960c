//! The REST API. Its router and its OpenAPI document are made from one table of routes.

mod call;
mod document;
mod outgoing;
mod table;

use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    extract::{Request, State},
    middleware::from_fn_with_state,
    response::{IntoResponse, Response},
    routing::{any, get, on},
};
use pombo_shared::services::Services;

use self::call::{BadCall, Key};

pub(crate) fn routes(services: &Arc<Services>) -> Router<Arc<Services>> {
    let mut router = Router::new();
    for route in table::ROUTES.iter() {
        let answer = async move |State(services): State<Arc<Services>>,
                                 key: Extension<Key>,
                                 request: Request| {
            call::answer(route, &services, key.0, request).await
        };
        router = router.route(
            route.path,
            on(
                route
                    .method
                    .clone()
                    .try_into()
                    .expect("the methods are usual ones"),
                answer,
            ),
        );
    }
    router
        .route_layer(from_fn_with_state(services.clone(), call::authenticate))
        .method_not_allowed_fallback(async || call::refuse(&BadCall::NoMethod.into()))
        .route(
            "/v1/{*unknown}",
            any(async || call::refuse(&BadCall::NoRoute.into())),
        )
        .route("/openapi.json", get(describe))
}

async fn describe(State(services): State<Arc<Services>>) -> Response {
    match document::document(&services).await {
        Ok(document) => Json(document).into_response(),
        Err(fault) => call::fail(&services, &fault),
    }
}
