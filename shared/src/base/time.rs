//! Moments, as Pombo stores and shows them and as people write them.

use std::{
    fmt,
    ops::{Add, RangeInclusive, Sub},
    str::FromStr,
    sync::Arc,
    time::Duration,
};

use jiff::{Timestamp, civil, fmt::temporal::Pieces, tz::Offset};
use serde::{Deserialize, Serialize};

use super::{
    refusal::Refusal,
    text::{Quoted, quoted, serde_as_text},
};
use crate::reasons;

reasons! {
    pub enum BadTime {
        NotIso { text: Quoted }: Invalid =>
            "{text} não é uma data e hora ISO 8601, como 2026-03-01T14:30:00Z",
            "{text} is not an ISO 8601 date and time, such as 2026-03-01T14:30:00Z";
        NotDuration { text: Quoted }: Invalid =>
            "{text} não é uma duração, como 30s, 2m, 1h30m ou 30d",
            "{text} is not one duration, such as 30s, 2m, 1h30m or 30d";
        OutOfRange { text: Quoted, least: String, most: String }: Invalid =>
            "{text} deve ficar entre {least} e {most}", "{text} must be between {least} and {most}";
        NoOffset { text: Quoted }: Invalid =>
            "{text} indica um fuso, mas não a diferença para UTC, como -03:00",
            "{text} names a zone but not its offset, such as -03:00";
    }
}

pub type Clock = Arc<dyn Fn() -> Time + Send + Sync>;

/// A moment to the millisecond. Its text has a fixed width, so DynamoDB compares it correctly.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema,
)]
#[serde(into = "String", try_from = "String")]
#[schema(value_type = String, format = DateTime, description = "RFC 3339, in UTC.")]
pub struct Time(i64);

impl Time {
    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(0, Timestamp::MAX.as_millisecond()))
    }

    pub fn millis(self) -> i64 {
        self.0
    }

    pub fn seconds(self) -> i64 {
        self.0 / 1000
    }

    /// Zero when `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.0 - earlier.0).unwrap_or(0))
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(Timestamp::MAX)
    }

    /// The end of a period. A date alone takes in that whole day.
    pub fn parse_end(text: &str) -> Result<Self, Refusal> {
        parse_moment(text, Some(civil::Time::MAX)).map(Self::from)
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self::from_millis(timestamp.as_millisecond())
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_millis(
            self.0
                .saturating_add(i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)),
        )
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::from_millis(
            self.0
                .saturating_sub(i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)),
        )
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.timestamp())
    }
}

impl FromStr for Time {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        parse_moment(text, Some(civil::Time::midnight())).map(Self::from)
    }
}

serde_as_text!(Time);

/// Reads ISO 8601, as UTC when it has no zone. A date alone gets `default_time`, or is refused.
pub(crate) fn parse_moment(
    text: &str,
    default_time: Option<civil::Time>,
) -> Result<Timestamp, Refusal> {
    let refusal = || Refusal::from(BadTime::NotIso { text: quoted(text) });
    let pieces = Pieces::parse(text.trim()).map_err(|_| refusal())?;
    let time = pieces.time().or(default_time).ok_or_else(refusal)?;
    let offset = match (pieces.to_numeric_offset(), pieces.time_zone_annotation()) {
        (None, Some(_)) => return Err(BadTime::NoOffset { text: quoted(text) }.into()),
        (offset, _) => offset.unwrap_or(Offset::UTC),
    };
    let moment = offset.to_timestamp(pieces.date().to_datetime(time)).ok();
    // People write 9999-12-31 for a period with no end, and a timestamp stops a day short of it.
    let is_endless = default_time.is_some() && pieces.date().year() == civil::Date::MAX.year();
    moment
        .or(is_endless.then_some(Timestamp::MAX))
        .ok_or_else(refusal)
}

pub(crate) fn parse_duration(
    text: &str,
    allowed: RangeInclusive<Duration>,
) -> Result<Duration, Refusal> {
    // Without this, "2M" would be two months.
    let lower_case = text.to_lowercase();
    // And "30s 2m", a list that lost its comma, would be one wait of 150 s.
    let is_list = lower_case
        .split_whitespace()
        .filter(|word| word.starts_with(|c: char| c.is_ascii_digit()))
        .count()
        > 1;
    let duration = humantime::parse_duration(&lower_case)
        .ok()
        .filter(|_| !is_list);
    let duration = duration.ok_or_else(|| BadTime::NotDuration { text: quoted(text) })?;
    if !allowed.contains(&duration) {
        let [least, most] = [*allowed.start(), *allowed.end()]
            .map(|end| humantime::format_duration(end).to_string());
        return Err(BadTime::OutOfRange {
            text: quoted(text),
            least,
            most,
        }
        .into());
    }
    Ok(duration)
}

/// When a stored item stops counting, in the Unix seconds that DynamoDB's TTL needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expiry(i64);

impl Expiry {
    pub fn at(time: Time) -> Self {
        Self((time.millis() + 999) / 1000)
    }

    pub fn time(self) -> Time {
        Time::from_millis(self.0 * 1000)
    }

    pub fn has_passed(self, now: Time) -> bool {
        self.0 <= now.seconds()
    }
}
