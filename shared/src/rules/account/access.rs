//! How a company proves who it is: API keys, sign-in links and sessions. Only their digests are
//! stored.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::audit::Actor;
use crate::{
    base::{
        ids::{CompanyId, KeyId, WebhookId},
        language::Language,
        names::{Email, Name},
        text::digest,
        time::{Expiry, Time},
    },
    rules::settings::portal::Brand,
};

/// How long a sign-in link works, unless its maker says otherwise.
pub(crate) const LINK_LIFE: Duration = Duration::from_mins(15);
/// The most keys that a company may have. The list is read whole, so it must stay short.
pub(crate) const MAX_API_KEYS: usize = 100;
pub const SESSION_LIFE: Duration = Duration::from_hours(8);
/// How long a guest's session lasts. It is short, because there is no member to remove to end it.
const GUEST_SESSION_LIFE: Duration = Duration::from_hours(1);

/// What a token is for. Its name is part of the token's text.
#[derive(Debug, Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum TokenKind {
    Key,
    Link,
    Session,
    /// Opens nothing. It outlives a session, to say whose panel that was.
    Home,
}

/// A credential, spelled `<brand><kind>_<company in base64>_<mark><random>`. It names its company,
/// so that it is looked up under that company like everything else, and is erased with it.
#[derive(Debug, Clone)]
pub struct Token {
    pub(crate) kind: TokenKind,
    pub(crate) company: CompanyId,
    text: SecretString,
}

impl Token {
    pub(crate) fn new(
        kind: TokenKind,
        company: &CompanyId,
        (brand, mark): (&Brand, &str),
        random: &[u8],
    ) -> Self {
        let prefix = brand.prefix();
        let owner = BASE64_URL_SAFE_NO_PAD.encode(company.as_str());
        let text = format!("{prefix}{kind}_{owner}_{mark}{}", hex::encode(random));
        Self {
            kind,
            company: company.clone(),
            text: text.into(),
        }
    }

    /// Reads a token's form and its company. Only the store can say whether it is a real one.
    pub fn parse(kind: TokenKind, text: &str) -> Option<Self> {
        let unbranded = text.strip_prefix("pombo").unwrap_or(text);
        let (company, _) = unbranded
            .strip_prefix(&format!("{kind}_"))?
            .rsplit_once('_')?;
        let company = BASE64_URL_SAFE_NO_PAD.decode(company).ok()?;
        let company = String::from_utf8(company).ok()?.parse().ok()?;
        Some(Self {
            kind,
            company,
            text: text.into(),
        })
    }

    pub fn company(&self) -> &CompanyId {
        &self.company
    }

    /// The token's secret text.
    pub fn expose(&self) -> &str {
        self.text.expose_secret()
    }

    /// What is stored in the token's place. A token has 256 random bits, so a plain hash is enough.
    pub(crate) fn digest(&self) -> String {
        digest(self.expose(), 32)
    }

    /// Whether its last part starts with the mark of a company's profile. Digests are compared, so
    /// the time taken tells nothing of the mark.
    pub(crate) fn has_mark(&self, mark: &str) -> bool {
        let borne = self
            .expose()
            .rsplit('_')
            .next()
            .and_then(|random| random.get(..mark.len()));
        borne.is_some_and(|borne| digest(borne, 32) == digest(mark, 32))
    }

    pub(crate) fn key_id(&self) -> KeyId {
        KeyId::of_digest(&self.digest())
    }

    /// What a session's forms must carry. It tells nothing about the session's own token.
    pub fn csrf_token(&self) -> String {
        digest(&format!("csrf {}", self.expose()), 16)
    }
}

/// What a link or a session stands for.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Pass {
    #[serde(flatten)]
    pub(crate) holder: Holder,
    /// Where a link leads.
    pub(crate) page: Option<String>,
    #[serde(default)]
    pub(crate) embed: bool,
    pub(crate) theme: Option<Theme>,
    pub(crate) language: Option<Language>,
    pub(crate) expires_at: Expiry,
}

/// Whom a pass was made for.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Holder {
    /// Their permissions are read from the member on every request.
    Member {
        email: Email,
        /// The id of the member's `Membership`. So removing a member ends their sessions for good,
        /// even if they are added again.
        membership: String,
    },
    Guest(Guest),
}

/// Someone whom a link lets in without their being a member.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Guest {
    /// What the audit trail calls them.
    pub label: Name,
    pub read_only: bool,
}

/// The panel's colours. `Auto` follows the browser.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Theme {
    Light,
    Dark,
    Auto,
}

impl Holder {
    pub(crate) fn session_life(&self) -> Duration {
        match self {
            Self::Member { .. } => SESSION_LIFE,
            Self::Guest(_) => GUEST_SESSION_LIFE,
        }
    }
}

/// An API key as it is stored, with its token's digest in place of the token.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ApiKey {
    pub(crate) key_id: KeyId,
    pub(crate) digest: String,
    pub(crate) name: Name,
    pub(crate) read_only: bool,
    /// If this is set, the key can only poll that webhook.
    pub(crate) webhook_id: Option<WebhookId>,
    pub(crate) created_at: Time,
    pub(crate) created_by: Option<Actor>,
    /// For a key that another key made: the member who made the first of that chain. So revoking a
    /// key in between does not hide this one from that member's removal.
    pub(crate) derived_from: Option<Email>,
}

impl ApiKey {
    pub(crate) fn is_made_by(&self, member: &Email) -> bool {
        matches!(&self.created_by, Some(Actor::Member { email }) if email == member)
    }

    /// The member who made this key, or the first of its chain. `all` are the company's keys.
    pub(crate) fn first_maker<'a>(&'a self, all: &'a [Self]) -> Option<&'a Email> {
        let parent = |key: &&Self| match &key.created_by {
            Some(Actor::Key { id, .. }) => all.iter().find(|other| other.key_id == *id),
            _ => None,
        };
        let mut chain = std::iter::successors(Some(self), parent).take(all.len() + 1);
        chain.find_map(|key| match &key.created_by {
            Some(Actor::Member { email }) => Some(email),
            _ => key.derived_from.as_ref(),
        })
    }
}
