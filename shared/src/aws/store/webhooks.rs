//! The webhooks table.

use std::time::Duration;

use super::{
    Slice, Store,
    changes::Changes,
    companies::{Obstacle, TOMBSTONES},
    expression::Write,
    health::clearing_streak,
    item::{Item, encode, texts},
    reads::Query,
    until_saved,
};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, WebhookId},
        time::{Expiry, Time},
    },
    rules::{
        event::EventType,
        job::plan::Position,
        webhook::{LogExtent, Webhook},
    },
};

pub(super) fn webhook_item_key(company: &CompanyId, id: &WebhookId) -> Item {
    texts([("companyId", company), ("webhookId", id)])
}

/// Such a tombstone keeps no log reachable, and only waits for a delivery that was still on its way.
const EMPTY_TOMBSTONE_LIFE: Duration = Duration::from_hours(24);

impl Store {
    /// Finds a tombstone too.
    pub async fn webhook(&self, company: &CompanyId, id: &WebhookId) -> Result<Option<Webhook>, Fault> {
        self.get(&self.webhooks, webhook_item_key(company, id)).await
    }

    /// Includes tombstones.
    pub async fn webhooks(&self, company: &CompanyId, event_type: Option<&EventType>) -> Result<Vec<Webhook>, Fault> {
        let query = Query::new(&self.webhooks, None, "companyId = :company AND begins_with(webhookId, :prefix)")
            .with(":company", company)
            .with(":prefix", event_type.map_or_else(|| "wh_".to_owned(), |it| WebhookId::prefix(it.name())));
        let mut webhooks: Vec<Webhook> = self.query_all(&query).await?;
        // Two types may share a prefix.
        webhooks.retain(|webhook| event_type.is_none_or(|wanted| webhook.settings.event_type == *wanted));
        Ok(webhooks)
    }

    pub(crate) async fn add_webhook(&self, webhook: &Webhook) -> Result<Result<(), Obstacle>, Fault> {
        let company = &webhook.company_id;
        let item = encode(webhook, webhook_item_key(company, &webhook.webhook_id))?;
        let writes = [Write::put(&self.webhooks, item), self.count_new_webhook(company)];
        until_saved(|| async {
            let added = self.admit(&writes, Obstacle::Webhooks).await?;
            let count = async { Ok(self.webhooks(company, None).await?.iter().filter(|it| it.is_deleted()).count()) };
            let has_room =
                matches!(added, Err(Obstacle::Tombstones)) && self.recount(company, TOMBSTONES, count).await?;
            Ok((!has_room).then_some(added))
        })
        .await
    }

    /// Stores the changed settings, and clears the streak if the change did. False when they have changed since `read`.
    pub(crate) async fn save_settings(&self, read: &Webhook, changed: &Webhook) -> Result<bool, Fault> {
        let mut changes = Changes::default().set_all(&changed.settings).add("revision", 1);
        if changed.health.epoch != read.health.epoch {
            changes = clearing_streak(changes, changed.settings.status);
        }
        let mut writes =
            vec![self.change_webhook(read, changes).only_if("revision = :read").with(":read", read.revision)];
        writes.extend(changed.is_deleted().then(|| self.count_deleted_webhook(&read.company_id)));
        Ok(self.transact(&writes).await?.is_done())
    }

    /// Those whose credentials are sealed, which leaves out tombstones.
    pub(crate) async fn all_webhooks(&self, start: Option<Position>) -> Result<Slice<Webhook>, Fault> {
        self.scan(&Query::new(&self.webhooks, None, "attribute_exists(credentials)"), start).await
    }

    /// Notes where a new tombstone's deliveries lie, unless deliver has met a late one meanwhile.
    pub(crate) async fn measure_tombstone(&self, tombstone: &Webhook) -> Result<(), Fault> {
        let extent = self.log_extent(tombstone).await?;
        let mut changes = Changes::default().set("logExtent", &extent);
        if matches!(extent, LogExtent::Empty) {
            changes = changes.set("expiresAt", Expiry::at(self.now() + EMPTY_TOMBSTONE_LIFE));
        }
        let unmeasured = "attribute_exists(webhookId) AND attribute_not_exists(logExtent)";
        self.write(self.change_webhook(tombstone, changes).only_if(unmeasured)).await.map(drop)
    }

    /// For a delivery that was made after its webhook was deleted.
    pub async fn reopen_tombstone(&self, tombstone: &Webhook, until: Time) -> Result<(), Fault> {
        let changes = Changes::default().set("logExtent", LogExtent::Unknown).set("expiresAt", Expiry::at(until));
        self.write(self.change_webhook(tombstone, changes).only_if("attribute_exists(webhookId)")).await.map(drop)
    }

    pub(super) fn change_webhook(&self, webhook: &Webhook, changes: Changes) -> Write<'_> {
        changes.to(&self.webhooks, webhook_item_key(&webhook.company_id, &webhook.webhook_id))
    }
}
