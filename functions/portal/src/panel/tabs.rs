//! Keeps a tab with its company: takes the company's path off a request, and puts it on all that the answer leads to.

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

#[derive(Clone)]
pub(super) struct Panel {
    pub(super) services: Arc<Services>,
    /// The pages, at addresses that name no company.
    pub(super) pages: Router,
}

pub(super) async fn keep_company(
    State(panel): State<Panel>,
    mut request: Request,
    next: Next,
) -> Response {
    let address = request
        .uri()
        .path_and_query()
        .map(ToString::to_string)
        .unwrap_or_default();
    let Some((company, page)) = CompanyPath::split(&address) else {
        return choose_company(&panel.services, &address, request, next).await;
    };
    let Ok(page) = page.parse() else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    *request.uri_mut() = page;
    // These hold what the router made of the longer address.
    request.extensions_mut().clear();
    request.extensions_mut().insert(company.clone());
    let response = panel.pages.oneshot(request).await.into_response();
    lead_to(&company, response).await
}

/// An address that names no company, such as a bookmark, opens one that the browser is signed in to.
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
    lead_to(&company, next.run(request).await).await
}

/// Makes the response's redirect, links and forms stay with the company.
async fn lead_to(company: &CompanyPath, response: Response) -> Response {
    let (mut parts, body) = response.into_parts();
    let page = parts
        .headers
        .get(header::LOCATION)
        .and_then(|value| value.to_str().ok());
    if let Some(Ok(address)) = page.map(|page| HeaderValue::try_from(company.address_of(page))) {
        parts.headers.insert(header::LOCATION, address);
    }
    let Ok(html) = to_bytes(body, usize::MAX).await else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    parts.headers.remove(header::CONTENT_LENGTH);
    Response::from_parts(
        parts,
        Body::from(company.add_to_links(&String::from_utf8_lossy(&html))),
    )
}
