//! The panel's cookies. Each company has a session and a home of its own, so that one does not replace another's.
//! Those of a frame have names of their own, since a browser keeps them apart.

use std::time::Duration;

use axum::{
    http::{HeaderMap, header},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite};
use pombo_shared::{
    base::language::Language,
    rules::{
        account::access::{Token, TokenKind},
        settings::portal::Brand,
    },
    services::Services,
};

use super::company_path::CompanyPath;

pub(crate) const YEAR: Duration = Duration::from_hours(24 * 365);
/// A browser sends them all with each request, and an HTTP API takes only 10 KB of headers.
const MAX_COMPANIES: usize = 10;

/// `__Host-` makes browsers refuse one that another host of the same domain tries to set.
const HOST_ONLY: &str = "__Host-";
const FRAMED: &str = "framed";
/// What may come next in a name. A brand has the empty one.
const FAMILIES: [&str; 3] = [FRAMED, "pombo", ""];

pub(crate) struct Cookies<'a> {
    /// Oldest first, as browsers send them.
    sent: Vec<Sent>,
    brand: &'a Brand,
    is_framed: bool,
    lines: Vec<String>,
}

/// A cookie of the request, whose name is `__Host-FAMILY-NAME`.
struct Sent {
    family: &'static str,
    name: String,
    value: String,
}

impl<'a> Cookies<'a> {
    pub(crate) fn of(headers: &HeaderMap, services: &'a Services) -> Self {
        let lines = headers
            .get_all(header::COOKIE)
            .into_iter()
            .filter_map(|line| line.to_str().ok());
        let sent: Vec<Sent> = lines
            .flat_map(Cookie::split_parse)
            .flatten()
            .filter_map(Sent::read)
            .collect();
        let is_framed = sent
            .iter()
            .any(|cookie| cookie.family == FRAMED && cookie.token(TokenKind::Session).is_some());
        Self {
            sent,
            brand: &services.settings.brand,
            is_framed,
            lines: Vec::new(),
        }
    }

    pub(crate) fn framed(self, is_framed: bool) -> Self {
        Self { is_framed, ..self }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        let named = self.sent.iter().filter(|cookie| cookie.name == name);
        named
            .max_by_key(|cookie| cookie.family == FRAMED)
            .map(|cookie| cookie.value.as_str())
    }

    pub(crate) fn language(&self) -> Option<Language> {
        self.get("language")?.parse().ok()
    }

    pub(crate) fn token_of(&self, company: &CompanyPath, kind: TokenKind) -> Option<Token> {
        let own = self
            .sent
            .iter()
            .filter(|cookie| cookie.is_token_of(company, kind));
        own.max_by_key(|cookie| cookie.family == FRAMED)?
            .token(kind)
    }

    /// The token for an address that names no company, which is the newest.
    /// One that an earlier release set, with no company in its name, comes first: its tabs have only such addresses.
    pub(crate) fn token(&self, kind: TokenKind) -> Option<Token> {
        let tokens = self
            .sent
            .iter()
            .filter(|cookie| cookie.token(kind).is_some());
        tokens
            .max_by_key(|cookie| cookie.name == kind.to_string())?
            .token(kind)
    }

    /// Also ends any of that name in another family.
    pub(crate) fn set(mut self, name: &str, value: &str, life: Duration) -> Self {
        let family = self.family();
        self.lines.push(line(family, name, value, life));
        let others = self
            .sent
            .iter()
            .filter(|cookie| cookie.name == name && cookie.family != family);
        self.lines.extend(others.map(Sent::ending));
        self
    }

    /// Replaces the company's token of that kind, and ends the oldest of other companies' that are past the limit.
    pub(crate) fn set_token(mut self, kind: TokenKind, token: &Token, life: Duration) -> Self {
        let company = CompanyPath::of(token.company());
        let name = format!("{kind}-{}", company.tag());
        let family = self.family();
        self.lines.push(line(family, &name, token.expose(), life));

        let tokens = self
            .sent
            .iter()
            .filter(|cookie| cookie.token(kind).is_some());
        let (own, others): (Vec<_>, Vec<_>) =
            tokens.partition(|cookie| cookie.is_token_of(&company, kind));
        let replaced = own
            .into_iter()
            .filter(|cookie| cookie.family != family || cookie.name != name);
        let past_the_limit = others.into_iter().rev().skip(MAX_COMPANIES - 1);
        self.lines
            .extend(replaced.chain(past_the_limit).map(Sent::ending));
        self
    }

    pub(crate) fn end_token(mut self, company: &CompanyPath, kind: TokenKind) -> Self {
        let own = self
            .sent
            .iter()
            .filter(|cookie| cookie.is_token_of(company, kind));
        self.lines.extend(own.map(Sent::ending));
        self
    }

    pub(crate) fn go_to(self, address: &str) -> Response {
        (
            AppendHeaders(
                self.lines
                    .into_iter()
                    .map(|line| (header::SET_COOKIE, line)),
            ),
            Redirect::to(address),
        )
            .into_response()
    }

    fn family(&self) -> &'a str {
        if self.is_framed {
            FRAMED
        } else {
            self.brand.prefix()
        }
    }
}

impl Sent {
    /// `None` for a cookie that is not the panel's.
    fn read(cookie: Cookie<'_>) -> Option<Self> {
        FAMILIES.into_iter().find_map(|family| {
            let name = cookie.name().strip_prefix(&full_name(family, ""))?;
            Some(Self {
                family,
                name: name.to_owned(),
                value: cookie.value().to_owned(),
            })
        })
    }

    fn token(&self, kind: TokenKind) -> Option<Token> {
        Token::parse(kind, &self.value).filter(|_| self.name.starts_with(&kind.to_string()))
    }

    fn is_token_of(&self, company: &CompanyPath, kind: TokenKind) -> bool {
        self.token(kind)
            .is_some_and(|token| CompanyPath::of(token.company()) == *company)
    }

    /// The `Set-Cookie` line that removes it.
    fn ending(&self) -> String {
        line(self.family, &self.name, "", Duration::ZERO)
    }
}

fn full_name(family: &str, name: &str) -> String {
    if family.is_empty() {
        format!("{HOST_ONLY}{name}")
    } else {
        format!("{HOST_ONLY}{family}-{name}")
    }
}

fn line(family: &str, name: &str, value: &str, life: Duration) -> String {
    let cookie = Cookie::build((full_name(family, name), value))
        .path("/")
        .http_only(true)
        .secure(true);
    let cookie = if family == FRAMED {
        cookie.same_site(SameSite::None).partitioned(true)
    } else {
        cookie.same_site(SameSite::Lax)
    };
    cookie
        .max_age(life.try_into().unwrap_or_default())
        .to_string()
}
