//! The rejected queue, where refused events wait to be read and replayed.

use std::time::Duration;

use aws_sdk_sqs::types::{
    Message, MessageAttributeValue, MessageSystemAttributeName::SentTimestamp,
};
use serde::Serialize;

use super::{MAX_BATCH, Queues};
use crate::{
    aws::fault::Fault,
    base::{ids::unique, refusal::Refusal, time::Time},
    rules::event::MAX_EVENT_BYTES,
};

/// How long a taken event stays hidden, which is as long as the admin function can live. If that
/// dies, what it took comes back then.
const HOLD_SECONDS: i32 = 60;
/// The attribute that says why an event was refused.
const REASON: &str = "reason";
/// The attribute that has its group, if it came from the FIFO queue.
const GROUP: &str = "group";
const ATTRIBUTE_TYPE: &str = "String";

/// A refused event, as it was read from the rejected queue.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RejectedEvent {
    pub(crate) message_id: Option<String>,
    /// Absent if the event left no room for it.
    pub(crate) reason: Option<String>,
    rejected_at: Option<Time>,
    /// Its group, if it came from the FIFO queue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) group: Option<String>,
    pub(crate) body: String,
    #[serde(skip)]
    receipt: Option<String>,
}

impl From<Message> for RejectedEvent {
    fn from(message: Message) -> Self {
        let sent_at = message
            .attributes()
            .and_then(|attributes| attributes.get(&SentTimestamp)?.parse().ok());
        let attribute = |name| {
            message
                .message_attributes()?
                .get(name)?
                .string_value
                .clone()
        };
        Self {
            reason: attribute(REASON),
            group: attribute(GROUP),
            rejected_at: sent_at.map(Time::from_millis),
            message_id: message.message_id,
            body: message.body.unwrap_or_default(),
            receipt: message.receipt_handle,
        }
    }
}

impl Queues {
    /// Keeps a refused event as it came, with its group and the reason beside it as far as they
    /// fit. SQS counts attributes against a message's limit, and the event may have used it all.
    pub async fn reject(
        &self,
        event: &str,
        group: Option<&str>,
        reason: &Refusal,
    ) -> Result<(), Fault> {
        let mut request = self.client().send_message();
        let mut bytes = event.len();
        for (name, value) in [(GROUP, group), (REASON, Some(&reason.to_string()))] {
            let Some(value) = value else { continue };
            bytes += name.len() + ATTRIBUTE_TYPE.len() + value.len();
            if bytes > MAX_EVENT_BYTES {
                break;
            }
            let attribute = MessageAttributeValue::builder()
                .data_type(ATTRIBUTE_TYPE)
                .string_value(value)
                .build()
                .map_err(|error| Fault::aws("SendMessage", &error))?;
            request = request.message_attributes(name, attribute);
        }

        request
            .queue_url(&self.rejected)
            .message_body(event)
            .send()
            .await
            .map(drop)
            .map_err(|error| Fault::aws("SendMessage", &error))
    }

    /// Receives events, oldest first, and hides them from other readers until each is put back or
    /// deleted. Stops after `count`, past `bytes`, or on finding the `sought` message.
    pub(crate) async fn take_rejected(
        &self,
        count: usize,
        bytes: usize,
        sought: Option<&str>,
    ) -> Result<Vec<RejectedEvent>, Fault> {
        let mut taken: Vec<RejectedEvent> = Vec::new();
        let mut taken_bytes = 0;
        let mut is_found = false;
        while taken.len() < count && taken_bytes < bytes && !is_found {
            let messages = self.receive_rejected(count - taken.len()).await?;
            if messages.is_empty() {
                break;
            }
            for message in messages {
                is_found |= sought.is_some() && message.message_id() == sought;
                let event = RejectedEvent::from(message);
                taken_bytes += event.body.len();
                taken.push(event);
            }
        }

        taken.sort_by_key(|event| event.rejected_at);
        Ok(taken)
    }

    /// Makes one call for at most `most` messages.
    async fn receive_rejected(&self, most: usize) -> Result<Vec<Message>, Fault> {
        let reply = self
            .client()
            .receive_message()
            .queue_url(&self.rejected)
            .set_max_number_of_messages(most.min(MAX_BATCH).try_into().ok())
            .visibility_timeout(HOLD_SECONDS)
            // With no wait, SQS asks only some of its servers and may answer nothing.
            .wait_time_seconds(1)
            .message_attribute_names(REASON)
            .message_attribute_names(GROUP)
            .message_system_attribute_names(SentTimestamp)
            .send()
            .await
            .map_err(|error| Fault::aws("ReceiveMessage", &error))?;
        Ok(reply.messages.unwrap_or_default())
    }

    /// Shows a taken event to other readers again.
    pub(crate) async fn put_back(&self, event: &RejectedEvent) -> Result<(), Fault> {
        self.hide_for(&self.rejected, event.receipt.clone(), Duration::ZERO)
            .await
    }

    /// Moves a taken event back to the queue that it came from. It deletes last, so a fault leaves
    /// a second copy and never none.
    pub(crate) async fn replay(&self, event: &RejectedEvent) -> Result<(), Fault> {
        let _permit = self.calls.acquire().await;
        let request = self.client().send_message();
        let request = match (&event.group, &self.ordered_events) {
            (Some(group), Some(queue)) => request
                .queue_url(queue)
                .message_group_id(group)
                .message_deduplication_id(unique("replay")),
            _ => request.queue_url(&self.events),
        };
        request
            .message_body(&event.body)
            .send()
            .await
            .map_err(|error| Fault::aws("SendMessage", &error))?;
        self.discard(event).await
    }

    /// Deletes a taken event.
    pub(crate) async fn discard(&self, event: &RejectedEvent) -> Result<(), Fault> {
        self.client()
            .delete_message()
            .queue_url(&self.rejected)
            .set_receipt_handle(event.receipt.clone())
            .send()
            .await
            .map(drop)
            .map_err(|error| Fault::aws("DeleteMessage", &error))
    }
}
