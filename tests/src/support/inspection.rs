//! What tests look at: webhooks, deliveries, refused events, mails, metrics and the tables.

use aws_sdk_dynamodb::types::AttributeValue;
use serde_json::{Value, json};

use super::{App, shortcuts::http, text, with};

impl App {
    /// The webhook as `getWebhook` shows it.
    pub(crate) async fn state_of(&self, webhook: &Value) -> Value {
        self.command("getWebhook", webhook.clone()).await["webhook"].take()
    }

    pub(crate) async fn missed_since(&self, webhook: &Value) -> Value {
        self.state_of(webhook).await["missedSince"].take()
    }

    pub(crate) async fn jobs(&self) -> Value {
        self.all_pages("listJobs", json!({})).await
    }

    pub(crate) async fn deliveries(&self, filter: Value) -> Value {
        self.command("listDeliveries", filter).await["items"].take()
    }

    /// Every event that `listEvents` gives for this filter, newest first.
    pub(crate) async fn events(&self, filter: Value) -> Value {
        self.all_pages("listEvents", filter).await
    }

    /// The one delivery of an event.
    pub(crate) async fn delivery(&self, event_id: &str) -> Value {
        let mut found = self.deliveries(json!({"eventId": event_id})).await;
        assert_eq!(found.as_array().unwrap().len(), 1, "{found}");
        found[0].take()
    }

    /// Follows a list's cursor to its end.
    pub(crate) async fn all_pages(&self, command: &str, arguments: Value) -> Value {
        let mut items = Vec::new();
        let mut cursor = Value::Null;
        for _ in 0..500 {
            let mut page = self
                .command(command, with(arguments.clone(), json!({"cursor": cursor})))
                .await;
            items.append(page["items"].as_array_mut().unwrap());
            cursor = page["cursor"].take();
            if cursor.is_null() {
                return items.into();
            }
        }
        panic!("{command} has no last page");
    }

    /// Takes the bodies and reasons off the rejected queue.
    pub(crate) async fn rejected(&self) -> Vec<(String, String)> {
        let request = self
            .stack
            .sqs
            .receive_message()
            .queue_url(self.stack.queue_url("rejected"));
        let reply = request
            .max_number_of_messages(10)
            .message_attribute_names("All")
            .send()
            .await
            .unwrap();

        let mut rejected = Vec::new();
        for message in reply.messages.unwrap_or_default() {
            let attributes = message.message_attributes.unwrap();
            let reason = attributes["reason"].string_value.clone().unwrap();
            rejected.push((message.body.unwrap(), reason));
        }
        rejected
    }

    /// The reason for the one event that was refused.
    pub(crate) async fn only_refusal(&self) -> String {
        let [(_, reason)] = &self.rejected().await[..] else {
            panic!("expected one refused event")
        };
        reason.clone()
    }

    /// Every mail so far, in order of recipient.
    pub(crate) async fn mails(&self) -> Value {
        let mut mails: Vec<Value> = http()
            .get(self.stack.mailbox_url())
            .send()
            .await
            .unwrap()
            .json()
            .await
            .unwrap();
        mails.sort_by(|a, b| text(&a["to"]).cmp(text(&b["to"])));
        mails.into()
    }

    /// The metrics' counts since the last call.
    pub(crate) fn metrics(&self) -> Value {
        self.stack
            .services
            .metrics
            .take("test", self.now())
            .unwrap_or_default()
    }

    /// Every item of every table, as text to search.
    pub(crate) async fn stored_text(&self) -> String {
        let dynamodb = &self.stack.dynamodb;
        let tables = dynamodb.list_tables().send().await.unwrap();

        let mut all = String::new();
        for table in tables.table_names() {
            let mut items = dynamodb
                .scan()
                .table_name(table)
                .into_paginator()
                .items()
                .send();
            while let Some(item) = items.next().await {
                let mut item = item.unwrap();
                for value in item.values_mut() {
                    decompress(value);
                }
                let mut json: Value = serde_dynamo::from_item(item).unwrap();
                json.sort_all_objects();
                all += &format!("{json}\n");
            }
        }
        all
    }
}

/// Replaces a compressed body with its text.
fn decompress(value: &mut AttributeValue) {
    if let AttributeValue::B(frame) = value {
        let bytes = zstd::decode_all(frame.as_ref()).unwrap();
        *value = AttributeValue::S(String::from_utf8(bytes).unwrap());
    }
}
