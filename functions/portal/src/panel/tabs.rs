//! Keeps a browser's tab with its company: takes the company's path off a request, and puts it on
//! the response's links, forms and redirect.

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use pombo_shared::{rules::account::access::TokenKind, services::Services};
use tower::ServiceExt;

use super::session::{company_path::CompanyPath, cookies::Cookies};

/// The state of [`keep_company`].
#[derive(Clone)]
pub(super) struct Panel {
    pub(super) services: Arc<Services>,
    /// The pages, at addresses that name no company.
    pub(super) pages: Router,
}

/// Middleware that serves `/c/TAG/logs` as the page `/logs`, with its [`CompanyPath`] as an
/// extension of the request.
pub(super) async fn keep_company(
    State(panel): State<Panel>,
    mut request: Request,
    next: Next,
) -> Response {
    let address = request.uri().path_and_query();
    let address = address.map(ToString::to_string).unwrap_or_default();
    let Some((company, page)) = CompanyPath::split(&address) else {
        return choose_company(&panel.services, &address, request, next).await;
    };
    let Ok(page) = page.parse() else {
        return StatusCode::BAD_REQUEST.into_response();
    };

    // Route the request again. Its extensions hold what the router made of the longer address.
    *request.uri_mut() = page;
    request.extensions_mut().clear();
    request.extensions_mut().insert(company.clone());
    let response = panel.pages.oneshot(request).await.into_response();

    add_company_path(&company, response).await
}

/// Serves an address that names no company, such as a bookmark, for a company that the browser is
/// signed in to.
async fn choose_company(
    services: &Services,
    address: &str,
    mut request: Request,
    next: Next,
) -> Response {
    let Some(session) = Cookies::of(request.headers(), services).token(TokenKind::Session) else {
        return next.run(request).await;
    };
    let company = CompanyPath::of(session.company());

    let accepted = request
        .headers()
        .get(header::ACCEPT)
        .and_then(|value| value.to_str().ok());
    let is_browser = accepted.is_some_and(|types| types.contains("text/html"));
    if is_browser && request.method().is_safe() {
        // The tab must have the company in its own address, or a reload could change it.
        return Redirect::to(&company.address_of(address)).into_response();
    }

    request.extensions_mut().insert(company.clone());
    let response = next.run(request).await;
    add_company_path(&company, response).await
}

/// Puts the company's path on the response's redirect, links and forms.
async fn add_company_path(company: &CompanyPath, response: Response) -> Response {
    let (mut parts, body) = response.into_parts();
    if let Some(location) = parts.headers.get(header::LOCATION)
        && let Ok(page) = location.to_str()
        && let Ok(address) = HeaderValue::try_from(company.address_of(page))
    {
        parts.headers.insert(header::LOCATION, address);
    }

    let is_download = parts.headers.contains_key(header::CONTENT_DISPOSITION);
    if is_download {
        return Response::from_parts(parts, body);
    }

    let Ok(bytes) = to_bytes(body, usize::MAX).await else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    let html = company.add_to_links(&String::from_utf8_lossy(&bytes));
    parts.headers.remove(header::CONTENT_LENGTH);
    Response::from_parts(parts, Body::from(html))
}
