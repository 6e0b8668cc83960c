//! Reads and signs the oldest deliveries of a polled webhook.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use serde_json::json;

use super::{Polled, PolledDelivery, confirm::settle};
use crate::{
    aws::fault::Fault,
    operations::{error::Result, page},
    rules::{
        delivery::{Delivery, request::Sending},
        line::Ticket,
        webhook::Webhook,
    },
    services::Services,
};

/// A page ends before it passes this size as JSON. Lambda escapes a reply once more, which may
/// double it, and takes 6 MB. One item is always under this.
const MAX_PAGE_BYTES: usize = 2_500_000;
/// How many bodies are read at once. Each may be 1 MiB.
const READ_AT_ONCE: usize = 8;
/// How often one poll reads the line again, if it has found only spent tickets.
const MAX_READS: usize = 5;

/// A ticket whose work is still to be done, with what it asks for.
struct Waiting<'a> {
    ticket: &'a Ticket,
    delivery: Delivery,
    body: String,
}

pub(super) async fn oldest(services: &Services, webhook: &Webhook, limit: usize) -> Result<Polled> {
    let lines = services.store.lines();
    for _ in 0..MAX_READS {
        let head = lines
            .first_tickets(&webhook.company_id, &webhook.webhook_id, limit)
            .await?;
        // A paused webhook keeps its tickets, and gives out only tests.
        let mut tickets = head.items;
        tickets.retain(|ticket| ticket.work.waits_for_poller(webhook));
        if tickets.is_empty() {
            break;
        }

        let page = page_of(services, webhook, &tickets).await?;
        if !page.items.is_empty() {
            return Ok(page);
        }
    }
    Ok(Polled {
        items: Vec::new(),
        cursor: None,
    })
}

/// Signs the deliveries of as many of these tickets as fit a page.
async fn page_of(services: &Services, webhook: &Webhook, tickets: &[Ticket]) -> Result<Polled> {
    let settings = &services.settings;
    let credentials = services.keyring.open(webhook).await?;
    let scheme = settings
        .schemes
        .for_secret(webhook.settings.signing, &credentials.secret)?;

    let mut items = Vec::new();
    let mut places = Vec::new();
    let mut ids_in_page = BTreeSet::new();
    let mut bytes = 0;
    'page: for some in tickets.chunks(READ_AT_ONCE) {
        let reads = some.iter().map(|ticket| read_or_remove(services, ticket));
        for waiting in try_join_all(reads).await?.into_iter().flatten() {
            // A second resend waits for the next page, where it has the next attempt's number.
            if !ids_in_page.insert(waiting.delivery.delivery_id.clone()) {
                continue;
            }
            let sending = Sending {
                destination: &webhook.settings.destination,
                scheme,
                credentials: &credentials,
                user_agent: &settings.user_agent,
                body: &waiting.body,
            };
            let item = PolledDelivery {
                headers: waiting.delivery.request_headers(sending, services.now())?.0,
                id: waiting.delivery.delivery_id,
                body: waiting.body,
            };
            bytes += json!(item).to_string().len();
            if bytes > MAX_PAGE_BYTES && !items.is_empty() {
                break 'page;
            }
            items.push(item);
            places.push(&waiting.ticket.place);
        }
    }
    Ok(Polled {
        items,
        cursor: Some(page::encode(&places)),
    })
}

/// Reads what a ticket asks for. A spent ticket is removed, and gives `None`.
async fn read_or_remove<'a>(
    services: &Services,
    ticket: &'a Ticket,
) -> Result<Option<Waiting<'a>>, Fault> {
    let work = &ticket.work;
    let store = &services.store;
    let (delivery, body) = futures::try_join!(
        store.deliveries().get(&work.company_id, &work.delivery_id),
        store.events().body(&work.company_id, &work.event_id)
    )?;

    if let (Some(delivery), Some(body)) = (delivery, body)
        && !delivery.has_done(&work.task)
        && !delivery.is_needless(&work.task)
    {
        return Ok(Some(Waiting {
            ticket,
            delivery,
            body,
        }));
    }

    // A job waits until the delivery says that its resend was dealt with.
    let skipped = |delivery: &Delivery| {
        let id = work
            .task
            .resend_id()
            .filter(|_| !delivery.has_done(&work.task))?;
        let mut skipped = delivery.clone();
        skipped.skip_resend(id);
        Some(skipped)
    };
    settle(services, ticket, skipped).await?;
    Ok(None)
}
