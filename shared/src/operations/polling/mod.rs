//! Polling, for a receiver that has no public address.
//!
//! A polled webhook's line is a mailbox. Deliver leaves a ticket there for each piece of work, a
//! poll reads the oldest, and its cursor names exactly those. It is no position in time, so a
//! ticket that is written late is never passed over.

mod confirm;
mod page;

use indexmap::IndexMap;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    caller::{Caller, Forbidden, Role},
    command::commands,
    error::Result,
    page::Paging,
};
use crate::{
    base::{
        ids::{DeliveryId, WebhookId, WebhookRef},
        refusal::Reason,
    },
    operations::error::Error,
    reasons,
    rules::webhook::Webhook,
};

commands! {
    /// Confirms the page whose cursor is given, and gives the oldest deliveries that are not
    /// confirmed.
    PollWebhook { webhook_id: WebhookRef, ..paging: Paging, } -> Polled,
    access: Poller, scope: OneCompany, example: {"webhookId": "wh_ID"};
}

reasons! {
    enum BadPoll {
        NotPolled: Conflict =>
            "este webhook não é por consulta", "this webhook's destination is not poll";
    }
}

#[derive(Serialize, ToSchema)]
pub struct Polled {
    pub items: Vec<PolledDelivery>,
    /// Pass it to confirm these items. Null if there are none.
    pub cursor: Option<String>,
}

/// A delivery, signed as a POST would be.
#[derive(Serialize, ToSchema)]
pub struct PolledDelivery {
    pub id: DeliveryId,
    #[schema(value_type = std::collections::BTreeMap<String, String>)]
    pub headers: IndexMap<String, String>,
    pub body: String,
}

impl PollWebhook {
    async fn run(self, caller: &Caller<'_>) -> Result<Polled> {
        // A poll gives valid signatures and ends deliveries, which a reader may not.
        match &caller.polled_webhook {
            Some(own) => caller.check_names(own, &self.webhook_id).await?,
            None => caller.require(Role::Manager)?,
        }
        let webhook = caller.polled(&self.webhook_id).await?;

        if let Some(places) = self.paging.after()? {
            confirm::confirm(caller.services, &webhook, places).await?;
        }
        page::oldest(caller.services, &webhook, self.paging.limit()).await
    }
}

impl Caller<'_> {
    /// Refuses any name but one of a poller's own webhook. It tells nothing of the others.
    async fn check_names(&self, own: &WebhookId, named: &WebhookRef) -> Result<()> {
        if named.as_str() == own.as_str() {
            return Ok(());
        }
        match self.live_webhook(named).await {
            Ok(webhook) if webhook.webhook_id == *own => Ok(()),
            Ok(_) | Err(Error::Refused(_)) => Err(Forbidden::PollOnly.into()),
            Err(fault) => Err(fault),
        }
    }

    /// Reads a webhook, and refuses one that is not polled.
    pub(super) async fn polled(&self, id: &WebhookRef) -> Result<Webhook> {
        let webhook = self.live_webhook(id).await?;
        if webhook.is_polled() {
            Ok(webhook)
        } else {
            Err(BadPoll::NotPolled.about("webhookId").into())
        }
    }
}
