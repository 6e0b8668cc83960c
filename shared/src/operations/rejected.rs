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
    DiscardRejected { message_id: String } -> Discarded, access: Operator, scope: AnyCompany,
        example: {"messageId": "MESSAGE_ID"};
}

/// What a replay holds in memory at once.
const MAX_REPLAYED_BYTES: usize = 32 << 20;

/// A queue cannot be searched, only read through.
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
    /// A queue has no cursor, so this is one page of what SQS hands over first. The events stay on the queue.
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<RejectedEvent>> {
        let mut items = caller
            .services
            .queues
            .take_rejected(self.limit.0 as usize, page::MAX_BYTES, None)
            .await?;
        try_join_all(
            items
                .iter()
                .map(|event| caller.services.queues.put_back(event))
                .collect::<Vec<_>>(),
        )
        .await?;
        let mut bytes = 0;
        items.retain(|event| {
            let fits = bytes < page::MAX_BYTES;
            bytes += event.body.len();
            fits
        });
        Ok(Page {
            items,
            cursor: None,
        })
    }
}

impl ReplayRejected {
    /// Takes them all before it sends any, so one that is refused again is not replayed in a loop.
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Replayed> {
        let events = caller
            .services
            .queues
            .take_rejected(self.limit.0 as usize, MAX_REPLAYED_BYTES, None)
            .await?;
        let replays = join_all(
            events
                .iter()
                .map(|event| caller.services.queues.replay(event))
                .collect::<Vec<_>>(),
        )
        .await;
        replays.into_iter().collect::<Result<(), _>>()?;
        Ok(Replayed {
            replayed: events.len(),
        })
    }
}

impl DiscardRejected {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Discarded> {
        let (queues, id) = (&caller.services.queues, self.message_id.trim());
        let mut others = queues
            .take_rejected(MAX_SEARCHED, MAX_REPLAYED_BYTES, Some(id))
            .await?;
        let found = others
            .extract_if(.., |event| event.message_id.as_deref() == Some(id))
            .next();
        try_join_all(
            others
                .iter()
                .map(|event| queues.put_back(event))
                .collect::<Vec<_>>(),
        )
        .await?;
        let discarded = found.ok_or_else(|| {
            NotRejected::Unseen {
                id: quoted(id),
                count: others.len(),
            }
            .about("messageId")
        })?;
        queues.discard(&discarded).await?;
        Ok(Discarded { discarded })
    }
}
