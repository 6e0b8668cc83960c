//! What each AWS call does to the simulated world, and what the model is told of it.

use serde_json::{Value, json};

use super::{
    aws::error,
    missed::INDEX_LAG_MS,
    world::{INVOCATION, State},
};
use crate::support::text;

impl State {
    pub(super) fn execute(
        &mut self,
        operation: &str,
        raw: &str,
        goes_wrong: bool,
        now: i64,
    ) -> (u16, String) {
        if operation == "SendEmail" {
            self.model.mailed(
                &url::form_urlencoded::parse(raw.as_bytes())
                    .into_owned()
                    .collect(),
            );
            return (
                200,
                "<SendEmailResponse><SendEmailResult><MessageId>m</MessageId></SendEmailResult></SendEmailResponse>"
                    .to_owned(),
            );
        }
        let request: Value = raw.parse().unwrap();
        match operation {
            "SendMessageBatch" => (200, self.send_batch(&request, goes_wrong, now).to_string()),
            "ChangeMessageVisibility" => {
                self.queues.show_at(
                    text(&request["ReceiptHandle"]),
                    now + 1000 * request["VisibilityTimeout"].as_i64().unwrap(),
                );
                (200, "{}".to_owned())
            }
            "SendMessage" => {
                self.model
                    .violations
                    .push(format!("a good event was refused: {raw}"));
                (200, "{}".to_owned())
            }
            "Query" if request["IndexName"].is_string() => {
                self.query_index(&request, raw, goes_wrong, now)
            }
            // Only to find that an event which nobody listens to is a repeat. It may miss that.
            "GetItem" if request["ConsistentRead"] == false && request["TableName"] == "events" => {
                if goes_wrong {
                    (200, "{}".to_owned())
                } else {
                    self.tables.call(operation, raw)
                }
            }
            "GetItem" | "Query" | "Scan" => {
                self.model.check(request["ConsistentRead"] == true, || {
                    format!("a table is read inconsistently: {raw}")
                });
                if operation == "GetItem" && request["TableName"] == "webhooks" {
                    self.model.webhook_read(
                        INVOCATION.get(),
                        text(&request["Key"]["webhookId"]["S"]),
                        now,
                    );
                }
                self.tables.call(operation, raw)
            }
            _ if goes_wrong => self.conflict(&request),
            _ => self.write(operation, &request, raw, now),
        }
    }

    fn send_batch(&mut self, request: &Value, partly_fails: bool, now: i64) -> Value {
        let entries = request["Entries"].as_array().unwrap();
        self.model.check(entries.len() <= 10, || {
            "SQS takes ten entries at most".to_owned()
        });
        let mut sent = Vec::new();
        let mut failed = Vec::new();
        for entry in entries {
            let delay = entry["DelaySeconds"].as_i64().unwrap_or(0);
            self.model
                .check(delay <= 900 && entry["MessageGroupId"].is_string(), || {
                    format!("SQS would not take {entry}")
                });
            if partly_fails && (failed.is_empty() || self.dice.bool()) {
                failed.push(
                    json!({"Id": entry["Id"], "Code": "InternalError", "SenderFault": false}),
                );
                continue;
            }
            self.tally.count("messages");
            if request["QueueUrl"] == "queue/events" {
                self.model.own_events.published(text(&entry["MessageBody"]));
            }
            self.enqueue(
                text(&request["QueueUrl"]).trim_start_matches("queue/"),
                text(&entry["MessageBody"]),
                now + delay * 1000,
            );
            sent.push(json!({"Id": entry["Id"], "MessageId": "m", "MD5OfMessageBody": ""}));
        }
        json!({"Successful": sent, "Failed": failed})
    }

    /// In bad weather a message may come late, early, or twice.
    pub(super) fn enqueue(&mut self, queue: &str, body: &str, visible_at: i64) {
        let is_off_time = self.weather.strikes(&mut self.dice);
        self.queues.send(
            queue,
            body,
            visible_at
                + if is_off_time {
                    self.dice.i64(-20_000..90_000)
                } else {
                    0
                },
        );
        if (0..4).any(|_| self.weather.strikes(&mut self.dice)) {
            self.tally.count("repeated messages");
            self.queues.send(
                queue,
                body,
                visible_at
                    + if self.dice.bool() {
                        0
                    } else {
                        self.dice.i64(0..60_000)
                    },
            );
        }
    }

    fn query_index(
        &mut self,
        request: &Value,
        raw: &str,
        is_stale: bool,
        now: i64,
    ) -> (u16, String) {
        let (status, fresh) = self.tables.call("Query", raw);
        // The sweep's lists lag by a whole read. A paged search lags by missing its entries.
        let list = json!([
            request["TableName"],
            request["IndexName"],
            request["ExpressionAttributeValues"][":kind"]
        ])
        .to_string();
        let earlier = if request["Limit"].is_null() {
            self.weather.index_pages.insert(list, fresh.clone())
        } else {
            None
        };
        if !is_stale {
            return (status, fresh);
        }
        self.tally.count("stale reads");
        if request["IndexName"] == "failures" {
            return (200, self.without_latest_failures(&fresh, now));
        }
        (
            200,
            earlier.unwrap_or_else(|| json!({"Items": []}).to_string()),
        )
    }

    fn without_latest_failures(&self, page: &str, now: i64) -> String {
        let mut page: Value = page.parse().unwrap();
        let indexed_at =
            |item: &Value| self.model.deliveries[text(&item["deliveryId"]["S"])].indexed_at;
        page["Items"]
            .as_array_mut()
            .unwrap()
            .retain(|item| indexed_at(item) < Some(now - INDEX_LAG_MS));
        page.to_string()
    }

    fn conflict(&mut self, request: &Value) -> (u16, String) {
        self.tally.count("conflicts");
        if request["TransactItems"].is_null() {
            return error(400, "TransactionConflictException");
        }
        let reasons = json!([{"Code": "None"}, {"Code": "TransactionConflict"}]);
        (
            400,
            json!({"__type": "TransactionCanceledException", "CancellationReasons": reasons})
                .to_string(),
        )
    }

    fn write(&mut self, operation: &str, request: &Value, raw: &str, now: i64) -> (u16, String) {
        let reply = self.tables.call(operation, raw);
        let is_repeat = request["ClientRequestToken"]
            .as_str()
            .is_some_and(|token| !self.model.transactions.insert(token.to_owned()));
        if reply.0 != 200 || is_repeat {
            return reply;
        }
        let parts = request["TransactItems"].as_array().map(|parts| {
            parts
                .iter()
                .flat_map(|part| part.as_object().unwrap().values())
                .collect()
        });
        let invocation = INVOCATION.get();
        let mut touched = Vec::new();
        for write in parts.unwrap_or_else(|| vec![request]) {
            match text(&write["TableName"]) {
                "deliveries" => match self.tables.after(write) {
                    Value::Null => self
                        .model
                        .delivery_deleted(text(&write["Key"]["deliveryId"]["S"]), now),
                    mark if mark["changingUntil"].is_string() => {}
                    delivery => {
                        touched.extend(self.model.delivery_written(invocation, &delivery, now))
                    }
                },
                "webhooks" => {
                    let id = text(&write.get("Item").unwrap_or(&write["Key"])["webhookId"]["S"])
                        .to_owned();
                    self.model.webhook_written(
                        &self.invocations[invocation].command,
                        self.invocations[invocation].began,
                        &id,
                        self.tables.after(write),
                        now,
                    );
                    touched.push(id);
                }
                _ => {}
            }
        }
        touched
            .iter()
            .for_each(|webhook| self.model.compare(webhook));
        reply
    }
}
