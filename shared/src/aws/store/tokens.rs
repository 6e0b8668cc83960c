//! Each webhook's OAuth token, sealed, in the lines table. All workers share it, since providers
//! count the tokens that they give out.

use serde::{Deserialize, Serialize};

use super::{
    Store,
    changes::Changes,
    expression::Write,
    item::{Item, encode, texts},
};
use crate::{
    aws::{fault::Fault, format::LATEST_FORMAT},
    base::{
        ids::CompanyId,
        time::{Expiry, Time},
    },
    rules::webhook::{Webhook, credentials::Sealed},
};

/// A webhook's item. It has no token until the first has been fetched.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredToken {
    pub(crate) token: Option<Sealed>,
    pub(crate) usable_until: Option<Time>,
    expires_at: Option<Expiry>,
}

/// No webhook has this id, so the partition is no line.
pub(super) fn partition(company: &CompanyId) -> String {
    format!("{company}#tokens")
}

fn key(webhook: &Webhook) -> Item {
    texts([
        ("lineKey", &partition(&webhook.company_id)),
        ("place", &webhook.webhook_id),
    ])
}

/// OAuth tokens.
#[derive(Clone, Copy)]
pub(crate) struct TokensStore<'a> {
    pub(super) store: &'a Store,
}

impl TokensStore<'_> {
    pub(crate) async fn get(self, webhook: &Webhook) -> Result<StoredToken, Fault> {
        let stored = self
            .store
            .get(&self.store.lines_table, key(webhook))
            .await?;
        Ok(stored.unwrap_or_default())
    }

    /// Takes the right to replace the token that was `read`, until then. False if another worker
    /// has that right, or has replaced the token already.
    pub(crate) async fn begin_fetch(
        self,
        webhook: &Webhook,
        read: &StoredToken,
        until: Time,
    ) -> Result<bool, Fault> {
        let now = self.store.now();
        let is_free = "(attribute_not_exists(fetchingUntil) OR fetchingUntil <= :now)";
        let mut begin = Changes::default()
            .set("format", LATEST_FORMAT)
            .set("fetchingUntil", until)
            .set("expiresAt", Expiry::at(until))
            .remove(&["token", "usableUntil"])
            .to(&self.store.lines_table, key(webhook))
            .with(":now", now);
        // An item that has expired was read as absent, whatever it holds.
        begin = match read.usable_until {
            Some(read) => begin
                .only_if(format!("{is_free} AND usableUntil = :read"))
                .with(":read", read),
            None => begin.only_if(format!(
                "{is_free} AND (attribute_not_exists(usableUntil) OR usableUntil <= :now)"
            )),
        };
        Ok(self.store.write(begin).await?.is_done())
    }

    /// Ends a fetch with its token.
    pub(crate) async fn put(
        self,
        webhook: &Webhook,
        token: Sealed,
        usable_until: Time,
    ) -> Result<(), Fault> {
        let stored = StoredToken {
            token: Some(token),
            usable_until: Some(usable_until),
            expires_at: Some(Expiry::at(usable_until)),
        };
        // With no item, the company has been erased since the fetch began.
        let put = Write::put(&self.store.lines_table, encode(&stored, key(webhook))?)
            .only_if("attribute_exists(lineKey)");
        self.store.write(put).await.map(drop)
    }

    /// Ends a fetch that gave no token, so that the next worker need not wait.
    pub(crate) async fn end_fetch(self, webhook: &Webhook) -> Result<(), Fault> {
        let end = Changes::default()
            .remove(&["fetchingUntil"])
            .to(&self.store.lines_table, key(webhook))
            .only_if("attribute_exists(fetchingUntil)");
        self.store.write(end).await.map(drop)
    }
}
