//! Decides whether a well-formed event is new, and stores it if so.

use pombo_shared::{
    aws::{fault::Fault, store::events::Stored},
    base::{
        ids::{CompanyId, WebhookId},
        refusal::Refusal,
        text::quoted,
    },
    invalid,
    lambda::batch::ReadOnce,
    rules::event::{AcceptedEvent, Event, EventType},
    services::Services,
};

/// The webhooks that listen to each company and type in this batch.
pub(crate) type Listeners = ReadOnce<(CompanyId, EventType), Vec<WebhookId>>;

pub(crate) enum Acceptance {
    New(AcceptedEvent),
    /// Holds the first event, whose ingest may not have finished.
    Duplicate(Option<AcceptedEvent>),
    Unmatched,
    Refused(Refusal),
}

pub(crate) async fn accept(services: &Services, listeners: &Listeners, event: &Event) -> Result<Acceptance, Fault> {
    let (store, company) = (&services.store, &event.company_id);
    let read_listeners = async {
        let webhooks = store.webhooks(company, Some(&event.event_type)).await?;
        Ok(webhooks.into_iter().filter(|webhook| !webhook.is_deleted()).map(|webhook| webhook.webhook_id).collect())
    };
    let targets = listeners.get((company.clone(), event.event_type.clone()), read_listeners).await?;
    if targets.is_empty() {
        // The id may still have been taken, by another type or before the last webhook was deleted.
        let first = store.event(company, &event.event_id).await?;
        return Ok(first.map_or(Acceptance::Unmatched, |first| compare(event, first)));
    }
    let accepted = event.clone().accept(targets.to_vec(), services.now(), services.settings.retention);
    Ok(match store.add_event(&accepted).await? {
        Stored::New => Acceptance::New(accepted),
        Stored::SameId(first) => compare(event, first),
        Stored::Repeats(first) => {
            Acceptance::Duplicate(store.event(company, &first).await?.filter(|first| !first.erased))
        }
    })
}

fn compare(event: &Event, first: AcceptedEvent) -> Acceptance {
    if first.erased {
        return Acceptance::Duplicate(None);
    }
    if event.fingerprint == first.event.fingerprint {
        return Acceptance::Duplicate(Some(first));
    }
    let (id, at) = (quoted(event.event_id.as_str()), first.accepted_at);
    Acceptance::Refused(
        invalid!("{id} already belongs to a different event, accepted at {at}; a new event needs a new id").about("id"),
    )
}
