//! Makes the attempts that queue messages ask for: each one once, however often its message comes.
//!
//! Work reaches a `worker` in one of two ways: straight from its queue, through `work_batch`, or
//! from its webhook's line, through the company's `runner`.
#![doc(hidden)]

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use futures::future::join_all;
use pombo_shared::{lambda::batch, services::Services};

pub use crate::runner::SHIFT_LENGTH;
use crate::sender::Transport;

mod order;
mod redaction;
mod runner;
pub mod sender;
mod slow_receivers;
mod work_batch;
mod worker;

/// Handles a batch of work or of runners' calls, and names the records that must come back.
pub async fn handle(
    services: &Services,
    transport: &dyn Transport,
    event: SqsEvent,
) -> SqsBatchResponse {
    let records = &event.records;
    // A batch comes from one queue, so its records are all of one kind.
    let has_runner_calls = records
        .iter()
        .any(|record| services.queues.is_runner_call(record));

    let results = if has_runner_calls {
        let shifts = records
            .iter()
            .map(|record| runner::handle_call(services, transport, record));
        join_all(shifts).await
    } else {
        let work = work_batch::handle(services, transport, records);
        services.store.gathering_writes(records.len(), work).await
    };
    batch::respond(services, records, results).await
}
