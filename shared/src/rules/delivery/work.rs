//! The message that asks deliver for one attempt. It holds only ids.

use serde::{Deserialize, Serialize};

use super::Delivery;
use crate::base::{
    ids::{CompanyId, DeliveryId, EventId, JobId},
    time::Time,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Work {
    pub company_id: CompanyId,
    pub delivery_id: DeliveryId,
    pub event_id: EventId,
    pub task: Task,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due_at: Option<Time>,
    /// Travels on the retries queue, where a hanging endpoint cannot hold up first attempts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub slow_lane: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub test: bool,
    /// The attempts a second of the bulk resend that it is part of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_pace: Option<u32>,
}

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
        if let Self::Resend(id) = self { Some(id) } else { None }
    }
}

impl From<String> for ResendId {
    fn from(text: String) -> Self {
        text.parse().ok().filter(|_| text.starts_with("job_")).map_or(Self::Single(text), Self::Job)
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
    pub fn new(delivery: &Delivery, task: Task) -> Self {
        Self {
            company_id: delivery.company_id.clone(),
            delivery_id: delivery.delivery_id.clone(),
            event_id: delivery.event_id.clone(),
            due_at: None,
            slow_lane: true,
            test: delivery.test && matches!(task, Task::Step(_)),
            job_pace: None,
            task,
        }
    }
}
