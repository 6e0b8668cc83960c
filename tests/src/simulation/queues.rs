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

    /// Everything that is due, shuffled into batches of random size.
    pub(super) fn receive(
        &mut self,
        now: i64,
        dice: &mut fastrand::Rng,
    ) -> Vec<(String, SqsEvent)> {
        self.dead.extend(self.live.extract_if(.., |message| {
            message.visible_at <= now && message.receives == MAX_RECEIVES
        }));
        // With few workers, first come is first served, which is what makes a backlog delay others.
        if self.free_workers.is_empty() {
            dice.shuffle(&mut self.live);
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
                dice.usize(..=10)
            } else {
                10
            };
            let open = batches
                .iter()
                .position(|(queue, batch)| *queue == message.queue && batch.records.len() < size);
            if open.is_none() {
                match self.free_workers.get_mut(&message.queue) {
                    Some(0) => continue,
                    Some(free) => *free -= 1,
                    None => {}
                }
                batches.push((message.queue.clone(), SqsEvent::default()));
            }
            message.visible_at = now + VISIBILITY_MS;
            message.receives = message.receives + 1;
            let mut record = SqsMessage::default();
            record.message_id = Some(message.id.clone());
            record.receipt_handle = Some(message.id.clone());
            record.body = Some(message.body.clone());
            record.event_source_arn = Some(format!("arn:{}", message.queue));
            record.attributes.insert(
                "ApproximateReceiveCount".to_owned(),
                message.receives.to_string(),
            );
            let position = open.unwrap_or(batches.len() - 1);
            batches[position].1.records.push(record);
        }
        batches
    }

    /// Frees an invocation's worker, if its queue counts them.
    pub(super) fn finish(&mut self, queue: &str) -> bool {
        self.free_workers
            .get_mut(queue)
            .map(|free| *free += 1)
            .is_some()
    }

    pub(super) fn next_receivable(&self) -> Option<i64> {
        self.live
            .iter()
            .filter(|it| self.free_workers.get(&it.queue) != Some(&0))
            .map(|message| message.visible_at)
            .min()
    }

    pub(super) fn show_at(&mut self, id: &str, visible_at: i64) {
        self.live
            .iter_mut()
            .filter(|message| message.id == id)
            .for_each(|message| message.visible_at = visible_at);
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

    /// As on AWS, a redriven message gets a new id. Returns how many there were.
    pub(super) fn redrive(&mut self, now: i64) -> usize {
        let dead = std::mem::take(&mut self.dead);
        dead.iter()
            .for_each(|message| self.send(&message.queue, &message.body, now));
        dead.len()
    }
}
