//! `pombo take`: a queue's next batch as the event that Lambda would hand to its function.

use anyhow::{Result, ensure};
use clap::Args;

use super::data_dir::DataDir;
use crate::stack::Source;

#[derive(Args)]
pub(super) struct Take {
    /// The queue to take up to ten messages off
    #[arg(value_parser = ["events", "deliveries", "retries", "jobs", "lines"])]
    queue: String,
    #[command(flatten)]
    data_dir: DataDir,
}

impl Take {
    pub(super) async fn run(self) -> Result<()> {
        let source = Source::new(&self.data_dir.running_stack()?.sqs_endpoint, &self.queue);
        let event = source.receive_one_invocation(5).await?;
        ensure!(
            !event.records.is_empty(),
            "no message is due on the {} queue; is the stack running with --no-workers?",
            self.queue
        );
        println!("{}", serde_json::to_string_pretty(&event)?);
        source.delete(&event.records).await
    }
}
