//! Polls through the REST API, with a key.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use pombo_shared::base::ids::WebhookId;
use reqwest::{
    StatusCode,
    header::{AUTHORIZATION, HeaderValue, RETRY_AFTER},
    redirect::Policy,
};
use serde_json::Value;
use url::{Host, Url};

use super::Setback;
use crate::cli::admin_function::unless_refused;

const TIMEOUT: Duration = Duration::from_secs(40);

pub(super) struct Portal {
    poll_url: String,
    authorization: HeaderValue,
    http: reqwest::Client,
}

impl Portal {
    pub(super) fn new(portal: &Url, webhook: &WebhookId, key: &str) -> Result<Self> {
        let is_plain = portal.scheme() == "http" && is_on_this_machine(portal);
        ensure!(
            is_plain || portal.scheme() == "https",
            "--portal: must start with https://, since each poll carries the key"
        );
        let mut http = reqwest::Client::builder()
            .timeout(TIMEOUT)
            .redirect(Policy::none());
        // The local stack must work with no root certificates, and behind no proxy.
        if is_plain {
            http = http.no_proxy().tls_certs_only([]);
        }

        let base = portal.as_str().trim_end_matches('/');
        let authorization = HeaderValue::try_from(format!("Bearer {key}"));
        Ok(Self {
            poll_url: format!("{base}/v1/webhooks/{webhook}/poll"),
            authorization: authorization.context("POMBO_API_KEY is not a key")?,
            http: http.build()?,
        })
    }

    /// Fails if polling again could not help.
    pub(super) async fn poll(&self, arguments: &Value) -> Result<Result<Value, Setback>> {
        let exchange = async {
            let request = self.http.post(&self.poll_url).json(arguments);
            let request = request.header(AUTHORIZATION, self.authorization.clone());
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
                cause: format!("the portal answered {status}"),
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

fn is_on_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
