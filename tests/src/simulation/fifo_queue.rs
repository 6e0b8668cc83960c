//! The FIFO queue of events: each group in order, and blocked while one of its messages is out.

use std::collections::BTreeMap;

use aws_lambda_events::sqs::SqsEvent;

use super::queues::{Message, VISIBILITY_MS};

pub(super) const NAME: &str = "ordered-events";

/// It has no dead letters, since one would break the order by design.
#[derive(Default)]
pub(super) struct FifoQueue {
    groups: BTreeMap<String, Vec<Message>>,
    sent: usize,
}

impl FifoQueue {
    pub(super) fn send(&mut self, group: &str, body: &str) {
        self.sent += 1;
        let message = Message::new(format!("f{}", self.sent), NAME, body, 0);
        self.groups
            .entry(group.to_owned())
            .or_default()
            .push(message);
    }

    /// Receives one batch, with the first few messages of each group that is not blocked.
    pub(super) fn receive(&mut self, now: i64, rng: &mut fastrand::Rng) -> Option<SqsEvent> {
        let mut batch = SqsEvent::default();
        for (group, messages) in &mut self.groups {
            if messages.iter().any(|message| message.visible_at > now) {
                continue;
            }
            for message in messages.iter_mut().take(rng.usize(1..=3)) {
                message.visible_at = now + VISIBILITY_MS;
                message.receives += 1;
                let mut record = message.record();
                record
                    .attributes
                    .insert("MessageGroupId".to_owned(), group.clone());
                batch.records.push(record);
            }
        }
        (!batch.records.is_empty()).then_some(batch)
    }

    /// When the first group with messages is no longer blocked.
    pub(super) fn next_due(&self) -> Option<i64> {
        let unblocked_at = |messages: &Vec<Message>| messages.iter().map(|it| it.visible_at).max();
        self.groups.values().filter_map(unblocked_at).min()
    }

    pub(super) fn messages_mut(&mut self) -> impl Iterator<Item = &mut Message> {
        self.groups.values_mut().flatten()
    }

    pub(super) fn delete(&mut self, id: &str) {
        for messages in self.groups.values_mut() {
            messages.retain(|message| message.id != id);
        }
        self.groups.retain(|_, messages| !messages.is_empty());
    }
}
