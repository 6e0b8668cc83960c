//! How long a failed delivery waits.

use std::time::Duration;

use jiff::Timestamp;

use super::attempt::Attempt;
use crate::{base::time::Time, rules::webhook::outcome::AttemptOutcome};

const LONGEST_ASKED: Duration = Duration::from_hours(1);

#[derive(Debug, Clone)]
pub struct RetryRule {
    pub schedule: Vec<Duration>,
    pub heeds_retry_after: bool,
    /// The largest share by which a wait grows.
    pub jitter: f64,
}

impl RetryRule {
    /// The sum of the schedule's waits.
    pub fn length(&self) -> Duration {
        self.schedule.iter().sum()
    }

    /// `None` when the step was the last. `retry_after` is the reply's header.
    pub fn wait_after(
        &self,
        step: u32,
        attempt: &Attempt,
        retry_after: Option<&str>,
    ) -> Option<Duration> {
        let is_busy = matches!(attempt.outcome, AttemptOutcome::StatusCode(429 | 503));
        let asked = retry_after
            .filter(|_| self.heeds_retry_after && is_busy)
            .and_then(|text| asked_wait(text, attempt.ended_at()));
        let wait = *self.schedule.get(step as usize)?;
        Some(
            (wait + wait.mul_f64(self.jitter * fastrand::f64()))
                .max(asked.unwrap_or_default().min(LONGEST_ASKED)),
        )
    }
}

/// The header is a date or a number of seconds. Some servers give a fraction, which is rounded up.
fn asked_wait(header: &str, now: Time) -> Option<Duration> {
    let header = header.trim();
    if header.starts_with(char::is_alphabetic) {
        let date = Timestamp::try_from(httpdate::parse_http_date(header).ok()?).ok()?;
        return Some(Time::from(date).since(now));
    }
    let seconds: f64 = header.parse().ok()?;
    Duration::try_from_secs_f64(seconds.ceil().clamp(0.0, LONGEST_ASKED.as_secs_f64())).ok()
}
