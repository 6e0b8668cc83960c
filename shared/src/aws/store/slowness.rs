//! The marks of slow webhooks, and of a company that has several.

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};

use super::{
    calls::Written,
    changes::Changes,
    expression::Write,
    health::HealthStore,
    item::{attribute, encode},
    lines::company_key,
    webhooks::webhook_item_key,
};
use crate::{
    aws::fault::Fault,
    base::{
        ids::CompanyId,
        time::{Expiry, Time},
    },
    rules::webhook::{
        Webhook,
        limits::{LONGEST_PENALTY, SLOW_PENALTY},
    },
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SlowCompany {
    until: Time,
    expires_at: Expiry,
}

impl HealthStore<'_> {
    /// Adds one attempt's penalty. True if the webhook had no mark.
    pub async fn note_slow_attempt(self, webhook: &Webhook) -> Result<bool, Fault> {
        let (now, key) = (
            self.store.now(),
            webhook_item_key(&webhook.company_id, &webhook.webhook_id),
        );
        let add =
            Write::update(&self.store.webhooks_table, key, "SET slowUntil = if_not_exists(slowUntil, :now) + :penalty")
                .only_if("attribute_exists(webhookId) AND (attribute_not_exists(slowUntil) OR slowUntil < :latest)")
                .with(":now", now.millis())
                .with(":penalty", SLOW_PENALTY.as_secs() * 1000)
                .with(":latest", (now + LONGEST_PENALTY - SLOW_PENALTY).millis());
        let Written::Done(Some(item)) = self.store.write(add).await? else {
            return Ok(false);
        };
        Ok(item.get("slowUntil") == Some(&attribute((now + SLOW_PENALTY).millis())))
    }

    /// Marks each of a company's webhooks that has no mark, and any that it creates before `until`.
    pub async fn note_slow_company(
        self,
        company: &CompanyId,
        webhooks: &[Webhook],
        until: Time,
    ) -> Result<(), Fault> {
        let item = encode(
            &SlowCompany {
                until,
                expires_at: Expiry::at(until),
            },
            company_key(company, "slow"),
        )?;
        let note = self.store.write(Write::put(&self.store.lines_table, item));
        futures::try_join!(self.mark_unmarked(webhooks, until), note).map(drop)
    }

    /// A mark that is there already stays as it is.
    pub async fn mark_unmarked(self, webhooks: &[Webhook], until: Time) -> Result<(), Fault> {
        let unmarked = webhooks
            .iter()
            .filter(|webhook| !webhook.is_deleted() && webhook.health.slow_until.is_none());
        let marks = unmarked.map(|webhook| {
            let mark = self.store.webhooks().changing(
                webhook,
                Changes::default().set_if_absent("slowUntil", until.millis()),
            );
            self.store
                .write(mark.only_if("attribute_exists(webhookId)"))
        });
        try_join_all(marks.collect::<Vec<_>>()).await.map(drop)
    }

    pub(crate) async fn company_slow_until(
        self,
        company: &CompanyId,
    ) -> Result<Option<Time>, Fault> {
        Ok(self
            .store
            .get(&self.store.lines_table, company_key(company, "slow"))
            .await?
            .map(|slow: SlowCompany| slow.until))
    }

    /// Does nothing if another slow attempt has come since it was read.
    pub async fn unmark_slow(self, webhook: &Webhook) -> Result<(), Fault> {
        let unmark = self
            .store
            .webhooks()
            .changing(webhook, Changes::default().remove(&["slowUntil"]));
        self.store
            .write(
                unmark
                    .only_if("slowUntil = :read")
                    .with(":read", webhook.health.slow_until),
            )
            .await
            .map(drop)
    }
}
