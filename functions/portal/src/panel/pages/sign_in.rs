//! Signing in and out, and the choice of language.

use std::sync::Arc;

use axum::{
    Extension,
    extract::{OriginalUri, State},
    http::{HeaderMap, Method},
    response::Response,
};
use maud::html;
use pombo_shared::{
    base::language::Language,
    operations::sessions::{self, Bearer, SignedIn},
    rules::account::{
        access::{SESSION_LIFE, Token, TokenKind},
        member::Member,
    },
    services::Services,
};
use url::Url;

use crate::{
    http::{path_id::Id, security::is_from_another_site},
    panel::{
        session::{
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

/// Mail scanners open links, so a GET only offers the button, unless the link is for embedding.
pub(crate) async fn offer(
    State(services): State<Arc<Services>>,
    method: Method,
    OriginalUri(uri): OriginalUri,
    headers: HeaderMap,
    link: Id<String>,
) -> Response {
    let link = token(link);
    let mut stranger = Stranger::of(&services, &headers, link.as_ref()).await;
    let page = async {
        let link = link.as_ref().ok_or(Problem::DeadLink)?;
        let Bearer {
            member,
            is_embedded,
            ..
        } = sessions::bearer(&services, link)
            .await?
            .ok_or(Problem::DeadLink)?;
        stranger.language = member.language.unwrap_or(stranger.language);
        let cookies = Cookies::of(&headers, &services);
        if is_in_frame(&headers) == Some(true) && cookies.get("probe").is_none() {
            // A link works once, so it is spent only where its cookie is known to be kept.
            return Ok(match uri.query() {
                None => cookies
                    .framed(true)
                    .set("probe", "1", SESSION_LIFE)
                    .go_to(&format!("{}?probed", uri.path())),
                Some(_) => layout::alone(&stranger, new_tab(stranger.language, uri.path())),
            });
        }
        if is_embedded && method == Method::GET && may_skip_button(&services, &headers) {
            return enter(
                &services,
                cookies.framed(is_in_frame(&headers) != Some(false)),
                link,
            )
            .await;
        }
        Ok(layout::alone(&stranger, button(stranger.language, &member)))
    };
    page.await
        .unwrap_or_else(|problem| problem.alone(&stranger))
}

pub(crate) async fn sign_in(
    State(services): State<Arc<Services>>,
    headers: HeaderMap,
    link: Id<String>,
) -> Response {
    let link = token(link);
    let page = async {
        // Otherwise another site could sign the reader in to an account that it controls.
        if is_from_another_site(&headers) {
            return Err(Problem::ForeignForm);
        }
        let cookies = Cookies::of(&headers, &services).framed(is_in_frame(&headers) == Some(true));
        enter(&services, cookies, link.as_ref().ok_or(Problem::DeadLink)?).await
    };
    match page.await {
        Ok(page) => page,
        Err(problem) => problem.alone(&Stranger::of(&services, &headers, link.as_ref()).await),
    }
}

pub(crate) async fn sign_out(visit: Extension<Visit>, headers: HeaderMap) -> PageResult {
    sessions::sign_out(&visit.services, &visit.session).await?;
    let cookies = Cookies::of(&headers, &visit.services);
    Ok(cookies
        .end_token(&CompanyPath::of(&visit.company), TokenKind::Session)
        .go_to("/"))
}

pub(crate) async fn switch_language(visit: Extension<Visit>, headers: HeaderMap) -> PageResult {
    let (language, back): (Language, _) = (
        visit.fields.get("language").parse()?,
        visit.fields.get("back"),
    );
    visit
        .services
        .store
        .members()
        .choose_language(&visit.company, &visit.member.email, language)
        .await?;
    let is_own_page = back.starts_with('/')
        && !back[1..].starts_with(['/', '\\'])
        && back.bytes().all(|byte| byte.is_ascii_graphic());
    // The cookie is for the pages that they see when signed out.
    let cookies =
        Cookies::of(&headers, &visit.services).set("language", &language.to_string(), YEAR);
    Ok(cookies.go_to(if is_own_page { back } else { "/" }))
}

async fn enter(services: &Services, cookies: Cookies<'_>, link: &Token) -> PageResult {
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
    Ok(cookies.go_to(&company.address_of(page.as_deref().unwrap_or("/webhooks"))))
}

/// `None` from a client that does not say.
fn is_in_frame(headers: &HeaderMap) -> Option<bool> {
    headers
        .get("sec-fetch-dest")
        .map(|destination| destination == "iframe")
}

/// A frame's cookie counts only under the site that frames it. A tab's would let any site swap the reader's account.
fn may_skip_button(services: &Services, headers: &HeaderMap) -> bool {
    let referrer = headers
        .get("referer")
        .and_then(|value| Url::parse(value.to_str().ok()?).ok());
    let is_listed = |url: Url| {
        services
            .settings
            .portal
            .embed_origins
            .contains(&url.origin().ascii_serialization())
    };
    let is_cross_site = headers
        .get("sec-fetch-site")
        .is_some_and(|site| site == "cross-site");
    is_in_frame(headers) == Some(true) || !is_cross_site || referrer.is_some_and(is_listed)
}

fn token(link: Id<String>) -> Option<Token> {
    Token::parse(TokenKind::Link, &link.get().ok()?)
}

fn button(language: Language, member: &Member) -> View {
    let content = html! {
        form.card.narrow method="post" {
            p { (language.pick("Você vai entrar como ", "You are signing in as ")) strong { (member.email) } "." }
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
