//! Invokes functions, and reads their state, their triggers and the account's concurrency.

use anyhow::Result;
use aws_config::SdkConfig;
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;

use super::signed::SignedClient;

pub(crate) struct Lambda(SignedClient);

pub(crate) struct Invocation {
    /// The function failed, and the payload describes its error.
    pub(crate) has_failed: bool,
    pub(crate) payload: Vec<u8>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(crate) struct Configuration {
    /// Such as `Active`, `Inactive` or `Failed`.
    pub(crate) state: Option<String>,
    pub(crate) state_reason: Option<String>,
    /// Has the function's `Variables`.
    pub(crate) environment: Value,
}

/// An event source mapping.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Trigger {
    pub(crate) event_source_arn: Option<String>,
    pub(crate) state: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Triggers {
    event_source_mappings: Vec<Trigger>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct AccountSettings {
    account_limit: AccountLimit,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct AccountLimit {
    concurrent_executions: i32,
    unreserved_concurrent_executions: Option<i32>,
}

impl Lambda {
    pub(crate) fn new(aws: &SdkConfig) -> Result<Self> {
        SignedClient::new(aws, "lambda").map(Self)
    }

    /// Once only: a command such as createWebhook must not run twice because its reply was lost.
    pub(crate) async fn invoke(&self, function: &str, event: &Value) -> Result<Invocation> {
        let url = self
            .0
            .url(&["2015-03-31", "functions", function, "invocations"]);
        let body = event.to_string().into_bytes();
        let response = self
            .0
            .send(Method::POST, url, "application/json", body)
            .await?;
        Ok(Invocation {
            has_failed: response.headers().contains_key("x-amz-function-error"),
            payload: response.bytes().await?.into(),
        })
    }

    pub(crate) async fn configuration(&self, function: &str) -> Result<Configuration> {
        let url = self
            .0
            .url(&["2015-03-31", "functions", function, "configuration"]);
        self.0.get_json(url).await
    }

    pub(crate) async fn triggers(&self, function: &str) -> Result<Vec<Trigger>> {
        let mut url = self.0.url(&["2015-03-31", "event-source-mappings"]);
        url.query_pairs_mut().append_pair("FunctionName", function);
        let triggers: Triggers = self.0.get_json(url).await?;
        Ok(triggers.event_source_mappings)
    }

    /// How many concurrent executions the account has that no function has reserved.
    pub(crate) async fn unreserved_concurrency(&self) -> Result<i32> {
        let url = self.0.url(&["2016-08-19", "account-settings"]);
        let settings: AccountSettings = self.0.get_json(url).await?;
        let limit = settings.account_limit;
        Ok(limit
            .unreserved_concurrent_executions
            .unwrap_or(limit.concurrent_executions))
    }
}
