//! Records that a poller has taken a page.

use futures::future::try_join_all;

use crate::{
    aws::{fault::Fault, store::until_saved},
    operations::{error::Result, page::bad_cursor},
    rules::{
        delivery::{Delivery, DeliveryStatus, attempt::Attempt, work::Task},
        line::Ticket,
        webhook::{
            Webhook,
            outcome::{AttemptOutcome, Taker},
        },
    },
    services::{Services, metrics::Metric},
};

/// As many as a page can have.
const MAX_PLACES: usize = 200;
/// No ticket's place is longer.
const MAX_PLACE_BYTES: usize = 200;

/// Marks as delivered the work of each of these tickets that is still in the line. So a repeat, as
/// after a lost reply, changes nothing.
pub(super) async fn confirm(
    services: &Services,
    webhook: &Webhook,
    places: Vec<String>,
) -> Result<()> {
    let of_the_webhook = webhook.webhook_id.as_str().trim_start_matches("wh");
    let is_its_place =
        |place: &String| place.len() <= MAX_PLACE_BYTES && place.contains(of_the_webhook);
    if places.len() > MAX_PLACES || !places.iter().all(is_its_place) {
        return Err(bad_cursor().into());
    }

    let confirms = places.iter().map(|place| async move {
        let lines = services.store.lines();
        let ticket = lines
            .ticket(&webhook.company_id, &webhook.webhook_id, place)
            .await?;
        match ticket {
            Some(ticket) => confirm_one(services, webhook, &ticket).await,
            None => Ok(()),
        }
    });
    try_join_all(confirms).await?;
    Ok(())
}

async fn confirm_one(services: &Services, webhook: &Webhook, ticket: &Ticket) -> Result<(), Fault> {
    let task = &ticket.work.task;
    let taken = |delivery: &Delivery| {
        if delivery.status == DeliveryStatus::Delivered && delivery.has_done(task) {
            return None;
        }
        let mut taken = delivery.clone();
        taken.record(task, attempt(services, webhook, delivery, task), None);
        Some(taken)
    };
    if settle(services, ticket, taken).await? {
        services.metrics.count(Metric::AttemptSucceeded);
    }
    Ok(())
}

/// Stores what `change` makes of a ticket's delivery, if anything, and then removes the ticket.
/// Returns whether there was a change.
pub(super) async fn settle(
    services: &Services,
    ticket: &Ticket,
    change: impl Fn(&Delivery) -> Option<Delivery>,
) -> Result<bool, Fault> {
    let work = &ticket.work;
    let deliveries = services.store.deliveries();
    let has_changed = until_saved(|| async {
        let read = deliveries.get(&work.company_id, &work.delivery_id).await?;
        let Some((read, changed)) = read.as_ref().and_then(|read| Some((read, change(read)?)))
        else {
            return Ok(Some(false));
        };
        Ok::<_, Fault>(deliveries.replace(read, &changed).await?.then_some(true))
    })
    .await?;

    services.store.lines().remove_ticket(ticket).await?;
    Ok(has_changed)
}

fn attempt(services: &Services, webhook: &Webhook, delivery: &Delivery, task: &Task) -> Attempt {
    Attempt {
        number: delivery.next_attempt_number(),
        trigger: delivery.trigger(task),
        started_at: services.now(),
        duration_ms: 0,
        url: webhook.settings.destination.to_string(),
        outcome: AttemptOutcome::TakenBy(Taker::Poller),
        response: None,
        resend_id: task.resend_id().cloned(),
        // The page was signed at a time that is not known here, so its headers cannot be shown.
        signing: None,
        header_names: Vec::new(),
    }
}
