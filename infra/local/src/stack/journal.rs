//! The messages that the embedded SQS has acknowledged and nobody has deleted, in SQLite.

use std::{collections::HashMap, path::Path};

use anyhow::{Context, Result};
use pombo_shared::services::system_clock;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

/// The longest that SQS keeps a message.
const RETENTION_MS: i64 = 14 * 24 * 3600 * 1000;

/// A copy on disk of every queued message, so that a restart loses none.
pub(super) struct Journal {
    database: Connection,
    /// The id of each message that has been received, by its receipt.
    received: HashMap<String, String>,
    /// The first id and time of each restored message, by the engine's new id. An event with no
    /// `id` goes by them.
    originals: HashMap<String, (String, i64)>,
    /// The highest sequence number that each FIFO queue has given. The engine pads them to one
    /// length.
    last_sequences: HashMap<String, String>,
}

/// A message that an earlier process left in the journal.
pub(super) struct KeptMessage {
    id: String,
    sent_at: i64,
    pub(super) queue: String,
    /// A `SendMessage` with what is left of the delay.
    pub(super) request: Value,
}

impl Journal {
    /// Opens or creates the journal, and drops the messages that SQS would have let expire.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let database =
            Connection::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        database.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
             CREATE TABLE IF NOT EXISTS messages \
             (id TEXT PRIMARY KEY, queue TEXT, sent_at INTEGER, request TEXT)",
        )?;
        database.execute(
            "DELETE FROM messages WHERE sent_at < ?",
            [now() - RETENTION_MS],
        )?;
        Ok(Self {
            database,
            received: HashMap::new(),
            originals: HashMap::new(),
            last_sequences: HashMap::new(),
        })
    }

    /// Every message in the journal, in the order of sending.
    pub(super) fn kept(&self) -> Result<Vec<KeptMessage>> {
        let mut select = self
            .database
            .prepare("SELECT id, queue, sent_at, request FROM messages ORDER BY rowid")?;
        let rows = select.query_and_then([], |row| {
            let sent_at: i64 = row.get(2)?;
            let mut request: Value = row.get::<_, String>(3)?.parse()?;

            let delay = request["DelaySeconds"].as_i64().unwrap_or(0);
            let waited = (now() - sent_at) / 1000;
            request["DelaySeconds"] = json!((delay - waited).clamp(0, delay.max(0)));
            let id: String = row.get(0)?;
            // Two messages may share a deduplication id, if they were sent five minutes apart.
            if request["MessageGroupId"].is_string() {
                request["MessageDeduplicationId"] = json!(id);
            }
            Ok(KeptMessage {
                id,
                queue: row.get(1)?,
                sent_at,
                request,
            })
        })?;
        rows.collect()
    }

    /// Notes that the engine has taken a kept message again. `sent` is its reply, with the new id.
    pub(super) fn restored(&mut self, kept: KeptMessage, sent: &Value) {
        self.originals
            .insert(text(&sent["MessageId"]).to_owned(), (kept.id, kept.sent_at));
    }

    /// Updates the journal after a call that succeeded. The reply to a receive may be changed too.
    pub(super) fn record_call(
        &mut self,
        operation: &str,
        request: &Value,
        reply: &mut Value,
    ) -> Result<()> {
        if operation == "ReceiveMessage" {
            let messages = reply.get_mut("Messages").and_then(Value::as_array_mut);
            for message in messages.into_iter().flatten() {
                self.hand_out(message);
            }
            return Ok(());
        }
        let queue = text(&request["QueueUrl"]).rsplit('/').next();
        let changes = self.database.transaction()?;
        for (entry, result) in entries(request, reply) {
            match operation.trim_end_matches("Batch") {
                "SendMessage" if was_dropped(&mut self.last_sequences, queue, result) => 0,
                "SendMessage" => {
                    let message =
                        params![text(&result["MessageId"]), queue, now(), entry.to_string()];
                    changes
                        .prepare_cached("INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?)")?
                        .execute(message)?
                }
                "DeleteMessage" => {
                    let id = self.received.remove(text(&entry["ReceiptHandle"]));
                    changes
                        .prepare_cached("DELETE FROM messages WHERE id = ?")?
                        .execute([id])?
                }
                "PurgeQueue" | "DeleteQueue" => {
                    if operation == "DeleteQueue" {
                        self.last_sequences.remove(queue.unwrap_or_default());
                    }
                    changes.execute("DELETE FROM messages WHERE queue = ?", [queue])?
                }
                _ => 0,
            };
        }
        Ok(changes.commit()?)
    }

    /// Gives a received message its first id and time, if it was restored, and notes its receipt.
    fn hand_out(&mut self, message: &mut Value) {
        if let Some((id, sent_at)) = self.originals.get(text(&message["MessageId"])) {
            message["MessageId"] = json!(id);
            if let Some(time) = message.pointer_mut("/Attributes/SentTimestamp") {
                *time = json!(sent_at.to_string());
            }
        }
        self.received.insert(
            text(&message["ReceiptHandle"]).to_owned(),
            text(&message["MessageId"]).to_owned(),
        );
    }
}

/// Whether a FIFO queue dropped a message as a repeat. Its reply then has the first one's number.
fn was_dropped(
    last_sequences: &mut HashMap<String, String>,
    queue: Option<&str>,
    result: &Value,
) -> bool {
    let Some(sequence) = result["SequenceNumber"].as_str() else {
        return false;
    };
    let last = last_sequences
        .entry(queue.unwrap_or_default().to_owned())
        .or_default();
    if sequence <= last.as_str() {
        return true;
    }
    sequence.clone_into(last);
    false
}

/// Each entry of a batch that succeeded, with its result. A single call is its own entry.
fn entries<'a>(request: &'a Value, reply: &'a Value) -> Vec<(&'a Value, &'a Value)> {
    let Some(batch) = request["Entries"].as_array() else {
        return vec![(request, reply)];
    };
    let results = reply["Successful"].as_array().into_iter().flatten();
    results
        .filter_map(|result| {
            let entry = batch.iter().find(|entry| entry["Id"] == result["Id"])?;
            Some((entry, result))
        })
        .collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn now() -> i64 {
    system_clock()().millis()
}
