//! A webhook's own waits between attempts.

use std::{fmt, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    base::{refusal::Refusal, text::serde_as_text, time::parse_duration},
    invalid,
};

const MAX_WAITS: usize = 20;
const DAY: Duration = Duration::from_hours(24);

/// The wait after each failed step. As text it is a list such as `30s,2m`, or `none`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct RetrySchedule(pub Vec<Duration>);

impl RetrySchedule {
    /// The sum of the waits.
    pub fn length(&self) -> Duration {
        self.0.iter().sum()
    }
}

impl FromStr for RetrySchedule {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("none") {
            return Ok(Self(Vec::new()));
        }
        let waits = || text.strip_suffix(',').unwrap_or(text).split(',');
        if waits().count() > MAX_WAITS {
            return Err(invalid!("has more than {MAX_WAITS} waits"));
        }
        let read = |wait: &str| parse_duration(wait.trim(), Duration::ZERO..=DAY);
        waits().map(read).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for RetrySchedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("none");
        }
        let shown = |wait: &Duration| match *wait {
            DAY => "24h".to_owned(),
            wait => humantime::format_duration(wait)
                .to_string()
                .replace(' ', ""),
        };
        f.write_str(&self.0.iter().map(shown).collect::<Vec<_>>().join(","))
    }
}

serde_as_text!(RetrySchedule);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedule_is_shown_as_text_that_reads_back() {
        for (typed, shown) in [(" 90s, 24h ,500ms,", "1m30s,24h,500ms"), ("None", "none")] {
            let schedule: RetrySchedule = typed.parse().unwrap();

            assert_eq!(schedule.to_string(), shown);
            assert_eq!(shown.parse::<RetrySchedule>().unwrap(), schedule);
        }
        assert!("".parse::<RetrySchedule>().is_err());
    }
}
