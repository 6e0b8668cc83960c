//! How a webhook's server answered, or why it did not.

use serde::{Deserialize, Serialize};

pub use super::send_error::SendError;
use crate::base::language::Language;

/// How an attempt ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum AttemptOutcome {
    StatusCode(u16),
    Error(SendError),
    /// A success that has no HTTP status.
    TakenBy(Taker),
}

/// Who took a delivery that was not a POST.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Taker {
    Poller,
    Aws,
}

impl AttemptOutcome {
    pub fn is_success(self) -> bool {
        matches!(self, Self::StatusCode(200..=299) | Self::TakenBy(_))
    }

    /// What happened and what to do about it, for the company to read.
    pub fn sentence(self, language: Language) -> String {
        match self {
            Self::StatusCode(code @ 300..=399) => language.pick(
                format!(
                    "O servidor respondeu HTTP {code}. Redirecionamentos não são seguidos: \
                     cadastre a URL final."
                ),
                format!(
                    "The server answered HTTP {code}. Redirects are not followed: register the \
                     final URL."
                ),
            ),
            Self::StatusCode(505) => language.pick(
                "O servidor respondeu HTTP 505. É preciso HTTP/1.1: ative-o ao lado do HTTP/2."
                    .to_owned(),
                "The server answered HTTP 505. HTTP/1.1 is needed: turn it on beside HTTP/2."
                    .to_owned(),
            ),
            Self::StatusCode(code) => language.pick(
                format!("O servidor respondeu HTTP {code}."),
                format!("The server answered HTTP {code}."),
            ),
            Self::Error(error) => error.sentence(language).to_owned(),
            Self::TakenBy(_) => language.pick("Foi aceita.", "It was taken.").to_owned(),
        }
    }
}

impl std::fmt::Display for AttemptOutcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::StatusCode(code) => code.fmt(f),
            Self::Error(error) => error.fmt(f),
            Self::TakenBy(_) => f.write_str("taken"),
        }
    }
}
