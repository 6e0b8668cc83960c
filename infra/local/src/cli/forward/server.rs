//! POSTs a polled delivery as deliver would, with each header's name spelled as it was given.

use std::time::Duration;

use anyhow::{Context, Result};
use pombo_deliver::sender::{Post, PostError, Sender, Transport, resolver::system_lookup};
use pombo_shared::{
    aws::tls::Tls,
    base::language::Language,
    rules::{delivery::request::RequestHeaders, webhook::address::AddressPolicy},
};
use tokio::time::Instant;
use url::Url;

use super::{Setback, source::Delivery};

const TIMEOUT: Duration = Duration::from_secs(30);
/// How much of a refusal's body is shown.
const SHOWN_BYTES: usize = 200;

/// The user's own server.
pub(super) struct Server {
    pub(super) url: Url,
    sender: Sender,
}

impl Server {
    pub(super) fn new(url: &str) -> Result<Self> {
        // The user names it on their own machine, so any address will do.
        let policy = AddressPolicy {
            allow_http: true,
            allow_networks: vec!["0.0.0.0/0".parse()?, "::/0".parse()?],
        };
        let url = policy.parse_url(url).context("--to")?;
        let tls = match url.scheme() {
            "https" => Tls::system()?,
            _ => Tls::trusting(Vec::new())?,
        };
        Ok(Self {
            url,
            sender: Sender::with_policy(policy, TIMEOUT, &tls, system_lookup()),
        })
    }

    /// Returns the status if it is a 2xx.
    pub(super) async fn post(&self, delivery: &Delivery) -> Result<u16, Setback> {
        let mut headers = RequestHeaders::of_post(&self.url, "application/json", &delivery.body);
        for (name, value) in &delivery.headers {
            headers.set(name, value);
        }
        let post = Post {
            url: self.url.clone(),
            headers,
            body: delivery.body.clone(),
            tls: None,
            shares_connections_of: None,
            deadline: Instant::now() + TIMEOUT,
            reply_bytes: SHOWN_BYTES,
        };

        match self.sender.post(post).await {
            Ok(reply) if (200..300).contains(&reply.status) => Ok(reply.status),
            Ok(reply) => Err(Setback {
                cause: format!("{} {}", reply.status, reply.start.trim()),
                retry_after: reply.retry_after,
            }),
            Err(PostError::Receiver(error)) => {
                Err(Setback::new(error.sentence(Language::English).to_owned()))
            }
            Err(PostError::Own(cause)) => Err(Setback::new(cause)),
        }
    }
}
