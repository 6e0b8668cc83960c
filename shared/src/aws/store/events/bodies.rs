//! How a body is stored: in its event's item, or in parts beside it if it is too large for that.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_dynamodb::types::AttributeValue;
use futures::future::{join_all, try_join_all};
use serde::{Deserialize, Serialize};

use super::{EventsStore, event_key, key};
use crate::{
    aws::{
        fault::Fault,
        store::item::{Item, attribute, encode},
    },
    base::{
        ids::{CompanyId, EventId},
        time::{Expiry, Time},
    },
    rules::event::{AcceptedEvent, packing},
};

/// The most bytes of a body, compressed or not, in one item. That leaves room under DynamoDB's
/// 400 KB for the ids of all a company's webhooks.
const MAX_BYTES_IN_AN_ITEM: usize = 300 * 1024;
/// How many parts the largest body has.
const MAX_PARTS: usize = 4;

/// An event's item as it is read.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct EventItem {
    #[serde(flatten)]
    accepted: AcceptedEvent,
    /// If this is not zero, the item's own body is empty.
    #[serde(default)]
    body_parts: usize,
}

/// One part of a large body. Its time and fingerprint tell it from a part of another event that had
/// the same id.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    company_id: CompanyId,
    accepted_at: Time,
    fingerprint: String,
    #[serde(deserialize_with = "packing::text_or_packed")]
    body: String,
    expires_at: Expiry,
}

fn part_key(company: &CompanyId, id: &EventId, number: usize) -> Item {
    key(company, &format!("part{number}"), id.as_str())
}

/// The key of every part that an event with this id can have left.
pub(super) fn all_part_keys(company: &CompanyId, id: &EventId) -> impl Iterator<Item = Item> {
    (0..MAX_PARTS).map(move |number| part_key(company, id, number))
}

/// Encodes an event. Returns its own item, and one for each part of its body.
pub(super) fn encode_event(accepted: &AcceptedEvent) -> Result<(Item, Vec<Item>), Fault> {
    let event = &accepted.event;
    let mut item = encode(accepted, event_key(&event.company_id, &event.event_id))?;
    if pack_body(&mut item, &event.body) <= MAX_BYTES_IN_AN_ITEM {
        return Ok((item, Vec::new()));
    }

    let mut parts = Vec::new();
    let mut rest = event.body.as_str();
    while !rest.is_empty() {
        let (text, after) = rest.split_at(rest.floor_char_boundary(MAX_BYTES_IN_AN_ITEM));
        let part = Part {
            company_id: event.company_id.clone(),
            accepted_at: accepted.accepted_at,
            fingerprint: event.fingerprint.clone(),
            body: text.to_owned(),
            expires_at: accepted.expires_at,
        };
        let key = part_key(&event.company_id, &event.event_id, parts.len());
        let mut part_item = encode(&part, key)?;
        pack_body(&mut part_item, text);
        parts.push(part_item);
        rest = after;
    }
    item.insert("body".to_owned(), attribute(""));
    item.insert("bodyParts".to_owned(), attribute(parts.len()));
    Ok((item, parts))
}

/// Replaces an item's body with a zstd frame, if that is worth it. Returns its size as stored.
fn pack_body(item: &mut Item, body: &str) -> usize {
    let Some(frame) = packing::packed(body) else {
        return body.len();
    };
    let size = frame.len();
    item.insert("body".to_owned(), AttributeValue::B(frame.into()));
    size
}

impl EventsStore<'_> {
    /// Reads the body of each of these events, in order, as `body` would. It takes one call for
    /// those that have no parts, and reads an event that is named twice only once.
    pub async fn bodies(
        self,
        company: &CompanyId,
        ids: &[EventId],
    ) -> Result<Vec<Result<Option<String>, Fault>>, Fault> {
        let distinct = BTreeSet::from_iter(ids);
        let keys: Vec<_> = distinct.iter().map(|id| event_key(company, id)).collect();
        let items = self.store.get_each(&self.store.events_table, &keys).await?;

        let reads = items.into_iter().map(|item| async move {
            let Some(item) = item? else {
                return Ok(None);
            };
            let accepted = self.with_whole_body(item).await?;
            Ok((!accepted.erased).then_some(accepted.event.body))
        });
        let bodies: BTreeMap<_, _> = distinct.into_iter().zip(join_all(reads).await).collect();
        Ok(ids.iter().map(|id| bodies[id].clone()).collect())
    }

    /// Reads the parts of the item's body, if it has any, and joins them.
    pub(super) async fn with_whole_body(self, item: EventItem) -> Result<AcceptedEvent, Fault> {
        let mut accepted = item.accepted;
        let event = &accepted.event;
        let reads = (0..item.body_parts).map(|number| {
            let key = part_key(&event.company_id, &event.event_id, number);
            self.store.get::<Part>(&self.store.events_table, key)
        });

        for part in try_join_all(reads).await? {
            let is_its_own = |part: &Part| {
                part.accepted_at == accepted.accepted_at
                    && part.fingerprint == accepted.event.fingerprint
            };
            let Some(part) = part.filter(is_its_own) else {
                let cause = "a part of it is missing, or has just been replaced or erased";
                return Err(Fault::unreadable("a large body", cause));
            };
            accepted.event.body += &part.body;
        }
        Ok(accepted)
    }
}
