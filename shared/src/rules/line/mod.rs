//! A webhook's line: work that waits in a table for its turn, and holds no worker meanwhile.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    delivery::{
        Delivery,
        work::{ResendId, Task, Work},
    },
    webhook::Webhook,
};
use crate::base::{
    ids::{CompanyId, WebhookId},
    time::{Expiry, Time},
};

pub mod traffic;
pub mod worker_time;

/// A runner waits this long for a turn. For a later one it leaves, and a delayed message calls another.
pub const LINGER: Duration = Duration::from_secs(3);
/// About what one runner computes in a second. A faster bulk resend needs the shared workers.
const RUNNER_PACE: u32 = 50;
/// An SQS delay is in whole seconds, and may run a second late.
const ON_TIME: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ticket {
    /// Sorts by turn, and is the same for a repeat of the work.
    pub place: String,
    #[serde(flatten)]
    pub work: Work,
    pub expires_at: Expiry,
}

/// Says that a webhook may have tickets.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    pub webhook_id: WebhookId,
    /// Absent while a runner is closing the line.
    pub wake_at: Option<Time>,
}

/// The message that starts a company's runner, unless one is at work.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunnerCall {
    pub company_id: CompanyId,
    /// Never before the call was made, so a runner that hands over later than this has answered it.
    pub due_at: Time,
}

impl Ticket {
    pub fn new(work: Work, kept_until: Time) -> Self {
        let (turn, task) = match &work.task {
            // A person is waiting for these.
            _ if work.test => (Time::from_millis(0), "test".to_owned()),
            Task::Resend(ResendId::Single(id)) => (Time::from_millis(0), id.clone()),
            Task::Resend(ResendId::Job(job)) => {
                (work.due_at.unwrap_or(Time::from_millis(0)), job.to_string())
            }
            // A retry goes ahead of newer events, or behind a long backlog it would expire before its turn.
            Task::Step(step) => (work.delivery_id.accepted_at(), step.to_string()),
        };
        Self {
            place: format!("{turn}#{}#{task}", work.delivery_id),
            work,
            expires_at: Expiry::at(kept_until),
        }
    }
}

impl Work {
    /// Whether it must wait in its webhook's line.
    pub fn needs_turn(&self, webhook: &Webhook, now: Time) -> bool {
        if self.test {
            return webhook.is_slow() && !webhook.is_deleted();
        }
        let keeps_job_pace = self
            .job_pace
            .is_some_and(|pace| pace <= RUNNER_PACE || self.is_late(now));
        webhook.is_active() && (webhook.is_gated() || keeps_job_pace)
    }

    /// Whether it has stood in its queue for longer than SQS alone explains, as when every worker is busy.
    pub fn is_late(&self, now: Time) -> bool {
        let accepted_at =
            matches!(self.task, Task::Step(_)).then(|| self.delivery_id.accepted_at());
        self.due_at
            .or(accepted_at)
            .is_some_and(|due_at| now.since(due_at) > ON_TIME)
    }
}

impl Delivery {
    pub fn is_waiting_for_turn(&self, webhook: &Webhook, now: Time) -> bool {
        let is_due =
            self.next_attempt_at.is_some_and(|at| at <= now) && self.claimed_until <= Some(now);
        is_due
            && self
                .next_work()
                .is_some_and(|work| work.needs_turn(webhook, now))
    }
}
