//! A topic's subscriptions.

use anyhow::Result;
use aws_config::SdkConfig;
use roxmltree::Document;

use super::{signed::SignedClient, xml};

/// Whether any of the topic's first 100 subscriptions is confirmed.
pub(crate) async fn has_confirmed_subscription(aws: &SdkConfig, topic: &str) -> Result<bool> {
    let fields = [
        ("Action", "ListSubscriptionsByTopic"),
        ("Version", "2010-03-31"),
        ("TopicArn", topic),
    ];
    let reply = SignedClient::new(aws, "sns")?.post_form(&fields).await?;
    let reply = Document::parse(&reply)?;
    let subscriptions = xml::members(
        reply.root_element(),
        &["ListSubscriptionsByTopicResult", "Subscriptions"],
    );

    // One that is not confirmed has a word in place of its ARN.
    Ok(subscriptions
        .into_iter()
        .filter_map(|subscription| xml::text(subscription, &["SubscriptionArn"]))
        .any(|arn| arn.starts_with("arn:")))
}
