//! The languages that Pombo writes to people in.

use serde::{Deserialize, Serialize};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, utoipa::ToSchema,
)]
pub enum Language {
    #[strum(to_string = "pt-BR")]
    #[serde(rename = "pt-BR")]
    Portuguese,
    #[strum(to_string = "en")]
    #[serde(rename = "en")]
    English,
}

impl Language {
    /// The one of two translations that is in this language.
    pub fn pick<T>(self, portuguese: T, english: T) -> T {
        match self {
            Self::Portuguese => portuguese,
            Self::English => english,
        }
    }
}
