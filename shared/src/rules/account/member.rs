//! The people of a company.

use serde::{Deserialize, Serialize};

use crate::base::{
    language::Language,
    names::{Email, Name},
};

#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    pub email: Email,
    pub manage_integrations: bool,
    pub name: Option<Name>,
    pub language: Option<Language>,
}

/// A member as stored. The id stays through changes, and is new if they are removed and added
/// again.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Membership {
    #[serde(rename = "membership")]
    pub(crate) id: String,
    #[serde(flatten)]
    pub(crate) member: Member,
    /// What they picked in the panel.
    #[serde(rename = "chosenLanguage")]
    pub(crate) chosen_language: Option<Language>,
}

impl Membership {
    /// The member, with the language that they picked in place of the one that they were given.
    pub(crate) fn into_member(self) -> Member {
        Member {
            language: self.chosen_language.or(self.member.language),
            ..self.member
        }
    }
}
