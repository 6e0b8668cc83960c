//! Streaks in the webhooks table, and its two sparse indexes of webhooks in trouble.

use futures::future::try_join_all;
use serde::Deserialize;

use super::{Slice, Store, changes::Changes, companies::Obstacle, expression::Write, reads::Query};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, WebhookId},
        time::Time,
    },
    rules::{
        job::{Job, plan::Position},
        notice::{OwedReport, own_event::OwnEvent},
        webhook::{
            Webhook, WebhookStatus,
            health::{Judgement, StreakChange},
        },
    },
};

/// The value of `troubled`, which only a webhook that is failing, suspended or about to catch up has.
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

pub(super) fn clearing_streak(changes: Changes, cleared: &Webhook) -> Changes {
    let streak = ["streakSince", "streakAbandoned", "streakWarned", "lastFailure", "unreported"];
    let (health, is_suspended) = (&cleared.health, cleared.settings.status == WebhookStatus::Suspended);
    let changes = changes.remove(&streak).add("epoch", 1).set("missedSince", health.missed_since);
    changes
        .set("checkAt", health.check_at)
        .set("troubled", (is_suspended || health.check_at.is_some()).then_some(TROUBLED))
}

const SAME_STREAK: &str = "epoch = :readEpoch AND #status = :readStatus";

impl Store {
    /// An expression rather than a saved copy, so that attempts running side by side all count.
    pub(super) fn change_streak(&self, found: &Webhook, change: &StreakChange) -> Write<'_> {
        let changes = match change {
            StreakChange::Clear { catch_up_at } => {
                let mut cleared = found.clone();
                cleared.health.clear_streak();
                cleared.carry_missed(found, Some(*catch_up_at));
                clearing_streak(Changes::default(), &cleared)
            }
            StreakChange::Fail { at, failure, abandoned, suspends } => {
                let open = Changes::default()
                    .set_if_absent("streakSince", at)
                    .set("lastFailure", failure)
                    .set("troubled", TROUBLED);
                let counted = if *abandoned { open.add("streakAbandoned", 1) } else { open };
                match (suspends, abandoned) {
                    (true, _) => self.suspending(counted).set("checkAt", at).set("unreported", true),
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
        &self,
        judged: &Webhook,
        judgement: Judgement,
        owed: Option<&OwedReport>,
        event: Option<&OwnEvent>,
    ) -> Result<bool, Fault> {
        let changes = Changes::default();
        let write = match judgement {
            Judgement::Rest { until_abandoned } => {
                let still_few = " AND (attribute_not_exists(streakAbandoned) OR streakAbandoned < :count)";
                self.change_health(judged, changes.remove(&["checkAt"]), still_few).with(":count", until_abandoned)
            }
            Judgement::Warn { suspends_at } => {
                let warned = changes.set("checkAt", suspends_at).set("streakWarned", true);
                self.change_health(judged, warned, " AND NOT streakWarned = :streakWarned")
            }
            Judgement::Wait { suspends_at } => self.change_health(judged, changes.set("checkAt", suspends_at), ""),
            Judgement::Suspend if judged.health.unreported => self.change_health(
                judged,
                changes.remove(&["checkAt", "unreported"]),
                " AND attribute_exists(unreported)",
            ),
            Judgement::Suspend => self.change_health(judged, self.suspending(changes).remove(&["checkAt"]), ""),
        };
        let mut writes = vec![write];
        writes.extend(owed.map(|owed| self.put_owed_report(owed)).transpose()?);
        writes.extend(event.map(|event| self.owe_event(event)).transpose()?);
        Ok(self.transact(&writes).await?.is_done())
    }

    /// Takes the mark off a webhook that has recovered, and adds the job that catches up. False if it is in trouble
    /// again.
    pub async fn end_outage(
        &self,
        recovered: &Webhook,
        catch_up: Option<&Job>,
    ) -> Result<Result<bool, Obstacle>, Fault> {
        let unmark = Changes::default().remove(&["checkAt", "troubled", "missedSince"]);
        let unmark = self.change_health(
            recovered,
            unmark,
            " AND attribute_exists(checkAt) AND attribute_not_exists(streakSince)",
        );
        self.save_with_job(vec![unmark], catch_up).await
    }

    fn suspending(&self, changes: Changes) -> Changes {
        changes.set("status", WebhookStatus::Suspended).set("suspendedAt", self.now()).add("revision", 1)
    }

    fn change_health(&self, found: &Webhook, changes: Changes, also: &str) -> Write<'_> {
        let write = self.change_webhook(found, changes).only_if(format!("{SAME_STREAK}{also}"));
        write.with(":readEpoch", found.health.epoch).with(":readStatus", found.settings.status)
    }

    /// The index may lag, so the caller reads each webhook before judging it. One page is thousands.
    pub async fn webhooks_to_judge(&self, now: Time) -> Result<Vec<WebhookKey>, Fault> {
        let query = Query::new(&self.webhooks, Some("due"), "troubled = :troubled AND checkAt <= :now");
        Ok(self.query(&query.with(":troubled", TROUBLED).with(":now", now), None, None).await?.items)
    }

    pub(crate) async fn troubled_webhooks(
        &self,
        status: Option<WebhookStatus>,
        start: Option<Position>,
        limit: usize,
    ) -> Result<Slice<Webhook>, Fault> {
        let query = |condition| Query::new(&self.webhooks, Some("troubled"), condition).with(":troubled", TROUBLED);
        let query = match status {
            Some(status) => query("troubled = :troubled AND #status = :status").with(":status", status),
            None => query("troubled = :troubled"),
        };
        let keys: Slice<WebhookKey> = self.query(&query, start, Some(limit)).await?;
        let webhooks =
            try_join_all(keys.items.iter().map(|key| self.webhook(&key.company_id, &key.webhook_id))).await?;
        Ok(Slice { items: webhooks.into_iter().flatten().collect(), next: keys.next })
    }
}
