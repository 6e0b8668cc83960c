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

/// Something that Pombo puts on a queue.
pub trait Message: Serialize + Sync {
    /// The URL of the queue that takes it.
    fn queue<'a>(&self, queues: &'a Queues) -> &'a str;

    /// Whose work it is. A fair queue shares its workers by this.
    fn company(&self) -> Option<&CompanyId>;

    /// When it should arrive. `None` is at once.
    fn due_at(&self) -> Option<Time>;

    /// The text that is queued.
    fn body(&self) -> String {
        versioned(self)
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

    /// The event's own text, since ingest reads it as it does any producer's.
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
}

/// A message's own fields, with the number of their format beside them.
#[derive(Serialize, Deserialize)]
struct Versioned<Content> {
    format: u32,
    #[serde(flatten)]
    content: Content,
}

/// Writes a message as JSON, in the latest format.
fn versioned(content: impl Serialize) -> String {
    let message = Versioned {
        format: LATEST_FORMAT,
        content,
    };
    let text = serde_json::to_string(&message).expect("Pombo's messages are all JSON");
    without_what_sqs_refuses(&text)
}

/// JSON with two characters escaped, which a string in it may hold and SQS does not allow.
pub fn without_what_sqs_refuses(json: &str) -> String {
    json.replace('\u{fffe}', "\\ufffe")
        .replace('\u{ffff}', "\\uffff")
}

/// Reads a message that Pombo queued.
pub fn decode<Content: DeserializeOwned>(record: &SqsMessage) -> Result<Content, Fault> {
    let text = record.body.as_deref().unwrap_or_default();
    let message: Versioned<Content> =
        serde_json::from_str(text).map_err(|cause| Fault::unreadable("a queue message", cause))?;
    if message.format > LATEST_FORMAT {
        return Err(Fault::LaterFormat(message.format));
    }
    Ok(message.content)
}
