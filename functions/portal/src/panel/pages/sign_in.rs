//! Signing in and out.

use std::sync::Arc;

use axum::{
    Extension,
    extract::{OriginalUri, State},
    http::{HeaderMap, Method, Uri},
    response::Response,
};
use maud::html;
use pombo_shared::{
    base::language::Language,
    operations::sessions::{self, Person, SignedIn},
    rules::account::access::{SESSION_LIFE, Token, TokenKind},
    services::Services,
};
use url::Url;

use crate::{
    http::{path_id::Id, security::is_from_another_site},
    panel::{
        session::{
            appearance::Destination,
            company_path::CompanyPath,
            cookies::{Cookies, YEAR},
            stranger::Stranger,
            visit::Visit,
        },
        ui::{
            layout,
            problem::{PageResult, Problem},
            view::View,
        },
    },
};

/// `GET /sign-in/{token}`. Mail scanners open links, so this only offers the button, unless the
/// link is for embedding.
pub(crate) async fn offer(
    State(services): State<Arc<Services>>,
    method: Method,
    OriginalUri(uri): OriginalUri,
    headers: HeaderMap,
    link: Id<String>,
) -> Response {
    let link = token(link);
    let mut stranger = Stranger::of(&services, &headers, link.as_ref()).await;
    let page = match &link {
        Some(link) => open_link(&mut stranger, link, &method, &uri, &headers).await,
        None => Err(Problem::DeadLink),
    };
    page.unwrap_or_else(|problem| problem.show_to(&stranger))
}

/// Offers the button, or signs in at once. It switches the stranger to the link's
/// language and theme, so that a problem is told in those too.
async fn open_link(
    stranger: &mut Stranger<'_>,
    link: &Token,
    method: &Method,
    uri: &Uri,
    headers: &HeaderMap,
) -> PageResult {
    let services = stranger.services;
    let bearer = sessions::bearer(services, link).await?;
    let bearer = bearer.ok_or(Problem::DeadLink)?;
    if let Some(language) = bearer.language {
        stranger.language = language;
    }
    stranger.appearance.asked_theme = bearer.theme;

    let cookies = Cookies::of(headers, services);
    let destination = Destination::of(headers);
    if destination == Destination::Frame && cookies.get("probe").is_none() {
        return Ok(probe_cookies(stranger, cookies, uri));
    }

    if bearer.is_embedded && method == Method::GET && may_skip_button(services, headers) {
        let cookies = cookies.framed(destination != Destination::Tab);
        return start_session(services, cookies, link).await;
    }

    let view = button(stranger.language, &bearer.person);
    Ok(layout::for_stranger(stranger, view))
}

/// Finds out whether the browser keeps a frame's cookies, by setting one and coming back. If it has
/// come back without it, offers a new tab. A link works once, so it is spent only where its cookie
/// is known to be kept.
fn probe_cookies(stranger: &Stranger, cookies: Cookies, uri: &Uri) -> Response {
    let has_come_back = uri.query().is_some();
    if has_come_back {
        return layout::for_stranger(stranger, new_tab(stranger.language, uri.path()));
    }

    let cookies = cookies.framed(true).set("probe", "1", SESSION_LIFE);
    cookies.go_to(&format!("{}?probed", uri.path()))
}

/// `POST /sign-in/{token}`, which the button sends.
pub(crate) async fn sign_in(
    State(services): State<Arc<Services>>,
    headers: HeaderMap,
    link: Id<String>,
) -> Response {
    let link = token(link);
    let page = if is_from_another_site(&headers) {
        // Another site must not sign the reader in to an account that it controls.
        Err(Problem::ForeignForm)
    } else if let Some(link) = &link {
        let is_framed = Destination::of(&headers) == Destination::Frame;
        let cookies = Cookies::of(&headers, &services).framed(is_framed);
        start_session(&services, cookies, link).await
    } else {
        Err(Problem::DeadLink)
    };

    match page {
        Ok(page) => page,
        Err(problem) => {
            let stranger = Stranger::of(&services, &headers, link.as_ref()).await;
            problem.show_to(&stranger)
        }
    }
}

/// `POST /sign-out`: ends the session with this company, and leaves any with others.
pub(crate) async fn sign_out(visit: Extension<Visit>, headers: HeaderMap) -> PageResult {
    sessions::sign_out(&visit.services, &visit.session).await?;

    let company = CompanyPath::of(&visit.company);
    let cookies = Cookies::of(&headers, &visit.services);
    Ok(cookies.end_token(&company, TokenKind::Session).go_to("/"))
}

/// Spends the link, sets the session's cookies, and goes to the page that the link names.
async fn start_session(services: &Services, cookies: Cookies<'_>, link: &Token) -> PageResult {
    let SignedIn {
        session,
        home,
        page,
    } = sessions::sign_in(services, link)
        .await?
        .ok_or(Problem::DeadLink)?;

    let company = CompanyPath::of(session.company());
    let cookies = cookies.set_token(TokenKind::Session, &session, SESSION_LIFE);
    let cookies = match home {
        Some(home) => cookies.set_token(TokenKind::Home, &home, YEAR),
        None => cookies.end_token(&company, TokenKind::Home),
    };

    let page = page.as_deref().unwrap_or("/webhooks");
    Ok(cookies.go_to(&company.address_of(page)))
}

/// Whether a GET may sign in by itself. In a frame it may, since a frame's cookie counts only under
/// the site that frames it. A tab's cookie would let any site swap the reader's account, so there
/// the link must not come from an unlisted site.
fn may_skip_button(services: &Services, headers: &HeaderMap) -> bool {
    if Destination::of(headers) == Destination::Frame {
        return true;
    }

    let site = headers.get("sec-fetch-site");
    let is_cross_site = site.is_some_and(|site| site == "cross-site");
    let listed = &services.settings.portal.embed_origins;
    !is_cross_site || referrer_origin(headers).is_some_and(|origin| listed.contains(&origin))
}

fn referrer_origin(headers: &HeaderMap) -> Option<String> {
    let referrer = headers.get("referer")?.to_str().ok()?;
    let url = Url::parse(referrer).ok()?;
    Some(url.origin().ascii_serialization())
}

fn token(link: Id<String>) -> Option<Token> {
    Token::parse(TokenKind::Link, &link.get().ok()?)
}

fn button(language: Language, person: &Person) -> View {
    let who = match person {
        Person::Member(member) => member.email.as_str(),
        Person::Guest(guest) => guest.label.as_str(),
    };
    let content = html! {
        form.card.narrow method="post" {
            p {
                (language.pick("Você vai entrar como ", "You are signing in as "))
                strong { (who) } "."
            }
            button.primary autofocus { (language.pick("Entrar", "Sign in")) }
        }
    };
    View::new("", language.pick("Boas-vindas", "Welcome"), content)
}

fn new_tab(language: Language, link: &str) -> View {
    let why = language.pick(
        "Este navegador não guarda cookies em páginas incorporadas.",
        "This browser keeps no cookies for embedded pages.",
    );
    let content = html! {
        div.card.narrow {
            p { (why) }
            div.actions {
                a.button.primary href=(link) target="_blank" rel="noopener" {
                    (language.pick("Abrir em nova aba", "Open in a new tab"))
                }
            }
        }
    };
    View::new("", language.pick("Boas-vindas", "Welcome"), content)
}
