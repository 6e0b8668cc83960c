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

use super::{
    appearance::Appearance, company_path::CompanyPath, cookies::Cookies,
    language::language_of_browser,
};

pub(crate) struct Stranger<'a> {
    pub(crate) services: &'a Services,
    pub(crate) language: Language,
    pub(crate) appearance: Appearance,
    /// Their company's profile, if a link or a home cookie shows that they belong to it.
    pub(crate) profile: Option<Profile>,
}

impl<'a> Stranger<'a> {
    /// Someone on the sign-in page. `link` is the one that they came by, even if it is spent.
    pub(crate) async fn of(
        services: &'a Services,
        headers: &HeaderMap,
        link: Option<&Token>,
    ) -> Self {
        let cookies = Cookies::of(headers, services);
        let token = link.cloned().or_else(|| cookies.token(TokenKind::Home));
        Self::with_token(services, headers, &cookies, token).await
    }

    /// Someone who asked for a page without a session. `company` is the one in the address.
    pub(crate) async fn at(
        services: &'a Services,
        headers: &HeaderMap,
        company: Option<&CompanyPath>,
    ) -> Self {
        let cookies = Cookies::of(headers, services);
        let home = match company {
            Some(company) => cookies.token_of(company, TokenKind::Home),
            None => cookies.token(TokenKind::Home),
        };
        Self::with_token(services, headers, &cookies, home).await
    }

    async fn with_token(
        services: &'a Services,
        headers: &HeaderMap,
        cookies: &Cookies<'_>,
        token: Option<Token>,
    ) -> Self {
        let profile = match token {
            // The page is about something else, and must not fail for want of a name.
            Some(token) => home_of(services, &token).await.ok().flatten(),
            None => None,
        };
        Self {
            services,
            language: language_of_browser(services, headers, cookies),
            appearance: Appearance::of(headers, cookies, None),
            profile,
        }
    }
}
