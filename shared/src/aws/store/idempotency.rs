//! What is remembered of the first request with each idempotency key, in the lines table.

use serde::{Deserialize, Serialize};

use super::{
    Store,
    calls::Written,
    changes::Changes,
    expression::Write,
    item::{Item, decode, encode, texts},
};
use crate::{
    aws::fault::Fault,
    base::{
        ids::EventId,
        time::{Expiry, Time},
    },
    rules::webhook::credentials::Sealed,
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FirstRequest {
    pub(crate) seed: String,
    pub(crate) event_id: Option<EventId>,
    /// Until then, a request with this key may be running.
    pub(crate) busy_until: Time,
    pub(crate) reply: Option<Sealed>,
    pub(crate) expires_at: Expiry,
}

/// Each has a partition of its own, so that no key is shared.
fn key(digest: &str) -> Item {
    texts([
        ("lineKey", &format_args!("idempotency#{digest}")),
        ("place", &"first"),
    ])
}

/// The first requests of idempotency keys. Each is found by a digest of its key.
#[derive(Clone, Copy)]
pub(crate) struct IdempotencyStore<'a> {
    pub(super) store: &'a Store,
}

impl IdempotencyStore<'_> {
    /// Stores a request as its key's first. If there is one already, returns that instead.
    pub(crate) async fn add(
        self,
        digest: &str,
        request: FirstRequest,
    ) -> Result<FirstRequest, Fault> {
        let now = self.store.now();
        let item = encode(&request, key(digest))?;
        let create = Write::create(&self.store.lines_table, item, now);
        match self.store.write(create).await? {
            Written::Done(_) => Ok(request),
            Written::Refused { found, .. } => {
                decode(found.unwrap_or_default(), now)?.ok_or(Fault::Contended)
            }
        }
    }

    /// Moves the time until which the key is busy. False if someone else has changed it, or has
    /// stored a reply.
    pub(crate) async fn set_busy(
        self,
        digest: &str,
        read: Time,
        until: Time,
    ) -> Result<bool, Fault> {
        let update = Changes::default()
            .set("busyUntil", until)
            .to(&self.store.lines_table, key(digest))
            .only_if("attribute_not_exists(#reply)")
            .only_if_still("busyUntil", Some(read));
        Ok(self.store.write(update).await?.is_done())
    }

    pub(crate) async fn set_reply(self, digest: &str, reply: &Sealed) -> Result<(), Fault> {
        let update = Changes::default()
            .set("reply", reply)
            .to(&self.store.lines_table, key(digest))
            .only_if("attribute_exists(lineKey)");
        self.store.write(update).await.map(drop)
    }

    pub(crate) async fn remove(self, digest: &str) -> Result<(), Fault> {
        let delete = Write::delete(&self.store.lines_table, key(digest));
        self.store.write(delete).await.map(drop)
    }
}
