//! Searching a company's log of deliveries.

use serde_json::json;

use super::requests::ListDeliveries;
use crate::{
    aws::store::log::Search,
    base::ids::DeliveryId,
    operations::{
        caller::Caller,
        error::Result,
        page::{self, Page, Paging},
        views::DeliveryView,
    },
    rules::{
        delivery::log_filter::{LogFilter, Statuses},
        event::EventType,
    },
    services::Services,
};

/// The most rows that one page reads. It bounds the time and cost of a page whose filter matches
/// little, or whose period has expired.
const READ_BUDGET: usize = 2000;

impl ListDeliveries {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<Page<DeliveryView>> {
        let missed = self.missed == Some(true);
        let status = if missed {
            Statuses::of_failures(self.status)?
        } else {
            self.status.unwrap_or_default()
        };
        let mut filter = LogFilter {
            status,
            event_type: self.event_type,
            event_id: self.event_id,
            external_id: self.external_id.map(|id| id.0),
            ordering_key: self.ordering_key,
            from: self.from,
            to: self.to.map(|end| end.0),
            missed,
            shadow: caller.sees_shadow_deliveries(),
            ..LogFilter::default()
        };

        filter.check_period()?;
        check_type(filter.event_type.as_ref(), caller.services).await?;
        if let Some(id) = &self.webhook_id {
            filter.webhook_id = Some(caller.webhook_or_tombstone(id).await?.webhook_id);
        }
        read_log_page(caller, &filter, &self.paging).await
    }
}

/// The cursor with which `listDeliveries` starts at this delivery, for a caller that cuts a page.
pub fn cursor_at(delivery: &DeliveryId) -> String {
    page::encode(&delivery.just_after())
}

/// Reads the log, newest first, until the page is full or the budget of rows is spent.
async fn read_log_page(
    caller: &Caller<'_>,
    filter: &LogFilter,
    paging: &Paging,
) -> Result<Page<DeliveryView>> {
    let search = Search {
        company: &caller.company,
        filter,
        newest_first: true,
        after: paging.after()?,
        expected: paging.limit(),
    };
    let mut log = caller.services.store.log().open(search).await?;

    let mut items = Vec::new();
    let mut rows_read = 0;
    let mut bytes = 0;
    let mut last_place = None;
    while let Some(step) = log.next().await? {
        // This is checked after a read, so that only a page with more behind it has a cursor.
        if items.len() == paging.limit() || rows_read >= READ_BUDGET || bytes > page::MAX_BYTES {
            let cursor = Some(page::encode(&last_place));
            return Ok(Page { items, cursor });
        }
        rows_read += step.cost;
        last_place = Some(step.place);

        if let Some(delivery) = step.delivery
            && log.matches(&delivery)
        {
            let webhook = log.webhook_of(&delivery);
            let view = DeliveryView::new(delivery, webhook, caller);
            bytes += json!(view).to_string().len();
            items.push(view);
        }
    }
    Ok(Page {
        items,
        cursor: None,
    })
}

/// Refuses a type to search for if it is a likely misspelling. Any other passes, since a type that
/// is no longer registered may still be in the log.
pub(crate) async fn check_type(name: Option<&EventType>, services: &Services) -> Result<()> {
    let Some(name) = name else { return Ok(()) };
    let catalogue = &services.catalogue().await?.catalogue;
    match catalogue.resolve(name) {
        Err(refusal) if catalogue.near_miss(name).is_some() => {
            Err(refusal.about("eventType").into())
        }
        _ => Ok(()),
    }
}
