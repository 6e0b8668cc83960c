//! SQS on virtual time: unordered, at least once, with visibility and dead letters.

use std::collections::BTreeMap;

use aws_lambda_events::sqs::{SqsEvent, SqsMessage};

use super::fifo_queue::{self, FifoQueue};

pub(super) const VISIBILITY_MS: i64 = 100_000;
/// Far fewer than the template's, so that dead letters happen.
const MAX_RECEIVES: u32 = 3;

pub(super) struct Message {
    pub(super) id: String,
    queue: String,
    body: String,
    pub(super) visible_at: i64,
    pub(super) receives: u32,
}

impl Message {
    pub(super) fn new(id: String, queue: &str, body: &str, visible_at: i64) -> Self {
        Self {
            id,
            queue: queue.to_owned(),
            body: body.to_owned(),
            visible_at,
            receives: 0,
        }
    }

    /// The message as Lambda hands it to a function.
    pub(super) fn record(&self) -> SqsMessage {
        let mut record = SqsMessage::default();
        record.message_id = Some(self.id.clone());
        record.receipt_handle = Some(self.id.clone());
        record.body = Some(self.body.clone());
        record.event_source_arn = Some(format!("arn:{}", self.queue));
        record.attributes.insert(
            "ApproximateReceiveCount".to_owned(),
            self.receives.to_string(),
        );
        record
    }
}

#[derive(Default)]
pub(super) struct Queues {
    live: Vec<Message>,
    dead: Vec<Message>,
    sent: usize,
    pub(super) fifo: FifoQueue,
    /// How many more invocations a queue may have. One that is not listed has no limit.
    pub(super) free_workers: BTreeMap<String, usize>,
}

impl Queues {
    pub(super) fn send(&mut self, queue: &str, body: &str, visible_at: i64) {
        self.sent += 1;
        let id = format!("m{}", self.sent);
        self.live.push(Message::new(id, queue, body, visible_at));
    }

    /// Receives every message that is due and has a free worker. Returns the batches, each with its
    /// queue. Unless workers are limited, their order and sizes are random.
    pub(super) fn receive(&mut self, now: i64, rng: &mut fastrand::Rng) -> Vec<(String, SqsEvent)> {
        let is_spent =
            |message: &mut Message| message.visible_at <= now && message.receives == MAX_RECEIVES;
        self.dead.extend(self.live.extract_if(.., is_spent));

        // With few workers, first come is first served, which is what makes a backlog delay others.
        if self.free_workers.is_empty() {
            rng.shuffle(&mut self.live);
        }

        let mut batches: Vec<(String, SqsEvent)> = Vec::new();
        for message in self
            .live
            .iter_mut()
            .filter(|message| message.visible_at <= now)
        {
            let size = if message.queue == "lines" {
                1
            } else if self.free_workers.is_empty() {
                rng.usize(..=10)
            } else {
                10
            };
            let open = batches
                .iter()
                .position(|(queue, batch)| *queue == message.queue && batch.records.len() < size);
            if open.is_none() {
                // A new batch takes a worker.
                match self.free_workers.get_mut(&message.queue) {
                    Some(0) => continue,
                    Some(free) => *free -= 1,
                    None => {}
                }
                batches.push((message.queue.clone(), SqsEvent::default()));
            }

            message.visible_at = now + VISIBILITY_MS;
            message.receives += 1;
            let position = open.unwrap_or(batches.len() - 1);
            batches[position].1.records.push(message.record());
        }
        batches.extend(
            self.fifo
                .receive(now, rng)
                .map(|batch| (fifo_queue::NAME.to_owned(), batch)),
        );
        batches
    }

    /// Frees an invocation's worker. Returns false if its queue does not count them.
    pub(super) fn finish(&mut self, queue: &str) -> bool {
        let Some(free) = self.free_workers.get_mut(queue) else {
            return false;
        };
        *free += 1;
        true
    }

    /// When the next message is due on a queue that has a free worker.
    pub(super) fn next_receivable(&self) -> Option<i64> {
        self.live
            .iter()
            .filter(|it| self.free_workers.get(&it.queue) != Some(&0))
            .map(|message| message.visible_at)
            .chain(self.fifo.next_due())
            .min()
    }

    /// Changes when a message is next visible.
    pub(super) fn show_at(&mut self, id: &str, visible_at: i64) {
        for message in self.live.iter_mut().chain(self.fifo.messages_mut()) {
            if message.id == id {
                message.visible_at = visible_at;
            }
        }
    }

    pub(super) fn delete(&mut self, id: &str) {
        self.live.retain(|message| message.id != id);
        self.fifo.delete(id);
    }

    /// Loses the work that deliver has yet to receive. Returns those messages.
    pub(super) fn purge_work(&mut self) -> Vec<serde_json::Value> {
        let is_work = |message: &mut Message| {
            ["deliveries", "retries"].contains(&message.queue.as_str()) && message.receives == 0
        };
        let purged = self.live.extract_if(.., is_work);
        purged.map(|work| work.body.parse().unwrap()).collect()
    }

    pub(super) fn bodies(&self) -> Vec<&str> {
        self.live
            .iter()
            .map(|message| message.body.as_str())
            .collect()
    }

    pub(super) fn next_due(&self) -> Option<i64> {
        self.live
            .iter()
            .map(|message| message.visible_at)
            .chain(self.fifo.next_due())
            .min()
    }

    /// Puts the dead letters back on their queues, under new ids as on AWS. Returns how many there
    /// were.
    pub(super) fn redrive(&mut self, now: i64) -> usize {
        let dead = std::mem::take(&mut self.dead);
        for message in &dead {
            self.send(&message.queue, &message.body, now);
        }
        dead.len()
    }
}
