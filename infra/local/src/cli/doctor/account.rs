//! Checks what the stack needs of its AWS account, and cannot make itself.

use anyhow::Result;
use aws_sdk_ses::types::VerificationStatus;
use pombo_shared::base::names::SenderAddress;

use super::{deployed::Deployed, findings::finding_if};
use crate::cli::aws_api::{lambda::Lambda, sns};

/// SES gives this quota to an account in the sandbox, and more to any other.
const SANDBOX_MAILS_A_DAY: f64 = 200.0;
/// The concurrent executions to allow for ingest, jobs, the sweep and admin.
const SPARE_CONCURRENCY: i32 = 25;
/// The parameters that limit deliver's concurrency, one for each of its queues.
const CONCURRENCY: [&str; 3] = [
    "DeliveryConcurrency",
    "RetryConcurrency",
    "RunnerConcurrency",
];

/// Checks that SES has verified the `MailFrom` address, or a domain that covers it.
pub(super) async fn sender(stack: &Deployed) -> Result<Vec<String>> {
    let from = stack.parameter("MailFrom").parse::<SenderAddress>()?;
    let from = from.as_str();

    let reply = aws_sdk_ses::Client::new(&stack.aws)
        .get_identity_verification_attributes()
        .set_identities(Some(identities_covering(from)))
        .send()
        .await?;
    let is_verified = reply
        .verification_attributes
        .values()
        .any(|it| it.verification_status == VerificationStatus::Success);
    finding_if(
        !is_verified,
        format!("Verify {from} or its domain in SES, in this region; or set SendMail to false."),
    )
}

/// The SES identities that would let `address` send: its domain, each parent domain, and itself.
///
/// An address is verified in one spelling. A domain is verified in any, and covers its subdomains.
fn identities_covering(address: &str) -> Vec<String> {
    let mut identities = Vec::new();
    let mut domain = address
        .rsplit('@')
        .next()
        .unwrap_or_default()
        .to_lowercase();
    while let Some((_, parent)) = domain.split_once('.') {
        let parent = parent.to_owned();
        identities.push(domain);
        domain = parent;
    }
    identities.push(address.to_owned());
    identities
}

/// Checks that the account is out of the SES sandbox.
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

/// Checks that the alarm topic has a confirmed subscription.
pub(super) async fn subscription(stack: &Deployed) -> Result<Vec<String>> {
    let topic = stack.resource("AlarmTopic")?;
    let is_confirmed = sns::has_confirmed_subscription(&stack.aws, topic).await?;
    let email = stack.parameter("OperatorEmail");
    finding_if(
        !is_confirmed,
        format!(
            "No subscription is confirmed. Open the link that SNS mailed to {email}, \
             or subscribe again to {topic}."
        ),
    )
}

/// Checks that the account's unreserved concurrency covers all that the stack can use at once.
pub(super) async fn concurrency(stack: &Deployed) -> Result<Vec<String>> {
    let free = Lambda::new(&stack.aws)?.unreserved_concurrency().await?;

    let mut limits = CONCURRENCY.to_vec();
    // A portal with a function URL has its own reserve. Otherwise it can use a whole burst of its
    // HTTP API.
    if stack.parameter("Portal") != "false" && !has_portal_url(stack) {
        limits.push("PortalDomainRate");
    }
    if stack.parameter("SvixApi") == "true" {
        limits.push("SvixApiRate");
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
            "It has {free} unreserved concurrent executions, and the stack can use {needed}. \
             {advice}"
        ),
    )
}

/// Checks that a portal with a function URL has a limit on its concurrency.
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
