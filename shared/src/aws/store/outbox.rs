//! Pombo's own events, from the write that causes them until they are on the events queue.

use super::{
    Store,
    expression::Write,
    item::{Item, account_key, encode, texts},
    notices::{OwedKey, owed_as},
};
use crate::{aws::fault::Fault, rules::notice::own_event::OwnEvent};

fn key(event: &OwnEvent) -> Item {
    account_key(&event.company_id, "outbox", &event.id)
}

/// Pombo's own events that have yet to be published.
#[derive(Clone, Copy)]
pub struct OutboxStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> OutboxStore<'a> {
    /// The write that stores an event. It goes in the transaction that causes the event.
    pub(super) fn adding(self, event: &OwnEvent) -> Result<Write<'a>, Fault> {
        let mut item = encode(event, key(event))?;
        item.extend(owed_as("event", event.company_id.as_str()));
        item.extend(texts([("dueAt", &self.store.now())]));
        Ok(Write::put(&self.store.accounts_table, item))
    }

    /// Lists the events that have yet to be queued.
    pub async fn owed(self) -> Result<Vec<OwedKey>, Fault> {
        self.store.notices().owed("event", self.store.now()).await
    }

    pub async fn get(self, key: &OwedKey) -> Result<Option<OwnEvent>, Fault> {
        self.store.get(&self.store.accounts_table, key.key()).await
    }

    /// Deletes an event that has been queued.
    pub async fn finish(self, event: &OwnEvent) -> Result<(), Fault> {
        self.store
            .write(Write::delete(&self.store.accounts_table, key(event)))
            .await
            .map(drop)
    }
}
