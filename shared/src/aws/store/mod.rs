//! Pombo's DynamoDB tables. The company is part of every key.
//!
//! Each kind of item has a file. A function there that returns a `Write` sends nothing: its caller
//! puts that write in a transaction with others.

mod access;
mod audit;
mod batches;
mod calls;
pub mod catalogue;
pub mod certificates;
mod chains;
mod changes;
mod changing_hours;
pub mod companies;
mod contention;
pub mod deliveries;
mod denial;
mod erasure;
pub mod events;
mod expression;
pub mod follow_ups;
pub mod health;
pub(crate) mod idempotency;
mod item;
pub mod jobs;
mod judgements;
mod limits;
mod lines;
pub mod log;
mod members;
mod missed;
pub mod notices;
mod operator_keys;
mod outbox;
mod overdue;
mod parts;
pub(crate) mod profiles;
mod reads;
mod requests;
mod rollups;
pub mod runners;
mod slowness;
mod tokens;
mod uids;
pub(crate) mod webhooks;

use std::sync::Arc;

use aws_config::SdkConfig;
use aws_sdk_dynamodb::Client;
use tokio::sync::Semaphore;

use self::{changing_hours::MarkedHours, overdue::UnfinishedScans};
pub use self::{
    contention::until_saved,
    denial::{Denial, WriteError},
    reads::Slice,
};
use super::clients::LazyClient;
use crate::base::{
    refusal::Refusal,
    time::{Clock, Time},
    variables::Variables,
};

/// The connection to the tables. `calls` and `reads` have its plain reads and writes, and `parts`
/// all the rest.
pub struct Store {
    client: LazyClient<Client>,
    /// Limits the calls in flight. The queues share it.
    calls: Arc<Semaphore>,
    clock: Clock,
    webhooks_table: String,
    events_table: String,
    deliveries_table: String,
    /// The rest of what a company owns. The sort key `itemId` starts with the kind of item.
    accounts_table: String,
    /// Work that waits for its turn, or for the sweep. Like the queues, it holds only ids.
    lines_table: String,
    marked_hours: MarkedHours,
    unfinished_scans: UnfinishedScans,
}

impl Store {
    pub(crate) fn new(
        variables: &Variables,
        aws: SdkConfig,
        calls: Arc<Semaphore>,
        clock: Clock,
    ) -> Result<Self, Refusal> {
        Ok(Self {
            client: LazyClient::new(aws),
            calls,
            clock,
            webhooks_table: variables.required("POMBO_WEBHOOKS_TABLE")?,
            events_table: variables.required("POMBO_EVENTS_TABLE")?,
            deliveries_table: variables.required("POMBO_DELIVERIES_TABLE")?,
            accounts_table: variables.required("POMBO_ACCOUNTS_TABLE")?,
            lines_table: variables.required("POMBO_LINES_TABLE")?,
            marked_hours: MarkedHours::default(),
            unfinished_scans: UnfinishedScans::default(),
        })
    }

    fn client(&self) -> &Client {
        self.client.get(Client::new)
    }

    fn now(&self) -> Time {
        (self.clock)()
    }
}
