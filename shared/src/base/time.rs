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
            "{text} deve ficar entre {least} e {most}",
            "{text} must be between {least} and {most}";
        NoOffset { text: Quoted }: Invalid =>
            "{text} indica um fuso, mas não a diferença para UTC, como -03:00",
            "{text} names a zone but not its offset, such as -03:00";
    }
}

/// Tells the time. Tests give one that they can move.
pub type Clock = Arc<dyn Fn() -> Time + Send + Sync>;

/// A moment to the millisecond. Its text has a fixed width, so DynamoDB compares it correctly.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema,
)]
#[serde(into = "String", try_from = "String")]
#[schema(value_type = String, format = DateTime, description = "RFC 3339, in UTC.")]
pub struct Time(i64);

impl Time {
    /// From Unix milliseconds, clamped to the times that can be written as text.
    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(0, Timestamp::MAX.as_millisecond()))
    }

    pub fn millis(self) -> i64 {
        self.0
    }

    pub fn seconds(self) -> i64 {
        self.0 / 1000
    }

    /// The time from `earlier` to this one. Zero when `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.0 - earlier.0).unwrap_or(0))
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(Timestamp::MAX)
    }

    /// Reads the end of a period. A date alone takes in that whole day.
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
        Self::from_millis(self.0.saturating_add(saturating_millis(duration)))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::from_millis(self.0.saturating_sub(saturating_millis(duration)))
    }
}

fn saturating_millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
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
    match moment {
        Some(moment) => Ok(moment),
        None if is_endless => Ok(Timestamp::MAX),
        None => Err(refusal()),
    }
}

/// Reads one duration, such as `1h30m`, and checks that it is within `allowed`.
pub(crate) fn parse_duration(
    text: &str,
    allowed: RangeInclusive<Duration>,
) -> Result<Duration, Refusal> {
    // Without this, "2M" would be two months.
    let lower_case = text.to_lowercase();
    // "30s 2m" is a list that lost its comma, and would otherwise be one wait of 150 s.
    let numbers = lower_case
        .split_whitespace()
        .filter(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    let is_list = numbers.count() > 1;
    let duration = match humantime::parse_duration(&lower_case) {
        Ok(duration) if !is_list => duration,
        _ => return Err(BadTime::NotDuration { text: quoted(text) }.into()),
    };

    if !allowed.contains(&duration) {
        let least = humantime::format_duration(*allowed.start()).to_string();
        let most = humantime::format_duration(*allowed.end()).to_string();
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Expiry(i64);

impl Expiry {
    /// Rounds up to a whole second, so that nothing expires early.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_written_in_utc_at_a_fixed_width() {
        for (given, written) in [
            ("2026-03-01T14:30:00-03:00", "2026-03-01T17:30:00.000Z"),
            ("2026-03-01T14:30:00.5", "2026-03-01T14:30:00.500Z"),
            ("2026-03-01", "2026-03-01T00:00:00.000Z"),
        ] {
            assert_eq!(given.parse::<Time>().unwrap().to_string(), written);
        }
    }

    #[test]
    fn a_date_that_ends_a_period_takes_in_its_whole_day() {
        let end = Time::parse_end("2026-03-01").unwrap();

        assert_eq!(end.to_string(), "2026-03-01T23:59:59.999Z");
    }

    #[test]
    fn the_last_day_of_9999_is_a_period_with_no_end() {
        let end = Time::parse_end("9999-12-31").unwrap();

        assert_eq!(end, Time::from_millis(i64::MAX));
    }

    #[test]
    fn arithmetic_stops_at_both_ends_of_time() {
        let time = Time::from_millis(1000);

        assert_eq!(time - Duration::MAX, Time::from_millis(0));
        assert_eq!(time + Duration::MAX, Time::from_millis(i64::MAX));
        assert_eq!(time.since(Time::from_millis(2000)), Duration::ZERO);
    }

    #[test]
    fn a_duration_is_one_value_within_its_range() {
        let seconds = |text| {
            let duration = parse_duration(text, Duration::ZERO..=Duration::from_hours(2));
            duration.ok().map(|duration| duration.as_secs())
        };

        assert_eq!(seconds("1h30m"), Some(5400));
        assert_eq!(seconds("2M"), Some(120));
        assert_eq!(seconds("30s 2m"), None);
        assert_eq!(seconds("3h"), None);
    }

    #[test]
    fn an_expiry_rounds_up_to_a_whole_second() {
        let expiry = Expiry::at(Time::from_millis(1001));

        assert!(!expiry.has_passed(Time::from_millis(1999)));
        assert!(expiry.has_passed(Time::from_millis(2000)));
    }
}
