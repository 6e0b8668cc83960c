//! Streaks in the webhooks table, and its two sparse indexes of webhooks in trouble.
//!
//! Only a webhook that is failing or suspended has `troubled`, which is the key of both. Its value
//! is the webhook's own id, or `yes` if format 1 or 2 stored it.

use futures::future::try_join_all;
use serde::Deserialize;

use super::{
    Slice, Store,
    calls::Written,
    changes::Changes,
    expression::Write,
    item::{decode, texts},
    reads::{Query, position_of},
};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, WebhookId},
        position::Position,
        time::Time,
    },
    rules::webhook::{
        Webhook, WebhookStatus,
        health::{StreakChange, StreakUpdate},
    },
};

/// The key of a webhook, as an index gives it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WebhookKey {
    pub company_id: CompanyId,
    pub webhook_id: WebhookId,
}

/// An entry of the `troubled` index.
#[derive(Deserialize)]
struct TroubledEntry {
    troubled: String,
    status: WebhookStatus,
    #[serde(flatten)]
    key: WebhookKey,
}

impl TroubledEntry {
    /// Where a scan goes on after this entry.
    fn position(&self) -> Position {
        position_of(texts([
            ("troubled", &self.troubled),
            ("status", &self.status),
            ("companyId", &self.key.company_id),
            ("webhookId", &self.key.webhook_id),
        ]))
    }
}

/// Adds to `changes` those that end a streak. `webhook` has the status that it will have then.
pub(super) fn clearing_streak(changes: Changes, webhook: &Webhook) -> Changes {
    let streak = [
        "streakSince",
        "streakAbandoned",
        "streakWarned",
        "lastFailure",
        "unreported",
        "checkAt",
        "missedSince",
    ];
    let changes = changes.remove(&streak).add("epoch", 1);
    if webhook.settings.status == WebhookStatus::Suspended {
        changes.set("troubled", &webhook.webhook_id)
    } else {
        changes.remove(&["troubled"])
    }
}

/// The condition that the streak has not been cleared, nor the status changed, since the read.
const SAME_STREAK: &str = "epoch = :readEpoch AND #status = :readStatus";

/// Webhooks' streaks, and their marks of slowness.
#[derive(Clone, Copy)]
pub struct HealthStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> HealthStore<'a> {
    /// Makes `record` and the streak's change in one transaction, with the follow-up if one is
    /// owed. If the streak has moved on since the attempt began, it makes `record` alone.
    pub(super) async fn record_with_streak(
        self,
        record: Write<'_>,
        update: &StreakUpdate<'_>,
    ) -> Result<(), Fault> {
        let StreakUpdate {
            webhook,
            change,
            follow_up,
        } = update;
        let follow_up = self.store.follow_ups().asking_for(follow_up);
        let clears = matches!(change, StreakChange::Clear);
        let abandons = matches!(
            change,
            StreakChange::Fail {
                abandoned: true,
                ..
            }
        );

        let mut read = (*webhook).clone();
        loop {
            let mut writes = vec![record.clone(), self.change_streak(&read, change)];
            if clears && read.health.has_abandoned_any() {
                writes.push(follow_up.clone());
            }
            let written = self.store.transact(&writes).await?;
            let Written::Refused { position: 1, found } = written else {
                return Ok(());
            };

            // The streak's write was refused, so the webhook has changed since it was read.
            let stored: Option<Webhook> = match found {
                Some(item) => decode(item, self.store.now())?,
                None => None,
            };
            let Some(stored) = stored.filter(Webhook::is_active) else {
                break;
            };
            if abandons {
                // The outage ended during this attempt, so no streak will count this delivery.
                return self.store.transact(&[record, follow_up]).await.map(drop);
            }

            // If the streak abandoned its first delivery during this attempt, clearing it now owes
            // a follow-up. That happens once at most.
            let has_abandoned_its_first = stored.health.epoch == read.health.epoch
                && !read.health.has_abandoned_any()
                && stored.health.has_abandoned_any();
            if !(clears && has_abandoned_its_first) {
                break;
            }
            read = stored;
        }
        self.store.write(record).await.map(drop)
    }

    /// The write that applies an attempt to the streak. It is an expression rather than a saved
    /// copy, so that attempts running side by side all count.
    fn change_streak(self, read: &Webhook, change: &StreakChange) -> Write<'a> {
        let StreakChange::Fail {
            at,
            failure,
            abandoned,
            suspends,
        } = change
        else {
            return self.clear_streak(read);
        };

        let mut changes = Changes::default()
            .set_if_absent("streakSince", at)
            .set("lastFailure", failure)
            .set("troubled", &read.webhook_id);
        if *abandoned {
            changes = changes.add("streakAbandoned", 1);
        }
        if *suspends {
            changes = self
                .suspending(changes)
                .set("checkAt", at)
                .set("unreported", true);
        } else if *abandoned {
            changes = changes.set_if_absent("checkAt", at);
        }
        self.change_health(read, changes, "")
    }

    /// The write that ends a streak. It fails if the streak has abandoned its first delivery since
    /// `read`, because a follow-up is then owed with it.
    fn clear_streak(self, read: &Webhook) -> Write<'a> {
        let clear = clearing_streak(Changes::default(), read);
        if read.health.has_abandoned_any() {
            return self.change_health(read, clear, "");
        }
        let still_none = " AND (attribute_not_exists(streakAbandoned) OR streakAbandoned = :none)";
        self.change_health(read, clear, still_none).with(":none", 0)
    }

    /// Adds to `changes` those that suspend the webhook.
    pub(super) fn suspending(self, changes: Changes) -> Changes {
        changes
            .set("status", WebhookStatus::Suspended)
            .set("suspendedAt", self.store.now())
            .add("revision", 1)
    }

    /// The write that makes `changes` if the streak is still the one that was read. `and_also` is
    /// the rest of the condition: empty, or starting with ` AND`.
    pub(super) fn change_health(
        self,
        read: &Webhook,
        changes: Changes,
        and_also: &str,
    ) -> Write<'a> {
        self.store
            .webhooks()
            .changing(read, changes)
            .only_if(format!("{SAME_STREAK}{and_also}"))
            .with(":readEpoch", read.health.epoch)
            .with(":readStatus", read.settings.status)
    }

    /// Lists the webhooks whose streaks are due to be judged. The index may lag, so the caller
    /// reads each webhook before judging it.
    pub async fn webhooks_to_judge(self, now: Time) -> Result<Vec<WebhookKey>, Fault> {
        let table = &self.store.webhooks_table;
        let is_due = Query::of_index(table, "due", "checkAt <= :now").with(":now", now);
        self.store.overdue("streak", &is_due).await
    }

    /// Reads a page of all companies' webhooks that are failing or suspended, in no useful order.
    pub(crate) async fn troubled_webhooks(
        self,
        status: Option<WebhookStatus>,
        start: Option<Position>,
        limit: usize,
    ) -> Result<Slice<Webhook>, Fault> {
        let filter = |condition| Query::of_index(&self.store.webhooks_table, "troubled", condition);
        let filter = match status {
            Some(status) => filter("#status = :status").with(":status", status),
            None => filter("attribute_exists(troubled)"),
        };
        // A scan's own limit would count the entries that the filter drops.
        let mut keys: Slice<TroubledEntry> = self.store.scan(&filter, start).await?;
        if keys.items.len() > limit {
            keys.items.truncate(limit);
            keys.next = keys.items.last().map(TroubledEntry::position);
        }

        let reads = keys.items.iter().map(|TroubledEntry { key, .. }| {
            self.store.webhooks().get(&key.company_id, &key.webhook_id)
        });
        let webhooks = try_join_all(reads).await?;
        Ok(Slice {
            items: webhooks.into_iter().flatten().collect(),
            next: keys.next,
        })
    }
}
