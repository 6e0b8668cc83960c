//! How many messages each of the stack's queues holds.

use std::collections::HashMap;

use aws_sdk_sqs::types::QueueAttributeName::{
    self, ApproximateNumberOfMessages, ApproximateNumberOfMessagesDelayed,
    ApproximateNumberOfMessagesNotVisible, RedrivePolicy,
};
use futures::future::join_all;
use serde::Serialize;
use serde_json::Value;

use crate::aws::{fault::Fault, queues::Queues};

type Attributes = HashMap<QueueAttributeName, String>;

/// One queue's counts, which SQS gives as estimates.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Backlog {
    pub name: &'static str,
    pub waiting: Option<u64>,
    pub in_flight: Option<u64>,
    pub delayed: Option<u64>,
    /// How many its dead-letter queue holds, if it has one.
    pub dead_letters: Option<u64>,
    /// Why some of the counts are missing.
    pub fault: Option<String>,
}

impl Queues {
    /// Counts every queue. One that cannot be read says why, and does not hide the others.
    pub(crate) async fn backlogs(&self) -> Vec<Backlog> {
        let mut queues = vec![
            ("events", &self.events),
            ("deliveries", &self.deliveries),
            ("retries", &self.retries),
            ("lines", &self.lines),
            ("jobs", &self.jobs),
            ("rejected", &self.rejected),
        ];
        if let Some(url) = &self.ordered_events {
            queues.push(("orderedEvents", url));
        }
        join_all(
            queues
                .into_iter()
                .map(|(name, url)| self.backlog(name, url)),
        )
        .await
    }

    async fn backlog(&self, name: &'static str, url: &str) -> Backlog {
        let mut backlog = Backlog {
            name,
            ..Backlog::default()
        };
        if let Err(fault) = self.count_into(&mut backlog, url).await {
            backlog.fault = Some(fault.to_string());
        }
        backlog
    }

    async fn count_into(&self, backlog: &mut Backlog, url: &str) -> Result<(), Fault> {
        let own = self.attributes(url).await?;
        backlog.waiting = Some(count(&own, ApproximateNumberOfMessages)?);
        backlog.in_flight = Some(count(&own, ApproximateNumberOfMessagesNotVisible)?);
        backlog.delayed = Some(count(&own, ApproximateNumberOfMessagesDelayed)?);

        if let Some(url) = dead_letter_url(url, &own) {
            let dead = self.attributes(&url).await?;
            // Those that someone is looking at in the console are hidden meanwhile.
            let hidden = count(&dead, ApproximateNumberOfMessagesNotVisible)?;
            backlog.dead_letters = Some(count(&dead, ApproximateNumberOfMessages)? + hidden);
        }
        Ok(())
    }

    async fn attributes(&self, url: &str) -> Result<Attributes, Fault> {
        let reply = self
            .client()
            .get_queue_attributes()
            .queue_url(url)
            .attribute_names(QueueAttributeName::All)
            .send()
            .await
            .map_err(|error| Fault::aws("GetQueueAttributes", &error))?;
        Ok(reply.attributes.unwrap_or_default())
    }
}

fn count(attributes: &Attributes, name: QueueAttributeName) -> Result<u64, Fault> {
    let number = attributes.get(&name).and_then(|text| text.parse().ok());
    number.ok_or_else(|| Fault::unreadable("a queue's attributes", format!("they lack {name}")))
}

/// The URL of a queue's dead-letter queue. That is in the same account and region, so only the name
/// differs.
fn dead_letter_url(url: &str, attributes: &Attributes) -> Option<String> {
    let policy: Value = attributes.get(&RedrivePolicy)?.parse().ok()?;
    let (_, name) = policy["deadLetterTargetArn"].as_str()?.rsplit_once(':')?;
    let (account_url, _) = url.rsplit_once('/')?;
    Some(format!("{account_url}/{name}"))
}
