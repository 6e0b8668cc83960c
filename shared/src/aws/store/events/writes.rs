//! Storing an event, and adding a webhook to one that is stored.

use serde::{Deserialize, Serialize};
use serde_dynamo::string_set::StringSet;

use super::{
    EventsStore,
    bodies::{EventItem, encode_event},
    event_key, key,
};
use crate::{
    aws::{
        fault::Fault,
        format::LATEST_FORMAT,
        store::{
            calls::Written,
            changes::Changes,
            expression::Write,
            item::{Item, attribute, decode, encode},
        },
    },
    base::{
        ids::{CompanyId, EventId, WebhookId},
        time::Expiry,
    },
    rules::event::{AcceptedEvent, EventSummary},
};

/// The condition under which an item counts as absent.
const IS_ABSENT: &str = "attribute_not_exists(eventKey) OR expiresAt <= :now";

/// The condition under which an event gives its id up to another.
const IS_REPLACEABLE: &str = "attribute_exists(unmatched) AND attribute_not_exists(requestKey)";

/// The outcome of adding an event.
pub enum Stored {
    New,
    /// An event with this id was there first.
    SameId(Box<AcceptedEvent>),
    /// A once-only event, which the event of this id has already covered.
    Repeats(EventId),
}

/// Names the event that came first under a once-only key.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct OnceMarker {
    company_id: CompanyId,
    event_id: EventId,
    expires_at: Expiry,
}

/// The marker that an event takes with its first delivery, if it is a once-only event.
fn once_marker(event: &EventSummary) -> Result<Option<Item>, Fault> {
    let Some(once_key) = &event.once_key else {
        return Ok(None);
    };
    let marker = OnceMarker {
        company_id: event.company_id.clone(),
        event_id: event.event_id.clone(),
        expires_at: event.expires_at,
    };
    encode(&marker, key(&event.company_id, "once", once_key)).map(Some)
}

impl<'a> EventsStore<'a> {
    /// Stores an event, unless its id or its once-only key is held. An unmatched event holds
    /// neither, and is replaced, unless it has a request key.
    pub async fn add(self, accepted: &AcceptedEvent) -> Result<Stored, Fault> {
        let now = accepted.accepted_at;
        let written = match self.adding(accepted)?.as_slice() {
            [only] => {
                let key = event_key(&accepted.event.company_id, &accepted.event.event_id);
                self.store.create_with_others(only, key).await?
            }
            several => self.store.transact(several).await?,
        };
        let stored = match written {
            Written::Done(_) => Stored::New,
            Written::Refused { position: 0, found } => {
                let first: Option<EventItem> = decode(found.unwrap_or_default(), now)?;
                let first = self.with_whole_body(first.ok_or(Fault::Contended)?).await?;
                Stored::SameId(Box::new(first))
            }
            Written::Refused { found, .. } => {
                let marker: Option<OnceMarker> = decode(found.unwrap_or_default(), now)?;
                Stored::Repeats(marker.ok_or(Fault::Contended)?.event_id)
            }
        };

        // An earlier event's ingest may have died just before it wrote its pointer.
        let kept = match &stored {
            Stored::New => Some(accepted),
            Stored::SameId(first) => Some(&**first),
            Stored::Repeats(_) => None,
        };
        if let Some(unmatched) = kept.filter(|kept| kept.is_unmatched()) {
            self.store
                .log()
                .point_to_event(&unmatched.summary())
                .await?;
        }
        Ok(stored)
    }

    /// The writes that store an event, its own first. They are made together, so a marker or a part
    /// never stands for an event that was not stored.
    fn adding(self, accepted: &AcceptedEvent) -> Result<Vec<Write<'a>>, Fault> {
        let table = &self.store.events_table;
        let now = accepted.accepted_at;
        let (mut item, parts) = encode_event(accepted)?;
        if accepted.is_unmatched() {
            item.insert("unmatched".to_owned(), attribute(true));
        }

        // The same id from another source is another event, which must not replace this one.
        let put = Write::put(table, item).with(":now", now.seconds());
        let put = match &accepted.event.source {
            None => put.only_if(format!("{IS_ABSENT} OR ({IS_REPLACEABLE})")),
            Some(source) => put
                .only_if(format!(
                    "{IS_ABSENT} OR ({IS_REPLACEABLE} AND #source = :source)"
                ))
                .with(":source", source),
        };

        let mut writes = vec![put];
        if !accepted.is_unmatched()
            && let Some(marker) = once_marker(&accepted.summary())?
        {
            writes.push(Write::create(table, marker, now));
        }
        writes.extend(parts.into_iter().map(|part| Write::put(table, part)));
        Ok(writes)
    }

    /// Adds to the webhooks that ingest makes deliveries for. It fails if they have changed since
    /// the event was read, or if the event has been erased.
    pub(crate) async fn add_first_recipients(
        self,
        accepted: &mut AcceptedEvent,
        more: Vec<WebhookId>,
    ) -> Result<(), Fault> {
        let read = accepted.webhook_ids.clone();
        accepted.webhook_ids.extend(more);

        let event = &accepted.event;
        let add = Changes::default()
            .set("webhookIds", &accepted.webhook_ids)
            .to(
                &self.store.events_table,
                event_key(&event.company_id, &event.event_id),
            )
            .only_if("webhookIds = :read AND attribute_not_exists(erased)")
            .with(":read", read);
        match self.store.write(add).await? {
            Written::Done(_) => Ok(()),
            Written::Refused { .. } => Err(Fault::Contended),
        }
    }

    /// Adds a webhook to an event's recipients, before a back-fill makes the delivery. So an
    /// erasure either finds that delivery or prevents it. An unmatched event now takes its id.
    ///
    /// False if the event has been erased or replaced, or if another has its once-only key.
    pub async fn add_recipient(
        self,
        event: &EventSummary,
        webhook: &WebhookId,
    ) -> Result<bool, Fault> {
        let table = &self.store.events_table;
        let is_as_read =
            "acceptedAt = :at AND fingerprint = :fingerprint AND attribute_not_exists(erased)";
        let add = Changes::default()
            .set("format", LATEST_FORMAT)
            .remove(&["unmatched"])
            .add("backfilledIds", StringSet(vec![webhook]))
            .to(table, event_key(&event.company_id, &event.event_id))
            .only_if(is_as_read)
            .with(":at", event.accepted_at)
            .with(":fingerprint", &event.fingerprint);

        let mut writes = vec![add];
        if event.unmatched
            && let Some(marker) = once_marker(event)?
        {
            let take_marker = Write::put(table, marker)
                .only_if(format!("{IS_ABSENT} OR eventId = :id"))
                .with(":now", self.store.now().seconds())
                .with(":id", &event.event_id);
            writes.push(take_marker);
        }
        Ok(self.store.transact(&writes).await?.is_done())
    }
}
