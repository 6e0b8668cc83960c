//! Checks the dead-letter queues for work that has been given up on.

use super::deployed::Deployed;
use crate::cli::style::counted;
use anyhow::{Context, Result};
use aws_sdk_sqs::{Client, types::QueueAttributeName::ApproximateNumberOfMessages};

/// Gives a finding for each dead-letter queue that is not empty.
pub(super) async fn dead_letters(stack: &Deployed) -> Result<Vec<String>> {
    let sqs = Client::new(&stack.aws);
    let mut findings = Vec::new();
    for (name, url) in stack
        .all("AWS::SQS::Queue")
        .filter(|(name, _)| name.ends_with("DeadLetterQueue"))
    {
        let reply = sqs
            .get_queue_attributes()
            .queue_url(url)
            .attribute_names(ApproximateNumberOfMessages)
            .send()
            .await?;
        let count = reply
            .attributes()
            .and_then(|all| all.get(&ApproximateNumberOfMessages))
            .context("SQS gave no count")?;
        if count != "0" {
            let messages = counted(count.parse()?, "message");
            let alarm = name.replace("Queue", "Alarm");
            findings.push(format!(
                "{name} has {messages}. See {alarm} in the runbook, and then redrive it."
            ));
        }
    }
    Ok(findings)
}
