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
    rules::{
        notice::{OwedReport, own_event::OwnEvent},
        webhook::{
            Webhook, WebhookStatus,
            follow_up::FollowUp,
            health::{Judgement, StreakChange, StreakUpdate},
        },
    },
};

/// The value of `troubled`, which only a webhook that is failing or suspended has.
const TROUBLED: &str = "yes";

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WebhookKey {
    pub company_id: CompanyId,
    pub webhook_id: WebhookId,
}

/// DynamoDB refuses to start a query at a key that lies outside it.
pub(crate) fn is_among_troubled(position: &Position, status: Option<WebhookStatus>) -> bool {
    let has = |name: &str, value: &str| position.0.get(name).is_some_and(|found| found == value);
    has("troubled", TROUBLED) && status.is_none_or(|status| has("status", &status.to_string()))
}

/// `status` is the one that the webhook will have.
pub(super) fn clearing_streak(changes: Changes, status: WebhookStatus) -> Changes {
    changes
        .remove(&[
            "streakSince",
            "streakAbandoned",
            "streakWarned",
            "lastFailure",
            "unreported",
            "checkAt",
            "missedSince",
        ])
        .add("epoch", 1)
        .set(
            "troubled",
            (status == WebhookStatus::Suspended).then_some(TROUBLED),
        )
}

const SAME_STREAK: &str = "epoch = :readEpoch AND #status = :readStatus";

/// Webhooks' streaks, and their marks of slowness.
#[derive(Clone, Copy)]
pub struct HealthStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> HealthStore<'a> {
    /// Makes `record` and the streak's change in one transaction, with the follow-up if one is owed. If the streak has
    /// moved on since the attempt began, it makes `record` alone.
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
        let mut found = (*webhook).clone();
        loop {
            let mut writes = vec![record.clone(), self.change_streak(&found, change)];
            if matches!(change, StreakChange::Clear) && found.health.has_abandoned_any() {
                writes.push(follow_up.clone());
            }
            let Written::Refused {
                position: 1,
                found: stored,
            } = self.store.transact(&writes).await?
            else {
                return Ok(());
            };
            let stored: Option<Webhook> = stored
                .map(|item| decode(item, self.store.now()))
                .transpose()?
                .flatten();
            let stored = stored.filter(Webhook::is_active);
            match (stored, change) {
                // The streak abandoned its first delivery during this attempt. This happens once at most.
                (Some(stored), StreakChange::Clear)
                    if stored.health.epoch == found.health.epoch
                        && !found.health.has_abandoned_any()
                        && stored.health.has_abandoned_any() =>
                {
                    found = stored;
                }
                // The outage ended during this attempt, so no streak will count this delivery.
                (
                    Some(_),
                    StreakChange::Fail {
                        abandoned: true, ..
                    },
                ) => {
                    return self.store.transact(&[record, follow_up]).await.map(drop);
                }
                _ => return self.store.write(record).await.map(drop),
            }
        }
    }

    /// An expression rather than a saved copy, so that attempts running side by side all count.
    fn change_streak(self, found: &Webhook, change: &StreakChange) -> Write<'a> {
        let changes = match change {
            StreakChange::Clear if !found.health.has_abandoned_any() => {
                let clear = clearing_streak(Changes::default(), found.settings.status);
                let still_none =
                    " AND (attribute_not_exists(streakAbandoned) OR streakAbandoned = :none)";
                return self
                    .change_health(found, clear, still_none)
                    .with(":none", 0);
            }
            StreakChange::Clear => clearing_streak(Changes::default(), found.settings.status),
            StreakChange::Fail {
                at,
                failure,
                abandoned,
                suspends,
            } => {
                let open = Changes::default()
                    .set_if_absent("streakSince", at)
                    .set("lastFailure", failure)
                    .set("troubled", TROUBLED);
                let counted = if *abandoned {
                    open.add("streakAbandoned", 1)
                } else {
                    open
                };
                match (suspends, abandoned) {
                    (true, _) => self
                        .suspending(counted)
                        .set("checkAt", at)
                        .set("unreported", true),
                    (false, true) => counted.set_if_absent("checkAt", at),
                    (false, false) => counted,
                }
            }
        };
        self.change_health(found, changes, "")
    }

    /// Stores a judgement with the report and the event that it owes. False when the streak has ended or the status has
    /// changed.
    pub async fn pass_judgement(
        self,
        judged: &Webhook,
        judgement: Judgement,
        owed: Option<&OwedReport>,
        event: Option<&OwnEvent>,
    ) -> Result<bool, Fault> {
        let changes = Changes::default();
        let write = match judgement {
            Judgement::Rest { until_abandoned } => {
                let still_few =
                    " AND (attribute_not_exists(streakAbandoned) OR streakAbandoned < :count)";
                self.change_health(judged, changes.remove(&["checkAt"]), still_few)
                    .with(":count", until_abandoned)
            }
            Judgement::Warn { suspends_at } => {
                let warned = changes
                    .set("checkAt", suspends_at)
                    .set("streakWarned", true);
                self.change_health(judged, warned, " AND NOT streakWarned = :streakWarned")
            }
            Judgement::Wait { suspends_at } => {
                self.change_health(judged, changes.set("checkAt", suspends_at), "")
            }
            Judgement::Suspend if judged.health.unreported => self.change_health(
                judged,
                changes.remove(&["checkAt", "unreported"]),
                " AND attribute_exists(unreported)",
            ),
            Judgement::Suspend => {
                self.change_health(judged, self.suspending(changes).remove(&["checkAt"]), "")
            }
        };
        let mut writes = vec![write];
        writes.extend(
            owed.map(|owed| self.store.notices().put_owed_report(owed))
                .transpose()?,
        );
        writes.extend(
            event
                .map(|event| self.store.outbox().adding(event))
                .transpose()?,
        );
        Ok(self.store.transact(&writes).await?.is_done())
    }

    /// Format 2 kept a due catch-up in the webhook's `checkAt`. This moves it to a follow-up. False if the webhook is in
    /// trouble again.
    pub async fn migrate_catch_up(
        self,
        recovered: &Webhook,
        follow_up: &FollowUp,
    ) -> Result<bool, Fault> {
        let unmark = Changes::default().remove(&["checkAt", "troubled", "missedSince"]);
        let still_recovered =
            " AND attribute_exists(checkAt) AND attribute_not_exists(streakSince)";
        let writes = [
            self.change_health(recovered, unmark, still_recovered),
            self.store.follow_ups().asking_for(follow_up),
        ];
        Ok(self.store.transact(&writes).await?.is_done())
    }

    fn suspending(self, changes: Changes) -> Changes {
        changes
            .set("status", WebhookStatus::Suspended)
            .set("suspendedAt", self.store.now())
            .add("revision", 1)
    }

    fn change_health(self, found: &Webhook, changes: Changes, also: &str) -> Write<'a> {
        let write = self
            .store
            .webhooks()
            .changing(found, changes)
            .only_if(format!("{SAME_STREAK}{also}"));
        write
            .with(":readEpoch", found.health.epoch)
            .with(":readStatus", found.settings.status)
    }

    /// The index may lag, so the caller reads each webhook before judging it. One page is thousands.
    pub async fn webhooks_to_judge(self, now: Time) -> Result<Vec<WebhookKey>, Fault> {
        let query = Query::new(
            &self.store.webhooks_table,
            Some("due"),
            "troubled = :troubled AND checkAt <= :now",
        );
        Ok(self
            .store
            .query(
                &query.with(":troubled", TROUBLED).with(":now", now),
                None,
                None,
            )
            .await?
            .items)
    }

    pub(crate) async fn troubled_webhooks(
        self,
        status: Option<WebhookStatus>,
        start: Option<Position>,
        limit: usize,
    ) -> Result<Slice<Webhook>, Fault> {
        let query = |condition| {
            Query::new(&self.store.webhooks_table, Some("troubled"), condition)
                .with(":troubled", TROUBLED)
        };
        let query = match status {
            Some(status) => {
                query("troubled = :troubled AND #status = :status").with(":status", status)
            }
            None => query("troubled = :troubled"),
        };
        let keys: Slice<WebhookKey> = self.store.query(&query, start, Some(limit)).await?;
        let webhooks = try_join_all(
            keys.items
                .iter()
                .map(|key| self.store.webhooks().get(&key.company_id, &key.webhook_id)),
        )
        .await?;
        Ok(Slice {
            items: webhooks.into_iter().flatten().collect(),
            next: keys.next,
        })
    }
}
