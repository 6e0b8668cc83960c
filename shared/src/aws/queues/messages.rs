//! What Pombo's functions send to each other, and on which queue.

use std::time::Duration;

use aws_lambda_events::sqs::SqsMessage;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::Queues;
use crate::{
    aws::{fault::Fault, format::LATEST_FORMAT},
    base::{ids::CompanyId, time::Time},
    rules::{
        delivery::work::{Work, WorkWithBody},
        job::JobWakeUp,
        line::RunnerCall,
        notice::own_event::OwnEvent,
    },
};

pub trait Message: Serialize + Sync {
    fn queue<'a>(&self, queues: &'a Queues) -> &'a str;
    fn company(&self) -> Option<&CompanyId>;
    fn due_at(&self) -> Option<Time>;

    fn body(&self) -> String {
        versioned(1, self)
    }
}

impl Message for OwnEvent {
    fn queue<'a>(&self, queues: &'a Queues) -> &'a str {
        &queues.events
    }

    fn company(&self) -> Option<&CompanyId> {
        Some(&self.company_id)
    }

    fn due_at(&self) -> Option<Time> {
        None
    }

    fn body(&self) -> String {
        self.text.clone()
    }
}

impl Message for Work {
    fn queue<'a>(&self, queues: &'a Queues) -> &'a str {
        if self.on_retries_queue {
            &queues.retries
        } else {
            &queues.deliveries
        }
    }

    fn company(&self) -> Option<&CompanyId> {
        Some(&self.company_id)
    }

    fn due_at(&self) -> Option<Time> {
        self.due_at
    }
}

impl Message for WorkWithBody {
    fn queue<'a>(&self, queues: &'a Queues) -> &'a str {
        self.work.queue(queues)
    }

    fn company(&self) -> Option<&CompanyId> {
        self.work.company()
    }

    fn due_at(&self) -> Option<Time> {
        self.work.due_at
    }
}

impl Message for JobWakeUp {
    fn queue<'a>(&self, queues: &'a Queues) -> &'a str {
        &queues.jobs
    }

    fn company(&self) -> Option<&CompanyId> {
        self.company_id.as_ref()
    }

    fn due_at(&self) -> Option<Time> {
        self.due_at
    }
}

impl Message for RunnerCall {
    fn queue<'a>(&self, queues: &'a Queues) -> &'a str {
        &queues.lines
    }

    fn company(&self) -> Option<&CompanyId> {
        Some(&self.company_id)
    }

    /// Early, since a delay is rounded up and may run late. The runner waits out the rest.
    fn due_at(&self) -> Option<Time> {
        Some(self.due_at - Duration::from_secs(2))
    }

    fn body(&self) -> String {
        versioned(2, self)
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<Content> {
    format: u32,
    #[serde(flatten)]
    content: Content,
}

/// A body may hold two characters that SQS refuses unless they are escaped.
fn versioned(format: u32, content: impl Serialize) -> String {
    let text = serde_json::to_string(&Versioned { format, content })
        .expect("Pombo's messages are all JSON");
    text.replace('\u{fffe}', "\\ufffe")
        .replace('\u{ffff}', "\\uffff")
}

/// Reads a message that Pombo queued.
pub fn decode<Content: DeserializeOwned>(record: &SqsMessage) -> Result<Content, Fault> {
    let message: Versioned<Content> =
        serde_json::from_str(record.body.as_deref().unwrap_or_default())
            .map_err(|cause| Fault::unreadable("a queue message", cause))?;
    if message.format > LATEST_FORMAT {
        Err(Fault::LaterFormat(message.format))
    } else {
        Ok(message.content)
    }
}
