//! The things that tests do and look at again and again.

use aws_sdk_dynamodb::types::AttributeValue;
use serde_json::{Value, json};

use super::{App, SCHEDULE, event, minutes, rights::under_role, text, with};

impl App {
    /// Runs a command for company 42, unless the arguments name another, and returns even a refusal.
    pub(crate) async fn try_command(&self, name: &str, arguments: Value) -> Value {
        let command = with(json!({"command": name, "companyId": 42}), arguments);
        under_role(
            "AdminRole",
            pombo_admin::handle(&self.stack.services, command),
        )
        .await
        .unwrap()
    }

    pub(crate) async fn command(&self, name: &str, arguments: Value) -> Value {
        let reply = self.try_command(name, arguments).await;
        assert!(reply["error"].is_null(), "{name}: {reply}");
        reply
    }

    /// A `DocumentSigned` webhook to the receiver's `/hook`, unless `details` differ. Returns the whole reply.
    pub(crate) async fn create(&self, details: Value) -> Value {
        let only_type = details
            .get("eventTypes")
            .is_none()
            .then_some("DocumentSigned");
        self.command(
            "createWebhook",
            with(
                json!({"url": self.receiver.url("/hook"), "eventType": only_type}),
                details,
            ),
        )
        .await
    }

    /// The same, but returns the arguments that name the webhook in other commands.
    pub(crate) async fn webhook_with(&self, details: Value) -> Value {
        let webhook = &self.create(details).await["webhook"];
        json!({"companyId": webhook["companyId"], "webhookId": webhook["id"]})
    }

    pub(crate) async fn webhook(&self) -> Value {
        self.webhook_with(json!({})).await
    }

    pub(crate) async fn state_of(&self, webhook: &Value) -> Value {
        self.command("getWebhook", webhook.clone()).await["webhook"].take()
    }

    pub(crate) async fn manager(&self, email: &str, language: Option<&str>) {
        self.command(
            "putMember",
            json!({"email": email, "manageIntegrations": true, "language": language}),
        )
        .await;
    }

    /// Puts a message on the events queue, and returns its id.
    pub(crate) async fn publish(&self, event: impl ToString) -> String {
        let request = self
            .stack
            .sqs
            .send_message()
            .queue_url(self.stack.queue_url("events"));
        request
            .message_body(event.to_string())
            .send()
            .await
            .unwrap()
            .message_id
            .unwrap()
    }

    /// Publishes, and handles all that is due at once.
    pub(crate) async fn send(&self, event: impl ToString) {
        self.publish(event).await;
        self.run().await;
    }

    /// Has `count` new events fail their whole schedule.
    pub(crate) async fn abandon(&self, count: usize) {
        self.receiver.answer(500);
        for number in 0..count {
            self.publish(event(&format!("lost-{}-{number}", self.now())))
                .await;
        }
        self.advance(SCHEDULE).await;
    }

    pub(crate) async fn sweep(&self) {
        under_role(
            "SuspendCheckRole",
            pombo_suspend_check::handle(&self.stack.services),
        )
        .await
        .unwrap();
    }

    /// Lives through the time in which a follow-up falls due, the sweep that makes it, and the job that it may start.
    pub(crate) async fn follow_up(&self) {
        self.advance(minutes(1)).await;
        self.sweep().await;
        self.advance(minutes(1)).await;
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

    /// The one delivery of an event.
    pub(crate) async fn delivery(&self, event_id: &str) -> Value {
        let mut found = self.deliveries(json!({"eventId": event_id})).await;
        assert_eq!(found.as_array().unwrap().len(), 1, "{found}");
        found[0].take()
    }

    pub(crate) async fn resend(&self, event_id: &str) {
        self.command(
            "resendDelivery",
            json!({"deliveryId": self.delivery(event_id).await["id"]}),
        )
        .await;
        self.run().await;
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
        let messages = reply.messages.unwrap_or_default().into_iter();
        messages
            .map(|message| {
                (
                    message.body.unwrap(),
                    message.message_attributes.unwrap()["reason"]
                        .string_value
                        .clone()
                        .unwrap(),
                )
            })
            .collect()
    }

    /// The reason for the one event that was refused.
    pub(crate) async fn only_refusal(&self) -> String {
        let [(_, reason)] = &self.rejected().await[..] else {
            panic!("expected one refused event")
        };
        reason.clone()
    }

    /// In order of recipient.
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

    /// The counts since the last call.
    pub(crate) fn metrics(&self) -> Value {
        self.stack
            .services
            .metrics
            .take("test", self.now())
            .unwrap_or_default()
    }

    /// Every item of every table, as text to search.
    pub(crate) async fn stored_text(&self) -> String {
        let mut all = String::new();
        for table in self
            .stack
            .dynamodb
            .list_tables()
            .send()
            .await
            .unwrap()
            .table_names()
        {
            let mut pages = self
                .stack
                .dynamodb
                .scan()
                .table_name(table)
                .into_paginator()
                .items()
                .send();
            while let Some(item) = pages.next().await {
                let mut item = item.unwrap();
                for value in item.values_mut() {
                    if let AttributeValue::B(frame) = value {
                        *value = AttributeValue::S(
                            String::from_utf8(zstd::decode_all(frame.as_ref()).unwrap()).unwrap(),
                        );
                    }
                }
                let mut json: Value = serde_dynamo::from_item(item).unwrap();
                json.sort_all_objects();
                all += &format!("{json}\n");
            }
        }
        all
    }
}

pub(crate) fn http() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .unwrap()
}
