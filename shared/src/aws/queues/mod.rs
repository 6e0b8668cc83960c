//! What Pombo puts on its SQS queues.

mod messages;
pub mod rejected;

use std::{sync::Arc, time::Duration};

use aws_config::SdkConfig;
use aws_lambda_events::sqs::SqsMessage;
use aws_sdk_sqs::{Client, types::SendMessageBatchRequestEntry};
use futures::future::join_all;
use tokio::sync::Semaphore;

pub use self::messages::{Message, decode};
use super::{clients::LazyClient, fault::Fault};
use crate::base::{ids::CompanyId, refusal::Refusal, time::Clock, variables::Variables};

/// SQS's limit. A message with a longer wait comes early and goes back for the rest.
const MAX_DELAY_SECONDS: i32 = 900;
/// SQS's limit. Our messages are small, so ten never near its limit on bytes.
const MAX_BATCH: usize = 10;

pub struct Queues {
    client: LazyClient<Client>,
    calls: Arc<Semaphore>,
    clock: Clock,
    is_fair: bool,
    events: String,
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

    pub async fn send_all(&self, messages: &[impl Message]) -> Result<(), Fault> {
        self.send_each(messages).await.into_iter().collect()
    }

    /// Sends in as few calls as SQS allows, and gives each message's own result, in order.
    pub async fn send_each(&self, messages: &[impl Message]) -> Vec<Result<(), Fault>> {
        let batches = messages
            .chunk_by(|a, b| a.queue(self) == b.queue(self))
            .flat_map(|run| run.chunks(MAX_BATCH));
        let sends = batches.map(|batch| async move {
            let sent = self.send_batch(batch[0].queue(self), batch).await;
            sent.unwrap_or_else(|fault| vec![Err(fault); batch.len()])
        });
        join_all(sends).await.concat()
    }

    async fn send_batch(
        &self,
        queue: &str,
        batch: &[impl Message],
    ) -> Result<Vec<Result<(), Fault>>, Fault> {
        let _permit = self.calls.acquire().await;
        let entries = batch
            .iter()
            .enumerate()
            .map(|(position, message)| self.entry(position, message));
        let request = self.client().send_message_batch().queue_url(queue);
        let reply = request
            .set_entries(Some(entries.collect::<Result<_, _>>()?))
            .send()
            .await;
        let reply = reply.map_err(|error| Fault::aws("SendMessageBatch", &error))?;
        // The call answers 200 even when some of its entries fail.
        let result = |id: String| {
            if reply.successful.iter().any(|sent| sent.id == id) {
                return Ok(());
            }
            let code = reply
                .failed
                .iter()
                .find(|failed| failed.id == id)
                .map_or("no answer", |failed| &failed.code);
            Err(Fault::Aws {
                call: "SendMessageBatch",
                cause: code.to_owned(),
            })
        };
        Ok((0..batch.len())
            .map(|position| result(position.to_string()))
            .collect())
    }

    fn entry(
        &self,
        position: usize,
        message: &impl Message,
    ) -> Result<SendMessageBatchRequestEntry, Fault> {
        let wait = message
            .due_at()
            .map(|due_at| due_at.since((self.clock)()))
            .unwrap_or_default();
        SendMessageBatchRequestEntry::builder()
            .id(position.to_string())
            .message_body(message.body())
            .delay_seconds(whole_seconds(wait).min(MAX_DELAY_SECONDS))
            .set_message_group_id(
                message
                    .company()
                    .filter(|_| self.is_fair)
                    .map(CompanyId::to_string),
            )
            .build()
            .map_err(|error| Fault::aws("SendMessageBatch", &error))
    }

    pub fn is_runner_call(&self, record: &SqsMessage) -> bool {
        is_from(record, &self.lines)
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
        let queue = [
            &self.events,
            &self.deliveries,
            &self.retries,
            &self.jobs,
            &self.lines,
        ]
        .into_iter()
        .find(|url| is_from(record, url));
        let queue = queue.ok_or_else(|| {
            Fault::unreadable("a record", "its source is not one of this stack's queues")
        })?;
        self.hide_for(queue, record.receipt_handle.clone(), after)
            .await
    }

    async fn hide_for(
        &self,
        queue: &str,
        receipt: Option<String>,
        after: Duration,
    ) -> Result<(), Fault> {
        let _permit = self.calls.acquire().await;
        let request = self.client().change_message_visibility().queue_url(queue);
        let request = request
            .set_receipt_handle(receipt)
            .visibility_timeout(whole_seconds(after));
        request
            .send()
            .await
            .map(drop)
            .map_err(|error| Fault::aws("ChangeMessageVisibility", &error))
    }
}

fn is_from(record: &SqsMessage, url: &str) -> bool {
    record
        .event_source_arn
        .as_deref()
        .and_then(|arn| arn.rsplit(':').next())
        == url.rsplit('/').next()
}

/// Rounds up, so that a message is not early.
fn whole_seconds(wait: Duration) -> i32 {
    i32::try_from(wait.as_millis().div_ceil(1000)).unwrap_or(i32::MAX)
}
