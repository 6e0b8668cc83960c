//! The things that tests do again and again.

use serde_json::{Value, json};

use super::{App, SCHEDULE, event, minutes, rights::under_role, seconds, with};

impl App {
    /// Runs a command for company 42, unless the arguments name another, and returns even a
    /// refusal.
    pub(crate) async fn try_command(&self, name: &str, arguments: Value) -> Value {
        let command = with(json!({"command": name, "companyId": 42}), arguments);
        under_role(
            "AdminRole",
            pombo_admin::handle(&self.stack.services, command),
        )
        .await
        .unwrap()
    }

    /// The same as `try_command`, but a refusal fails the test.
    pub(crate) async fn command(&self, name: &str, arguments: Value) -> Value {
        let reply = self.try_command(name, arguments).await;
        assert!(reply["error"].is_null(), "{name}: {reply}");
        reply
    }

    /// Creates a `DocumentSigned` webhook to the receiver's `/hook`, unless `details` differ.
    /// Returns the whole reply.
    pub(crate) async fn create(&self, details: Value) -> Value {
        let only_type = match details.get("eventTypes") {
            Some(_) => None,
            None => Some("DocumentSigned"),
        };
        let defaults = json!({"url": self.receiver.url("/hook"), "eventType": only_type});
        self.command("createWebhook", with(defaults, details)).await
    }

    /// The same, but returns the arguments that name the webhook in other commands.
    pub(crate) async fn webhook_with(&self, details: Value) -> Value {
        let webhook = &self.create(details).await["webhook"];
        json!({"companyId": webhook["companyId"], "webhookId": webhook["id"]})
    }

    pub(crate) async fn webhook(&self) -> Value {
        self.webhook_with(json!({})).await
    }

    /// A webhook for invoices in this currency.
    pub(crate) async fn webhook_for(&self, currency: &str) -> Value {
        let details = json!({"eventTypes": ["invoice.*"], "filter": {"currency": [currency]}});
        self.webhook_with(details).await
    }

    /// Publishes each event a second after the last, so that the log has them in this order.
    pub(crate) async fn send_in_order(&self, events: impl IntoIterator<Item = Value>) {
        for event in events {
            self.send(event).await;
            self.skip(seconds(1));
        }
    }

    /// Back-fills a webhook from the start of time, and returns the job once it has ended.
    pub(crate) async fn backfill(&self, webhook: &Value) -> Value {
        let arguments = with(webhook.clone(), json!({"from": "2000-01-01"}));
        let job = self.command("backfill", arguments).await["job"]["id"].take();
        self.advance(minutes(1)).await;
        self.command("getJob", json!({"jobId": job})).await["job"].take()
    }

    /// Adds a member of company 42 who manages its integrations.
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

    /// Lives through the time in which a follow-up falls due, the sweep that makes it, and the job
    /// that it may start.
    pub(crate) async fn follow_up(&self) {
        self.advance(minutes(1)).await;
        self.sweep().await;
        self.advance(minutes(1)).await;
    }

    /// Resends an event's one delivery, and handles all that is due at once.
    pub(crate) async fn resend(&self, event_id: &str) {
        let delivery = self.delivery(event_id).await;
        self.command("resendDelivery", json!({"deliveryId": delivery["id"]}))
            .await;
        self.run().await;
    }
}

/// An HTTP client that uses no proxy and follows no redirect.
pub(crate) fn http() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .unwrap()
}
