//! Sends one POST to a company's server, and says how it went.

mod failure;
pub mod resolver;

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use http::HeaderMap;
use reqwest::{Client, Response};
use url::Url;

use self::resolver::{GuardedResolver, Lookup};
use crate::{
    Fault,
    rules::{
        address::AddressPolicy,
        attempt::{KEPT_REPLY_BYTES, SendError},
        settings::Settings,
    },
    tls::Tls,
};

/// Well past what is kept, to recognise an escaped secret that lies across the cut.
const READ_REPLY_BYTES: usize = KEPT_REPLY_BYTES + 512;
/// The status has settled the verdict, so a slow body is not worth holding the function for.
const BODY_PATIENCE: Duration = Duration::from_secs(2);

pub struct Post {
    pub url: Url,
    pub headers: HeaderMap,
    pub body: String,
}

pub struct Reply {
    pub status: u16,
    pub body_start: Vec<u8>,
    pub is_whole: bool,
}

pub trait Transport: Send + Sync {
    fn post(&self, post: Post) -> BoxFuture<'_, Result<Reply, SendError>>;
}

pub struct Sender {
    client: Client,
    policy: AddressPolicy,
}

impl Sender {
    pub fn new(settings: &Settings, tls: &Tls, lookup: Lookup) -> Result<Self, Fault> {
        let client = (tls.client())
            .dns_resolver(Arc::new(GuardedResolver { policy: settings.addresses.clone(), lookup }))
            // A kept connection can die while Lambda is frozen, and that would cost the company an attempt.
            .pool_max_idle_per_host(0)
            .timeout(settings.request_timeout)
            .http1_title_case_headers()
            .user_agent(concat!("Pombo/", env!("CARGO_PKG_VERSION")))
            .build()
            .map_err(|error| Fault::aws("starting the HTTP client", &error))?;
        Ok(Self { client, policy: settings.addresses.clone() })
    }
}

impl Transport for Sender {
    fn post(&self, post: Post) -> BoxFuture<'_, Result<Reply, SendError>> {
        Box::pin(async move {
            self.policy.check_url(&post.url).map_err(|_| SendError::Blocked)?;
            let response = self.client.post(post.url).headers(post.headers).body(post.body).send().await;
            let mut response = response.map_err(|error| failure::classify(&error))?;
            let mut body_start = Vec::new();
            let is_whole = tokio::time::timeout(BODY_PATIENCE, read_start(&mut response, &mut body_start)).await;
            Ok(Reply { status: response.status().as_u16(), body_start, is_whole: is_whole.unwrap_or(false) })
        })
    }
}

/// Whether it reached the end of the body.
async fn read_start(response: &mut Response, start: &mut Vec<u8>) -> bool {
    while start.len() < READ_REPLY_BYTES {
        match response.chunk().await {
            Ok(Some(chunk)) => start.extend(chunk.iter().take(READ_REPLY_BYTES - start.len())),
            Ok(None) => return true,
            Err(_) => break,
        }
    }
    false
}
