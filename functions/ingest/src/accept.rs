//! Decides whether a well-formed event is new, and stores it if so.

use pombo_shared::{
    aws::{fault::Fault, store::events::Stored},
    base::{refusal::Refusal, text::quoted},
    invalid,
    rules::{
        event::{AcceptedEvent, Event},
        webhook::routes::Routing,
    },
    services::Services,
};

pub(crate) enum Acceptance {
    New(AcceptedEvent),
    /// Holds the first event, whose ingest may not have finished.
    Duplicate(Option<AcceptedEvent>),
    Unmatched,
    Refused(Refusal),
}

/// `is_retry` says that this very message may have been ingested in part.
pub(crate) async fn accept(
    services: &Services,
    event: &Event,
    routing: &Routing,
    is_retry: bool,
) -> Result<Acceptance, Fault> {
    let mut stored = store(services, event, routing, is_retry).await?;
    if let Err(first) = &stored
        && let Some(apart) = event.apart_from(&first.event)
    {
        stored = store(services, &apart, routing, is_retry).await?;
    }
    Ok(stored.unwrap_or_else(|first| compare(event, first)))
}

/// The inner error is the event that has this one's id already.
async fn store(
    services: &Services,
    event: &Event,
    routing: &Routing,
    is_retry: bool,
) -> Result<Result<Acceptance, AcceptedEvent>, Fault> {
    let (store, company, id) = (&services.store, &event.company_id, &event.event_id);
    if routing.targets.is_empty() {
        // The id may still have been taken, by another type or before the last webhook was deleted.
        let first = if is_retry {
            store.events().get(company, id).await?
        } else {
            store.events().get_settled(company, id).await?
        };
        return Ok(first.map_or(Ok(Acceptance::Unmatched), Err));
    }
    let accepted = event.clone().accept(
        routing.targets.clone(),
        services.now(),
        services.settings.retention,
    );
    let accepted = AcceptedEvent {
        filtered_ids: routing.filtered.clone(),
        too_costly_ids: routing.too_costly.clone(),
        ..accepted
    };
    Ok(match store.events().add(&accepted).await? {
        Stored::New => Ok(Acceptance::New(accepted)),
        Stored::SameId(first) => Err(*first),
        Stored::Repeats(first) => Ok(Acceptance::Duplicate(
            store
                .events()
                .get(company, &first)
                .await?
                .filter(|first| !first.erased),
        )),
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
