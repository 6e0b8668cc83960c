//! SQS on virtual time: unordered, at least once, with visibility and dead letters.

use std::collections::BTreeMap;

use aws_lambda_events::sqs::{SqsEvent, SqsMessage};

const VISIBILITY_MS: i64 = 100_000;
/// Far fewer than the template's, so that dead letters happen.
const MAX_RECEIVES: u32 = 3;

struct Message {
    id: String,
    queue: String,
    body: String,
    visible_at: i64,
    receives: u32,
}

impl Message {
    /// The message as Lambda hands it to a function.
    fn record(&self) -> SqsMessage {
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
    /// How many more invocations a queue may have. One that is not listed has no limit.
    pub(super) free_workers: BTreeMap<String, usize>,
}

impl Queues {
    pub(super) fn send(&mut self, queue: &str, body: &str, visible_at: i64) {
        self.sent += 1;
        self.live.push(Message {
            id: format!("m{}", self.sent),
            queue: queue.to_owned(),
            body: body.to_owned(),
            visible_at,
            receives: 0,
        });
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
            .min()
    }

    /// Changes when a message is next visible.
    pub(super) fn show_at(&mut self, id: &str, visible_at: i64) {
        for message in &mut self.live {
            if message.id == id {
                message.visible_at = visible_at;
            }
        }
    }

    pub(super) fn delete(&mut self, id: &str) {
        self.live.retain(|message| message.id != id);
    }

    pub(super) fn bodies(&self) -> Vec<&str> {
        self.live
            .iter()
            .map(|message| message.body.as_str())
            .collect()
    }

    pub(super) fn next_due(&self) -> Option<i64> {
        self.live.iter().map(|message| message.visible_at).min()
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
