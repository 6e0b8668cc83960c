//! How each type of argument is read, and how the OpenAPI document describes it.

use std::{str::FromStr, time::Duration};

use secrecy::SecretString;
use serde_json::{Value, json};

use super::{
    arguments::{Argument, BadArgument},
    schemas::Schemas,
};
use crate::{
    base::{
        ids::{
            CompanyId, DeliveryId, EventId, JobId, KeyId, NotificationId, Uid, WebhookId,
            WebhookRef, id_text,
        },
        language::Language,
        names::{Email, Name},
        refusal::Refusal,
        time::{Time, parse_duration},
    },
    rules::{
        delivery::log_filter::Statuses,
        event::{EventType, OrderingKey, searchable, type_pattern::TypePattern},
        signing::Signing,
        webhook::{
            aws_target::{Resource, RoleArn},
            limits::BadPace,
            retry_schedule::RetrySchedule,
        },
    },
};

/// A change to an optional field: leaving the argument out keeps it, and null removes it.
#[derive(Debug, Clone, Default)]
pub enum Change<T> {
    #[default]
    Keep,
    Remove,
    Set(T),
}

/// A whole number from 1 to `MOST`. It may come as text, as everything in a query string does.
#[derive(Debug, Clone, Copy)]
pub struct Count<const DEFAULT: u32, const MOST: u32>(pub u32);

/// The end of a period, where a date alone takes in that whole day.
#[derive(Debug, Clone, Copy)]
pub struct PeriodEnd(pub Time);

/// An `externalId` to search for, in the form in which deliveries store it.
#[derive(Debug, Clone)]
pub struct ExternalId(pub String);

/// A webhook's pace, in attempts a second.
#[derive(Debug, Clone, Copy)]
pub struct PerSecond(pub f64);

/// For how long a replaced secret still signs. Zero is none.
#[derive(Debug, Clone, Copy)]
pub struct Overlap(pub Duration);

/// For how long a sign-in link works.
#[derive(Debug, Clone, Copy)]
pub struct LinkLife(pub Duration);

fn text(value: Value) -> Result<String, Refusal> {
    if let Value::String(text) = value {
        Ok(text)
    } else {
        Err(BadArgument::NotText.into())
    }
}

/// Implements `Argument` for types that come as text. Each line is `Type: reader, schema;`.
///
/// ```text
/// text_arguments! { Email: parsed, Schemas::of::<Self>; }
/// ```
///
/// expands to
///
/// ```text
/// impl Argument for Email {
///     fn read(value: Value) -> Result<Self, Refusal> {
///         parsed(value)
///     }
///
///     fn schema(schemas: &mut Schemas) -> Value {
///         Schemas::of::<Self>(schemas)
///     }
/// }
/// ```
macro_rules! text_arguments {
    ($($kind:ty: $read:expr, $schema:expr;)*) => {$(
        impl Argument for $kind {
            fn read(value: Value) -> Result<Self, Refusal> {
                $read(value)
            }

            fn schema(schemas: &mut Schemas) -> Value {
                $schema(schemas)
            }
        }
    )*};
}

text_arguments! {
    String: text, any_text;
    SecretString: |value| text(value).map(SecretString::from), any_text;
    ExternalId: external_id, any_text;
    OrderingKey: |value| id_text(value)?.parse(), any_text;
    CompanyId: CompanyId::try_from, Schemas::of::<Self>;
    EventId: EventId::try_from, Schemas::of::<Self>;
    WebhookRef: WebhookRef::try_from, Schemas::of::<WebhookId>;
    DeliveryId: DeliveryId::try_from, Schemas::of::<Self>;
    JobId: JobId::try_from, Schemas::of::<Self>;
    KeyId: KeyId::try_from, Schemas::of::<Self>;
    NotificationId: NotificationId::try_from, Schemas::of::<Self>;
    Uid: Uid::try_from, Schemas::of::<Self>;
    TypePattern: parsed, Schemas::of::<Self>;
    Email: parsed, Schemas::of::<Self>;
    EventType: parsed, Schemas::of::<Self>;
    Language: parsed, Schemas::of::<Self>;
    Signing: parsed, Schemas::of::<Self>;
    Time: parsed, Schemas::of::<Self>;
    Name: |value| Name::try_from(text(value)?), Schemas::of::<Self>;
    PeriodEnd: |value| Time::parse_end(&text(value)?).map(PeriodEnd), Schemas::of::<Time>;
    Resource: parsed, any_text;
    RoleArn: parsed, any_text;
    RetrySchedule: retry_schedule, any_text;
    Statuses: statuses, any_text;
    Overlap: overlap, any_text;
    LinkLife: link_life, any_text;
}

fn parsed<T: FromStr<Err = Refusal>>(value: Value) -> Result<T, Refusal> {
    text(value)?.parse()
}

fn external_id(value: Value) -> Result<ExternalId, Refusal> {
    let stored = searchable(&id_text(value)?).ok_or(BadArgument::Empty)?;
    Ok(ExternalId(stored))
}

fn overlap(value: Value) -> Result<Overlap, Refusal> {
    let allowed = Duration::ZERO..=Duration::from_hours(7 * 24);
    parse_duration(text(value)?.trim(), allowed).map(Overlap)
}

fn link_life(value: Value) -> Result<LinkLife, Refusal> {
    let allowed = Duration::from_secs(1)..=Duration::from_hours(7 * 24);
    parse_duration(text(value)?.trim(), allowed).map(LinkLife)
}

/// Reads one text of waits joined by commas, or a list of waits.
fn retry_schedule(value: Value) -> Result<RetrySchedule, Refusal> {
    match list(value, text)?[..] {
        [] => Ok(RetrySchedule(Vec::new())),
        ref waits => waits.join(",").parse(),
    }
}

/// Reads one text of statuses joined by commas, or a list of such texts.
fn statuses(value: Value) -> Result<Statuses, Refusal> {
    let lists = list(value, parsed::<Statuses>)?;
    let all = lists.into_iter().flat_map(|statuses| statuses.0).collect();
    Ok(Statuses(all))
}

fn any_text(_: &mut Schemas) -> Value {
    json!({"type": "string"})
}

/// Reads each item of a list. A lone value is a list of one.
fn list<T>(value: Value, read: impl Fn(Value) -> Result<T, Refusal>) -> Result<Vec<T>, Refusal> {
    if let Value::Array(items) = value {
        items.into_iter().map(read).collect()
    } else {
        Ok(vec![read(value)?])
    }
}

impl<T: Argument> Argument for Option<T> {
    const IS_TEXT: bool = T::IS_TEXT;

    fn read(value: Value) -> Result<Self, Refusal> {
        T::read(value).map(Some)
    }

    fn schema(schemas: &mut Schemas) -> Value {
        T::schema(schemas)
    }

    fn when_absent() -> Option<Self> {
        Some(None)
    }
}

impl<T: Argument> Argument for Change<T> {
    const IS_TEXT: bool = T::IS_TEXT;

    fn read(value: Value) -> Result<Self, Refusal> {
        T::read(value).map(Self::Set)
    }

    fn schema(schemas: &mut Schemas) -> Value {
        T::schema(schemas)
    }

    fn when_absent() -> Option<Self> {
        Some(Self::Keep)
    }

    fn when_null() -> Option<Self> {
        Some(Self::Remove)
    }
}

impl<T> Change<T> {
    /// Applies the change to a field. `store` turns a new value into its stored form.
    pub fn apply<Stored>(&self, to: &mut Option<Stored>, store: impl FnOnce(&T) -> Stored) {
        match self {
            Self::Keep => {}
            Self::Remove => *to = None,
            Self::Set(value) => *to = Some(store(value)),
        }
    }
}

impl<T: Clone + Default> Change<T> {
    /// Applies the change to a field that is empty once it is removed.
    pub(super) fn apply_or_empty(&self, to: &mut T) {
        match self {
            Self::Keep => {}
            Self::Remove => *to = T::default(),
            Self::Set(value) => *to = value.clone(),
        }
    }
}

impl Argument for bool {
    const IS_TEXT: bool = false;

    fn read(value: Value) -> Result<Self, Refusal> {
        // A query string has only text.
        let as_text = value.as_str().and_then(|text| text.parse().ok());
        Ok(value.as_bool().or(as_text).ok_or(BadArgument::NotBoolean)?)
    }

    fn schema(_: &mut Schemas) -> Value {
        json!({"type": "boolean"})
    }
}

impl Argument for PerSecond {
    const IS_TEXT: bool = false;

    /// Reads a number, or its text. A form may send a decimal comma.
    fn read(value: Value) -> Result<Self, Refusal> {
        let number = match value.as_str() {
            Some(text) => text.trim().replace(',', ".").parse().ok(),
            None => value.as_f64(),
        };
        match number {
            Some(number) if (0.1..=300.0).contains(&number) => Ok(Self(number)),
            _ => Err(BadPace::OutOfRange.into()),
        }
    }

    fn schema(_: &mut Schemas) -> Value {
        json!({"type": "number", "minimum": 0.1, "maximum": 300})
    }
}

/// From 1 to `MOST`, with no default.
#[derive(Debug, Clone, Copy)]
pub struct UpTo<const MOST: u32>(pub u32);

impl<const MOST: u32> Argument for UpTo<MOST> {
    const IS_TEXT: bool = false;

    fn read(value: Value) -> Result<Self, Refusal> {
        Count::<1, MOST>::read(value).map(|count| Self(count.0))
    }

    fn schema(_: &mut Schemas) -> Value {
        json!({"type": "integer", "minimum": 1, "maximum": MOST})
    }
}

impl<const DEFAULT: u32, const MOST: u32> Argument for Count<DEFAULT, MOST> {
    fn read(value: Value) -> Result<Self, Refusal> {
        let text = id_text(value).ok();
        let number = text.and_then(|text| text.trim().parse().ok());
        match number {
            Some(number) if (1..=MOST).contains(&number) => Ok(Self(number)),
            _ => Err(Refusal::from(BadArgument::OutOfRange {
                least: 1,
                most: MOST,
            })),
        }
    }

    fn schema(_: &mut Schemas) -> Value {
        json!({"type": "integer", "minimum": 1, "maximum": MOST, "default": DEFAULT})
    }

    fn when_absent() -> Option<Self> {
        Some(Self(DEFAULT))
    }
}
