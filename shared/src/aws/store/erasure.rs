//! Deletes all that a company has in a table, expired or not.

use std::collections::HashMap;

use futures::future::try_join_all;
use serde::{Deserialize, de::IgnoredAny};

use super::{Slice, companies::CompaniesStore, expression::Write, item::texts, reads::Query};
use crate::{
    aws::fault::Fault,
    base::{ids::CompanyId, position::Position},
    rules::job::plan::Table,
};

/// Only what is text or a plan is read, so that a damaged body cannot stop an erasure.
#[derive(Deserialize)]
#[serde(untagged)]
enum Attribute {
    Text(String),
    Fields(HashMap<String, IgnoredAny>),
    Other(IgnoredAny),
}

type Attributes = HashMap<String, Attribute>;

impl CompaniesStore<'_> {
    /// Returns where to go on, if the table has more.
    pub async fn erase_slice(
        self,
        company: &CompanyId,
        table: Table,
        start: Option<Position>,
    ) -> Result<Option<Position>, Fault> {
        let (name, key_names): (_, &[&str]) = match table {
            Table::Webhooks => (&self.store.webhooks_table, &["companyId", "webhookId"]),
            Table::Accounts => (&self.store.accounts_table, &["companyId", "itemId"]),
            Table::Deliveries => (&self.store.deliveries_table, &["webhookKey", "deliveryId"]),
            Table::Events => (&self.store.events_table, &["eventKey"]),
            Table::Finished => return Ok(None),
        };
        let mut query = Query::new(name, None, "companyId = :company").with(":company", company);
        query.finds_expired = true;
        let slice: Slice<Attributes> = match table {
            Table::Webhooks | Table::Accounts => self.store.query(&query, start, Some(500)).await?,
            _ => self.store.scan(&query, start).await?,
        };
        let deletes = slice
            .items
            .iter()
            .filter(|item| table != Table::Accounts || !records_erasure(item))
            .map(|item| {
                let key = key_names
                    .iter()
                    .flat_map(|name| texts([(*name, &text(item, name))]));
                self.store.write(Write::delete(name, key.collect()))
            });
        try_join_all(deletes.collect::<Vec<_>>()).await?;
        Ok(slice.next)
    }
}

fn text<'a>(item: &'a Attributes, name: &str) -> &'a str {
    if let Some(Attribute::Text(text)) = item.get(name) {
        text
    } else {
        ""
    }
}

/// The tombstone and the erasure's own job stay. They hold nothing but the company's id.
fn records_erasure(item: &Attributes) -> bool {
    text(item, "itemId").starts_with("company#")
        || matches!(item.get("plan"), Some(Attribute::Fields(plan)) if plan.contains_key("eraseCompany"))
}
