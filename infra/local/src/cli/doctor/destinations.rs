//! Checks what webhooks need in order to reach an AWS account, or a server with mutual TLS.

use std::time::Duration;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use pombo_shared::{base::time::Time, services::system_clock};
use serde_json::{Value, json};

use super::deployed::Deployed;
use crate::cli::{admin_function::AdminFunction, aws_api::lambda::Lambda, table::cell};

/// The functions whose roles `AwsDestinations` lets assume companies' roles.
const ASSUMING_FUNCTIONS: [&str; 3] = ["AdminFunction", "DeliverFunction", "PortalFunction"];
/// The most pages of companies that are read. Each company then takes one invocation.
const MAX_PAGES: usize = 50;
const COMPANIES_A_PAGE: usize = 200;
const COMPANIES_AT_ONCE: usize = 8;
const NOTICE: Duration = Duration::from_hours(30 * 24);

/// Checks each function's setting against the parameter, which alone grants the right.
pub(super) async fn aws_setting(stack: &Deployed) -> Result<Vec<String>> {
    let lambda = Lambda::new(&stack.aws)?;
    let has_right = has_aws_destinations(stack);
    let mut findings = Vec::new();
    for (name, function) in stack.all("AWS::Lambda::Function") {
        if !ASSUMING_FUNCTIONS.contains(&name) {
            continue;
        }
        let environment = lambda.configuration(function).await?.environment;
        let setting = environment["Variables"]["POMBO_AWS_DESTINATIONS"].as_str();
        let is_on = setting.is_some_and(|it| it.trim().eq_ignore_ascii_case("true"));
        if is_on != has_right {
            findings.push(format!(
                "{name} has POMBO_AWS_DESTINATIONS={is_on}, but AwsDestinations is {has_right}, \
                 and only that grants the right to assume roles. \
                 Put the variable back, and change the parameter instead."
            ));
        }
    }
    Ok(findings)
}

/// Finds the active webhooks that will fail for a certificate's date, or for the AWS setting.
pub(super) async fn webhooks(stack: &Deployed) -> Result<Vec<String>> {
    let admin = AdminFunction::new(&stack.aws, stack.resource("AdminFunction")?.to_owned())?;
    let webhooks_of = |company: &Value| {
        admin.list(json!({"command": "listWebhooks", "companyId": company["id"]}))
    };

    let mut findings = Vec::new();
    let mut cursor = Value::Null;
    for _ in 0..MAX_PAGES {
        let list = json!({"command": "listCompanies", "limit": COMPANIES_A_PAGE, "cursor": cursor});
        let page = admin.run(&list).await?;
        let companies = page["items"]
            .as_array()
            .context("the reply is not a page")?;
        let reads = stream::iter(companies).map(webhooks_of);
        let webhooks = reads.buffered(COMPANIES_AT_ONCE).try_concat().await?;
        for webhook in webhooks.iter().filter(|it| it["status"] == "active") {
            findings.extend(findings_about(webhook, stack)?);
        }

        cursor = page["cursor"].clone();
        if cursor.is_null() {
            return Ok(findings);
        }
    }
    findings.push(format!(
        "The doctor stops after {MAX_PAGES} pages of {COMPANIES_A_PAGE} companies, and there are \
         more. `pombo export` gives every webhook's destination and expiresAt."
    ));
    Ok(findings)
}

fn findings_about(webhook: &Value, stack: &Deployed) -> Result<Vec<String>> {
    let name = format!(
        "{} of company {}",
        cell(&webhook["id"]),
        cell(&webhook["companyId"])
    );
    let now = system_clock()();

    let mut findings = Vec::new();
    for field in ["clientCertificate", "trustedAuthority"] {
        let Some(expiry) = webhook[field]["expiresAt"].as_str() else {
            continue;
        };
        let expiry: Time = expiry.parse()?;
        if expiry < now + NOTICE {
            let verb = if expiry < now { "expired" } else { "expires" };
            findings.push(format!(
                "The {field} of {name} {verb} at {expiry}. Ask the company to give it a new one."
            ));
        }
    }
    if webhook["destination"]["type"] == "aws" && !has_aws_destinations(stack) {
        findings.push(format!(
            "{name} sends to AWS, so its attempts fail. Set AwsDestinations to true, or pause it."
        ));
    }
    Ok(findings)
}

fn has_aws_destinations(stack: &Deployed) -> bool {
    stack.parameter("AwsDestinations") == "true"
}
