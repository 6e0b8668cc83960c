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
use crate::{
    base::{
        ids::{CompanyId, WebhookId},
        time::{Expiry, Time},
    },
    rules::delivery::DeliveryStatus,
};

pub mod capacity;
pub mod handover;
pub mod limiter;
pub mod pace;
pub mod reply_speed;
#[cfg(test)]
mod samples;
#[cfg(test)]
mod tests;
pub mod worker_time;

/// The longest that a runner waits idly for a line's next turn. For a later turn it leaves the
/// line, and a delayed message calls another runner.
pub const MAX_IDLE_WAIT: Duration = Duration::from_secs(3);
/// The fastest bulk resend that is left to a runner, which has other lines to serve too. A faster
/// one needs the shared workers.
const RUNNER_PACE: u32 = 50;
/// How long after its due time work still counts as on time. An SQS delay is in whole seconds, and
/// may run a second late.
const ON_TIME: Duration = Duration::from_secs(2);

/// One piece of work that waits in a line.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ticket {
    /// Its key in the line. It sorts by turn, and is the same for a repeat of the work.
    pub place: String,
    #[serde(flatten)]
    pub work: Work,
    /// Only a ticket for a poller has this. No runner takes it before then.
    pub polled_until: Option<Time>,
    pub expires_at: Expiry,
}

/// The item that says that a webhook may have tickets.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    pub webhook_id: WebhookId,
    /// When a runner should next serve it. Format 2 left it out of a line that was closing.
    pub wake_at: Option<Time>,
    /// A runner has found it empty, and is about to delete it.
    #[serde(default)]
    pub closing: bool,
    /// The ticket that opened the line, if it came by itself and is not done yet. Stored here, it
    /// takes no writes of its own.
    pub opener: Option<Ticket>,
    /// No other ticket has come since the opener, so the line goes when that does.
    #[serde(default)]
    pub alone: bool,
}

impl Line {
    /// Whether a runner is sure to look for a ticket that has just been added.
    pub fn takes_tickets(&self) -> bool {
        self.wake_at.is_some() && !self.closing && !self.alone
    }
}

/// The message that starts a company's runner, unless one is at work.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunnerCall {
    pub company_id: CompanyId,
    /// When the runner is wanted. It is never before the call was made, so a runner that hands over
    /// later than this has answered the call.
    pub due_at: Time,
}

impl Ticket {
    /// Gives the work its place in the line.
    pub fn new(work: Work, kept_until: Time) -> Self {
        let front = Time::from_millis(0);
        // A test and a single resend go to the front, since a person is waiting for them.
        let (turn, task) = if work.test {
            (front, "test".to_owned())
        } else {
            match &work.task {
                Task::Resend(ResendId::Single(id)) => (front, id.clone()),
                Task::Resend(ResendId::Job(job)) => (work.due_at.unwrap_or(front), job.to_string()),
                // By its event's time, a back-fill would keep every live event waiting.
                Task::Step(step) if work.backfill_id.is_some() => {
                    (work.due_at.unwrap_or(front), step.to_string())
                }
                // A ticket's worker may queue the same step again, as when it resumes a held
                // delivery. That must get a new ticket, since this one is about to be removed.
                Task::Step(step) if work.chain.is_some() => {
                    let due_at = work.due_at.unwrap_or(front);
                    (work.delivery_id.accepted_at(), format!("{step}@{due_at}"))
                }
                // A retry goes ahead of newer events. At the back of a long line, it would expire
                // before its turn.
                Task::Step(step) => (work.delivery_id.accepted_at(), step.to_string()),
            }
        };
        Self {
            place: format!("{turn}#{}#{task}", work.delivery_id),
            work,
            polled_until: None,
            expires_at: Expiry::at(kept_until),
        }
    }

    /// Gives the work its place in a line that a poller reads.
    ///
    /// It waits for half of the time that its delivery had left when it fell due. The line is in
    /// order of that deadline, which for live events is the order in which they were accepted.
    pub fn for_poller(work: Work, retention: Duration, now: Time) -> Self {
        let accepted_at = work.delivery_id.accepted_at();
        let due_at = work.due_at.unwrap_or(accepted_at);
        let deadline = due_at + (accepted_at + retention).since(due_at) / 2;
        let task = match &work.task {
            Task::Step(step) => step.to_string(),
            Task::Resend(id) => id.clone().into(),
        };
        Self {
            place: format!("{deadline}#{}#{task}", work.delivery_id),
            work,
            polled_until: Some(deadline),
            expires_at: Expiry::at(now + retention),
        }
    }
}

impl Work {
    /// Whether it must wait for its webhook's receiver to fetch it.
    pub fn waits_for_poller(&self, webhook: &Webhook) -> bool {
        let is_sendable = webhook.is_active() || (self.test && !webhook.is_deleted());
        webhook.is_polled() && is_sendable
    }

    /// Whether it must wait in its webhook's line.
    pub fn needs_turn(&self, webhook: &Webhook, now: Time) -> bool {
        if self.test {
            return webhook.is_slow() && !webhook.is_deleted();
        }
        // A job that is too fast for a runner goes through the line only once it has fallen behind.
        let keeps_job_pace = self
            .job_pace
            .is_some_and(|pace| pace <= RUNNER_PACE || self.is_late(now));
        webhook.is_active() && (webhook.is_gated() || keeps_job_pace)
    }

    /// Whether it waits for the same limits as other work of its webhook.
    pub fn has_limits_of(&self, other: &Self) -> bool {
        self.test == other.test && self.job_pace == other.job_pace && self.job() == other.job()
    }

    /// Whether it has stood in its queue for longer than SQS alone explains, as when every worker
    /// is busy.
    pub fn is_late(&self, now: Time) -> bool {
        let due_at = match (self.due_at, &self.task) {
            (Some(due_at), _) => due_at,
            (None, Task::Step(_)) => self.delivery_id.accepted_at(),
            (None, Task::Resend(_)) => return false,
        };
        now.since(due_at) > ON_TIME
    }
}

impl Delivery {
    /// Whether its next attempt is due, and only its webhook's line or its key holds it back.
    pub fn is_waiting_for_turn(&self, webhook: &Webhook, now: Time) -> bool {
        let is_due = self.next_attempt_at.is_some_and(|at| at <= now);
        let is_claimed = self.claimed_until.is_some_and(|until| until > now);
        if !is_due || is_claimed {
            return false;
        }
        // One that is retrying is its key's head already.
        let is_pending = self.status == DeliveryStatus::Pending;
        self.next_work().is_some_and(|work| {
            work.waits_for_poller(webhook)
                || work.needs_turn(webhook, now)
                || (is_pending && work.keeps_order(webhook))
        })
    }
}
