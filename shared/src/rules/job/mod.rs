//! Work too long for one invocation. All of a job's progress is in its item, so any worker can take
//! the next round.

pub mod backfill;
pub mod plan;
pub mod queued;

use serde::{Deserialize, Serialize};

use self::plan::{Plan, Resend};
use super::{delivery::log_filter::LogFilter, webhook::Webhook};
use crate::base::{
    ids::{CompanyId, JobId},
    text::digest,
    time::{Expiry, Time},
};

/// The attempts a second of a bulk resend that asks for no other pace.
pub(crate) const USUAL_PACE: u32 = 10;
/// The most bulk resends and back-fills that one company may have running. Every company shares the
/// few workers that take jobs' rounds.
pub(crate) const MAX_RUNNING_RESENDS: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum JobStatus {
    Running,
    Done,
    Cancelled,
}

/// A job, as it is stored between its rounds.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub job_id: JobId,
    /// Absent for a job over all companies.
    pub owner: Option<CompanyId>,
    pub status: JobStatus,
    pub plan: Plan,
    pub counts: Counts,
    pub created_at: Time,
    /// When the next round is due, or `None` once the job has ended. A cancelled job still takes
    /// rounds, until its last attempts are counted.
    pub due_at: Option<Time>,
    /// How many rounds have been taken.
    #[serde(rename = "turn", default)]
    pub round: u64,
    /// The id of the SQS message that took the last round.
    pub woken_by: Option<String>,
    /// Rises with each save, so that of two writers only one wins.
    pub revision: u64,
    /// Set when the job ends.
    pub expires_at: Option<Expiry>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Counts {
    pub matched: u64,
    pub delivered: u64,
    pub failed: u64,
    pub skipped: u64,
}

/// The message that gives a job its next round. A spare one ends once that round is taken.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobWakeUp {
    pub company_id: Option<CompanyId>,
    pub job_id: JobId,
    pub due_at: Option<Time>,
    /// The job's count of rounds when this was queued. Format 1 has none, and stands for whichever
    /// round is next.
    #[serde(rename = "turn")]
    pub round: Option<u64>,
    /// The queues have lost messages, perhaps this job's resends among them.
    #[serde(default)]
    pub after_loss: bool,
}

/// A digest that is equal for two bulk resends, or two back-fills, that would do the same.
#[derive(Debug, Clone)]
pub struct ResendKey(pub(crate) String);

impl ResendKey {
    pub(crate) fn new(filter: &LogFilter, per_second: u32, company: Option<&CompanyId>) -> Self {
        let arguments = serde_json::json!([filter, per_second, company]);
        Self(digest(&arguments.to_string(), 16))
    }

    /// The key of a back-fill. After a change to the webhook, the same arguments ask for other
    /// events.
    pub(crate) fn of_backfill(filter: &LogFilter, per_second: u32, webhook: &Webhook) -> Self {
        let arguments =
            serde_json::json!([filter, per_second, webhook.webhook_id, webhook.revision]);
        Self(digest(&arguments.to_string(), 16))
    }

    /// The key of a resend of all that the webhook has missed, whoever starts it.
    pub fn of_missed(webhook: &Webhook) -> Self {
        Self::new(
            &LogFilter::missed_by(&webhook.webhook_id),
            USUAL_PACE,
            Some(&webhook.company_id),
        )
    }
}

/// What to do with a wake-up.
pub enum Waking {
    RunRound,
    /// Queue this one in its place.
    Later(JobWakeUp),
    /// The job has ended, or the round has been taken.
    Drop,
}

impl Job {
    /// A job whose first round is due now.
    pub(crate) fn new(owner: Option<CompanyId>, plan: Plan, now: Time) -> Self {
        Self {
            job_id: JobId::generate(now),
            owner,
            status: JobStatus::Running,
            plan,
            counts: Counts::default(),
            created_at: now,
            due_at: Some(now),
            round: 0,
            woken_by: None,
            revision: 0,
            expires_at: None,
        }
    }

    /// A new bulk resend.
    pub fn resending(owner: Option<CompanyId>, resend: Resend, now: Time) -> Self {
        Self::new(owner, Plan::Resend(Box::new(resend)), now)
    }

    /// A new job that gets a webhook's keys going.
    pub(crate) fn resuming_keys(webhook: &Webhook, now: Time) -> Self {
        let plan = Plan::ResumeKeys {
            company_id: webhook.company_id.clone(),
            webhook_id: webhook.webhook_id.clone(),
            position: None,
        };
        Self::new(Some(webhook.company_id.clone()), plan, now)
    }

    /// The message for the job's next round.
    pub fn wake_up(&self) -> JobWakeUp {
        JobWakeUp {
            company_id: self.owner.clone(),
            job_id: self.job_id.clone(),
            due_at: self.due_at,
            round: Some(self.round),
            after_loss: false,
        }
    }

    /// Decides what to do with a wake-up, which came in the SQS message `message_id`.
    pub fn answer(&self, wake_up: &JobWakeUp, message_id: &str, now: Time) -> Waking {
        let Some(due_at) = self.due_at else {
            return Waking::Drop;
        };

        // This message took the last round and has come back, so its worker may have died before it
        // queued the next.
        if self.woken_by.as_deref() == Some(message_id) {
            return Waking::Later(JobWakeUp {
                after_loss: true,
                ..self.wake_up()
            });
        }
        if wake_up.round.is_some_and(|round| round < self.round) {
            return Waking::Drop;
        }
        if due_at > now {
            return Waking::Later(JobWakeUp {
                after_loss: wake_up.after_loss,
                ..self.wake_up()
            });
        }
        Waking::RunRound
    }

    /// Notes that a message has taken a round. With no `next_at`, the job has ended, and its item
    /// lasts until `kept_until`.
    pub fn end_round(&mut self, message_id: &str, next_at: Option<Time>, kept_until: Time) {
        self.round += 1;
        self.woken_by = Some(message_id.to_owned());
        self.due_at = next_at;

        if next_at.is_none() {
            self.expires_at = Some(Expiry::at(kept_until));
            if self.status == JobStatus::Running {
                self.status = JobStatus::Done;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: i64) -> Time {
        Time::from_millis(seconds * 1000)
    }

    /// A job whose first round is due at 10 s.
    fn new_job() -> Job {
        Job::new(None, Plan::Requeue { position: None }, at(10))
    }

    fn requeued(waking: Waking) -> JobWakeUp {
        match waking {
            Waking::Later(wake_up) => wake_up,
            Waking::RunRound | Waking::Drop => panic!("the wake-up was not queued again"),
        }
    }

    #[test]
    fn a_wake_up_that_is_due_runs_a_round() {
        let job = new_job();

        let waking = job.answer(&job.wake_up(), "first", at(10));

        assert!(matches!(waking, Waking::RunRound));
    }

    #[test]
    fn an_early_wake_up_goes_back_and_keeps_its_news_of_a_loss() {
        let job = new_job();
        for after_loss in [false, true] {
            let early = JobWakeUp {
                after_loss,
                ..job.wake_up()
            };

            let again = requeued(job.answer(&early, "first", at(9)));

            assert_eq!(again.due_at, Some(at(10)));
            assert_eq!(again.after_loss, after_loss);
        }
    }

    #[test]
    fn a_spare_wake_up_ends_once_its_round_is_taken() {
        let mut job = new_job();
        let spare = job.wake_up();
        job.end_round("first", Some(at(11)), at(99));

        assert!(matches!(job.answer(&spare, "spare", at(11)), Waking::Drop));
    }

    #[test]
    fn a_repeat_of_the_message_that_took_the_last_round_queues_the_next() {
        let mut job = new_job();
        let first = job.wake_up();
        job.end_round("first", Some(at(11)), at(99));

        let next = requeued(job.answer(&first, "first", at(12)));

        assert_eq!(next.round, Some(1));
        assert!(next.after_loss);
    }

    #[test]
    fn a_wake_up_of_format_1_stands_for_the_next_round() {
        let mut job = new_job();
        job.end_round("first", Some(at(11)), at(99));
        let old = JobWakeUp {
            round: None,
            ..job.wake_up()
        };

        assert!(matches!(job.answer(&old, "old", at(11)), Waking::RunRound));
    }

    #[test]
    fn a_job_with_no_next_round_is_done_and_drops_every_wake_up() {
        let mut job = new_job();

        job.end_round("last", None, at(99));

        assert_eq!(job.status, JobStatus::Done);
        assert_eq!(job.expires_at, Some(Expiry::at(at(99))));
        let waking = job.answer(&job.wake_up(), "last", at(11));
        assert!(matches!(waking, Waking::Drop));
    }

    #[test]
    fn a_cancelled_job_is_still_cancelled_when_it_ends() {
        let mut job = new_job();
        job.status = JobStatus::Cancelled;

        job.end_round("last", None, at(99));

        assert_eq!(job.status, JobStatus::Cancelled);
    }

    #[test]
    fn resends_have_one_key_only_if_their_arguments_are_the_same() {
        let company: CompanyId = "42".parse().unwrap();
        let all = LogFilter::default();
        let missed = LogFilter {
            missed: true,
            ..LogFilter::default()
        };
        let key = |filter, pace, company| ResendKey::new(filter, pace, company).0;

        assert_eq!(key(&all, 10, None), key(&all, 10, None));
        assert_ne!(key(&all, 10, None), key(&missed, 10, None));
        assert_ne!(key(&all, 10, None), key(&all, 11, None));
        assert_ne!(key(&all, 10, None), key(&all, 10, Some(&company)));
    }
}
