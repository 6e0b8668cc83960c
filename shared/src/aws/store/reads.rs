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

/// Bounds the work that one slice of a scan can ask of its caller.
const SCANNED_AT_ONCE: i32 = 500;

/// Of 1 MB each. Far above what the limits on a company allow, and above what one could store before it had them.
const MAX_PAGES: usize = 64;

fn key_at(position: Position) -> Item {
    position
        .0
        .into_iter()
        .map(|(name, value)| (name, AttributeValue::S(value)))
        .collect()
}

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
    pub next: Option<Position>,
}

impl<T> Slice<T> {
    /// For a read of the accounts table: the id of the item at which it stopped.
    pub(crate) fn last_id(&self) -> Option<&str> {
        Some(self.next.as_ref()?.0.get("itemId")?.split_once('#')?.1)
    }
}

#[derive(Clone)]
pub(super) struct Query<'a> {
    table: &'a str,
    index: Option<&'a str>,
    condition: &'a str,
    values: Values,
    pub(super) is_descending: bool,
    pub(super) finds_expired: bool,
}

impl<'a> Query<'a> {
    pub(super) fn new(table: &'a str, index: Option<&'a str>, condition: &'a str) -> Self {
        Self {
            table,
            index,
            condition,
            values: Values::default(),
            is_descending: false,
            finds_expired: false,
        }
    }

    pub(super) fn with(mut self, placeholder: &str, value: impl Serialize) -> Self {
        self.values.set(placeholder, value);
        self
    }
}

impl Store {
    pub(super) async fn get<T: DeserializeOwned>(
        &self,
        table: &str,
        key: Item,
    ) -> Result<Option<T>, Fault> {
        self.get_as(table, key, true).await
    }

    /// A read that is not consistent costs half, and may be a second behind.
    pub(super) async fn get_as<T: DeserializeOwned>(
        &self,
        table: &str,
        key: Item,
        is_consistent: bool,
    ) -> Result<Option<T>, Fault> {
        let _permit = self.calls.acquire().await;
        let request = self
            .client()
            .get_item()
            .table_name(table)
            .set_key(Some(key))
            .consistent_read(is_consistent);
        let reply = send_get(request).await?;
        reply.item.map_or(Ok(None), |item| decode(item, self.now()))
    }

    pub(super) async fn query<T: DeserializeOwned>(
        &self,
        query: &Query<'_>,
        start: Option<Position>,
        limit: Option<usize>,
    ) -> Result<Slice<T>, Fault> {
        let _permit = self.calls.acquire().await;
        let request = (self.client().query())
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

    pub(super) async fn query_all<T: DeserializeOwned>(
        &self,
        query: &Query<'_>,
    ) -> Result<Vec<T>, Fault> {
        let (mut all, mut start) = (Vec::new(), None);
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

    /// The items of a company's account whose ids start with `prefix`.
    pub(super) fn account_query(&self, company: &impl Display, prefix: impl Display) -> Query<'_> {
        Query::new(
            &self.accounts_table,
            None,
            "companyId = :company AND begins_with(itemId, :prefix)",
        )
        .with(":company", company.to_string())
        .with(":prefix", prefix.to_string())
    }

    /// Of a kind whose ids sort by time.
    pub(super) async fn newest_first<T: DeserializeOwned>(
        &self,
        owner: &str,
        kind: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Slice<T>, Fault> {
        let query = Query {
            is_descending: true,
            ..self.account_query(&owner, format!("{kind}#"))
        };
        self.query(
            &query,
            after.map(|id| position_of(account_key(&owner, kind, id))),
            Some(limit),
        )
        .await
    }

    /// For erasure and the operator's repairs alone: it costs the whole table. The query's condition is the filter.
    pub(super) async fn scan<T: DeserializeOwned>(
        &self,
        filter: &Query<'_>,
        start: Option<Position>,
    ) -> Result<Slice<T>, Fault> {
        let request = (self.client().scan())
            .table_name(filter.table)
            .consistent_read(true)
            .limit(SCANNED_AT_ONCE)
            .filter_expression(filter.condition)
            .set_expression_attribute_values(filter.values.0.clone())
            .set_exclusive_start_key(start.map(key_at));
        let reply = send_scan(request).await?;
        self.slice(filter, reply.items, reply.last_evaluated_key)
    }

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
