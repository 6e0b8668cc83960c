//! A function URL ends in a slash, so a path that is joined to it starts with two.

use axum::{
    Router,
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use tower::ServiceExt;

pub(crate) async fn forgive(
    State(router): State<Router>,
    mut request: Request,
    next: Next,
) -> Response {
    let doubled = request
        .uri()
        .path_and_query()
        .map(|path| path.as_str())
        .filter(|path| path.starts_with("//"));
    let Some(Ok(single)) = doubled.map(|path| format!("/{}", path.trim_start_matches('/')).parse())
    else {
        return next.run(request).await;
    };
    *request.uri_mut() = single;
    request.extensions_mut().clear();
    router.oneshot(request).await.into_response()
}
