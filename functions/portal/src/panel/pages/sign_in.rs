//! Signing in and out, and the choice of language.

use std::{sync::Arc, time::Duration};

use axum::{Extension, extract::State, http::HeaderMap, response::Response};
use maud::html;
use pombo_shared::{
    base::language::Language,
    operations::sessions,
    rules::account::access::{SESSION_LIFE, Token, TokenKind},
    services::Services,
};

use crate::{
    http::path_id::Id,
    panel::{
        session::{
            cookies::{LANGUAGE_COOKIE, SESSION_COOKIE, chosen_language, set_cookie},
            visit::Visit,
        },
        ui::{
            layout,
            problem::{PageResult, Problem},
            view::View,
        },
    },
};

/// Mail scanners open links, so a GET only offers the button.
pub(crate) async fn offer(State(services): State<Arc<Services>>, headers: HeaderMap, link: Id<String>) -> Response {
    let page = async {
        let (_, member) = sessions::bearer(&services, &token(link)?).await?.ok_or(Problem::DeadLink)?;
        let language = chosen_language(&headers).or(member.language).unwrap_or(services.settings.language);
        let content = html! {
            form.card.narrow method="post" {
                p { (language.pick("Você vai entrar como ", "You are signing in as ")) strong { (member.email) } "." }
                button.primary autofocus { (language.pick("Entrar", "Sign in")) }
            }
        };
        Ok(layout::alone(language, View::new("", language.pick("Boas-vindas", "Welcome"), content)))
    };
    or_problem_page(&services, &headers, page.await)
}

pub(crate) async fn sign_in(State(services): State<Arc<Services>>, headers: HeaderMap, link: Id<String>) -> Response {
    let page = async {
        // Otherwise another site could sign the reader in to an account that it controls.
        if headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin") {
            return Err(Problem::ForeignForm);
        }
        let session = sessions::sign_in(&services, &token(link)?).await?.ok_or(Problem::DeadLink)?;
        Ok(set_cookie(SESSION_COOKIE, session.expose(), SESSION_LIFE, "/webhooks"))
    };
    or_problem_page(&services, &headers, page.await)
}

pub(crate) async fn sign_out(visit: Extension<Visit>) -> PageResult {
    sessions::sign_out(&visit.services, &visit.session).await?;
    Ok(set_cookie(SESSION_COOKIE, "", Duration::ZERO, "/"))
}

pub(crate) async fn switch_language(visit: Extension<Visit>) -> PageResult {
    let language: Language = visit.fields.get("language").parse()?;
    let back = visit.fields.get("back");
    let is_own_page = back.starts_with('/')
        && !back[1..].starts_with(['/', '\\'])
        && back.bytes().all(|byte| byte.is_ascii_graphic());
    Ok(set_cookie(
        LANGUAGE_COOKIE,
        &language.to_string(),
        Duration::from_hours(24 * 365),
        if is_own_page { back } else { "/" },
    ))
}

fn token(link: Id<String>) -> Result<Token, Problem> {
    link.get().ok().and_then(|text| Token::parse(TokenKind::Link, &text)).ok_or(Problem::DeadLink)
}

fn or_problem_page(services: &Services, headers: &HeaderMap, outcome: PageResult) -> Response {
    let language = chosen_language(headers).unwrap_or(services.settings.language);
    outcome.unwrap_or_else(|problem| layout::alone(language, problem.view(services, language)))
}
