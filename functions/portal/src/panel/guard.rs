//! The guard in front of every page: it checks the session and a form's token, then puts the page
//! in its layout.

use std::sync::Arc;

use axum::{
    body::{Body, to_bytes},
    extract::{Request, State},
    http::HeaderMap,
    middleware::Next,
    response::{IntoResponse, Response},
};
use maud::{Markup, html};
use pombo_shared::{
    operations::{page::Paging, sessions::bearer},
    rules::account::access::TokenKind,
    services::Services,
};
use subtle::ConstantTimeEq;

use super::{
    session::{
        appearance::Appearance, company_path::CompanyPath, cookies::Cookies,
        language::language_of_browser, stranger::Stranger, visit::Visit,
    },
    ui::{layout, problem::Problem, view::View},
};
use crate::http::{
    MAX_BODY_BYTES, request_limit,
    security::{is_from_another_site, own_origin},
    url_encoded::UrlEncoded,
};

/// Middleware that gives a page its [`Visit`], or answers in its place.
pub(super) async fn guard(
    State(services): State<Arc<Services>>,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, body) = request.into_parts();
    let company = parts.extensions.get::<CompanyPath>();
    let mut visit = match identify(&services, &parts.headers, company).await {
        Ok(visit) => visit,
        Err(problem) => {
            let stranger = Stranger::at(&services, &parts.headers, company).await;
            return problem.show_to(&stranger);
        }
    };

    let query = parts.uri.query().unwrap_or_default();
    visit.fields = UrlEncoded::parse(query.as_bytes());
    if parts.method.is_safe() {
        let address = parts.uri.path_and_query();
        visit.address = address.map(ToString::to_string).unwrap_or_default();
    } else if let Err(problem) = read_form(&mut visit, &parts.headers, body).await {
        return add_layout(&visit, problem.into_response()).await;
    }

    parts.extensions.insert(visit.clone());
    let response = next.run(Request::from_parts(parts, Body::empty())).await;
    add_layout(&visit, response).await
}

/// Finds the person whose session the cookies hold, and counts the request against the limit.
async fn identify(
    services: &Arc<Services>,
    headers: &HeaderMap,
    company: Option<&CompanyPath>,
) -> Result<Visit, Problem> {
    let cookies = Cookies::of(headers, services);
    let session = company
        .and_then(|company| cookies.token_of(company, TokenKind::Session))
        .ok_or(Problem::SignedOut)?;
    let bearer = bearer(services, &session)
        .await?
        .ok_or(Problem::SignedOut)?;
    let company = bearer.company;
    request_limit::admit(services, &company, session.expose()).await?;

    let language = bearer
        .language
        .unwrap_or_else(|| language_of_browser(services, headers, &cookies));
    let profile = services.store.companies().profile(&company).await?;
    Ok(Visit {
        services: services.clone(),
        profile,
        company,
        person: bearer.person,
        session,
        language,
        appearance: Appearance::of(headers, &cookies, bearer.theme),
        fields: UrlEncoded::default(),
        address: "/".to_owned(),
        origin: own_origin(headers),
    })
}

/// Adds a form's fields to the visit, and checks that the form came from this session's own page.
async fn read_form(visit: &mut Visit, headers: &HeaderMap, body: Body) -> Result<(), Problem> {
    let bytes = to_bytes(body, MAX_BODY_BYTES)
        .await
        .map_err(|_| Problem::TooLarge)?;
    let form = UrlEncoded::parse(&bytes);

    let expected = visit.session.csrf_token();
    let has_token = bool::from(form.get("csrf").as_bytes().ct_eq(expected.as_bytes()));
    visit.fields.0.extend(form.0);

    if !has_token || is_from_another_site(headers) {
        return Err(Problem::ForeignForm);
    }
    Ok(())
}

/// Turns a response that carries a [`Problem`] or a [`View`] into a whole page. Any other, such as
/// a redirect, passes unchanged.
async fn add_layout(visit: &Visit, mut response: Response) -> Response {
    let extensions = response.extensions_mut();
    let view = if let Some(problem) = extensions.remove::<Problem>() {
        let view = problem.view(&visit.services, visit.language);
        view.actions(links_back(visit))
    } else if let Some(view) = extensions.remove::<View>() {
        view
    } else {
        return response;
    };

    let unread = count_unread(visit).await;
    layout::for_visit(visit, unread, view)
}

/// Counts the unread notifications, or gives 0 if they cannot be read. The page may be showing a
/// secret for the only time, so it must not fail for want of a count.
async fn count_unread(visit: &Visit) -> usize {
    match visit.notifications(Paging::LARGEST).await {
        Ok(page) => page.items.iter().filter(|it| !it.is_read()).count(),
        Err(_) => 0,
    }
}

fn links_back(visit: &Visit) -> Markup {
    html! {
        a.button href="/logs" { (visit.say("Ver logs", "See logs")) }
        a.button.primary href="/webhooks" { (visit.say("Ver webhooks", "See webhooks")) }
    }
}
