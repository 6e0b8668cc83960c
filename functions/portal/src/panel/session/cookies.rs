//! The panel's cookies. Those of a frame have names of their own, since a browser keeps them apart.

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

pub(crate) const YEAR: Duration = Duration::from_hours(24 * 365);

pub(crate) struct Cookies<'a> {
    sent: Vec<Cookie<'a>>,
    brand: &'a Brand,
    is_framed: bool,
    lines: Vec<String>,
}

impl<'a> Cookies<'a> {
    pub(crate) fn of(headers: &'a HeaderMap, services: &'a Services) -> Self {
        let lines = headers.get_all(header::COOKIE).into_iter().filter_map(|line| line.to_str().ok());
        let sent: Vec<_> = lines.flat_map(Cookie::split_parse).flatten().collect();
        let is_framed = sent.iter().any(|cookie| cookie.name() == name(FRAMED, "session"));
        Self { sent, brand: &services.settings.brand, is_framed, lines: Vec::new() }
    }

    pub(crate) fn framed(self, is_framed: bool) -> Self {
        Self { is_framed, ..self }
    }

    pub(crate) fn get(&self, kind: &str) -> Option<&str> {
        FAMILIES.iter().find_map(|family| self.sent_as(family, kind))
    }

    pub(crate) fn token(&self, kind: TokenKind) -> Option<Token> {
        Token::parse(kind, self.get(&kind.to_string())?)
    }

    pub(crate) fn language(&self) -> Option<Language> {
        self.get("language")?.parse().ok()
    }

    /// Also ends any other of its kind, which could be another company's.
    pub(crate) fn set(mut self, kind: &str, value: &str, life: Duration) -> Self {
        let own = if self.is_framed { FRAMED } else { self.brand.prefix() };
        self.lines.push(line(own, kind, value, life));
        let others: Vec<_> = FAMILIES.iter().filter(|it| **it != own && self.sent_as(it, kind).is_some()).collect();
        self.lines.extend(others.into_iter().map(|family| line(family, kind, "", Duration::ZERO)));
        self
    }

    pub(crate) fn go_to(self, address: &str) -> Response {
        (AppendHeaders(self.lines.into_iter().map(|line| (header::SET_COOKIE, line))), Redirect::to(address))
            .into_response()
    }

    fn sent_as(&self, family: &str, kind: &str) -> Option<&str> {
        let name = name(family, kind);
        self.sent.iter().find(|cookie| cookie.name() == name).map(Cookie::value)
    }
}

const FRAMED: &str = "framed";
const FAMILIES: [&str; 3] = [FRAMED, "", "pombo"];

/// `__Host-` makes browsers refuse one that another host of the same domain tries to set.
fn name(family: &str, kind: &str) -> String {
    if family.is_empty() { format!("__Host-{kind}") } else { format!("__Host-{family}-{kind}") }
}

fn line(family: &str, kind: &str, value: &str, life: Duration) -> String {
    let cookie = Cookie::build((name(family, kind), value)).path("/").http_only(true).secure(true);
    let cookie = if family == FRAMED {
        cookie.same_site(SameSite::None).partitioned(true)
    } else {
        cookie.same_site(SameSite::Lax)
    };
    cookie.max_age(life.try_into().unwrap_or_default()).to_string()
}
