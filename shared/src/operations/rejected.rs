//! Reading and replaying refused events.

use futures::future::{join_all, try_join_all};
use serde::Serialize;

use super::{
    caller::{AnyCompany, Caller},
    command::commands,
    error::Result,
    page::{self, Limit, Page},
};
use crate::{
    aws::queues::rejected::RejectedEvent,
    base::{
        refusal::Reason,
        text::{Quoted, quoted},
    },
    reasons,
};

commands! {
    /// Shows refused events with their reasons, and leaves them on the rejected queue.
    ListRejected { limit: Limit } -> Page<RejectedEvent>,
    access: Operator, scope: AnyCompany, example: {};

    /// Moves refused events back to the events queue, unchanged.
    ReplayRejected { limit: Limit } -> Replayed,
    access: Operator, scope: AnyCompany, example: {};

    /// Deletes one refused event for good.
    DiscardRejected { message_id: String } -> Discarded,
    access: Operator, scope: AnyCompany,
    example: {"messageId": "MESSAGE_ID"};
}

/// The most bytes of events that a replay or a discard holds in memory.
const MAX_REPLAYED_BYTES: usize = 32 << 20;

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
            bytes += event.body.len();
            items.push(event);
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
        let replays: Vec<_> = events.iter().map(|event| queues.replay(event)).collect();
        for outcome in join_all(replays).await {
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
        queues.discard(&discarded).await?;
        Ok(Discarded { discarded })
    }
}
