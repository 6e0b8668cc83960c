//! Stores what the sweep decides about a streak.

use super::{changes::Changes, expression::Write, health::HealthStore};
use crate::{
    aws::fault::Fault,
    rules::{
        notice::{OwedReport, own_event::OwnEvent},
        webhook::{Webhook, follow_up::FollowUp, health::Judgement},
    },
};

impl<'a> HealthStore<'a> {
    /// Stores a judgement with the report and the event that it owes. False when the streak has
    /// ended or the status has changed.
    pub async fn save_judgement(
        self,
        judged: &Webhook,
        judgement: Judgement,
        owed: Option<&OwedReport>,
        event: Option<&OwnEvent>,
    ) -> Result<bool, Fault> {
        let mut writes = vec![self.judging(judged, judgement)];
        if let Some(owed) = owed {
            writes.push(self.store.notices().put_owed_report(owed)?);
        }
        if let Some(event) = event {
            writes.push(self.store.outbox().adding(event)?);
        }
        Ok(self.store.transact(&writes).await?.is_done())
    }

    /// The write that applies a judgement to the webhook.
    fn judging(self, judged: &Webhook, judgement: Judgement) -> Write<'a> {
        let changes = Changes::default();
        match judgement {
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
            // An attempt has suspended the webhook already, and left the report to the sweep.
            Judgement::Suspend if judged.health.unreported => {
                let reported = changes.remove(&["checkAt", "unreported"]);
                self.change_health(judged, reported, " AND attribute_exists(unreported)")
            }
            Judgement::Suspend => {
                let suspended = self.suspending(changes).remove(&["checkAt"]);
                self.change_health(judged, suspended, "")
            }
        }
    }

    /// Moves a due catch-up from the webhook's `checkAt`, where format 2 kept it, to a follow-up.
    /// False if the webhook is in trouble again.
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
}
