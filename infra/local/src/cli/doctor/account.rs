//! What the stack needs of its account, and cannot make itself.

use super::deployed::Deployed;
use anyhow::{Context, Result};
use aws_sdk_ses::types::VerificationStatus;
use pombo_shared::base::names::SenderAddress;

/// SES gives this quota to an account in the sandbox, and more to any other.
const SANDBOX_MAILS_A_DAY: f64 = 200.0;
/// For ingest, jobs, the sweep and admin.
const SPARE_CONCURRENCY: i32 = 25;
const CONCURRENCY: [&str; 3] = [
    "DeliveryConcurrency",
    "RetryConcurrency",
    "RunnerConcurrency",
];

fn finding_if(is_wrong: bool, finding: String) -> Result<Vec<String>> {
    Ok(is_wrong.then_some(finding).into_iter().collect())
}

pub(super) async fn sender(stack: &Deployed) -> Result<Vec<String>> {
    let from = stack.parameter("MailFrom").parse::<SenderAddress>()?;
    let from = from.as_str();
    // An address is verified in one spelling. A domain is verified in any, and covers its subdomains.
    let domain = from.rsplit('@').next().unwrap_or_default().to_lowercase();
    let domains = std::iter::successors(Some(domain.as_str()), |domain| {
        Some(domain.split_once('.')?.1)
    });
    let identities = domains
        .filter(|domain| domain.contains('.'))
        .chain([from])
        .map(str::to_owned);
    let request = aws_sdk_ses::Client::new(&stack.aws).get_identity_verification_attributes();
    let found = request
        .set_identities(Some(identities.collect()))
        .send()
        .await?
        .verification_attributes;
    let is_verified = found
        .values()
        .any(|it| it.verification_status == VerificationStatus::Success);
    finding_if(
        !is_verified,
        format!("Verify {from} or its domain in SES, in this region; or set SendMail to false."),
    )
}

pub(super) async fn sandbox(stack: &Deployed) -> Result<Vec<String>> {
    let quota = aws_sdk_ses::Client::new(&stack.aws)
        .get_send_quota()
        .send()
        .await?
        .max24_hour_send;
    let finding = "Only verified addresses get mail. In SES, choose Request production access.";
    // An unlimited quota is -1.
    finding_if(
        (0.0..=SANDBOX_MAILS_A_DAY).contains(&quota),
        finding.to_owned(),
    )
}

pub(super) async fn subscription(stack: &Deployed) -> Result<Vec<String>> {
    let topic = stack.resource("AlarmTopic")?;
    let listed = aws_sdk_sns::Client::new(&stack.aws)
        .list_subscriptions_by_topic()
        .topic_arn(topic)
        .send()
        .await?;
    let is_confirmed = listed
        .subscriptions()
        .iter()
        .filter_map(|it| it.subscription_arn())
        .any(|arn| arn.starts_with("arn:"));
    let email = stack.parameter("OperatorEmail");
    finding_if(
        !is_confirmed,
        format!(
            "No subscription is confirmed. Open the link that SNS mailed to {email}, or subscribe again to {topic}."
        ),
    )
}

pub(super) async fn concurrency(stack: &Deployed) -> Result<Vec<String>> {
    let settings = aws_sdk_lambda::Client::new(&stack.aws)
        .get_account_settings()
        .send()
        .await?;
    let limit = settings.account_limit().context("Lambda gave no limit")?;
    let free = limit
        .unreserved_concurrent_executions()
        .unwrap_or(limit.concurrent_executions());
    let mut limits = CONCURRENCY.to_vec();
    // A portal with a function URL has its own reserve. Otherwise it can use a whole burst of its HTTP API.
    if stack.parameter("Portal") != "false" && !has_portal_url(stack) {
        limits.push("PortalDomainRate");
    }
    let limited: i32 = limits
        .iter()
        .filter_map(|name| stack.parameter(name).parse::<i32>().ok())
        .sum();
    let needed = limited + SPARE_CONCURRENCY;
    let advice = format!(
        "Ask for more in Service Quotas, or lower {}.",
        limits.join(", ")
    );
    finding_if(
        free < needed,
        format!(
            "It has {free} unreserved concurrent executions, and the stack can use {needed}. {advice}"
        ),
    )
}

pub(super) fn portal_limit(stack: &Deployed) -> Result<Vec<String>> {
    let is_unlimited =
        has_portal_url(stack) && matches!(stack.parameter("PortalUrlConcurrency"), "" | "0");
    let finding = "Anyone can take deliver's concurrency through the function URL. \
                   Set PortalUrlConcurrency above 0, or Portal to api.";
    finding_if(is_unlimited, finding.to_owned())
}

fn has_portal_url(stack: &Deployed) -> bool {
    stack.resource("PortalFunctionUrl").is_ok()
}
