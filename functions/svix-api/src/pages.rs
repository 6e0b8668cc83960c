//! Svix's pages, made of Pombo's.

use pombo_shared::{
    base::refusal::Refusal,
    invalid,
    operations::{argument_types::Count, error::Result, page::Page},
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{input::Fields, reply::Reply};

/// The most items that one of Pombo's pages has.
const LARGEST_PAGE: usize = 200;

/// The most of Pombo's pages that go into one of Svix's. After that it is short, and not `done`.
pub(crate) const MAX_READS: usize = 10;

/// A page ends early past this size. Lambda replies with at most 6 MB, and JSON inside JSON grows.
pub(crate) const MAX_PAGE_BYTES: usize = 1_500_000;

/// The page that a request asks for.
pub(crate) struct Wanted {
    pub(crate) limit: usize,
    pub(crate) iterator: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SvixPage<T> {
    data: Vec<T>,
    iterator: Option<String>,
    /// Pombo's lists cannot be read backwards.
    prev_iterator: Option<String>,
    done: bool,
}

impl Wanted {
    pub(crate) fn of(query: &mut Fields) -> Result<Self, Refusal> {
        let limit: Count<50, 250> = query.take("limit")?;
        Ok(Self {
            limit: limit.0 as usize,
            iterator: query.take("iterator")?,
        })
    }

    /// Reads Pombo's pages until the wanted one is full. `read` gets `{limit, cursor}`, and may
    /// leave items out. Backends often read one page alone, so a short one could pass for all.
    pub(crate) async fn fill<T, Read: Future<Output = Result<Page<T>>>>(
        &self,
        read: impl Fn(Value) -> Read,
    ) -> Result<Page<T>> {
        let mut whole = Page {
            items: Vec::new(),
            cursor: self.iterator.clone(),
        };
        for _ in 0..MAX_READS {
            let limit = LARGEST_PAGE.min(self.limit - whole.items.len());
            let part = read(json!({"limit": limit, "cursor": whole.cursor})).await?;
            whole.items.extend(part.items);
            whole.cursor = part.cursor;
            if whole.cursor.is_none() || whole.items.len() >= self.limit {
                break;
            }
        }
        Ok(whole)
    }

    /// The wanted page of a list that has been read whole. An iterator is the `id` of an item.
    pub(crate) fn cut<T>(
        &self,
        all: Vec<T>,
        id: impl Fn(&T) -> String,
        is_descending: bool,
    ) -> Page<T> {
        let mut items = all;
        items.sort_by_cached_key(&id);
        if is_descending {
            items.reverse();
        }
        match &self.iterator {
            Some(last) if is_descending => items.retain(|item| id(item) < *last),
            Some(last) => items.retain(|item| id(item) > *last),
            None => {}
        }

        let has_more = items.len() > self.limit;
        items.truncate(self.limit);
        let cursor = items.last().filter(|_| has_more).map(id);
        Page { items, cursor }
    }
}

/// Reads `order`, if it is given.
pub(crate) fn take_is_descending(query: &mut Fields) -> Result<Option<bool>, Refusal> {
    // Python's client writes the name of its enum before the value.
    let order = query
        .take::<Option<String>>("order")?
        .map(|it| it.to_lowercase());
    match order
        .as_deref()
        .map(|it| it.trim_start_matches("ordering."))
    {
        None => Ok(None),
        Some("ascending") => Ok(Some(false)),
        Some("descending") => Ok(Some(true)),
        Some(_) => Err(query.refuse("order", invalid!("must be ascending or descending"))),
    }
}

/// The reply with a page, and with each item in Svix's shape.
pub(crate) fn reply<T, Shown: Serialize>(page: Page<T>, show: impl FnMut(T) -> Shown) -> Reply {
    Reply::ok(&SvixPage {
        data: page.items.into_iter().map(show).collect(),
        done: page.cursor.is_none(),
        iterator: page.cursor,
        prev_iterator: None,
    })
}
