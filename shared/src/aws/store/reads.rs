//! Reads from DynamoDB. They are consistent unless they say otherwise, or are of an index.

use std::fmt::Display;

use aws_sdk_dynamodb::{
    operation::{
        get_item::{GetItemOutput, builders::GetItemFluentBuilder},
        query::{QueryOutput, builders::QueryFluentBuilder},
        scan::{ScanOutput, builders::ScanFluentBuilder},
    },
    types::AttributeValue,
};
use futures::future::BoxFuture;
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Store,
    expression::{Values, names},
    item::{Item, account_key, decode, decode_all},
};
use crate::{
    aws::fault::Fault,
    base::{position::Position, time::Time},
};

/// How many items one slice of a scan reads. It bounds the work that the slice asks of its caller.
const SCANNED_AT_ONCE: i32 = 500;

/// The most pages, of 1 MB each, that `query_all` reads. That is far above what the limits on a
/// company allow, and above what one could store before it had them.
const MAX_PAGES: usize = 64;

/// The key from which a read goes on.
fn key_at(position: Position) -> Item {
    position
        .0
        .into_iter()
        .map(|(name, value)| (name, AttributeValue::S(value)))
        .collect()
}

/// The position from which a read goes on after the item with this key.
pub(super) fn position_of(key: Item) -> Position {
    Position(
        key.into_iter()
            .filter_map(|(name, value)| Some((name, value.as_s().ok()?.clone())))
            .collect(),
    )
}

/// Part of a long read. It may be empty although more follows.
pub struct Slice<T> {
    pub items: Vec<T>,
    /// Where the read goes on. `None` at its end.
    pub next: Option<Position>,
}

impl<T> Slice<T> {
    /// For a read of the accounts table: the id of the item at which it stopped.
    pub(crate) fn last_id(&self) -> Option<&str> {
        let item_id = self.next.as_ref()?.0.get("itemId")?;
        let (_kind, id) = item_id.split_once('#')?;
        Some(id)
    }
}

/// How fresh a read must be.
#[derive(PartialEq, Eq)]
pub(super) enum Consistency {
    /// It sees every write that has returned.
    Strong,
    /// It costs half, and may be a second behind.
    Eventual,
}

/// What to read from a table or an index. In a scan, the condition is the filter.
#[derive(Clone)]
pub(super) struct Query<'a> {
    table: &'a str,
    index: Option<&'a str>,
    condition: &'a str,
    values: Values,
    is_descending: bool,
    finds_expired: bool,
}

impl<'a> Query<'a> {
    /// A query of the table itself, in ascending order, which leaves out expired items.
    pub(super) fn new(table: &'a str, condition: &'a str) -> Self {
        Self {
            table,
            index: None,
            condition,
            values: Values::default(),
            is_descending: false,
            finds_expired: false,
        }
    }

    /// A query of one of the table's indexes, which may lag behind it.
    pub(super) fn of_index(table: &'a str, index: &'a str, condition: &'a str) -> Self {
        Self {
            index: Some(index),
            ..Self::new(table, condition)
        }
    }

    pub(super) fn descending(mut self) -> Self {
        self.is_descending = true;
        self
    }

    /// Also returns the items that have expired, but that TTL has yet to delete.
    pub(super) fn including_expired(mut self) -> Self {
        self.finds_expired = true;
        self
    }

    /// Binds a value to a `:placeholder` of the condition.
    pub(super) fn with(mut self, placeholder: &str, value: impl Serialize) -> Self {
        self.values.set(placeholder, value);
        self
    }
}

impl Store {
    /// Reads one item. `None` if it is absent or has expired.
    pub(super) async fn get<T: DeserializeOwned>(
        &self,
        table: &str,
        key: Item,
    ) -> Result<Option<T>, Fault> {
        self.get_with(table, key, Consistency::Strong).await
    }

    /// Reads one item, with a choice of consistency.
    pub(super) async fn get_with<T: DeserializeOwned>(
        &self,
        table: &str,
        key: Item,
        consistency: Consistency,
    ) -> Result<Option<T>, Fault> {
        let request = self.client().get_item();
        let request = request.consistent_read(consistency == Consistency::Strong);
        self.send_for_item(request, table, key).await
    }

    /// Reads only these attributes of an item, joined by commas. It is billed as the whole item is,
    /// but takes less time and memory.
    pub(super) async fn get_attributes<T: DeserializeOwned>(
        &self,
        table: &str,
        key: Item,
        attributes: &str,
    ) -> Result<Option<T>, Fault> {
        let projection = format!("#format, expiresAt, {attributes}");
        let request = self
            .client()
            .get_item()
            .consistent_read(true)
            .set_expression_attribute_names(names(&projection))
            .projection_expression(projection);
        self.send_for_item(request, table, key).await
    }

    async fn send_for_item<T: DeserializeOwned>(
        &self,
        request: GetItemFluentBuilder,
        table: &str,
        key: Item,
    ) -> Result<Option<T>, Fault> {
        let _permit = self.calls.acquire().await;
        let reply = send_get(request.table_name(table).set_key(Some(key))).await?;
        match reply.item {
            Some(item) => decode(item, self.now()),
            None => Ok(None),
        }
    }

    /// Reads one page of a query, of at most `limit` items.
    pub(super) async fn query<T: DeserializeOwned>(
        &self,
        query: &Query<'_>,
        start: Option<Position>,
        limit: Option<usize>,
    ) -> Result<Slice<T>, Fault> {
        let _permit = self.calls.acquire().await;
        let request = self
            .client()
            .query()
            .table_name(query.table)
            .set_index_name(query.index.map(str::to_owned))
            .consistent_read(query.index.is_none())
            .key_condition_expression(query.condition)
            .set_expression_attribute_names(names(query.condition))
            .set_expression_attribute_values(query.values.0.clone())
            .scan_index_forward(!query.is_descending)
            .set_limit(limit.and_then(|limit| limit.try_into().ok()))
            .set_exclusive_start_key(start.map(key_at));
        let reply = send_query(request).await?;
        self.slice(query, reply.items, reply.last_evaluated_key)
    }

    /// Reads every page of a query whose result should be short.
    pub(super) async fn query_all<T: DeserializeOwned>(
        &self,
        query: &Query<'_>,
    ) -> Result<Vec<T>, Fault> {
        let mut all = Vec::new();
        let mut start = None;
        for _ in 0..MAX_PAGES {
            let slice = self.query(query, start, None).await?;
            all.extend(slice.items);
            start = slice.next;
            if start.is_none() {
                return Ok(all);
            }
        }
        Err(Fault::TooManyPages)
    }

    /// A query for those of a company's items in the accounts table whose ids start with `prefix`.
    pub(super) fn account_query(&self, company: &impl Display, prefix: impl Display) -> Query<'_> {
        Query::new(
            &self.accounts_table,
            "companyId = :company AND begins_with(itemId, :prefix)",
        )
        .with(":company", company.to_string())
        .with(":prefix", prefix.to_string())
    }

    /// Reads a page of the accounts table, newest first, for a kind of item whose ids sort by time.
    pub(super) async fn newest_first<T: DeserializeOwned>(
        &self,
        owner: &str,
        kind: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Slice<T>, Fault> {
        let query = self.account_query(&owner, format!("{kind}#")).descending();
        let start = after.map(|id| position_of(account_key(&owner, kind, id)));
        self.query(&query, start, Some(limit)).await
    }

    /// Reads one slice of a whole table, or 1 MB of a sparse index. A scan costs all that it passes
    /// over, so that of a table is for erasure and the operator's repairs alone.
    pub(super) async fn scan<T: DeserializeOwned>(
        &self,
        filter: &Query<'_>,
        start: Option<Position>,
    ) -> Result<Slice<T>, Fault> {
        let _permit = self.calls.acquire().await;
        let request = self
            .client()
            .scan()
            .table_name(filter.table)
            .set_index_name(filter.index.map(str::to_owned))
            .consistent_read(filter.index.is_none())
            .set_limit(filter.index.is_none().then_some(SCANNED_AT_ONCE))
            .filter_expression(filter.condition)
            .set_expression_attribute_names(names(filter.condition))
            .set_expression_attribute_values(filter.values.0.clone())
            .set_exclusive_start_key(start.map(key_at));
        let reply = send_scan(request).await?;
        self.slice(filter, reply.items, reply.last_evaluated_key)
    }

    /// Decodes the reply to a query or a scan.
    fn slice<T: DeserializeOwned>(
        &self,
        query: &Query,
        items: Option<Vec<Item>>,
        last_key: Option<Item>,
    ) -> Result<Slice<T>, Fault> {
        let now = if query.finds_expired {
            Time::from_millis(0)
        } else {
            self.now()
        };
        Ok(Slice {
            items: decode_all(items.unwrap_or_default(), now)?,
            next: last_key.map(position_of),
        })
    }
}

// These three box the SDK's futures, for the reason given at `Store::write`.

fn send_get(request: GetItemFluentBuilder) -> BoxFuture<'static, Result<GetItemOutput, Fault>> {
    Box::pin(async {
        request
            .send()
            .await
            .map_err(|error| Fault::aws("GetItem", &error))
    })
}

fn send_query(request: QueryFluentBuilder) -> BoxFuture<'static, Result<QueryOutput, Fault>> {
    Box::pin(async {
        request
            .send()
            .await
            .map_err(|error| Fault::aws("Query", &error))
    })
}

fn send_scan(request: ScanFluentBuilder) -> BoxFuture<'static, Result<ScanOutput, Fault>> {
    Box::pin(async {
        request
            .send()
            .await
            .map_err(|error| Fault::aws("Scan", &error))
    })
}
