//! The message that asks deliver for one attempt. Only ingest's holds more than ids.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Delivery;
use crate::base::{
    ids::{CompanyId, DeliveryId, EventId, JobId},
    time::Time,
};

/// A queue message that asks for one attempt.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Work {
    pub company_id: CompanyId,
    pub delivery_id: DeliveryId,
    pub event_id: EventId,
    pub task: Task,
    /// Work that comes before this time goes back for the rest of its wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due_at: Option<Time>,
    /// Travels on the retries queue, where a hanging endpoint cannot hold up first attempts.
    #[serde(
        rename = "slowLane",
        default,
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub on_retries_queue: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub test: bool,
    /// The attempts a second of the job that it is part of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_pace: Option<u32>,
    /// The back-fill that it is part of. Only a first attempt is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backfill_id: Option<JobId>,
    /// Only the work of an ordered delivery has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<ChainPlace>,
}

/// Where a piece of work stands in a chain.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChainPlace {
    /// Names the chain among its webhook's. The key itself may be personal data.
    pub key_digest: String,
    pub position: u64,
    /// The head was held, and this message has come down from it to hold all that waits.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub holds_the_rest: bool,
}

/// Which attempt is asked for: a step of the schedule, from 0, or a resend.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Task {
    Step(u32),
    Resend(ResendId),
}

/// Who asked for a resend. Stored as plain text, in which a job goes by its own id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum ResendId {
    Single(String),
    Job(JobId),
}

impl Task {
    pub fn resend_id(&self) -> Option<&ResendId> {
        if let Self::Resend(id) = self {
            Some(id)
        } else {
            None
        }
    }
}

impl From<String> for ResendId {
    fn from(text: String) -> Self {
        match text.parse() {
            Ok(job) if text.starts_with("job_") => Self::Job(job),
            _ => Self::Single(text),
        }
    }
}

impl From<ResendId> for String {
    fn from(id: ResendId) -> Self {
        match id {
            ResendId::Single(text) => text,
            ResendId::Job(job) => job.to_string(),
        }
    }
}

impl Work {
    /// Work that is due at once, on the retries queue.
    pub fn new(delivery: &Delivery, task: Task) -> Self {
        Self {
            company_id: delivery.company_id.clone(),
            delivery_id: delivery.delivery_id.clone(),
            event_id: delivery.event_id.clone(),
            due_at: None,
            on_retries_queue: true,
            test: delivery.test && matches!(task, Task::Step(_)),
            job_pace: None,
            backfill_id: None,
            chain: delivery.chain_place(),
            task,
        }
    }

    /// The bulk resend or the back-fill that asked for it.
    pub fn job(&self) -> Option<&JobId> {
        match &self.task {
            Task::Resend(ResendId::Job(job)) => Some(job),
            _ => self.backfill_id.as_ref(),
        }
    }
}

/// The largest body that a message carries. With their escapes, ten of these are still one request
/// on SQS's bill.
const MAX_CARRIED_BYTES: usize = 4096;
/// How long a carried body is trusted, from the event's acceptance. An erasure takes longer than
/// this to finish, so nothing erased is sent.
const CARRIED_FOR: Duration = Duration::from_secs(50);

/// Work that may bring its body along, which saves reading it. What deliver queues or parks is the
/// bare work.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorkWithBody {
    #[serde(flatten)]
    pub work: Work,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<String>,
}

impl WorkWithBody {
    pub fn new(work: Work, body: &str) -> Self {
        Self {
            work,
            body: (body.len() <= MAX_CARRIED_BYTES).then(|| body.to_owned()),
        }
    }

    /// The body that came with the work, while it can be trusted.
    pub fn fresh_body(&self, now: Time) -> Option<&str> {
        let is_fresh = now < self.work.delivery_id.accepted_at() + CARRIED_FOR;
        if is_fresh { self.body.as_deref() } else { None }
    }
}
