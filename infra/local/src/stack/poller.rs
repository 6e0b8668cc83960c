//! Plays Lambda's event source mapping: receives a batch, invokes a handler, deletes what did not
//! fail.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use aws_sdk_sqs::{
    Client,
    types::{DeleteMessageBatchRequestEntry, MessageSystemAttributeName},
};
use pombo_shared::rules::event::MAX_EVENT_BYTES;
use tokio::task::JoinSet;

use super::{invoke::MAX_PAYLOAD_BYTES, layout::queue_arn, local_aws, queue_url};

/// The most that one record adds to an event. JSON doubles a body that is all quotes.
const MAX_RECORD_BYTES: usize = 2 * MAX_EVENT_BYTES + 4096;
/// What an event takes beside its records.
const EVENT_FRAME_BYTES: usize = r#"{"Records":[]}"#.len();

/// One local queue, read in batches as Lambda would.
#[derive(Clone)]
pub struct Source {
    sqs: Client,
    name: String,
    url: String,
    batch_size: i32,
}

impl Source {
    pub fn new(origin: &str, name: &str) -> Self {
        Self {
            sqs: Client::new(&local_aws(origin)),
            name: name.to_owned(),
            url: queue_url(origin, name),
            batch_size: if name == "lines" { 1 } else { 10 },
        }
    }

    /// Waits up to `wait_seconds` for a batch, and returns it as a Lambda event, which may be
    /// empty. It may also be too large for one invocation: see [`within_payload_limit`].
    pub async fn receive(&self, wait_seconds: i32) -> Result<SqsEvent> {
        self.receive_at_most(self.batch_size, wait_seconds).await
    }

    /// The same, but no more than one invocation takes. It asks only for what is sure to fit, since
    /// a message that is put back comes nearer to the dead-letter queue.
    pub async fn receive_one_invocation(&self, wait_seconds: i32) -> Result<SqsEvent> {
        let mut event = SqsEvent::default();
        let mut bytes = EVENT_FRAME_BYTES;
        for position in 0..self.batch_size {
            let wait_seconds = if position == 0 { wait_seconds } else { 0 };
            let mut received = self.receive_at_most(1, wait_seconds).await?;
            let Some(record) = received.records.pop() else {
                break;
            };
            bytes += record_bytes(&record);
            event.records.push(record);
            if bytes + MAX_RECORD_BYTES > MAX_PAYLOAD_BYTES {
                break;
            }
        }
        Ok(event)
    }

    async fn receive_at_most(&self, count: i32, wait_seconds: i32) -> Result<SqsEvent> {
        let reply = self
            .sqs
            .receive_message()
            .queue_url(&self.url)
            .max_number_of_messages(count)
            .wait_time_seconds(wait_seconds)
            .message_system_attribute_names(MessageSystemAttributeName::All)
            .send()
            .await?;

        let mut event = SqsEvent::default();
        for message in reply.messages.unwrap_or_default() {
            let mut record = SqsMessage::default();
            record.message_id = message.message_id;
            record.receipt_handle = message.receipt_handle;
            record.body = message.body;
            let attributes = message.attributes.unwrap_or_default().into_iter();
            record.attributes = attributes
                .map(|(name, value)| (name.as_str().to_owned(), value))
                .collect();
            record.event_source_arn = Some(queue_arn(&self.name));
            event.records.push(record);
        }
        Ok(event)
    }

    /// Takes these records off the queue.
    pub async fn delete(&self, records: &[SqsMessage]) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }

        let mut request = self.sqs.delete_message_batch().queue_url(&self.url);
        for (position, record) in records.iter().enumerate() {
            let entry = DeleteMessageBatchRequestEntry::builder()
                .id(position.to_string())
                .set_receipt_handle(record.receipt_handle.clone())
                .build()?;
            request = request.entries(entry);
        }
        request.send().await?;
        Ok(())
    }

    /// Hands each batch to `handler` for ever, with at most `concurrency` invocations at once.
    pub(super) async fn feed<Invocation>(
        self,
        concurrency: u32,
        handler: impl Fn(SqsEvent) -> Invocation,
    ) where
        Invocation: Future<Output = SqsBatchResponse> + Send + 'static,
    {
        let source = Arc::new(self);
        let mut running = JoinSet::new();
        loop {
            // Forget the invocations that have ended. If there is still no room, wait for one.
            while running.try_join_next().is_some() {}
            if running.len() == concurrency as usize {
                running.join_next().await;
            }

            match source.receive(20).await {
                Ok(event) if event.records.is_empty() => {}
                Ok(event) => {
                    let invocations: Vec<_> = within_payload_limit(event)
                        .into_iter()
                        .map(|part| (part.records.clone(), handler(part)))
                        .collect();
                    let source = source.clone();
                    // One after another, so that the queue's order holds.
                    running.spawn(async move {
                        for (records, invocation) in invocations {
                            source.finish(records, invocation).await;
                        }
                    });
                }
                Err(error) => {
                    tracing::error!(queue = source.name, "cannot receive: {error:#}");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
        }
    }

    /// Awaits an invocation, and deletes the records that it did not fail.
    async fn finish(
        &self,
        mut records: Vec<SqsMessage>,
        invocation: impl Future<Output = SqsBatchResponse>,
    ) {
        let failures = invocation.await.batch_item_failures;
        records.retain(|record| {
            !failures
                .iter()
                .any(|failed| record.message_id.as_ref() == Some(&failed.item_identifier))
        });
        if let Err(error) = self.delete(&records).await {
            tracing::error!(queue = self.name, "cannot delete: {error:#}");
        }
    }
}

/// Splits a batch, in order, into events that each fit in Lambda's payload.
pub fn within_payload_limit(batch: SqsEvent) -> Vec<SqsEvent> {
    let mut events = Vec::new();
    let mut event = SqsEvent::default();
    let mut bytes = EVENT_FRAME_BYTES;
    for record in batch.records {
        let added = record_bytes(&record);
        if bytes + added > MAX_PAYLOAD_BYTES && !event.records.is_empty() {
            events.push(std::mem::take(&mut event));
            bytes = EVENT_FRAME_BYTES;
        }
        bytes += added;
        event.records.push(record);
    }
    events.push(event);
    events
}

/// A record's size in an event's JSON, with its comma.
fn record_bytes(record: &SqsMessage) -> usize {
    serde_json::json!(record).to_string().len() + 1
}
