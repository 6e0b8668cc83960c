//! Typed ids. Those that Pombo makes carry what their look-ups need, which saves indexes.

use std::sync::atomic::{AtomicU16, Ordering::Relaxed};
use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    refusal::Refusal,
    text::{Quoted, digest, quoted},
    time::Time,
};
use crate::reasons;

const MAX_ID_CHARS: usize = 128;

reasons! {
    pub enum BadId {
        NotTextOrInteger: Invalid => "deve ser um texto ou um número inteiro", "must be a string or an integer";
        Spelling { id: Quoted, punctuation: &'static str }: Invalid =>
            "{id} deve ter de 1 a {MAX_ID_CHARS} letras, dígitos ou caracteres de {punctuation}",
            "{id} must be 1 to {MAX_ID_CHARS} letters, digits or characters of {punctuation}";
        Length: Invalid => "deve ter de 1 a {MAX_ID_CHARS} caracteres", "must have 1 to {MAX_ID_CHARS} characters";
        Unprintable { id: Quoted }: Invalid =>
            "{id} tem um caractere não imprimível", "{id} has an unprintable character";
    }
}

/// `42` and `"42"` are one id.
pub fn id_text(value: Value) -> Result<String, Refusal> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
        _ => Err(BadId::NotTextOrInteger.into()),
    }
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
        #[serde(try_from = "Value")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }

        impl TryFrom<Value> for $name {
            type Error = Refusal;

            fn try_from(value: Value) -> Result<Self, Refusal> {
                id_text(value)?.parse()
            }
        }
    };
}

/// An id that Pombo made. Any text of the right alphabet parses, so a wrong id is simply not found.
macro_rules! own_id {
    ($(#[$doc:meta])* $name:ident) => {
        id!($(#[$doc])* $name);

        impl FromStr for $name {
            type Err = Refusal;

            fn from_str(text: &str) -> Result<Self, Refusal> {
                spelled_with("_-", text.trim()).map(Self)
            }
        }
    };
}

id!(CompanyId);
id!(EventId);
id! {
    /// A caller's own name for a webhook.
    Uid
}
own_id! {
    WebhookId
}
own_id! {
    /// Sorts by the time its event was accepted, and ends with its webhook.
    DeliveryId
}
own_id! {
    /// Starts with a digest of its member, then sorts by time.
    NotificationId
}

own_id!(JobId);
own_id!(KeyId);

impl FromStr for CompanyId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        spelled_with("_-.:@", text).map(Self)
    }
}

impl FromStr for EventId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        any_text(text).map(Self)
    }
}

impl FromStr for Uid {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        any_text(text.trim()).map(Self)
    }
}

fn any_text(text: &str) -> Result<String, Refusal> {
    if text.trim().is_empty() || text.chars().count() > MAX_ID_CHARS {
        return Err(BadId::Length.into());
    }
    // The id travels in queue messages, and SQS refuses these characters.
    if text.contains(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}')) {
        return Err(BadId::Unprintable { id: quoted(text) }.into());
    }
    Ok(text.to_owned())
}

impl WebhookId {
    /// Nothing reads meaning into it. The digest lets format 1's ingest find the webhook while a deploy is under way.
    pub(crate) fn generate(first_type: &str) -> Self {
        Self(format!(
            "wh_{}{:016x}",
            digest(first_type, 3),
            fastrand::u64(..)
        ))
    }
}

impl DeliveryId {
    /// The same event and webhook always give the same id, so ingesting twice creates nothing new.
    pub(crate) fn derive(accepted_at: Time, event: &EventId, webhook: &WebhookId) -> Self {
        let webhook = webhook.0.trim_start_matches("wh_");
        Self(format!(
            "{}{}_{webhook}",
            Self::first_at(accepted_at),
            digest(&event.0, 6)
        ))
    }

    /// Sorts before every id of that millisecond, and after all earlier ones.
    pub(crate) fn first_at(time: Time) -> Self {
        Self(format!("dlv_{:012x}", time.millis()))
    }

    /// Sorts just after this id, and before any later one.
    pub(crate) fn just_after(&self) -> Self {
        Self(format!("{}-", self.0))
    }

    /// Sorts just before this id, and after any earlier one.
    pub(crate) fn just_before(&self) -> Self {
        Self(self.0[..self.0.len() - 1].to_owned())
    }

    pub(crate) fn accepted_at(&self) -> Time {
        Time::from_millis(
            self.0
                .get(4..16)
                .and_then(|millis| i64::from_str_radix(millis, 16).ok())
                .unwrap_or(0),
        )
    }

    pub fn webhook(&self) -> WebhookId {
        WebhookId(format!(
            "wh_{}",
            self.0.rsplit('_').next().unwrap_or_default()
        ))
    }
}

impl KeyId {
    pub(crate) fn of_digest(digest: &str) -> Self {
        Self(format!("key_{}", &digest[..20]))
    }
}

impl JobId {
    /// The `t` sorts after format 1's ids, which are random.
    pub(crate) fn generate(now: Time) -> Self {
        Self(format!("job_t{}", in_order(now)))
    }
}

impl NotificationId {
    pub(crate) fn derive(email: &str, at: Time, report: &str) -> Self {
        Self(format!(
            "{}{:012x}{}",
            Self::prefix(email),
            at.millis(),
            digest(report, 6)
        ))
    }

    pub(crate) fn belongs_to(&self, email: &str) -> bool {
        self.0.starts_with(&Self::prefix(email))
    }

    pub(crate) fn prefix(email: &str) -> String {
        format!("ntf_{}", digest(email, 10))
    }
}

/// Unique, and sorts by time. Within a millisecond, those of one process sort as they were made.
pub(crate) fn in_order(now: Time) -> String {
    static MADE: AtomicU16 = AtomicU16::new(0);
    format!(
        "{:012x}{:04x}{:08x}",
        now.millis(),
        MADE.fetch_add(1, Relaxed),
        fastrand::u32(..)
    )
}

/// Unique but not secret.
pub(crate) fn unique(prefix: &str) -> String {
    format!("{prefix}_{:016x}", fastrand::u64(..))
}

fn spelled_with(punctuation: &'static str, text: &str) -> Result<String, Refusal> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    if (1..=MAX_ID_CHARS).contains(&text.len()) && text.chars().all(allowed) {
        return Ok(text.to_owned());
    }
    Err(BadId::Spelling {
        id: quoted(text),
        punctuation,
    }
    .into())
}
