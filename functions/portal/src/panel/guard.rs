//! The guard in front of every page: it checks the session and a form's token, then puts the page in its frame.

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
    operations::{
        page::Paging,
        sessions::{Bearer, bearer},
    },
    rules::account::access::TokenKind,
    services::Services,
};
use subtle::ConstantTimeEq;

use super::{
    session::{company_path::CompanyPath, cookies::Cookies, stranger::Stranger, visit::Visit},
    ui::{layout, problem::Problem, view::View},
};
use crate::http::{
    MAX_BODY_BYTES, request_limit, security::is_from_another_site, url_encoded::UrlEncoded,
};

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
            return problem.alone(&Stranger::at(&services, &parts.headers, company).await);
        }
    };
    visit.fields = UrlEncoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
    if parts.method.is_safe() {
        visit.address = parts
            .uri
            .path_and_query()
            .map(ToString::to_string)
            .unwrap_or_default();
    } else if let Err(problem) = read_form(&mut visit, &parts.headers, body).await {
        return frame(&visit, problem.into_response()).await;
    }
    parts.extensions.insert(visit.clone());
    frame(
        &visit,
        next.run(Request::from_parts(parts, Body::empty())).await,
    )
    .await
}

async fn identify(
    services: &Arc<Services>,
    headers: &HeaderMap,
    company: Option<&CompanyPath>,
) -> Result<Visit, Problem> {
    let cookies = Cookies::of(headers, services);
    let session = company
        .and_then(|company| cookies.token_of(company, TokenKind::Session))
        .ok_or(Problem::SignedOut)?;
    let Bearer {
        company, member, ..
    } = bearer(services, &session)
        .await?
        .ok_or(Problem::SignedOut)?;
    request_limit::admit(services, &company, session.expose()).await?;
    let language = member
        .language
        .or(cookies.language())
        .unwrap_or(services.settings.language);
    Ok(Visit {
        services: services.clone(),
        profile: services.store.companies().profile(&company).await?,
        company,
        member,
        session,
        language,
        fields: UrlEncoded::default(),
        address: "/".to_owned(),
    })
}

async fn read_form(visit: &mut Visit, headers: &HeaderMap, body: Body) -> Result<(), Problem> {
    let form = UrlEncoded::parse(
        &to_bytes(body, MAX_BODY_BYTES)
            .await
            .map_err(|_| Problem::TooLarge)?,
    );
    let is_own_form = form
        .get("csrf")
        .as_bytes()
        .ct_eq(visit.session.csrf_token().as_bytes());
    visit.fields.0.extend(form.0);
    if is_own_form.into() && !is_from_another_site(headers) {
        Ok(())
    } else {
        Err(Problem::ForeignForm)
    }
}

async fn frame(visit: &Visit, mut response: Response) -> Response {
    let problem = response
        .extensions_mut()
        .remove::<Problem>()
        .map(|problem| {
            problem
                .view(&visit.services, visit.language)
                .actions(way_back(visit))
        });
    let Some(view) = problem.or_else(|| response.extensions_mut().remove::<View>()) else {
        return response;
    };
    // The page may be showing a secret for the only time, so it must not fail for want of a count.
    let notifications = visit.notifications(Paging::LARGEST).await;
    let unread = notifications.map_or(0, |page| {
        page.items
            .iter()
            .filter(|notification| !notification.is_read())
            .count()
    });
    layout::framed(visit, unread, view)
}

fn way_back(visit: &Visit) -> Markup {
    html! {
        a.button href="/logs" { (visit.say("Ver logs", "See logs")) }
        a.button.primary href="/webhooks" { (visit.say("Ver webhooks", "See webhooks")) }
    }
}
