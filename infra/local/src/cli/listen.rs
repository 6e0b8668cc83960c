//! `pombo listen`: a receiver that verifies and prints what arrives, and fails on request.

use std::{
    net::{IpAddr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use anstream::println;
use anyhow::{Context, Result};
use axum::{
    Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use clap::Args;
use pombo_shared::{
    base::text::printable,
    rules::{settings::read_schemes, signing::Schemes},
    services::system_clock,
};
use tokio::net::TcpListener;

use super::{
    style::{BAD, GOOD, time_of_day},
    verify::verify,
};
use crate::stack::serve;

#[derive(Args)]
pub(super) struct Listen {
    /// The webhook's secret, or its whpk_ public key
    #[arg(
        long,
        visible_alias = "public-key",
        value_name = "S",
        env = "POMBO_SECRET",
        hide_env_values = true
    )]
    secret: String,
    /// The description of the custom scheme, to verify that too
    #[arg(long, value_name = "JSON", env = "POMBO_SIGNING_SCHEME")]
    scheme: Option<String>,
    /// The port to listen on; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 8000)]
    port: u16,
    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1")]
    bind: IpAddr,
    /// The status for a request that verifies; any other gets 401
    #[arg(
        long,
        value_name = "CODE",
        default_value_t = 200,
        value_parser = clap::value_parser!(u16).range(200..600)
    )]
    status: u16,
    /// How long to wait before answering, such as 5s
    #[arg(
        long,
        value_name = "TIME",
        default_value = "0s",
        value_parser = humantime::parse_duration
    )]
    delay: Duration,
    /// A Retry-After header for every answer, in seconds or as a date
    #[arg(long, value_name = "VALUE")]
    retry_after: Option<axum::http::HeaderValue>,
    /// Answer 500 to the first N requests that verify
    #[arg(long, value_name = "N", default_value_t = 0)]
    fail: u64,
}

struct Receiver {
    options: Listen,
    schemes: Schemes,
    /// How many requests have verified so far, for `--fail`.
    verified: AtomicU64,
}

impl Listen {
    pub(super) async fn run(self) -> Result<()> {
        let variables = self
            .scheme
            .iter()
            .map(|text| ("POMBO_SIGNING_SCHEME", text))
            .collect();
        let schemes = read_schemes(&variables)?;
        let address = SocketAddr::new(self.bind, self.port);
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}; try another --port"))?;
        println!("Listening on http://{}", listener.local_addr()?);

        let receiver = Arc::new(Receiver {
            options: self,
            schemes,
            verified: AtomicU64::default(),
        });
        let routes = Router::new().fallback(post(receive)).with_state(receiver);
        tokio::spawn(serve(listener, routes));
        Ok(tokio::signal::ctrl_c().await?)
    }
}

/// Verifies a request, prints it with the verdict, and answers as the options say.
async fn receive(
    State(receiver): State<Arc<Receiver>>,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, HeaderMap, String) {
    let options = &receiver.options;
    let body = String::from_utf8_lossy(&body);
    let secret = options.secret.trim();
    let verified = verify(&receiver.schemes, secret, &headers, &body, system_clock()());
    let (status, verdict, colour) = match verified {
        Ok(signing) => {
            let status = if receiver.verified.fetch_add(1, Relaxed) < options.fail {
                500
            } else {
                options.status
            };
            (status, format!("verified ({signing})"), GOOD)
        }
        Err(mismatch) => (401, mismatch.to_string(), BAD),
    };

    let header = |name| {
        let value = headers.get(name).and_then(|value| value.to_str().ok());
        printable(value.unwrap_or("-"))
    };
    let id = header("webhook-id");
    let attempt = header("webhook-attempt");
    println!(
        "{} {colour}{verdict}{colour:#}, answering {status}: {id} attempt {attempt}\n{}",
        time_of_day(),
        printable(&body)
    );

    tokio::time::sleep(options.delay).await;
    let mut reply_headers = HeaderMap::new();
    if let Some(value) = &options.retry_after {
        reply_headers.insert(axum::http::header::RETRY_AFTER, value.clone());
    }
    let status = StatusCode::from_u16(status).unwrap_or_default();
    (status, reply_headers, verdict)
}
