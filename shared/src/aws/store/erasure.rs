//! Deletes all that a company has in a table, expired or not.

use std::collections::HashMap;

use futures::future::try_join_all;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    Slice, certificates,
    companies::CompaniesStore,
    expression::Write,
    item::{Item, texts},
    reads::Query,
    tokens,
};
use crate::{
    aws::fault::Fault,
    base::{ids::CompanyId, position::Position},
    rules::job::plan::Table,
};

/// An attribute of any item. Only text and the names of a map's fields are read, so that a damaged
/// body cannot stop an erasure.
#[derive(Deserialize)]
#[serde(untagged)]
enum Attribute {
    Text(String),
    Fields(HashMap<String, IgnoredAny>),
    Other(IgnoredAny),
}

type Attributes = HashMap<String, Attribute>;

impl CompaniesStore<'_> {
    /// Deletes one slice of a company's items in a table. Returns where to go on, if the table has
    /// more.
    pub async fn erase_slice(
        self,
        company: &CompanyId,
        table: Table,
        start: Option<Position>,
    ) -> Result<Option<Position>, Fault> {
        let (name, key_names): (_, &[&str]) = match table {
            Table::Tokens => (&self.store.lines_table, &["lineKey", "place"]),
            Table::Webhooks | Table::Certificates => {
                (&self.store.webhooks_table, &["companyId", "webhookId"])
            }
            Table::Accounts => (&self.store.accounts_table, &["companyId", "itemId"]),
            Table::Deliveries => (&self.store.deliveries_table, &["webhookKey", "deliveryId"]),
            Table::Events => (&self.store.events_table, &["eventKey"]),
            Table::Finished => return Ok(None),
        };
        let of_company = |condition: &'static str, value: String| {
            Query::new(name, condition)
                .with(":company", value)
                .including_expired()
        };
        let query = match table {
            Table::Certificates => {
                of_company("companyId = :company", certificates::partition(company))
            }
            Table::Tokens => of_company("lineKey = :company", tokens::partition(company)),
            _ => of_company("companyId = :company", company.to_string()),
        };
        let slice: Slice<Attributes> = match table {
            // Only these two have no partition that is all of a company.
            Table::Deliveries | Table::Events => self.store.scan(&query, start).await?,
            _ => self.store.query(&query, start, Some(500)).await?,
        };

        let mut deletes = Vec::new();
        for item in &slice.items {
            if table == Table::Accounts && records_erasure(item) {
                continue;
            }
            let delete = Write::delete(name, key_of(item, key_names));
            deletes.push(self.store.write(delete));
        }
        try_join_all(deletes).await?;
        Ok(slice.next)
    }
}

fn key_of(item: &Attributes, key_names: &[&str]) -> Item {
    let mut key = Item::new();
    for name in key_names {
        key.extend(texts([(*name, &text(item, name))]));
    }
    key
}

/// The text of an attribute, which is empty if the item has no such text.
fn text<'a>(item: &'a Attributes, name: &str) -> &'a str {
    match item.get(name) {
        Some(Attribute::Text(text)) => text,
        _ => "",
    }
}

/// Whether the item is the company's tombstone or an erasure's own job. Those stay, and hold
/// nothing but the company's id.
fn records_erasure(item: &Attributes) -> bool {
    let is_tombstone = text(item, "itemId").starts_with("company#");
    let is_erasure_job = match item.get("plan") {
        Some(Attribute::Fields(plan)) => plan.contains_key("eraseCompany"),
        _ => false,
    };
    is_tombstone || is_erasure_job
}
