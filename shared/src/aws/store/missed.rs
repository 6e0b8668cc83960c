//! A webhook's bookmark of missed deliveries, and its dismissals, in the webhooks table.

use super::{
    Slice, Store,
    changes::Changes,
    reads::{Query, position_of},
    webhooks::webhook_item_key,
};
use crate::{
    aws::{fault::Fault, format::LATEST_FORMAT},
    base::{ids::DeliveryId, position::Position, time::Time},
    rules::{
        account::audit::AuditEntry,
        notice::OwedReport,
        webhook::{Webhook, missed::MissedBookmark},
    },
};

/// Bookmarks and dismissals of missed deliveries.
#[derive(Clone, Copy)]
pub struct MissedStore<'a> {
    pub(super) store: &'a Store,
}

impl MissedStore<'_> {
    /// Moves the bookmark back to this delivery, unless it is there or further back. Call it before
    /// recording the miss.
    pub async fn move_bookmark_back(
        self,
        webhook: &Webhook,
        delivery: &DeliveryId,
    ) -> Result<(), Fault> {
        let is_further_on = "attribute_exists(webhookId) \
            AND (attribute_not_exists(missedFrom) OR missedFrom > :missedFrom)";
        let changes = Changes::default().set("missedFrom", delivery);
        let move_back = self
            .store
            .webhooks()
            .changing(webhook, changes)
            .only_if(is_further_on);
        self.store.write(move_back).await.map(drop)
    }

    /// Stores the bookmark that a search has reached. Does nothing if a worker, a dismissal or
    /// another search has changed it since `read`.
    pub(crate) async fn save_bookmark(
        self,
        read: &Webhook,
        bookmark: &MissedBookmark,
    ) -> Result<(), Fault> {
        let save = self
            .store
            .webhooks()
            .changing(read, Changes::default().set_all(bookmark))
            .only_if("attribute_exists(webhookId)")
            .only_if_still("missedFrom", read.missed.missed_from.as_ref())
            .only_if_still("recheckAt", read.missed.recheck_at)
            .only_if_still("dismissedAt", read.dismissed_at);
        self.store.write(save).await.map(drop)
    }

    /// Dismisses all that a webhook has missed up to `now`. False if the webhook has been erased.
    pub(crate) async fn dismiss(
        self,
        webhook: &Webhook,
        now: Time,
        entry: &AuditEntry,
    ) -> Result<bool, Fault> {
        let changes = Changes::default()
            .set_all(&MissedBookmark::nothing_missed())
            .set("dismissedAt", now)
            .set("format", LATEST_FORMAT);
        let dismiss = self
            .store
            .webhooks()
            .changing(webhook, changes)
            .only_if("attribute_exists(webhookId)");

        let writes = [dismiss, self.store.audit().adding(entry)?];
        Ok(self.store.transact(&writes).await?.is_done())
    }

    /// Stores a report of missed deliveries, unless another sweep has told the managers since
    /// `read`.
    pub async fn owe_report(self, read: &Webhook, owed: &OwedReport) -> Result<(), Fault> {
        let changes = Changes::default().set("missedToldAt", owed.report.created_at());
        let note_told = self
            .store
            .webhooks()
            .changing(read, changes)
            .only_if("attribute_exists(webhookId)")
            .only_if_still("missedToldAt", read.missed_told_at);

        let writes = [note_told, self.store.notices().put_owed_report(owed)?];
        self.store.transact(&writes).await.map(drop)
    }

    /// Scans one slice of all companies' webhooks for those that may have missed something. An
    /// index would lack those of formats 1 and 2.
    pub(crate) async fn bookmarked_webhooks(
        self,
        start: Option<Position>,
    ) -> Result<Slice<Webhook>, Fault> {
        let is_bookmarked = "attribute_exists(credentials) AND \
            (attribute_exists(missedFrom) OR attribute_exists(recheckFrom) \
            OR attribute_not_exists(tracksMissed))";
        let filter = Query::new(&self.store.webhooks_table, is_bookmarked);
        self.store.scan(&filter, start).await
    }

    /// Where a scan goes on after this webhook.
    pub(crate) fn position_after(self, webhook: &Webhook) -> Position {
        position_of(webhook_item_key(&webhook.company_id, &webhook.webhook_id))
    }
}
