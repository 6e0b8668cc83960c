//! Someone who is not signed in, and what may be told to them.

use axum::http::HeaderMap;
use pombo_shared::{
    base::language::Language,
    operations::sessions::home_of,
    rules::account::{
        access::{Token, TokenKind},
        profile::Profile,
    },
    services::Services,
};

use super::cookies::Cookies;

pub(crate) struct Stranger<'a> {
    pub(crate) services: &'a Services,
    pub(crate) language: Language,
    pub(crate) profile: Option<Profile>,
}

impl<'a> Stranger<'a> {
    /// `link` is the one that they came by, dead or alive.
    pub(crate) async fn of(services: &'a Services, headers: &HeaderMap, link: Option<&Token>) -> Self {
        let cookies = Cookies::of(headers, services);
        let profile = match link.cloned().or_else(|| cookies.token(TokenKind::Home)) {
            // The page is about something else, and must not fail for want of a name.
            Some(token) => home_of(services, &token).await.ok().flatten(),
            None => None,
        };
        Self { services, language: cookies.language().unwrap_or(services.settings.language), profile }
    }
}
