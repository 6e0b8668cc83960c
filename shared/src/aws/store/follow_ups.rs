//! Follow-ups that wait for the sweep. They lie in the lines table, where deliver may write, and share its index.

use serde::Deserialize;

use super::{
    Store, changes::Changes, expression::Write, item::Item, lines::company_key, reads::Query,
};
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
    key(
        &follow_up.company_id,
        &follow_up.webhook_id,
        follow_up.action,
    )
}

/// Catch-ups and notices that wait for the sweep.
#[derive(Clone, Copy)]
pub struct FollowUpsStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> FollowUpsStore<'a> {
    pub async fn ask_for(self, follow_up: &FollowUp) -> Result<(), Fault> {
        self.store.write(self.asking_for(follow_up)).await.map(drop)
    }

    /// One that waits already keeps its time, so a webhook that fails again and again is not put off for ever.
    pub(super) fn asking_for(self, follow_up: &FollowUp) -> Write<'a> {
        Changes::default()
            .set_all(follow_up)
            .set("format", LATEST_FORMAT)
            .set("waiting", WAITING)
            .set_if_absent("wakeAt", follow_up.complete_at)
            .to(&self.store.lines_table, key_of(follow_up))
    }

    pub(super) fn calling_off_catch_up(
        self,
        company: &CompanyId,
        webhook: &WebhookId,
    ) -> Write<'a> {
        Write::delete(
            &self.store.lines_table,
            key(company, webhook, FollowUpAction::CatchUp),
        )
    }

    /// One page is thousands, longest overdue first. The next sweep gets the rest.
    pub async fn due(self, now: Time) -> Result<Vec<FollowUpKey>, Fault> {
        let query = Query::new(
            &self.store.lines_table,
            Some("due"),
            "waiting = :waiting AND wakeAt <= :now",
        );
        Ok(self
            .store
            .query(
                &query.with(":waiting", WAITING).with(":now", now),
                None,
                None,
            )
            .await?
            .items)
    }

    pub async fn get(self, key: &FollowUpKey) -> Result<Option<FollowUp>, Fault> {
        self.store
            .get(
                &self.store.lines_table,
                company_key(&key.company_id, &key.place),
            )
            .await
    }

    pub async fn postpone(self, follow_up: &FollowUp, until: Time) -> Result<(), Fault> {
        let postpone = Changes::default()
            .set("wakeAt", until)
            .to(&self.store.lines_table, key_of(follow_up));
        self.store
            .write(postpone.only_if("attribute_exists(wakeAt)"))
            .await
            .map(drop)
    }

    /// For one that the sweep began to work on at `began`. It stays if it was asked for too lately for that to be enough.
    pub async fn finish(self, follow_up: &FollowUp, began: Time) -> Result<(), Fault> {
        if follow_up.complete_at > began {
            return self.postpone(follow_up, follow_up.complete_at).await;
        }
        let finish = Write::delete(&self.store.lines_table, key_of(follow_up));
        self.store
            .write(
                finish
                    .only_if("completeAt = :read")
                    .with(":read", follow_up.complete_at),
            )
            .await
            .map(drop)
    }

    /// A write that changes nothing, and fails if someone has called the follow-up off.
    pub(super) fn unless_called_off(self, follow_up: &FollowUp) -> Write<'a> {
        Changes::default()
            .set("waiting", WAITING)
            .to(&self.store.lines_table, key_of(follow_up))
            .only_if("attribute_exists(wakeAt)")
    }
}
