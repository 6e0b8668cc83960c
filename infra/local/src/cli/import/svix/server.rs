//! Requests to a Svix server: paging, and waiting when it is busy.

use std::{collections::HashSet, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use pombo_shared::base::text::printable;
use reqwest::{Client, StatusCode, header::RETRY_AFTER};
use serde_json::Value;
use url::Url;

use crate::cli::{bearer_client::bearer_client, table::cell};

const TOKEN_VARIABLE: &str = "SVIX_AUTH_TOKEN";

/// How often one request is made while the server asks to slow down.
const MAX_TRIES_WHEN_BUSY: u32 = 30;
/// The same while it fails, or cannot be reached.
const MAX_TRIES_WHEN_FAILING: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_mins(1);

/// The most pages of one list, which hold millions of items.
const MAX_PAGES: usize = 20_000;

pub(super) struct SvixServer {
    /// Ends in `/api/v1`.
    base: Url,
    http: Client,
}

/// The server's answer that it will not give something.
pub(super) struct Denied {
    pub(super) status: StatusCode,
    pub(super) detail: String,
}

impl SvixServer {
    pub(super) fn new(url: &Url) -> Result<Self> {
        let token = std::env::var(TOKEN_VARIABLE).unwrap_or_default();
        ensure!(
            !token.trim().is_empty(),
            "set {TOKEN_VARIABLE} to a token of that Svix server"
        );

        let http = bearer_client(("--from-svix", url), (TOKEN_VARIABLE, token.trim()))?;
        let mut base = url.clone();
        let prefix = url.path().trim_end_matches('/').trim_end_matches("/api/v1");
        base.set_path(&format!("{prefix}/api/v1"));
        Ok(Self { base, http })
    }

    /// Reads one thing. A refusal of the token fails, since every other request would meet it.
    pub(super) async fn get(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Result<Value, Denied>> {
        let mut url = self.base.clone();
        url.path_segments_mut()
            .expect("it is an http URL")
            .extend(path);
        let route = url.to_string();
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }

        let (status, body) = self
            .fetch(url)
            .await
            .with_context(|| format!("cannot read {route}"))?;
        let reply: Option<Value> = serde_json::from_slice(&body).ok();
        ensure!(
            status != StatusCode::UNAUTHORIZED,
            "{route} refused the token in {TOKEN_VARIABLE}"
        );
        if !status.is_success() {
            let detail = reply
                .map(|reply| cell(&reply["detail"]))
                .unwrap_or_default();
            return Ok(Err(Denied { status, detail }));
        }
        reply
            .map(Ok)
            .with_context(|| format!("{route} did not answer as Svix does"))
    }

    /// Reads every page of a list. `on_page` is told how many items there are so far.
    pub(super) async fn list(
        &self,
        path: &[&str],
        filters: &[(&str, &str)],
        on_page: impl Fn(usize),
    ) -> Result<Vec<Value>> {
        let name = printable(&path.join("/")).into_owned();
        let mut items = Vec::new();
        let mut iterator = String::new();
        let mut seen = HashSet::new();
        while seen.len() < MAX_PAGES {
            let mut query = [filters, &[("limit", "250")]].concat();
            if !iterator.is_empty() {
                query.push(("iterator", &iterator));
            }
            let mut page = match self.get(path, &query).await? {
                Ok(page) => page,
                Err(denied) => bail!("cannot list {name}: {} {}", denied.status, denied.detail),
            };

            let data = page.get_mut("data").and_then(Value::as_array_mut);
            items.append(data.with_context(|| format!("the list of {name} is not one of Svix's"))?);
            on_page(items.len());
            if page["done"] == true {
                return Ok(items);
            }

            // Stopping here in silence would pass part of the list off as all of it.
            iterator = page["iterator"].as_str().unwrap_or_default().to_owned();
            let goes_on = !iterator.is_empty() && seen.insert(iterator.clone());
            ensure!(
                goes_on,
                "the list of {name} is not done, and gives no new iterator"
            );
        }
        bail!("the list of {name} has more than {MAX_PAGES} pages")
    }

    /// Makes a request until it gets an answer that waiting would not change.
    async fn fetch(&self, url: Url) -> Result<(StatusCode, Vec<u8>)> {
        let (mut busy, mut failed) = (0, 0);
        loop {
            let mut wait = Duration::from_millis(250 << (busy + failed).min(8));
            let cause = match self.http.get(url.clone()).send().await {
                Ok(reply) if reply.status() == StatusCode::TOO_MANY_REQUESTS => {
                    busy += 1;
                    let asked = reply.headers().get(RETRY_AFTER);
                    let seconds = asked.and_then(|it| it.to_str().ok()?.trim().parse().ok());
                    wait = seconds.map_or(wait, Duration::from_secs);
                    "the server asks to slow down".to_owned()
                }
                // A 501 is how a server says that it lacks a feature.
                Ok(reply) if reply.status().is_server_error() && reply.status() != 501 => {
                    failed += 1;
                    format!("the server answered {}", reply.status())
                }
                Ok(reply) => return Ok((reply.status(), reply.bytes().await?.into())),
                Err(error) => {
                    failed += 1;
                    anyhow::Error::from(error).root_cause().to_string()
                }
            };
            ensure!(
                busy < MAX_TRIES_WHEN_BUSY && failed < MAX_TRIES_WHEN_FAILING,
                "{cause}"
            );

            let wait = wait.min(LONGEST_WAIT);
            eprintln!("{cause}; waiting {}", humantime::format_duration(wait));
            tokio::time::sleep(wait).await;
        }
    }
}
