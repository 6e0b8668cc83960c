//! The session and language cookies.

use std::time::Duration;

use axum::{
    http::{
        HeaderMap,
        header::{self, SET_COOKIE},
    },
    response::{IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite};
use pombo_shared::base::language::Language;

/// The prefix makes browsers refuse one that another host of the same domain tries to set.
pub(crate) const SESSION_COOKIE: &str = "__Host-pombo-session";
pub(crate) const LANGUAGE_COOKIE: &str = "__Host-pombo-language";

pub(crate) fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).into_iter().filter_map(|line| line.to_str().ok());
    lines
        .flat_map(Cookie::split_parse)
        .flatten()
        .find(|cookie| cookie.name() == name)
        .map(|cookie| cookie.value().to_owned())
}

pub(crate) fn chosen_language(headers: &HeaderMap) -> Option<Language> {
    cookie(headers, LANGUAGE_COOKIE)?.parse().ok()
}

pub(crate) fn set_cookie(name: &str, value: &str, life: Duration, then: &str) -> Response {
    let cookie = Cookie::build((name, value)).path("/").http_only(true).secure(true).same_site(SameSite::Lax);
    ([(SET_COOKIE, cookie.max_age(life.try_into().unwrap_or_default()).to_string())], Redirect::to(then))
        .into_response()
}
