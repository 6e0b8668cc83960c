//! Polls through the REST API, with a key.

use anyhow::{Result, bail};
use pombo_shared::base::ids::WebhookId;
use reqwest::{StatusCode, header::RETRY_AFTER};
use serde_json::Value;
use url::Url;

use super::Setback;
use crate::cli::{admin_function::unless_refused, bearer_client::bearer_client};

pub(super) struct Portal {
    poll_url: String,

    http: reqwest::Client,
}

impl Portal {
    pub(super) fn new(portal: &Url, webhook: &WebhookId, key: &str) -> Result<Self> {
        let base = portal.as_str().trim_end_matches('/');
        Ok(Self {
            poll_url: format!("{base}/v1/webhooks/{webhook}/poll"),
            http: bearer_client(("--portal", portal), ("POMBO_API_KEY", key))?,
        })
    }

    /// Fails if polling again could not help.
    pub(super) async fn poll(&self, arguments: &Value) -> Result<Result<Value, Setback>> {
        let exchange = async {
            let request = self.http.post(&self.poll_url).json(arguments);

            let reply = request.send().await?;
            let retry_after = reply.headers().get(RETRY_AFTER).cloned();
            anyhow::Ok((reply.status(), retry_after, reply.bytes().await?))
        };
        let (status, retry_after, body) = match exchange.await {
            Ok(reply) => reply,
            Err(error) => return Ok(Err(Setback::new(error.root_cause().to_string()))),
        };

        let is_busy =
            [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT].contains(&status);
        if is_busy || status.is_server_error() {
            return Ok(Err(Setback {
                cause: format!("the REST API answered {status}"),
                retry_after: retry_after.and_then(|it| it.to_str().ok().map(str::to_owned)),
            }));
        }

        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        if !reply["items"].is_array() && !reply["error"]["message"].is_string() {
            bail!(
                "{} answered {status}, and not as Pombo does; check --portal",
                self.poll_url
            );
        }
        unless_refused(reply).map(Ok)
    }
}
