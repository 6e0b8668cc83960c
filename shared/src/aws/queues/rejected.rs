//! The rejected queue, where refused events wait to be read and replayed.

use std::time::Duration;

use aws_sdk_sqs::types::{
    Message, MessageAttributeValue, MessageSystemAttributeName::SentTimestamp,
};
use serde::Serialize;

use super::{MAX_BATCH, Queues};
use crate::{
    aws::fault::Fault,
    base::{refusal::Refusal, time::Time},
};

/// As long as the admin function can live. If it dies, what it took comes back then.
const HOLD_SECONDS: i32 = 60;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RejectedEvent {
    pub(crate) message_id: Option<String>,
    reason: Option<String>,
    rejected_at: Option<Time>,
    pub(crate) body: String,
    #[serde(skip)]
    receipt: Option<String>,
}

impl From<Message> for RejectedEvent {
    fn from(message: Message) -> Self {
        let sent_at = message
            .attributes()
            .and_then(|attributes| attributes.get(&SentTimestamp)?.parse().ok());
        Self {
            reason: message
                .message_attributes()
                .and_then(|attributes| attributes.get("reason")?.string_value.clone()),
            rejected_at: sent_at.map(Time::from_millis),
            message_id: message.message_id,
            body: message.body.unwrap_or_default(),
            receipt: message.receipt_handle,
        }
    }
}

impl Queues {
    /// Keeps a refused event as it came, with the reason beside it.
    pub async fn reject(&self, event: &str, reason: &Refusal) -> Result<(), Fault> {
        let reason = MessageAttributeValue::builder()
            .data_type("String")
            .string_value(reason.to_string())
            .build();
        let reason = reason.map_err(|error| Fault::aws("SendMessage", &error))?;
        let request = self
            .client()
            .send_message()
            .queue_url(&self.rejected)
            .message_body(event);
        request
            .message_attributes("reason", reason)
            .send()
            .await
            .map(drop)
            .map_err(|error| Fault::aws("SendMessage", &error))
    }

    /// Hides events from other readers until each is put back or deleted. Stops after `count`, past `bytes`, or on
    /// finding the `sought` message.
    pub(crate) async fn take_rejected(
        &self,
        count: usize,
        bytes: usize,
        sought: Option<&str>,
    ) -> Result<Vec<RejectedEvent>, Fault> {
        let mut taken: Vec<RejectedEvent> = Vec::new();
        while taken.len() < count
            && taken.iter().map(|event| event.body.len()).sum::<usize>() < bytes
        {
            let request = (self.client().receive_message().queue_url(&self.rejected))
                .set_max_number_of_messages((count - taken.len()).min(MAX_BATCH).try_into().ok())
                .visibility_timeout(HOLD_SECONDS)
                // With no wait, SQS asks only some of its servers and may answer nothing.
                .wait_time_seconds(1)
                .message_attribute_names("reason")
                .message_system_attribute_names(SentTimestamp);
            let reply = request
                .send()
                .await
                .map_err(|error| Fault::aws("ReceiveMessage", &error))?;
            let Some(messages) = reply.messages.filter(|messages| !messages.is_empty()) else {
                break;
            };
            let is_found = sought.is_some()
                && messages
                    .iter()
                    .any(|message| message.message_id() == sought);
            taken.extend(messages.into_iter().map(RejectedEvent::from));
            if is_found {
                break;
            }
        }
        taken.sort_by_key(|event| event.rejected_at);
        Ok(taken)
    }

    pub(crate) async fn put_back(&self, event: &RejectedEvent) -> Result<(), Fault> {
        self.hide_for(&self.rejected, event.receipt.clone(), Duration::ZERO)
            .await
    }

    /// Deletes last, so a fault leaves a second copy and never none.
    pub(crate) async fn replay(&self, event: &RejectedEvent) -> Result<(), Fault> {
        let _permit = self.calls.acquire().await;
        let send = self
            .client()
            .send_message()
            .queue_url(&self.events)
            .message_body(&event.body);
        send.send()
            .await
            .map_err(|error| Fault::aws("SendMessage", &error))?;
        self.discard(event).await
    }

    pub(crate) async fn discard(&self, event: &RejectedEvent) -> Result<(), Fault> {
        let delete = self
            .client()
            .delete_message()
            .queue_url(&self.rejected)
            .set_receipt_handle(event.receipt.clone());
        delete
            .send()
            .await
            .map(drop)
            .map_err(|error| Fault::aws("DeleteMessage", &error))
    }
}
