//! Each day's counted deliveries, of one webhook or of all, in the accounts table.
//!
//! They only save reading the log again. Those of format 2, under `stats#`, are left to expire.

use super::{
    Store,
    expression::Write,
    item::{account_key, encode},
    reads::Query,
};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, WebhookId},
        time::Time,
    },
    rules::delivery::stats::Rollup,
};

fn item_id(webhook: Option<&WebhookId>, day: Time) -> String {
    format!("{}#{day}", webhook.map_or("*", WebhookId::as_str))
}

/// Kept counts of deliveries, and the marks that make them void.
#[derive(Clone, Copy)]
pub struct StatsStore<'a> {
    pub(super) store: &'a Store,
}

impl StatsStore<'_> {
    /// Reads the rollups of the days from `first` to `last`, oldest first. With no `webhook`, they
    /// are those of the whole company.
    pub(crate) async fn rollups(
        self,
        company: &CompanyId,
        webhook: Option<&WebhookId>,
        [first, last]: [Time; 2],
    ) -> Result<Vec<Rollup>, Fault> {
        let [first, last] = [first, last].map(|day| format!("counts#{}", item_id(webhook, day)));
        let condition = "companyId = :company AND itemId BETWEEN :first AND :last";
        let query = Query::new(&self.store.accounts_table, condition)
            .with(":company", company)
            .with(":first", first)
            .with(":last", last);
        self.store.query_all(&query).await
    }

    /// Stores a day's rollup, with no condition. Each is right as far as it goes, so of two that
    /// race either may stay.
    pub(crate) async fn save_rollup(
        self,
        company: &CompanyId,
        webhook: Option<&WebhookId>,
        rollup: &Rollup,
    ) -> Result<(), Fault> {
        let key = account_key(company, "counts", item_id(webhook, rollup.day));
        self.store
            .write(Write::put(&self.store.accounts_table, encode(rollup, key)?))
            .await
            .map(drop)
    }
}
