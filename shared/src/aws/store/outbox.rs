//! Pombo's own events, from the write that causes them until they are on the events queue.

use super::{
    Store,
    expression::Write,
    item::{Item, account_key, encode, texts},
    notices::OwedKey,
};
use crate::{aws::fault::Fault, rules::notice::own_event::OwnEvent};

fn key(event: &OwnEvent) -> Item {
    account_key(&event.company_id, "outbox", &event.id)
}

impl Store {
    pub(super) fn owe_event(&self, event: &OwnEvent) -> Result<Write<'_>, Fault> {
        let mut item = encode(event, key(event))?;
        item.extend(texts([("owed", &"event"), ("dueAt", &self.now())]));
        Ok(Write::put(&self.accounts, item))
    }

    pub async fn events_owed(&self) -> Result<Vec<OwedKey>, Fault> {
        self.owed("event", self.now()).await
    }

    pub async fn owed_event(&self, key: &OwedKey) -> Result<Option<OwnEvent>, Fault> {
        self.get(&self.accounts, key.key()).await
    }

    pub async fn finish_event(&self, event: &OwnEvent) -> Result<(), Fault> {
        self.write(Write::delete(&self.accounts, key(event))).await.map(drop)
    }
}
