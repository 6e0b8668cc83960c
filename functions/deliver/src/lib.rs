//! Makes the attempts that queue messages ask for: each one once, however often its message comes.
#![doc(hidden)]

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use futures::future::join_all;
use pombo_shared::{lambda::batch, services::Services};

use crate::sender::Transport;

mod redaction;
mod runner;
pub mod sender;
mod shared_lane;
mod slow_receivers;
mod worker;

pub async fn handle(
    services: &Services,
    transport: &dyn Transport,
    event: SqsEvent,
) -> SqsBatchResponse {
    let records = &event.records;
    // A batch comes from one queue.
    let results = if records
        .iter()
        .any(|record| services.queues.is_runner_call(record))
    {
        join_all(
            records
                .iter()
                .map(|record| runner::answer(services, transport, record)),
        )
        .await
    } else {
        shared_lane::handle(services, transport, records).await
    };
    batch::respond(services, records, results).await
}
