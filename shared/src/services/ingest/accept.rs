//! Decides whether a well-formed event is new, and stores it if so.

use crate::{
    aws::{fault::Fault, store::events::Stored},
    base::{refusal::Refusal, text::quoted},
    invalid,
    rules::{
        event::{AcceptedEvent, Event},
        webhook::routes::Routing,
    },
    services::Services,
};

/// What became of a well-formed event.
pub(super) enum Acceptance {
    /// It is stored. It may be unmatched.
    New(AcceptedEvent),
    /// It repeats an earlier event. Holds that one, whose ingest may not have finished, or its
    /// tombstone. `None` if a once-only event repeats one that is gone.
    Duplicate(Option<AcceptedEvent>),
    /// No webhook wants it, and such events are not kept.
    NotKept,
    /// A different event has its id.
    Refused(Refusal),
}

/// How one try to store an event ended.
enum StoreOutcome {
    Decided(Acceptance),
    /// This earlier event has the same id.
    IdTaken(AcceptedEvent),
}

/// What ingest knows of an event before it stores it.
pub(super) struct Admission<'a> {
    pub(super) routing: &'a Routing,
    /// Whether a webhook wants it, or the settings keep it all the same.
    pub(super) is_kept: bool,
    /// Whether this very message may have been ingested in part.
    pub(super) is_retry: bool,
}

/// Stores the event if it is new, and is to be kept.
pub(super) async fn accept(
    services: &Services,
    event: &Event,
    admission: &Admission<'_>,
) -> Result<Acceptance, Fault> {
    let mut outcome = try_to_store(services, event, admission).await?;

    // Two sources may use one id. The later event is then stored under an id that names its source.
    if let StoreOutcome::IdTaken(first) = &outcome
        && let Some(renamed) = event.apart_from(&first.event)
    {
        outcome = try_to_store(services, &renamed, admission).await?;
    }

    match outcome {
        StoreOutcome::Decided(acceptance) => Ok(acceptance),
        StoreOutcome::IdTaken(first) if first.is_unmatched() && !admission.is_kept => {
            Ok(Acceptance::NotKept)
        }
        StoreOutcome::IdTaken(first) => Ok(duplicate_or_refused(event, first)),
    }
}

async fn try_to_store(
    services: &Services,
    event: &Event,
    admission: &Admission<'_>,
) -> Result<StoreOutcome, Fault> {
    let events = services.store.events();
    let company = &event.company_id;

    if !admission.is_kept {
        // The id may still have been taken, by another type or before the last webhook was deleted.
        // Only a retry needs the consistent read, to see what its own first run has just stored.
        let first = if admission.is_retry {
            events.get(company, &event.event_id).await?
        } else {
            events
                .get_eventually_consistent(company, &event.event_id)
                .await?
        };
        return Ok(match first {
            Some(first) => StoreOutcome::IdTaken(first),
            None => StoreOutcome::Decided(Acceptance::NotKept),
        });
    }

    let routing = admission.routing;
    let accepted = event.clone().accept(
        routing.targets.clone(),
        services.now(),
        services.settings.retention,
    );
    let accepted = AcceptedEvent {
        filtered_ids: routing.filtered.clone(),
        too_costly_ids: routing.too_costly.clone(),
        other_channel_ids: routing.other_channel.clone(),
        ..accepted
    };
    match events.add(&accepted).await? {
        Stored::New => Ok(StoreOutcome::Decided(Acceptance::New(accepted))),
        Stored::SameId(first) => Ok(StoreOutcome::IdTaken(*first)),
        Stored::Repeats(first_id) => {
            let first = events.get(company, &first_id).await?;
            let first = first.filter(|first| !first.erased);
            Ok(StoreOutcome::Decided(Acceptance::Duplicate(first)))
        }
    }
}

/// Judges an event whose id `first` has taken: it is a duplicate unless the two differ.
fn duplicate_or_refused(event: &Event, first: AcceptedEvent) -> Acceptance {
    // With a request key the caller judges, once the first event's ingest is sure to be finished.
    // Otherwise a producer could be told that an event is there which has no deliveries.
    if event.request_key.is_some() || first.erased || event.fingerprint == first.event.fingerprint {
        return Acceptance::Duplicate(Some(first));
    }

    let id = quoted(event.event_id.as_str());
    let at = first.accepted_at;
    let refusal = invalid!(
        "{id} already belongs to a different event, accepted at {at}; a new event needs a new id"
    );
    Acceptance::Refused(refusal.about("id"))
}
