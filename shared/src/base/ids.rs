//! Typed ids. Those that Pombo makes carry what their look-ups need, which saves indexes.

use std::{
    fmt,
    str::FromStr,
    sync::atomic::{AtomicU16, Ordering::Relaxed},
};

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
        NotTextOrInteger: Invalid =>
            "deve ser um texto ou um número inteiro",
            "must be a string or an integer";
        Spelling { id: Quoted, punctuation: &'static str }: Invalid =>
            "{id} deve ter de 1 a {MAX_ID_CHARS} letras, dígitos ou caracteres de {punctuation}",
            "{id} must be 1 to {MAX_ID_CHARS} letters, digits or characters of {punctuation}";
        Length: Invalid =>
            "deve ter de 1 a {MAX_ID_CHARS} caracteres",
            "must have 1 to {MAX_ID_CHARS} characters";
        Unprintable { id: Quoted }: Invalid =>
            "{id} tem um caractere não imprimível",
            "{id} has an unprintable character";
    }
}

/// The text of an id that was given as a JSON string or integer. So `42` and `"42"` are one id.
pub fn id_text(value: Value) -> Result<String, Refusal> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
        _ => Err(BadId::NotTextOrInteger.into()),
    }
}

/// Declares an id: a string with a type of its own, read from JSON through the type's `FromStr`.
///
/// ```text
/// id!(CompanyId);
///
/// // expands to
/// #[derive(Debug, Clone, Eq, Ord, Hash, Serialize, Deserialize, ToSchema, ..)]
/// #[serde(try_from = "Value")]
/// pub struct CompanyId(String);
/// impl CompanyId { pub fn as_str(&self) -> &str { .. } }
/// impl Display for CompanyId { .. }
/// impl TryFrom<Value> for CompanyId { .. id_text(value)?.parse() }
/// ```
macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(Serialize, Deserialize, utoipa::ToSchema)]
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

/// Declares an id that Pombo makes. Any text of the right alphabet parses, so a wrong id is simply
/// not found.
///
/// ```text
/// own_id!(JobId);
///
/// // expands to
/// id!(JobId);
/// impl FromStr for JobId { .. spelled_with("_-", text.trim()).map(Self) }
/// ```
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
id! {
    /// How someone names a webhook: by its id, its uid or its id in Svix's API.
    WebhookRef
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

impl FromStr for WebhookRef {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        any_text(text.trim()).map(Self)
    }
}

impl WebhookRef {
    /// The id that it may be, by its spelling.
    pub(crate) fn as_id(&self) -> Option<WebhookId> {
        self.0.parse().ok().filter(|_| self.0.starts_with("wh_"))
    }

    pub(crate) fn as_uid(&self) -> Uid {
        Uid(self.0.clone())
    }
}

impl From<WebhookId> for WebhookRef {
    fn from(id: WebhookId) -> Self {
        Self(id.0)
    }
}

/// Checks an id that a caller chose: any printable text within the limit on length.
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
    /// A new id that sorts by time.
    pub(crate) fn generate(now: Time) -> Self {
        Self(format!("wh_{}", in_order(now)))
    }
}

impl DeliveryId {
    /// The id of an event's delivery to a webhook. It is always the same, so ingesting twice
    /// creates nothing new.
    pub(crate) fn derive(accepted_at: Time, event: &EventId, webhook: &WebhookId) -> Self {
        let place = Self::place_of_event(accepted_at, event);
        let webhook = webhook.0.trim_start_matches("wh_");
        Self(format!("{place}_{webhook}"))
    }

    /// An event's place in the log. The ids of all its deliveries start with this, and so they are
    /// neighbours.
    pub(crate) fn place_of_event(accepted_at: Time, event: &EventId) -> Self {
        let time = Self::first_at(accepted_at);
        Self(format!("{time}{}", digest(&event.0, 6)))
    }

    /// The place of its event, which sorts just before all that event's deliveries.
    pub(crate) fn start_of_event(&self) -> Self {
        const LENGTH: usize = "dlv_".len() + 12 + 12;
        Self(self.0.get(..LENGTH).unwrap_or(&self.0).to_owned())
    }

    /// Sorts just after all the deliveries of its event.
    pub(crate) fn end_of_event(&self) -> Self {
        Self(format!("{}z", self.start_of_event()))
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

    /// When its event was accepted, or the epoch for an id that Pombo did not make.
    pub(crate) fn accepted_at(&self) -> Time {
        let hex_millis = self.0.get(4..16).unwrap_or_default();
        Time::from_millis(i64::from_str_radix(hex_millis, 16).unwrap_or(0))
    }

    /// The webhook that the delivery is for.
    pub fn webhook(&self) -> WebhookId {
        let last_part = self.0.rsplit('_').next().unwrap_or_default();
        WebhookId(format!("wh_{last_part}"))
    }
}

impl KeyId {
    /// A key's public id, which is the start of its token's digest.
    pub(crate) fn of_digest(digest: &str) -> Self {
        Self(format!("key_{}", &digest[..20]))
    }
}

impl JobId {
    /// A new id that sorts by time. The `t` sorts it after format 1's ids, which are random.
    pub(crate) fn generate(now: Time) -> Self {
        Self(format!("job_t{}", in_order(now)))
    }
}

impl NotificationId {
    /// The id of one member's copy of a report. It is always the same, so a repeat adds no copy.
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

    /// What the ids of all this member's notifications start with.
    pub(crate) fn prefix(email: &str) -> String {
        format!("ntf_{}", digest(email, 10))
    }
}

/// Unique text that sorts by time. Within a millisecond, those of one process sort as they were
/// made.
pub(crate) fn in_order(now: Time) -> String {
    static MADE: AtomicU16 = AtomicU16::new(0);
    format!(
        "{:012x}{:04x}{:08x}",
        now.millis(),
        MADE.fetch_add(1, Relaxed),
        fastrand::u32(..)
    )
}

/// A random id with this prefix. It is unique, but not secret.
pub(crate) fn unique(prefix: &str) -> String {
    format!("{prefix}_{:016x}", fastrand::u64(..))
}

/// Checks that an id has only ASCII letters, digits and this punctuation.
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn delivery_at(millis: i64) -> DeliveryId {
        let event = "evt_1".parse().unwrap();
        let webhook = "wh_abc".parse().unwrap();
        DeliveryId::derive(Time::from_millis(millis), &event, &webhook)
    }

    #[test]
    fn a_delivery_id_names_its_time_and_its_webhook() {
        let id = delivery_at(255);

        assert_eq!(id.as_str(), "dlv_0000000000ff7d4e5a76eae6_abc");
        assert_eq!(id.accepted_at(), Time::from_millis(255));
        assert_eq!(id.webhook().as_str(), "wh_abc");
    }

    #[test]
    fn delivery_ids_and_their_bounds_sort_by_time() {
        let id = delivery_at(255);

        let ids = [
            delivery_at(254),
            DeliveryId::first_at(Time::from_millis(255)),
            id.start_of_event(),
            id.just_before(),
            id.clone(),
            id.just_after(),
            id.end_of_event(),
            DeliveryId::first_at(Time::from_millis(256)),
        ];

        assert!(ids.is_sorted_by(|earlier, later| earlier < later));
    }

    #[test]
    fn a_made_up_delivery_id_was_accepted_at_the_epoch() {
        let id: DeliveryId = "nope".parse().unwrap();

        assert_eq!(id.accepted_at(), Time::from_millis(0));
    }

    #[test]
    fn an_id_is_a_string_or_an_integer() {
        let read = |value: Value| CompanyId::try_from(value).map_err(|refusal| refusal.to_string());

        assert_eq!(read(json!(42)).unwrap().as_str(), "42");
        assert_eq!(read(json!("42")).unwrap().as_str(), "42");
        assert_eq!(
            read(json!(4.2)).unwrap_err(),
            "must be a string or an integer"
        );
    }

    #[test]
    fn an_event_id_is_up_to_128_printable_characters() {
        let is_taken = |text: &str| text.parse::<EventId>().is_ok();

        assert!(is_taken(&"é".repeat(128)));
        assert!(!is_taken(&"é".repeat(129)));
        assert!(!is_taken(" "));
        assert!(!is_taken("a\nb"));
    }
}
