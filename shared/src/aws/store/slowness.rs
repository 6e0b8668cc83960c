//! The marks of slow webhooks, and of a company that has several.

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};

use super::{
    Store,
    calls::Written,
    changes::Changes,
    expression::Write,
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

impl Store {
    /// Adds one attempt's penalty. True if the webhook had no mark.
    pub async fn note_slow_attempt(&self, webhook: &Webhook) -> Result<bool, Fault> {
        let (now, key) = (self.now(), webhook_item_key(&webhook.company_id, &webhook.webhook_id));
        let add = Write::update(&self.webhooks, key, "SET slowUntil = if_not_exists(slowUntil, :now) + :penalty")
            .only_if("attribute_exists(webhookId) AND (attribute_not_exists(slowUntil) OR slowUntil < :latest)")
            .with(":now", now.millis())
            .with(":penalty", SLOW_PENALTY.as_secs() * 1000)
            .with(":latest", (now + LONGEST_PENALTY - SLOW_PENALTY).millis());
        let Written::Done(Some(item)) = self.write(add).await? else { return Ok(false) };
        Ok(item.get("slowUntil") == Some(&attribute((now + SLOW_PENALTY).millis())))
    }

    /// Marks each of a company's webhooks that has no mark, and any that it creates before `until`.
    pub async fn note_slow_company(&self, company: &CompanyId, webhooks: &[Webhook], until: Time) -> Result<(), Fault> {
        let item = encode(&SlowCompany { until, expires_at: Expiry::at(until) }, company_key(company, "slow"))?;
        let note = self.write(Write::put(&self.lines, item));
        futures::try_join!(self.mark_unmarked(webhooks, until), note).map(drop)
    }

    /// A mark that is there already stays as it is.
    pub async fn mark_unmarked(&self, webhooks: &[Webhook], until: Time) -> Result<(), Fault> {
        let unmarked = webhooks.iter().filter(|webhook| !webhook.is_deleted() && webhook.health.slow_until.is_none());
        let marks = unmarked.map(|webhook| {
            let mark = self.change_webhook(webhook, Changes::default().set_if_absent("slowUntil", until.millis()));
            self.write(mark.only_if("attribute_exists(webhookId)"))
        });
        try_join_all(marks.collect::<Vec<_>>()).await.map(drop)
    }

    pub(crate) async fn company_slow_until(&self, company: &CompanyId) -> Result<Option<Time>, Fault> {
        Ok(self.get(&self.lines, company_key(company, "slow")).await?.map(|slow: SlowCompany| slow.until))
    }

    /// Does nothing if another slow attempt has come since it was read.
    pub async fn pardon(&self, webhook: &Webhook) -> Result<(), Fault> {
        let unmark = self.change_webhook(webhook, Changes::default().remove(&["slowUntil"]));
        self.write(unmark.only_if("slowUntil = :read").with(":read", webhook.health.slow_until)).await.map(drop)
    }
}
