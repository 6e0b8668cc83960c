//! Reading and replaying refused events.

use futures::future::try_join_all;
use serde::Serialize;
use serde_json::json;

use super::{
    caller::{AnyCompany, Caller},
    command::commands,
    error::{Error, Result},
    page::{self, Limit, Page},
    traces::TraceEvent,
};
use crate::{
    aws::queues::rejected::RejectedEvent,
    base::{
        refusal::Reason,
        text::{Quoted, quoted},
    },
    reasons,
    rules::event::{Event, intake::Arrival},
    services::{Services, catalogue::ReadEvent, in_series::in_series_by_key},
};

commands! {
    /// Shows refused events with their reasons, and leaves them on the rejected queue.
    ListRejected { limit: Limit } -> Page<RejectedEvent>,
    access: Operator, scope: AnyCompany, example: {};

    /// Moves refused events back to the queue that they came from, unchanged.
    ReplayRejected { limit: Limit } -> Replayed,
    access: Operator, scope: AnyCompany, example: {};

    /// Deletes one refused event for good.
    DiscardRejected { message_id: String } -> Discarded,
    access: Operator, scope: AnyCompany,
    example: {"messageId": "MESSAGE_ID"};
}

/// The most bytes of events that a replay or a discard holds in memory.
const MAX_REPLAYED_BYTES: usize = 32 << 20;
/// How many events are sent back at once. Each is in memory a few more times while it is sent.
const REPLAYED_AT_ONCE: usize = 5;

/// The most events that a discard reads to find its own, since a queue cannot be searched.
const MAX_SEARCHED: usize = 1000;

reasons! {
    enum NotRejected {
        Unseen { id: Quoted, count: usize }: NotFound =>
            "{id} não está entre os {count} eventos que a fila entregou",
            "{id} is not among the {count} events that the queue handed over";
    }
}

#[derive(Serialize)]
pub struct Discarded {
    discarded: RejectedEvent,
}

#[derive(Serialize)]
pub struct Replayed {
    replayed: usize,
}

impl ListRejected {
    /// A queue has no cursor, so this is one page of what SQS hands over first. The events stay on
    /// the queue.
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<RejectedEvent>> {
        let queues = &caller.services.queues;
        let limit = self.limit.0 as usize;
        let taken = queues.take_rejected(limit, page::MAX_BYTES, None).await?;
        let returns: Vec<_> = taken.iter().map(|event| queues.put_back(event)).collect();
        try_join_all(returns).await?;

        let mut items = Vec::new();
        let mut bytes = 0;
        for event in taken {
            if bytes >= page::MAX_BYTES {
                break;
            }
            // Escapes count: they can double an event.
            bytes += json!(event).to_string().len();
            items.push(with_reason(caller.services, event).await?);
        }
        Ok(Page {
            items,
            cursor: None,
        })
    }
}

impl ReplayRejected {
    /// Takes them all before it sends any, so one that is refused again is not replayed in a loop.
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Replayed> {
        let queues = &caller.services.queues;
        let limit = self.limit.0 as usize;
        let events = queues
            .take_rejected(limit, MAX_REPLAYED_BYTES, None)
            .await?;

        // Every replay runs to its end before the first fault is returned.
        let mut outcomes = Vec::new();
        for some in events.chunks(REPLAYED_AT_ONCE) {
            let replays: Vec<_> = some
                .iter()
                .map(|event| (event.group.as_ref(), queues.replay(event)))
                .collect();
            outcomes.extend(in_series_by_key(replays).await);
        }
        for outcome in outcomes {
            outcome?;
        }
        Ok(Replayed {
            replayed: events.len(),
        })
    }
}

impl DiscardRejected {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Discarded> {
        let queues = &caller.services.queues;
        let id = self.message_id.trim();
        let mut taken = queues
            .take_rejected(MAX_SEARCHED, MAX_REPLAYED_BYTES, Some(id))
            .await?;
        let index = taken
            .iter()
            .position(|event| event.message_id.as_deref() == Some(id));
        let found = index.map(|index| taken.remove(index));

        let returns: Vec<_> = taken.iter().map(|event| queues.put_back(event)).collect();
        try_join_all(returns).await?;

        let Some(discarded) = found else {
            let unseen = NotRejected::Unseen {
                id: quoted(id),
                count: taken.len(),
            };
            return Err(unseen.about("messageId").into());
        };
        let discarded = with_reason(caller.services, discarded).await?;
        queues.discard(&discarded).await?;
        Ok(Discarded { discarded })
    }
}

/// Fills in the reason of an event that left no room for one, by checking the event again.
async fn with_reason(services: &Services, mut event: RejectedEvent) -> Result<RejectedEvent> {
    if event.reason.is_some() {
        return Ok(event);
    }

    let arrival = Arrival {
        message_id: event.message_id.as_deref().unwrap_or_default(),
        sent_at: services.now().timestamp(),
    };
    let reason = match services.read_event(&event.body, arrival).await? {
        ReadEvent::Refused(refusal) => Some(refusal.to_string()),
        // Its id was taken, or the catalogue has changed since.
        ReadEvent::Valid(valid) => traced_reason(services, valid).await?,
    };
    let passes_now = || "it would pass now; the log's line \"refused\" has the reason".to_owned();
    event.reason = Some(reason.unwrap_or_else(passes_now));
    Ok(event)
}

/// Why the last message with this event's id was refused, if that is still known.
async fn traced_reason(services: &Services, event: Event) -> Result<Option<String>> {
    let caller = Caller::operator(services, Some(event.company_id));
    let event_id = event.event_id;
    match caller.run(TraceEvent { event_id }).await {
        Ok(trace) => Ok(trace.event.reason.or(trace.event.later_refusal)),
        Err(Error::Refused(_)) => Ok(None),
        Err(fault) => Err(fault),
    }
}
