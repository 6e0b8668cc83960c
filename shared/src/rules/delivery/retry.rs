//! How long a failed delivery waits.

use std::time::Duration;

use jiff::Timestamp;

use super::attempt::Attempt;
use crate::{
    base::time::Time,
    rules::webhook::{Webhook, outcome::AttemptOutcome, retry_schedule::RetrySchedule},
};

/// The longest wait that a receiver can ask for with `Retry-After`.
const LONGEST_ASKED: Duration = Duration::from_hours(1);

/// The operator's settings for retries.
#[derive(Debug, Clone)]
pub struct RetryRule {
    pub schedule: RetrySchedule,
    pub heeds_retry_after: bool,
    /// The largest share by which a wait grows.
    pub jitter: f64,
}

impl RetryRule {
    /// The rule for one webhook, whose own schedule replaces the stack's.
    pub fn of(&self, webhook: &Webhook) -> Self {
        let own = webhook.settings.retry_schedule.as_ref();
        Self {
            schedule: own.unwrap_or(&self.schedule).clone(),
            ..*self
        }
    }

    /// How long to wait after a failed step, or `None` when it was the last. `retry_after` is the
    /// reply's header, which can only lengthen the wait.
    pub fn wait_after(
        &self,
        step: u32,
        attempt: &Attempt,
        retry_after: Option<&str>,
    ) -> Option<Duration> {
        let scheduled = *self.schedule.0.get(step as usize)?;
        let wait = scheduled + scheduled.mul_f64(self.jitter * fastrand::f64());

        let is_busy = matches!(attempt.outcome, AttemptOutcome::StatusCode(429 | 503));
        if self.heeds_retry_after
            && is_busy
            && let Some(header) = retry_after
            && let Some(asked) = asked_wait(header, attempt.ended_at())
        {
            return Some(wait.max(asked.min(LONGEST_ASKED)));
        }
        Some(wait)
    }
}

/// Reads `Retry-After`, which is a date or a number of seconds. Some servers give a fraction, which
/// is rounded up.
fn asked_wait(header: &str, now: Time) -> Option<Duration> {
    let header = header.trim();
    if header.starts_with(char::is_alphabetic) {
        let date = Timestamp::try_from(httpdate::parse_http_date(header).ok()?).ok()?;
        return Some(Time::from(date).since(now));
    }
    let seconds: f64 = header.parse().ok()?;
    Duration::try_from_secs_f64(seconds.ceil().clamp(0.0, LONGEST_ASKED.as_secs_f64())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule() -> RetryRule {
        RetryRule {
            schedule: RetrySchedule(vec![Duration::from_secs(30), Duration::from_secs(120)]),
            heeds_retry_after: true,
            jitter: 0.0,
        }
    }

    fn first_wait(rule: &RetryRule, status: u16, retry_after: &str) -> u64 {
        let wait = rule.wait_after(0, &Attempt::answered(status), Some(retry_after));
        wait.unwrap().as_secs()
    }

    #[test]
    fn each_step_has_its_wait_and_the_last_has_none() {
        let attempt = Attempt::answered(500);

        let waits = [0, 1, 2].map(|step| rule().wait_after(step, &attempt, None));

        assert_eq!(
            waits,
            [
                Some(Duration::from_secs(30)),
                Some(Duration::from_secs(120)),
                None
            ]
        );
    }

    #[test]
    fn retry_after_only_lengthens_a_wait_and_to_an_hour_at_most() {
        for (header, seconds) in [
            ("90", 90),
            ("90.1", 91),
            ("5", 30),
            ("-5", 30),
            ("soon", 30),
            ("99999", 3600),
            ("Thu, 01 Jan 1970 00:01:02 GMT", 60),
            ("Fri, 02 Jan 1970 00:00:00 GMT", 3600),
        ] {
            assert_eq!(first_wait(&rule(), 429, header), seconds, "{header}");
        }
    }

    #[test]
    fn retry_after_counts_only_from_a_busy_server_and_when_it_is_turned_on() {
        let turned_off = RetryRule {
            heeds_retry_after: false,
            ..rule()
        };

        assert_eq!(first_wait(&rule(), 503, "90"), 90);
        assert_eq!(first_wait(&rule(), 500, "90"), 30);
        assert_eq!(first_wait(&turned_off, 503, "90"), 30);
    }

    #[test]
    fn jitter_adds_up_to_its_share() {
        let rule = RetryRule {
            jitter: 0.5,
            ..rule()
        };

        let waits: Vec<u64> = (0..100).map(|_| first_wait(&rule, 500, "")).collect();

        assert!(waits.iter().all(|wait| (30..=45).contains(wait)));
        assert!(waits.iter().any(|wait| *wait > 30));
    }
}
