//! Reads the deliveries whose attempts a bulk resend or a back-fill awaits.

use futures::future::try_join_all;
use pombo_shared::{
    aws::fault::Fault,
    rules::{delivery::Delivery, job::queued::Awaited},
    services::Services,
};

/// Pairs each with its delivery, which is absent if that has expired or been erased.
pub(crate) async fn with_deliveries(
    services: &Services,
    awaited: Vec<Awaited>,
) -> Result<Vec<(Awaited, Option<Delivery>)>, Fault> {
    let store = services.store.deliveries();
    let reads = awaited
        .iter()
        .map(|it| store.get(&it.company_id, &it.delivery_id));
    let deliveries = try_join_all(reads).await?;
    Ok(awaited.into_iter().zip(deliveries).collect())
}
