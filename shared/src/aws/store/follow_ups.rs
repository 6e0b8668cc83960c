//! Follow-ups that wait for the sweep. They lie in the lines table, where deliver may write, and
//! share its index.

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

/// How a follow-up's `waiting` starts, which tells it from a line in the index.
pub(super) const FOLLOW_UP: &str = "followUp";

/// The key of a follow-up, as the index gives it.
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

fn index_key(follow_up: &FollowUp) -> String {
    format!("{FOLLOW_UP}#{}", follow_up.webhook_id)
}

/// Catch-ups and notices that wait for the sweep.
#[derive(Clone, Copy)]
pub struct FollowUpsStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> FollowUpsStore<'a> {
    /// Stores a follow-up for the sweep.
    pub async fn ask_for(self, follow_up: &FollowUp) -> Result<(), Fault> {
        self.store.write(self.asking_for(follow_up)).await.map(drop)
    }

    /// The write that stores a follow-up. One that waits already keeps its time, so a webhook that
    /// fails again and again is not put off for ever.
    pub(super) fn asking_for(self, follow_up: &FollowUp) -> Write<'a> {
        Changes::default()
            .set_all(follow_up)
            .set("format", LATEST_FORMAT)
            .set("waiting", index_key(follow_up))
            .set_if_absent("wakeAt", follow_up.complete_at)
            .to(&self.store.lines_table, key_of(follow_up))
    }

    /// The write that deletes a webhook's waiting catch-up, if it has one.
    pub(super) fn calling_off_catch_up(
        self,
        company: &CompanyId,
        webhook: &WebhookId,
    ) -> Write<'a> {
        let key = key(company, webhook, FollowUpAction::CatchUp);
        Write::delete(&self.store.lines_table, key)
    }

    /// Lists the follow-ups that are due, longest overdue first.
    pub async fn due(self, now: Time) -> Result<Vec<FollowUpKey>, Fault> {
        let is_due = "begins_with(waiting, :kind) AND wakeAt <= :now";
        let is_due = Query::of_index(&self.store.lines_table, "due", is_due)
            .with(":kind", FOLLOW_UP)
            .with(":now", now);
        self.store.overdue(FOLLOW_UP, &is_due).await
    }

    pub async fn get(self, key: &FollowUpKey) -> Result<Option<FollowUp>, Fault> {
        let key = company_key(&key.company_id, &key.place);
        self.store.get(&self.store.lines_table, key).await
    }

    /// Sets when the sweep next looks at a follow-up. Does nothing if it has been called off.
    pub async fn postpone(self, follow_up: &FollowUp, until: Time) -> Result<(), Fault> {
        let postpone = Changes::default()
            .set("wakeAt", until)
            .to(&self.store.lines_table, key_of(follow_up))
            .only_if("attribute_exists(wakeAt)");
        self.store.write(postpone).await.map(drop)
    }

    /// Deletes a follow-up that the sweep began to work on at `began`. It stays if it was asked for
    /// so lately that this work may not have covered it.
    pub async fn finish(self, follow_up: &FollowUp, began: Time) -> Result<(), Fault> {
        if follow_up.complete_at > began {
            return self.postpone(follow_up, follow_up.complete_at).await;
        }

        let delete = Write::delete(&self.store.lines_table, key_of(follow_up))
            .only_if("completeAt = :read")
            .with(":read", follow_up.complete_at);
        self.store.write(delete).await.map(drop)
    }

    /// A write that changes nothing, and fails if someone has called the follow-up off.
    pub(super) fn unless_called_off(self, follow_up: &FollowUp) -> Write<'a> {
        Changes::default()
            .set("waiting", index_key(follow_up))
            .to(&self.store.lines_table, key_of(follow_up))
            .only_if("attribute_exists(wakeAt)")
    }
}
