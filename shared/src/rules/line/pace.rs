//! The rates that an attempt must keep to.

use crate::rules::{delivery::work::Work, webhook::limits::Limits};

/// One rate that an attempt must keep to: its webhook's, or its job's.
#[derive(Debug, Clone)]
pub struct Pace {
    /// The id of the webhook or the job. All attempts with one owner share the rate.
    pub(super) owner: String,
    /// The time from one POST to the next, if they are evenly spaced.
    pub(super) interval_micros: i64,
}

impl Pace {
    /// The paces that apply to `work`, given its webhook's limits. A test ignores the webhook's.
    pub fn all_of(work: &Work, limits: Limits) -> Vec<Self> {
        let mut paces = Vec::new();
        if let Some(per_second) = limits.per_second
            && !work.test
        {
            let webhook = work.delivery_id.webhook();
            paces.push(Self::new(webhook.to_string(), per_second));
        }
        if let Some(job) = work.job()
            && let Some(per_second) = work.job_pace
        {
            paces.push(Self::new(job.to_string(), per_second.into()));
        }
        paces
    }

    fn new(owner: String, per_second: f64) -> Self {
        Self {
            owner,
            interval_micros: (1e6 / per_second).ceil() as i64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::line::samples::{at, bulk_resend, first_attempt, webhook};

    fn paces(work: &Work, per_second: Option<f64>) -> Vec<(String, i64)> {
        let limits = Limits {
            per_second,
            max_in_flight: None,
        };
        Pace::all_of(work, limits)
            .into_iter()
            .map(|pace| (pace.owner, pace.interval_micros))
            .collect()
    }

    #[test]
    fn an_interval_is_rounded_up_so_that_the_rate_is_never_exceeded() {
        let work = first_attempt(&webhook("a"), at(0));

        assert_eq!(paces(&work, Some(3.0)), [("wh_a".to_owned(), 333_334)]);
        assert!(paces(&work, None).is_empty());
    }

    #[test]
    fn a_test_ignores_the_webhooks_pace() {
        let mut work = first_attempt(&webhook("a"), at(0));
        work.test = true;

        assert!(paces(&work, Some(1.0)).is_empty());
    }

    #[test]
    fn a_bulk_resend_keeps_both_its_webhooks_pace_and_its_jobs() {
        let work = bulk_resend(&webhook("a"), 10);

        assert_eq!(
            paces(&work, Some(2.0)),
            [("wh_a".to_owned(), 500_000), ("job_1".to_owned(), 100_000)]
        );
    }
}
