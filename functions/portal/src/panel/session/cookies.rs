//! The panel's cookies, which are named `__Host-FAMILY-NAME`.
//!
//! Each company has a session cookie and a home cookie of its own, so that one does not replace
//! another's. The home cookie outlives the session, and lets the signed-out page name the company.
//! Cookies that are set inside a frame have a family of their own, since a browser keeps them
//! apart from a tab's.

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
/// How many companies' tokens a browser keeps. It sends them all with each request, and an HTTP
/// API takes only 10 KB of headers.
const MAX_COMPANIES: usize = 10;

/// `__Host-` makes browsers refuse one that another host of the same domain tries to set.
const HOST_ONLY: &str = "__Host-";
/// The family of the cookies that are set inside a frame.
const FRAMED: &str = "framed";
/// What may follow `__Host-` in a name. A stack with a brand uses the empty one, so that comes
/// last: it matches every name.
const FAMILIES: [&str; 3] = [FRAMED, "pombo", ""];

/// The cookies that a request brought, and the changes that its response will make to them.
pub(crate) struct Cookies<'a> {
    /// Oldest first, as browsers send them.
    sent: Vec<SentCookie>,
    brand: &'a Brand,
    /// Whether new cookies are set for a frame.
    is_framed: bool,
    /// The response's `Set-Cookie` lines.
    lines: Vec<String>,
}

/// A cookie of the request, whose name is `__Host-FAMILY-NAME`.
struct SentCookie {
    family: &'static str,
    name: String,
    value: String,
}

impl<'a> Cookies<'a> {
    /// Reads the request's cookies. It counts as framed if it has a frame's session.
    pub(crate) fn of(headers: &HeaderMap, services: &'a Services) -> Self {
        let lines = headers
            .get_all(header::COOKIE)
            .into_iter()
            .filter_map(|line| line.to_str().ok());
        let sent: Vec<SentCookie> = lines
            .flat_map(Cookie::split_parse)
            .flatten()
            .filter_map(SentCookie::read)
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

    /// Says whether new cookies are set for a frame, whatever the request's cookies suggest.
    pub(crate) fn framed(self, is_framed: bool) -> Self {
        Self { is_framed, ..self }
    }

    pub(crate) fn is_framed(&self) -> bool {
        self.is_framed
    }

    /// The value of a cookie. A frame's wins over a tab's.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        let named = self.sent.iter().filter(|cookie| cookie.name == name);
        named
            .max_by_key(|cookie| cookie.family == FRAMED)
            .map(|cookie| cookie.value.as_str())
    }

    pub(crate) fn language(&self) -> Option<Language> {
        self.get("language")?.parse().ok()
    }

    /// The company's token of that kind. A frame's wins over a tab's.
    pub(crate) fn token_of(&self, company: &CompanyPath, kind: TokenKind) -> Option<Token> {
        let own = self
            .sent
            .iter()
            .filter(|cookie| cookie.is_token_of(company, kind));
        own.max_by_key(|cookie| cookie.family == FRAMED)?
            .token(kind)
    }

    /// The newest token of that kind, for an address that names no company. One that an earlier
    /// release set, with no company in its name, wins: its tabs have only such addresses.
    pub(crate) fn token(&self, kind: TokenKind) -> Option<Token> {
        let tokens = self
            .sent
            .iter()
            .filter(|cookie| cookie.token(kind).is_some());
        tokens
            .max_by_key(|cookie| cookie.name == kind.to_string())?
            .token(kind)
    }

    /// Sets a cookie, and removes any of that name in another family.
    pub(crate) fn set(mut self, name: &str, value: &str, life: Duration) -> Self {
        let family = self.family();
        self.lines.push(line(family, name, value, life));
        let others = self
            .sent
            .iter()
            .filter(|cookie| cookie.name == name && cookie.family != family);
        self.lines.extend(others.map(SentCookie::removal));
        self
    }

    /// Replaces the company's token of that kind, and removes other companies' oldest tokens past
    /// [`MAX_COMPANIES`].
    pub(crate) fn set_token(mut self, kind: TokenKind, token: &Token, life: Duration) -> Self {
        let company = CompanyPath::of(token.company());
        let name = format!("{kind}-{}", company.tag());
        let family = self.family();
        self.lines.push(line(family, &name, token.expose(), life));

        let (own, others): (Vec<_>, Vec<_>) = self
            .sent
            .iter()
            .filter(|cookie| cookie.token(kind).is_some())
            .partition(|cookie| cookie.is_token_of(&company, kind));
        for cookie in own {
            let is_overwritten = cookie.family == family && cookie.name == name;
            if !is_overwritten {
                self.lines.push(cookie.removal());
            }
        }
        for cookie in others.iter().rev().skip(MAX_COMPANIES - 1) {
            self.lines.push(cookie.removal());
        }
        self
    }

    /// Removes the company's tokens of that kind.
    pub(crate) fn end_token(mut self, company: &CompanyPath, kind: TokenKind) -> Self {
        let own = self
            .sent
            .iter()
            .filter(|cookie| cookie.is_token_of(company, kind));
        self.lines.extend(own.map(SentCookie::removal));
        self
    }

    /// A redirect that makes the changes to the cookies.
    pub(crate) fn go_to(self, address: &str) -> Response {
        let headers = self
            .lines
            .into_iter()
            .map(|line| (header::SET_COOKIE, line));
        (AppendHeaders(headers), Redirect::to(address)).into_response()
    }

    /// The family in which new cookies are set.
    fn family(&self) -> &'a str {
        if self.is_framed {
            FRAMED
        } else {
            self.brand.prefix()
        }
    }
}

impl SentCookie {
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

    /// Its token, if both its name and its value are of that kind.
    fn token(&self, kind: TokenKind) -> Option<Token> {
        if !self.name.starts_with(&kind.to_string()) {
            return None;
        }
        Token::parse(kind, &self.value)
    }

    fn is_token_of(&self, company: &CompanyPath, kind: TokenKind) -> bool {
        self.token(kind)
            .is_some_and(|token| CompanyPath::of(token.company()) == *company)
    }

    /// The `Set-Cookie` line that removes it.
    fn removal(&self) -> String {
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

/// A `Set-Cookie` line. A frame's cookie is cross-site, so it is partitioned by the embedding site.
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
