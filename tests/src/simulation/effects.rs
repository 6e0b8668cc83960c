//! What each AWS call does to the simulated world, and what the model is told of it.

use serde_json::{Value, json};

use super::{
    aws::error,
    model::missed::INDEX_LAG_MS,
    tables::is_delivery,
    world::{INVOCATION, State},
};
use crate::support::{statements::as_plain_write, text};

const MAIL_SENT: &str = "<SendEmailResponse><SendEmailResult><MessageId>m</MessageId>\
                         </SendEmailResult></SendEmailResponse>";

impl State {
    /// Carries out one call, and returns its status and body. With `goes_wrong` it meets the fault
    /// of its own kind: a batch fails in part, a read is stale, or a write conflicts.
    pub(super) fn execute(
        &mut self,
        operation: &str,
        raw: &str,
        goes_wrong: bool,
        now: i64,
    ) -> (u16, String) {
        if operation == "SendEmail" {
            let form = url::form_urlencoded::parse(raw.as_bytes()).into_owned();
            self.model.mailed(&form.collect());
            return (200, MAIL_SENT.to_owned());
        }

        let request: Value = raw.parse().unwrap();
        match operation {
            "SendMessageBatch" => (200, self.send_batch(&request, goes_wrong, now).to_string()),
            "ChangeMessageVisibility" => {
                let visible_at = now + 1000 * request["VisibilityTimeout"].as_i64().unwrap();
                self.queues
                    .show_at(text(&request["ReceiptHandle"]), visible_at);
                (200, "{}".to_owned())
            }
            // Only the rejected queue gets single messages.
            "SendMessage" => {
                self.model
                    .violations
                    .push(format!("a good event was refused: {raw}"));
                (200, "{}".to_owned())
            }
            "Query" | "Scan" if request["IndexName"].is_string() => {
                self.read_index(operation, &request, raw, goes_wrong, now)
            }
            "BatchGetItem" => self.read_batch(request, goes_wrong),
            "BatchWriteItem" => self.write_batch(request, goes_wrong),
            "BatchExecuteStatement" => {
                (200, self.statements(&request, goes_wrong, now).to_string())
            }
            // This read only finds out that an event with no listener is a repeat, which it is
            // allowed to miss.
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
            _ => {
                if goes_wrong {
                    self.conflict(&request)
                } else {
                    self.write(operation, &request, raw, now)
                }
            }
        }
    }

    /// Queues a batch. If it `partly_fails`, its first entry fails, and each other one may.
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
            if partly_fails && (failed.is_empty() || self.rng.bool()) {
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

    /// Queues a message. While faults are on, it may come late, early, or twice.
    pub(super) fn enqueue(&mut self, queue: &str, body: &str, visible_at: i64) {
        let is_off_time = self.faults.occurs(&mut self.rng);
        let shift = if is_off_time {
            self.rng.i64(-20_000..90_000)
        } else {
            0
        };
        self.queues.send(queue, body, visible_at + shift);

        // A repeat is about four times as likely as any other fault.
        let is_repeated = (0..4).any(|_| self.faults.occurs(&mut self.rng));
        if is_repeated {
            self.tally.count("repeated messages");
            let delay = if self.rng.bool() {
                0
            } else {
                self.rng.i64(0..60_000)
            };
            self.queues.send(queue, body, visible_at + delay);
        }
    }

    /// Answers a query or a scan of an index, either as it is now or as it was a while ago.
    fn read_index(
        &mut self,
        operation: &str,
        request: &Value,
        raw: &str,
        is_stale: bool,
        now: i64,
    ) -> (u16, String) {
        let (status, fresh) = self.tables.call(operation, raw);
        // The sweep's lists lag by a whole read. A paged search lags by missing its entries.
        let list = json!([
            request["TableName"],
            request["IndexName"],
            request["ExpressionAttributeValues"][":kind"]
        ])
        .to_string();
        let earlier = if request["Limit"].is_null() {
            self.faults.index_pages.insert(list, fresh.clone())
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

    /// A page of the `failures` index, less the entries that a lagging index would not have yet.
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

    /// The error for a write that meets another's transaction.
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

    /// Carries out a write or a transaction, and tells the model of each item that it changed.
    fn write(&mut self, operation: &str, request: &Value, raw: &str, now: i64) -> (u16, String) {
        let reply = self.tables.call(operation, raw);
        // A transaction that is sent again under its token changes nothing.
        let is_repeat = match request["ClientRequestToken"].as_str() {
            Some(token) => !self.model.transactions.insert(token.to_owned()),
            None => false,
        };
        if reply.0 != 200 || is_repeat {
            return reply;
        }

        self.report(request, now);
        reply
    }

    /// Carries out a batch of statements, each by itself. If it `partly_fails`, its first statement
    /// meets a conflict, and each other one may.
    fn statements(&mut self, request: &Value, partly_fails: bool, now: i64) -> Value {
        let statements = request["Statements"].as_array().unwrap();
        self.model.check(statements.len() <= 25, || {
            "DynamoDB takes 25 statements at most".to_owned()
        });

        let mut responses = Vec::new();
        for statement in statements {
            self.tally.count("writes in shared calls");
            if partly_fails && (responses.is_empty() || self.rng.bool()) {
                self.tally.count("conflicts");
                responses.push(json!({"Error": {"Code": "TransactionConflict"}}));
                continue;
            }
            let alone = json!({"Statements": [statement]}).to_string();
            let (_, reply) = self.tables.call("BatchExecuteStatement", &alone);
            let response = reply.parse::<Value>().unwrap()["Responses"][0].take();
            match response["Error"]["Code"].as_str() {
                None if response.is_object() => self.report(&as_plain_write(statement), now),
                Some("DuplicateItem" | "ConditionalCheckFailed") => {}
                _ => panic!("{statement} got {reply}"),
            }
            responses.push(response);
        }
        json!({"Responses": responses})
    }

    /// Tells the model of each item that a write or a transaction has changed.
    fn report(&mut self, request: &Value, now: i64) {
        // Webhooks are compared only once the model has heard of the whole transaction.
        let mut touched = Vec::new();
        for write in writes_in(request) {
            match text(&write["TableName"]) {
                "deliveries" => touched.extend(self.report_delivery(write, now)),
                "webhooks" => touched.push(self.report_webhook(write, now)),
                "events" => self.model.event_written(&self.tables.after(write), now),
                _ => {}
            }
        }
        for webhook in &touched {
            self.model.compare(webhook);
        }
    }

    /// Tells the model of a write to the deliveries table. Returns the webhook to compare, if any.
    fn report_delivery(&mut self, write: &Value, now: i64) -> Option<String> {
        let stored = self.tables.after(write);
        if stored.is_null() {
            let id = text(&write["Key"]["deliveryId"]["S"]);
            self.model.delivery_deleted(id, now);
            return None;
        }
        if !is_delivery(&stored) {
            return None;
        }
        if write["ConditionExpression"] == "attribute_not_exists(deliveryId)" {
            self.model.numbered(&stored, now);
        }
        self.model.delivery_written(INVOCATION.get(), &stored, now)
    }

    /// Tells the model of a write to a webhook, and returns its id.
    fn report_webhook(&mut self, write: &Value, now: i64) -> String {
        let key = write.get("Item").unwrap_or(&write["Key"]);
        let id = text(&key["webhookId"]["S"]);
        let invocation = &self.invocations[INVOCATION.get()];
        let stored = self.tables.after(write);
        self.model
            .webhook_written(&invocation.command, invocation.began, id, stored, now);
        id.to_owned()
    }
}

/// The parts of a transaction. Any other request is its own only part.
fn writes_in(request: &Value) -> Vec<&Value> {
    match request["TransactItems"].as_array() {
        Some(parts) => parts
            .iter()
            .flat_map(|part| part.as_object().unwrap().values())
            .collect(),
        None => vec![request],
    }
}
