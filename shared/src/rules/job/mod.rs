//! Work too long for one invocation. All of a job's progress is in its item, so any worker can take the next round.

pub mod plan;

use serde::{Deserialize, Serialize};

use self::plan::{Plan, Resend};
use super::{delivery::log_filter::LogFilter, webhook::Webhook};
use crate::base::{
    ids::{CompanyId, JobId},
    text::digest,
    time::{Expiry, Time},
};

/// Attempts a second.
pub(crate) const USUAL_PACE: u32 = 10;
/// Every company shares the few workers that take jobs' rounds.
pub(crate) const MAX_RUNNING_RESENDS: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum JobStatus {
    Running,
    Done,
    Cancelled,
}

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
    /// The next round. A cancelled job still takes rounds, until its last attempts are counted.
    pub due_at: Option<Time>,
    /// How many rounds have been taken.
    #[serde(rename = "turn", default)]
    pub round: u64,
    /// The SQS message that took the last one.
    pub woken_by: Option<String>,
    pub revision: u64,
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
    /// Format 1 has none, and stands for whichever round is next.
    #[serde(rename = "turn")]
    pub round: Option<u64>,
    /// The queues have lost messages, perhaps this job's resends among them.
    #[serde(default)]
    pub after_loss: bool,
}

/// Equal for two bulk resends that were asked for with the same arguments.
#[derive(Debug, Clone)]
pub struct ResendKey(pub(crate) String);

impl ResendKey {
    pub(crate) fn new(filter: &LogFilter, per_second: u32, company: Option<&CompanyId>) -> Self {
        Self(digest(
            &serde_json::json!([filter, per_second, company]).to_string(),
            16,
        ))
    }

    /// That of a resend of all that the webhook has missed, whoever starts it.
    pub fn of_missed(webhook: &Webhook) -> Self {
        Self::new(
            &LogFilter::missed_by(&webhook.webhook_id),
            USUAL_PACE,
            Some(&webhook.company_id),
        )
    }
}

pub enum Waking {
    RunRound,
    Later(JobWakeUp),
    Drop,
}

impl Job {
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

    pub fn resending(owner: Option<CompanyId>, resend: Resend, now: Time) -> Self {
        Self::new(owner, Plan::Resend(Box::new(resend)), now)
    }

    pub fn wake_up(&self) -> JobWakeUp {
        JobWakeUp {
            company_id: self.owner.clone(),
            job_id: self.job_id.clone(),
            due_at: self.due_at,
            round: Some(self.round),
            after_loss: false,
        }
    }

    pub fn answer(&self, wake_up: &JobWakeUp, message_id: &str, now: Time) -> Waking {
        let is_spent = wake_up.round.is_some_and(|round| round < self.round);
        match self.due_at {
            None => Waking::Drop,
            // It took the last round and has come back, so its worker may have died before it queued the next.
            Some(_) if self.woken_by.as_deref() == Some(message_id) => Waking::Later(JobWakeUp {
                after_loss: true,
                ..self.wake_up()
            }),
            Some(_) if is_spent => Waking::Drop,
            Some(due_at) if due_at > now => Waking::Later(JobWakeUp {
                after_loss: wake_up.after_loss,
                ..self.wake_up()
            }),
            Some(_) => Waking::RunRound,
        }
    }

    /// With no `next_at`, the job has ended.
    pub fn end_round(&mut self, message_id: &str, next_at: Option<Time>, kept_until: Time) {
        (self.round, self.woken_by, self.due_at) =
            (self.round + 1, Some(message_id.to_owned()), next_at);
        if next_at.is_none() {
            self.expires_at = Some(Expiry::at(kept_until));
            if self.status == JobStatus::Running {
                self.status = JobStatus::Done;
            }
        }
    }
}
