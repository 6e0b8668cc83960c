//! Erasure makes two passes. The second catches what a function that was already running wrote
//! after the first.

use std::time::Duration;

use futures::future::try_join_all;
use pombo_shared::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, DeliveryId, EventId},
        position::Position,
        time::Expiry,
    },
    rules::job::plan::Table,
    services::Services,
};

use crate::Round;

/// The wait before the second pass, which is longer than any function that creates items can live.
/// Deliver lives longer, but only changes items that exist.
pub const BETWEEN_PASSES: Duration = Duration::from_secs(65);
const SLICES_PER_ROUND: usize = 8;

/// Makes one whole pass of an event's erasure: its body, and then its deliveries.
pub(crate) async fn event(
    services: &Services,
    company: &CompanyId,
    event: &EventId,
    is_second_pass: &mut bool,
) -> Result<Round, Fault> {
    if let Some(tombstone) = services.store.events().erase(company, event).await? {
        let deliveries: Vec<_> = tombstone.delivery_ids().collect();
        let deletes = deliveries.iter().map(|id| {
            delete_delivery(services, company, id, tombstone.expires_at, *is_second_pass)
        });
        try_join_all(deletes).await?;
    }
    Ok(end_pass(services, is_second_pass))
}

/// Deletes a delivery. If it holds up a key, the next of that key goes.
async fn delete_delivery(
    services: &Services,
    company: &CompanyId,
    id: &DeliveryId,
    expires_at: Expiry,
    is_second_pass: bool,
) -> Result<(), Fault> {
    let deliveries = services.store.deliveries();
    let delivery = deliveries.get(company, id).await?;
    let Some(ordered) = delivery.filter(|delivery| delivery.order.is_some()) else {
        return deliveries.delete(company, id, expires_at).await;
    };

    // Its POST may be under way, and the next must not overlap it.
    if ordered.claimed_until.is_some() && !is_second_pass {
        return Ok(());
    }
    deliveries.delete(company, id, expires_at).await?;
    services.queues.send(&ordered.first_step()).await
}

/// Erases the next few slices of a company, and moves `table` and `position` on.
pub(crate) async fn company(
    services: &Services,
    company: &CompanyId,
    table: &mut Table,
    position: &mut Option<Position>,
    is_second_pass: &mut bool,
) -> Result<Round, Fault> {
    for _ in 0..SLICES_PER_ROUND {
        if *table == Table::Finished {
            *table = Table::Webhooks;
            return Ok(end_pass(services, is_second_pass));
        }
        *position = services
            .store
            .companies()
            .erase_slice(company, *table, position.take())
            .await?;
        if position.is_none() {
            *table = table.next();
        }
    }
    Ok(Round::again_at(services.now()))
}

/// Ends the job after its second pass, and otherwise sets the time for that pass.
fn end_pass(services: &Services, is_second_pass: &mut bool) -> Round {
    if *is_second_pass {
        return Round::last();
    }
    *is_second_pass = true;
    Round::again_at(services.now() + BETWEEN_PASSES)
}
