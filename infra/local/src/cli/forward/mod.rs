//! `pombo forward`: polls a webhook, and POSTs each delivery to a server of the user's own.
//!
//! It takes one delivery at a time, since a cursor confirms a whole page. So nothing is repeated
//! for another's failure, and each POST has a signature that was made just before it.

mod portal;
mod server;
mod source;

use std::time::Duration;

use anstream::println;
use anyhow::Result;
use clap::Args;
use pombo_shared::base::{
    ids::{CompanyId, WebhookId},
    text::printable,
};
use tokio::time::sleep;
use url::Url;

use self::{server::Server, source::Source};
use super::{
    data_dir::DataDir,
    style::{BAD, GOOD, WARNING, time_of_day},
};

/// The wait after a poll that found nothing.
const IDLE_WAIT: Duration = Duration::from_secs(1);
/// The wait after a failure doubles from a second up to this.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// The longest wait that `Retry-After` can ask for.
const LONGEST_ASKED: Duration = Duration::from_hours(1);

#[derive(Args)]
pub(super) struct Forward {
    /// The URL of your own server, which gets each delivery as a POST
    #[arg(long, value_name = "URL")]
    to: String,
    /// The REST API's address, with the key in POMBO_API_KEY; without it, the running local stack
    #[arg(long, value_name = "URL", requires = "webhook", conflicts_with_all = ["path", "company"])]
    portal: Option<Url>,
    /// The polled webhook; on the local stack, the company's only one by default
    #[arg(long, value_name = "ID")]
    webhook: Option<WebhookId>,
    /// The company on the local stack, where no key is needed; 42 by default
    #[arg(long, value_name = "ID")]
    company: Option<CompanyId>,
    #[command(flatten)]
    data_dir: DataDir,
}

/// A failure of either side that may pass.
struct Setback {
    cause: String,
    /// The reply's `Retry-After` header.
    retry_after: Option<String>,
}

impl Setback {
    fn new(cause: String) -> Self {
        Self {
            cause,
            retry_after: None,
        }
    }

    /// How long to wait when this is the last of `failures` in a row.
    fn wait(&self, failures: u32) -> Duration {
        let doubled = Duration::from_secs(2_u64.saturating_pow(failures - 1));
        let seconds = self
            .retry_after
            .as_ref()
            .and_then(|it| it.trim().parse().ok());
        let asked = Duration::from_secs(seconds.unwrap_or(0));
        doubled.min(LONGEST_WAIT).max(asked.min(LONGEST_ASKED))
    }
}

impl Forward {
    pub(super) async fn run(self) -> Result<()> {
        let server = Server::new(&self.to)?;
        let source = Source::of(self).await?;
        println!("Forwarding {} to {}", source.webhook, server.url);

        tokio::select! {
            refused = forward(&source, &server) => refused,
            interrupted = tokio::signal::ctrl_c() => Ok(interrupted?),
        }
    }
}

/// Forwards until the stack refuses a poll.
async fn forward(source: &Source, server: &Server) -> Result<()> {
    let mut to_confirm = None;
    let mut refusals = 0;
    loop {
        let page = poll_until_answered(source, to_confirm.take()).await?;
        let Some(delivery) = page.only_item()? else {
            sleep(IDLE_WAIT).await;
            continue;
        };

        let id = printable(&delivery.id);
        match server.post(delivery).await {
            Ok(status) => {
                println!("{} {GOOD}forwarded{GOOD:#} {id} → {status}", time_of_day());
                to_confirm = page.cursor.clone();
                refusals = 0;
            }
            Err(setback) => {
                refusals += 1;
                let wait = setback.wait(refusals);
                println!(
                    "{} {BAD}not taken{BAD:#} {id} → {}\n  \
                     It is not confirmed, and later deliveries wait behind it. Next try in {} s.",
                    time_of_day(),
                    printable(&setback.cause),
                    wait.as_secs()
                );
                sleep(wait).await;
            }
        }
    }
}

/// Polls with the same cursor until there is an answer, so that a break repeats no delivery.
async fn poll_until_answered(source: &Source, cursor: Option<String>) -> Result<source::Page> {
    let mut failures = 0;
    loop {
        let setback = match source.poll(cursor.as_deref()).await? {
            Ok(page) => return Ok(page),
            Err(setback) => setback,
        };
        failures += 1;
        let wait = setback.wait(failures);
        println!(
            "{} {WARNING}cannot poll{WARNING:#}: {}. Next try in {} s.",
            time_of_day(),
            printable(&setback.cause),
            wait.as_secs()
        );
        sleep(wait).await;
    }
}
