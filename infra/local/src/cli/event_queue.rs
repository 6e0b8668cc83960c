//! Sends events to an events queue, in batches that SQS takes.

use anyhow::{Context, Result, bail};
use aws_sdk_sqs::{Client, types::SendMessageBatchRequestEntry};
use pombo_shared::{
    aws::keyring::random,
    rules::event::{MAX_EVENT_BYTES, OrderingKey},
};
use url::Url;

use super::json_file::Entry;
use crate::stack::local_aws;

const MAX_BATCH_EVENTS: usize = 10;
/// SQS's limit for one message holds for a whole batch too.
const MAX_BATCH_BYTES: usize = MAX_EVENT_BYTES;

/// An events queue, and the batch that has yet to be sent to it.
pub(super) struct EventQueue {
    sqs: Client,
    url: Url,
    batch: Vec<(Entry, Option<OrderingKey>)>,
}

pub(super) fn is_fifo(queue: &Url) -> bool {
    queue.path().rsplit('.').next() == Some("fifo")
}

impl EventQueue {
    /// Connects to the queue at `url`. Only a queue on AWS itself makes the program look for
    /// credentials.
    pub(super) async fn at(url: Url) -> Self {
        let host: Vec<&str> = url.host_str().unwrap_or_default().split('.').collect();
        let aws = match host[..] {
            [.., "sqs" | "sqs-fips", region, "amazonaws", "com"]
            | [.., "sqs", region, "amazonaws", "com", "cn"]
            | [.., "sqs", region, "vpce", "amazonaws", "com"]
            | ["sqs", region, "api", "aws"]
            | [region, "queue", "amazonaws", "com"] => super::real_aws(Some(region)).await,
            ["queue", "amazonaws", "com"] => super::real_aws(Some("us-east-1")).await,
            _ => local_aws(&url.origin().ascii_serialization()),
        };
        Self {
            sqs: Client::new(&aws),
            url,
            batch: Vec::new(),
        }
    }

    /// Adds an event to the batch. If it does not fit, the batch is sent first. A FIFO queue
    /// needs the event's key.
    pub(super) async fn add(&mut self, event: Entry, key: Option<OrderingKey>) -> Result<()> {
        let batch_bytes: usize = self.batch.iter().map(|(event, _)| event.text.len()).sum();
        let is_too_large = batch_bytes + event.text.len() > MAX_BATCH_BYTES;
        if self.batch.len() == MAX_BATCH_EVENTS || is_too_large {
            self.flush().await?;
        }
        self.batch.push((event, key));
        Ok(())
    }

    /// Sends the batch, if there is one.
    pub(super) async fn flush(&mut self) -> Result<()> {
        let Some(first_line) = self.batch.first().map(|(event, _)| event.line) else {
            return Ok(());
        };
        let mut request = self.sqs.send_message_batch().queue_url(self.url.as_str());
        for (position, (event, key)) in self.batch.drain(..).enumerate() {
            let mut entry = SendMessageBatchRequestEntry::builder()
                .id(position.to_string())
                .message_body(event.text);
            if let Some(key) = key.filter(|_| is_fifo(&self.url)) {
                // Not the event's id, or SQS would drop in silence a mended event that is published
                // again. Ingest knows a true repeat.
                entry = entry
                    .message_group_id(key.as_str())
                    .message_deduplication_id(hex::encode(random::<16>()?));
            }
            request = request.entries(entry.build()?);
        }

        let stopped = || {
            format!(
                "cannot publish to {}; only the events before line {first_line} are sure to be \
                 sent",
                self.url
            )
        };
        let reply = request.send().await.with_context(stopped)?;
        if let Some(failed) = reply.failed.first() {
            bail!(
                "{}: {} {}",
                stopped(),
                failed.code,
                failed.message().unwrap_or_default()
            );
        }
        Ok(())
    }
}
