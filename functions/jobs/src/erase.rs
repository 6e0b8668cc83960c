//! Erasure makes two passes. The second catches what a function that was already running wrote after the first.

use std::time::Duration;

use futures::future::try_join_all;
use pombo_shared::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, EventId},
        position::Position,
    },
    rules::job::plan::Table,
    services::Services,
};

use crate::Round;

/// Longer than any function that creates items can live. Deliver lives longer, but only changes items that exist.
const BETWEEN_PASSES: Duration = Duration::from_secs(65);
const SLICES_PER_ROUND: usize = 8;

pub(crate) async fn event(
    services: &Services,
    company: &CompanyId,
    event: &EventId,
    is_second_pass: &mut bool,
) -> Result<Round, Fault> {
    if let Some(tombstone) = services.store.events().erase(company, event).await? {
        let deliveries: Vec<_> = tombstone.delivery_ids().collect();
        let deletes = deliveries.iter().map(|id| {
            services
                .store
                .deliveries()
                .delete(company, id, tombstone.expires_at)
        });
        try_join_all(deletes).await?;
    }
    Ok(end_pass(services, is_second_pass))
}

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
    Ok(Round {
        next_at: Some(services.now()),
        ..Round::default()
    })
}

fn end_pass(services: &Services, is_second_pass: &mut bool) -> Round {
    let was_second = std::mem::replace(is_second_pass, true);
    Round {
        next_at: (!was_second).then(|| services.now() + BETWEEN_PASSES),
        ..Round::default()
    }
}
