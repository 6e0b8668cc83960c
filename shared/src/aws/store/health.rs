//! Streaks in the webhooks table, and its two sparse indexes of webhooks in trouble.

use futures::future::try_join_all;
use serde::Deserialize;

use super::{
    Slice, Store, calls::Written, changes::Changes, expression::Write, item::decode, reads::Query,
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

/// The value of `troubled`, which only a webhook that is failing or suspended has.
const TROUBLED: &str = "yes";

/// The key of a webhook, as an index gives it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WebhookKey {
    pub company_id: CompanyId,
    pub webhook_id: WebhookId,
}

/// Whether a position lies within the list of troubled webhooks of that status. DynamoDB refuses to
/// start a query at a key that lies outside it.
pub(crate) fn is_among_troubled(position: &Position, status: Option<WebhookStatus>) -> bool {
    let has = |name: &str, value: &str| position.0.get(name).is_some_and(|found| found == value);
    has("troubled", TROUBLED) && status.is_none_or(|status| has("status", &status.to_string()))
}

/// Adds to `changes` those that end a streak. `status` is the one that the webhook will have.
pub(super) fn clearing_streak(changes: Changes, status: WebhookStatus) -> Changes {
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
    if status == WebhookStatus::Suspended {
        changes.set("troubled", TROUBLED)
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
            .set("troubled", TROUBLED);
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
        let clear = clearing_streak(Changes::default(), read.settings.status);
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

    /// Lists one page, which is thousands, of the webhooks whose streaks are due to be judged. The
    /// index may lag, so the caller reads each webhook before judging it.
    pub async fn webhooks_to_judge(self, now: Time) -> Result<Vec<WebhookKey>, Fault> {
        let is_due = "troubled = :troubled AND checkAt <= :now";
        let query = Query::of_index(&self.store.webhooks_table, "due", is_due)
            .with(":troubled", TROUBLED)
            .with(":now", now);
        self.store.first_page(&query).await
    }

    /// Reads a page of all companies' webhooks that are failing or suspended.
    pub(crate) async fn troubled_webhooks(
        self,
        status: Option<WebhookStatus>,
        start: Option<Position>,
        limit: usize,
    ) -> Result<Slice<Webhook>, Fault> {
        let query = |condition| {
            Query::of_index(&self.store.webhooks_table, "troubled", condition)
                .with(":troubled", TROUBLED)
        };
        let query = match status {
            Some(status) => {
                query("troubled = :troubled AND #status = :status").with(":status", status)
            }
            None => query("troubled = :troubled"),
        };
        let keys: Slice<WebhookKey> = self.store.query(&query, start, Some(limit)).await?;

        let reads = keys
            .items
            .iter()
            .map(|key| self.store.webhooks().get(&key.company_id, &key.webhook_id));
        let webhooks = try_join_all(reads).await?;
        Ok(Slice {
            items: webhooks.into_iter().flatten().collect(),
            next: keys.next,
        })
    }
}
