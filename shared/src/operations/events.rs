//! A company's log of events.

use futures::future::try_join_all;
use serde::Serialize;

use super::{
    argument_types::{ExternalId, PeriodEnd},
    caller::Caller,
    command::commands,
    deliveries::check_type,
    error::Result,
    page::{self, Page, Paging},
    traces::unknown_event,
};
use crate::{
    aws::store::log::Search,
    base::{
        ids::{DeliveryId, EventId},
        time::Time,
    },
    rules::{
        delivery::log_filter::LogFilter,
        event::{Channels, EventType, OrderingKey, logged::LoggedEvent},
    },
};

/// The most rows that one page reads.
const READ_BUDGET: usize = 2000;

commands! {
    /// Lists events, newest first: those that made deliveries, the unmatched and the refused.
    ListEvents {
        event_type: Option<EventType>,
        /// Finds its events at once, however old they are.
        external_id: Option<ExternalId>,
        from: Option<Time>,
        to: Option<PeriodEnd>,
        ..paging: Paging,
    } -> Page<LoggedEvent>,
    access: Reader, scope: OneCompany, example: {"externalId": "INV-77"};

    /// Shows an event and its body.
    GetEvent { event_id: EventId } -> EventWithBody,
    access: Reader, scope: OneCompany, example: {"eventId": "EVENT_ID"};
}

#[derive(Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventWithBody {
    pub event: LoggedEvent,
    /// The text that webhooks get. Null for an event that was not kept, such as a refused one.
    pub body: Option<String>,
    pub channels: Channels,
    #[schema(value_type = Option<String>)]
    pub ordering_key: Option<OrderingKey>,
}

/// The cursor with which `listEvents` goes on after this event, for a caller that cuts a page.
pub fn cursor_after(event: &LoggedEvent) -> String {
    page::encode(&DeliveryId::place_of_event(event.accepted_at, &event.id))
}

impl ListEvents {
    async fn run(self, caller: &Caller<'_>) -> Result<Page<LoggedEvent>> {
        let filter = LogFilter {
            event_type: self.event_type,
            external_id: self.external_id.map(|id| id.0),
            from: self.from,
            to: self.to.map(|end| end.0),
            ..LogFilter::default()
        };
        filter.check_period()?;
        check_type(filter.event_type.as_ref(), caller.services).await?;

        // An external id that is too common for the index is common enough to be met in the log.
        if let Some(external_id) = &filter.external_id
            && let Some(page) = page_of_index(caller, external_id, &filter, &self.paging).await?
        {
            return Ok(page);
        }
        page_of_log(caller, &filter, &self.paging).await
    }
}

/// A page of the events with an external id. `None` if it has too many to be found this way.
async fn page_of_index(
    caller: &Caller<'_>,
    external_id: &str,
    filter: &LogFilter,
    paging: &Paging,
) -> Result<Option<Page<LoggedEvent>>> {
    let store = caller.services.store.events();
    let after: Option<DeliveryId> = paging.after()?;
    let Some(mut entries) = store.with_external_id(&caller.company, external_id).await? else {
        return Ok(None);
    };

    let [low, high] = filter.id_bounds();
    let high = after.map_or(high.clone(), |after| after.min(high));
    entries.retain(|entry| {
        (&low..&high).contains(&&entry.place()) && filter.takes_type(entry.event_type.as_ref())
    });
    let mut cursor = None;
    if entries.len() > paging.limit() {
        entries.truncate(paging.limit());
        cursor = entries.last().map(|last| page::encode(&last.place()));
    }

    let reads = entries
        .iter()
        .map(|entry| store.at_entry(&caller.company, entry));
    let events = try_join_all(reads).await?.into_iter().flatten();
    let items = events.filter(|event| filter.lists(event)).collect();
    Ok(Some(Page { items, cursor }))
}

/// Reads the log, newest first, until the page is full or the budget of rows is spent.
async fn page_of_log(
    caller: &Caller<'_>,
    filter: &LogFilter,
    paging: &Paging,
) -> Result<Page<LoggedEvent>> {
    let search = Search {
        company: &caller.company,
        filter,
        newest_first: true,
        after: paging.after()?,
        expected: paging.limit(),
    };
    let mut log = caller.services.store.log().open_events(search).await?;

    let mut items = Vec::new();
    let mut rows_read = 0;
    let mut last_place = None;
    while let Some(step) = log.next().await? {
        // A full page reads on to the next event, so that only one with more behind has a cursor.
        let is_one_too_many = items.len() == paging.limit() && step.event.is_some();
        if is_one_too_many || rows_read >= READ_BUDGET {
            let cursor = Some(page::encode(&last_place));
            return Ok(Page { items, cursor });
        }
        rows_read += step.cost;
        last_place = Some(step.place);
        items.extend(step.event);
    }
    Ok(Page {
        items,
        cursor: None,
    })
}

impl GetEvent {
    async fn run(self, caller: &Caller<'_>) -> Result<EventWithBody> {
        let store = caller.services.store.events();
        let id = &caller.id_as_stored(self.event_id).await?;
        if let Some(kept) = store.get(&caller.company, id).await?
            && !kept.erased
        {
            return Ok(EventWithBody {
                event: kept.summary().into(),
                body: Some(kept.event.body),
                channels: kept.event.channels,
                ordering_key: kept.event.ordering_key,
            });
        }

        match store.trace(&caller.company, id).await? {
            Some(trace) => Ok(EventWithBody {
                event: trace.into(),
                body: None,
                channels: Channels::default(),
                ordering_key: None,
            }),
            None => Err(unknown_event(caller, id)),
        }
    }
}
