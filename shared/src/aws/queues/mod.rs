//! What Pombo puts on its SQS queues.

pub mod backlog;
mod messages;
pub mod rejected;

use std::{sync::Arc, time::Duration};

use aws_config::SdkConfig;
use aws_lambda_events::sqs::SqsMessage;
use aws_sdk_sqs::{
    Client, operation::send_message_batch::SendMessageBatchOutput,
    types::SendMessageBatchRequestEntry,
};
use futures::future::join_all;
use tokio::sync::Semaphore;

pub use self::messages::{Message, decode, without_what_sqs_refuses};
use super::{clients::LazyClient, fault::Fault};
use crate::base::{ids::CompanyId, refusal::Refusal, time::Clock, variables::Variables};

/// SQS's longest delay. A message with a longer wait comes early and goes back for the rest.
const MAX_DELAY_SECONDS: i32 = 900;
/// The most messages that SQS takes in one call. Ours are small, so ten never near its limit on
/// bytes.
const MAX_BATCH: usize = 10;

/// The connection to SQS, and the URL of each queue.
pub struct Queues {
    client: LazyClient<Client>,
    /// Limits the calls in flight. The store shares it.
    calls: Arc<Semaphore>,
    clock: Clock,
    /// Whether a message names its company as its group, so that SQS shares the workers fairly.
    is_fair: bool,
    events: String,
    /// The FIFO queue of events, if the stack has one.
    ordered_events: Option<String>,
    rejected: String,
    deliveries: String,
    retries: String,
    jobs: String,
    lines: String,
}

impl Queues {
    pub(crate) fn new(
        variables: &Variables,
        aws: SdkConfig,
        calls: Arc<Semaphore>,
        clock: Clock,
        is_fair: bool,
    ) -> Result<Self, Refusal> {
        Ok(Self {
            client: LazyClient::new(aws),
            calls,
            clock,
            is_fair,
            events: variables.required("POMBO_EVENTS_QUEUE")?,
            ordered_events: variables
                .get("POMBO_ORDERED_EVENTS_QUEUE")
                .map(str::to_owned),
            rejected: variables.required("POMBO_REJECTED_QUEUE")?,
            deliveries: variables.required("POMBO_DELIVERIES_QUEUE")?,
            retries: variables.required("POMBO_RETRIES_QUEUE")?,
            jobs: variables.required("POMBO_JOBS_QUEUE")?,
            lines: variables.required("POMBO_LINES_QUEUE")?,
        })
    }

    fn client(&self) -> &Client {
        self.client.get(Client::new)
    }

    pub async fn send(&self, message: &impl Message) -> Result<(), Fault> {
        self.send_all(std::slice::from_ref(message)).await
    }

    /// Tries to send every message, and gives the first fault if any failed.
    pub async fn send_all(&self, messages: &[impl Message]) -> Result<(), Fault> {
        self.send_each(messages).await.into_iter().collect()
    }

    /// Sends in as few calls as SQS allows, and gives each message's own result, in order.
    pub async fn send_each(&self, messages: &[impl Message]) -> Vec<Result<(), Fault>> {
        let batches = messages
            .chunk_by(|a, b| a.queue(self) == b.queue(self))
            .flat_map(|run| run.chunks(MAX_BATCH));
        let sends = batches.map(|batch| async move {
            match self.send_batch(batch[0].queue(self), batch).await {
                Ok(results) => results,
                Err(fault) => vec![Err(fault); batch.len()],
            }
        });
        join_all(sends).await.concat()
    }

    /// Makes one call, and returns each message's result. It fails only if the whole call does.
    async fn send_batch(
        &self,
        queue: &str,
        batch: &[impl Message],
    ) -> Result<Vec<Result<(), Fault>>, Fault> {
        let _permit = self.calls.acquire().await;
        let mut entries = Vec::new();
        for (position, message) in batch.iter().enumerate() {
            entries.push(self.entry(position, message)?);
        }

        let reply = self
            .client()
            .send_message_batch()
            .queue_url(queue)
            .set_entries(Some(entries))
            .send()
            .await
            .map_err(|error| Fault::aws("SendMessageBatch", &error))?;
        let results = (0..batch.len()).map(|position| result_of_entry(&reply, position));
        Ok(results.collect())
    }

    /// Makes a batch's entry for a message. Its id is its position in the batch.
    fn entry(
        &self,
        position: usize,
        message: &impl Message,
    ) -> Result<SendMessageBatchRequestEntry, Fault> {
        let wait = match message.due_at() {
            Some(due_at) => due_at.since((self.clock)()),
            None => Duration::ZERO,
        };
        let group = if self.is_fair {
            message.company().map(CompanyId::to_string)
        } else {
            None
        };

        SendMessageBatchRequestEntry::builder()
            .id(position.to_string())
            .message_body(message.body())
            .delay_seconds(whole_seconds(wait).min(MAX_DELAY_SECONDS))
            .set_message_group_id(group)
            .build()
            .map_err(|error| Fault::aws("SendMessageBatch", &error))
    }

    /// Whether a record came from the lines queue, which holds only calls for runners.
    pub fn is_runner_call(&self, record: &SqsMessage) -> bool {
        is_from(record, &self.lines)
    }

    /// A record's group, if it came from the FIFO queue. On a standard queue, a group says nothing
    /// of order.
    pub fn fifo_group<'a>(&self, record: &'a SqsMessage) -> Option<&'a str> {
        let queue = self.ordered_events.as_ref()?;
        let group = record.attributes.get("MessageGroupId")?;
        is_from(record, queue).then_some(group)
    }

    pub fn is_from_retries_queue(&self, record: &SqsMessage) -> bool {
        is_from(record, &self.retries)
    }

    /// Brings a failed record back sooner than its queue's visibility timeout, which is minutes.
    pub(crate) async fn show_again(
        &self,
        record: &SqsMessage,
        after: Duration,
    ) -> Result<(), Fault> {
        let queues = [
            &self.events,
            &self.deliveries,
            &self.retries,
            &self.jobs,
            &self.lines,
        ];
        let mut queues = queues.into_iter().chain(&self.ordered_events);
        let Some(queue) = queues.find(|url| is_from(record, url)) else {
            let cause = "its source is not one of this stack's queues";
            return Err(Fault::unreadable("a record", cause));
        };
        self.hide_for(queue, record.receipt_handle.clone(), after)
            .await
    }

    /// Sets how much longer a received message stays hidden from other readers.
    async fn hide_for(
        &self,
        queue: &str,
        receipt: Option<String>,
        after: Duration,
    ) -> Result<(), Fault> {
        let _permit = self.calls.acquire().await;
        self.client()
            .change_message_visibility()
            .queue_url(queue)
            .set_receipt_handle(receipt)
            .visibility_timeout(whole_seconds(after))
            .send()
            .await
            .map(drop)
            .map_err(|error| Fault::aws("ChangeMessageVisibility", &error))
    }
}

/// Finds one entry's result in the reply to a batch, which is 200 even when some entries fail.
fn result_of_entry(reply: &SendMessageBatchOutput, position: usize) -> Result<(), Fault> {
    let id = position.to_string();
    if reply.successful.iter().any(|sent| sent.id == id) {
        return Ok(());
    }

    let failure = reply.failed.iter().find(|failed| failed.id == id);
    let code = failure.map_or("no answer", |failed| &failed.code);
    Err(Fault::Aws {
        call: "SendMessageBatch",
        cause: code.to_owned(),
    })
}

/// Whether a record came from the queue at `url`. The ARN and the URL both end in the queue's name.
fn is_from(record: &SqsMessage, url: &str) -> bool {
    let arn = record.event_source_arn.as_deref();
    let source_name = arn.and_then(|arn| arn.rsplit(':').next());
    source_name == url.rsplit('/').next()
}

/// A wait in seconds, rounded up so that a message is not early.
fn whole_seconds(wait: Duration) -> i32 {
    i32::try_from(wait.as_millis().div_ceil(1000)).unwrap_or(i32::MAX)
}
