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

/// The mark on a company whose new webhooks count as slow from the start.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SlowCompany {
    until: Time,
    expires_at: Expiry,
}

impl HealthStore<'_> {
    /// Extends a webhook's mark of slowness by one attempt's penalty, up to the longest. True if
    /// the webhook had no mark.
    pub async fn note_slow_attempt(self, webhook: &Webhook) -> Result<bool, Fault> {
        let now = self.store.now();
        let key = webhook_item_key(&webhook.company_id, &webhook.webhook_id);
        let expression = "SET slowUntil = if_not_exists(slowUntil, :now) + :penalty";
        let has_room = "attribute_exists(webhookId) \
            AND (attribute_not_exists(slowUntil) OR slowUntil < :latest)";
        let extend = Write::update(&self.store.webhooks_table, key, expression)
            .only_if(has_room)
            .with(":now", now.millis())
            .with(":penalty", SLOW_PENALTY.as_secs() * 1000)
            .with(":latest", (now + LONGEST_PENALTY - SLOW_PENALTY).millis());

        let Written::Done(Some(item)) = self.store.write(extend).await? else {
            return Ok(false);
        };
        let first_mark = attribute((now + SLOW_PENALTY).millis());
        Ok(item.get("slowUntil") == Some(&first_mark))
    }

    /// Marks each of a company's webhooks that has no mark, and any that it creates before `until`.
    pub async fn note_slow_company(
        self,
        company: &CompanyId,
        webhooks: &[Webhook],
        until: Time,
    ) -> Result<(), Fault> {
        let mark = SlowCompany {
            until,
            expires_at: Expiry::at(until),
        };
        let item = encode(&mark, company_key(company, "slow"))?;
        let note = self.store.write(Write::put(&self.store.lines_table, item));
        futures::try_join!(self.mark_unmarked(webhooks, until), note).map(drop)
    }

    /// Marks webhooks as slow until then. A mark that is there already stays as it is.
    pub async fn mark_unmarked(self, webhooks: &[Webhook], until: Time) -> Result<(), Fault> {
        let mut writes = Vec::new();
        for webhook in webhooks {
            if webhook.is_deleted() || webhook.health.slow_until.is_some() {
                continue;
            }
            let changes = Changes::default().set_if_absent("slowUntil", until.millis());
            let mark = self
                .store
                .webhooks()
                .changing(webhook, changes)
                .only_if("attribute_exists(webhookId)");
            writes.push(self.store.write(mark));
        }
        try_join_all(writes).await.map(drop)
    }

    /// Reads until when the company's new webhooks count as slow.
    pub(crate) async fn company_slow_until(
        self,
        company: &CompanyId,
    ) -> Result<Option<Time>, Fault> {
        let key = company_key(company, "slow");
        let mark: Option<SlowCompany> = self.store.get(&self.store.lines_table, key).await?;
        Ok(mark.map(|mark| mark.until))
    }

    /// Removes a webhook's mark. Does nothing if another slow attempt has come since it was read.
    pub async fn unmark_slow(self, webhook: &Webhook) -> Result<(), Fault> {
        let unmark = self
            .store
            .webhooks()
            .changing(webhook, Changes::default().remove(&["slowUntil"]))
            .only_if("slowUntil = :read")
            .with(":read", webhook.health.slow_until);
        self.store.write(unmark).await.map(drop)
    }
}
