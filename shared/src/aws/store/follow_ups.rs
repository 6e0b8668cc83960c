//! Follow-ups that wait for the sweep. They lie in the lines table, where deliver may write, and share its index.

use serde::Deserialize;

use super::{Store, changes::Changes, expression::Write, item::Item, lines::company_key, reads::Query};
use crate::{
    aws::{fault::Fault, format::LATEST_FORMAT},
    base::{
        ids::{CompanyId, WebhookId},
        time::Time,
    },
    rules::webhook::follow_up::{FollowUp, FollowUpAction},
};

/// The value of `waiting`, which keeps follow-ups apart from lines in the index.
const WAITING: &str = "followUp";

#[derive(Deserialize)]
pub struct FollowUpKey {
    #[serde(rename = "lineKey")]
    company_id: CompanyId,
    place: String,
}

fn key(company: &CompanyId, webhook: &WebhookId, action: FollowUpAction) -> Item {
    let kind = match action {
        FollowUpAction::CatchUp => "catchUp",
        FollowUpAction::Notice(_) => "notice",
    };
    company_key(company, &format!("{kind}#{webhook}"))
}

fn key_of(follow_up: &FollowUp) -> Item {
    key(&follow_up.company_id, &follow_up.webhook_id, follow_up.action)
}

impl Store {
    pub async fn ask_for_follow_up(&self, follow_up: &FollowUp) -> Result<(), Fault> {
        self.write(self.asking_for_follow_up(follow_up)).await.map(drop)
    }

    /// One that waits already keeps its time, so a webhook that fails again and again is not put off for ever.
    pub(super) fn asking_for_follow_up(&self, follow_up: &FollowUp) -> Write<'_> {
        Changes::default()
            .set_all(follow_up)
            .set("format", LATEST_FORMAT)
            .set("waiting", WAITING)
            .set_if_absent("wakeAt", follow_up.complete_at)
            .to(&self.lines, key_of(follow_up))
    }

    pub(super) fn calling_off_catch_up(&self, company: &CompanyId, webhook: &WebhookId) -> Write<'_> {
        Write::delete(&self.lines, key(company, webhook, FollowUpAction::CatchUp))
    }

    /// One page is thousands, longest overdue first. The next sweep gets the rest.
    pub async fn follow_ups_due(&self, now: Time) -> Result<Vec<FollowUpKey>, Fault> {
        let query = Query::new(&self.lines, Some("due"), "waiting = :waiting AND wakeAt <= :now");
        Ok(self.query(&query.with(":waiting", WAITING).with(":now", now), None, None).await?.items)
    }

    pub async fn follow_up(&self, key: &FollowUpKey) -> Result<Option<FollowUp>, Fault> {
        self.get(&self.lines, company_key(&key.company_id, &key.place)).await
    }

    pub async fn postpone_follow_up(&self, follow_up: &FollowUp, until: Time) -> Result<(), Fault> {
        let postpone = Changes::default().set("wakeAt", until).to(&self.lines, key_of(follow_up));
        self.write(postpone.only_if("attribute_exists(wakeAt)")).await.map(drop)
    }

    /// For one that the sweep began to work on at `began`. It stays if it was asked for too lately for that to be enough.
    pub async fn finish_follow_up(&self, follow_up: &FollowUp, began: Time) -> Result<(), Fault> {
        if follow_up.complete_at > began {
            return self.postpone_follow_up(follow_up, follow_up.complete_at).await;
        }
        let finish = Write::delete(&self.lines, key_of(follow_up));
        self.write(finish.only_if("completeAt = :read").with(":read", follow_up.complete_at)).await.map(drop)
    }

    /// A write that changes nothing, and fails if someone has called the follow-up off.
    pub(super) fn unless_called_off(&self, follow_up: &FollowUp) -> Write<'_> {
        Changes::default()
            .set("waiting", WAITING)
            .to(&self.lines, key_of(follow_up))
            .only_if("attribute_exists(wakeAt)")
    }
}
