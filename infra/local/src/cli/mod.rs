//! The `pombo` program's subcommands.

mod admin;
mod admin_function;
mod arguments_line;
mod aws_api;
mod bearer_client;
mod data_dir;
mod demo;
mod dev;
mod doctor;
mod event_check;
mod event_queue;
mod export;
mod forward;
mod import;
mod input;
mod json_file;
mod listen;
mod live_log;
mod proofs;
mod publish;
mod status;
mod style;
mod table;
mod take;
mod types;
mod verify;

use std::io::Write;

use anyhow::Result;
use clap::{Parser, Subcommand};
use pombo_shared::base::text::printable_lines;

/// Webhook delivery for your own AWS account. This program runs the same stack on one machine.
#[derive(Parser)]
#[command(name = "pombo", version, after_help = "Example:\n  pombo demo")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show a delivery, a retry, a suspension and a recovery, in about ten seconds
    #[command(after_help = "Example:\n  pombo demo")]
    Demo,
    /// Keep the local stack running until interrupted
    #[command(after_help = "Example:\n  POMBO_RETRY_SCHEDULE=2s,5s pombo dev --port 4780")]
    Dev(dev::Dev),
    /// Send events from a file, standard input or the catalogue
    #[command(after_help = "Examples:\n  pombo publish events.jsonl --dry-run\n  \
                      pombo publish --sample invoice.paid --company 42")]
    Publish(publish::Publish),
    /// Run a command on the local stack or on a deployed function
    #[command(after_help = "Examples:\n  pombo admin help\n  \
                      pombo admin listDeliveries companyId=42 status=error")]
    Admin(admin::Admin),
    /// Show the queues, and the webhooks that are suspended, are failing or have missed deliveries
    #[command(after_help = "Examples:\n  pombo status\n  pombo status --function NAME")]
    Status(status::Status),
    /// Keep the catalogue of event types in a file
    #[command(
        subcommand,
        after_help = "Examples:\n  pombo types export > types.jsonl\n  \
                      pombo types apply types.jsonl --check"
    )]
    Types(types::Types),
    /// Create companies, webhooks and members from a file or from Svix; it is safe to run again
    #[command(after_help = "Examples:\n  pombo import hooks.jsonl --paused\n  \
                      pombo import hooks.jsonl --activate\n  \
                      SVIX_AUTH_TOKEN=… pombo import --from-svix https://api.svix.com --paused")]
    Import(import::Import),
    /// Write companies, webhooks and members as a file for import, with no secret
    #[command(after_help = "Example:\n  pombo export > hooks.jsonl")]
    Export(export::Export),
    /// Receive webhooks, verify them and print them
    #[command(after_help = "Example:\n  pombo listen --secret whsec_… --fail 2")]
    Listen(listen::Listen),
    /// Poll a webhook, and POST each delivery to a server that has no public address
    #[command(
        after_help = "Examples:\n  pombo forward --to http://localhost:8000/hook\n  \
                      POMBO_API_KEY=… pombo forward --to URL --portal URL --webhook wh_…"
    )]
    Forward(forward::Forward),
    /// Check a deployed stack, and say how to fix each finding
    #[command(after_help = "Example:\n  pombo doctor --stack pombo --url https://example.com/hook")]
    Doctor(doctor::Doctor),
    /// Take a batch off a local queue and print it as a Lambda event
    #[command(after_help = "Example:\n  pombo take deliveries > batch.json")]
    Take(take::Take),
}

impl Cli {
    /// Runs the subcommand that was given.
    pub async fn run(self) -> Result<()> {
        match self.command {
            Command::Demo => demo::run().await,
            Command::Dev(dev) => dev.run().await,
            Command::Publish(publish) => publish.run().await,
            Command::Admin(admin) => admin.run().await,
            Command::Status(status) => status.run().await,
            Command::Types(types) => types.run().await,
            Command::Import(import) => import.run().await,
            Command::Export(export) => export.run().await,
            Command::Listen(listen) => listen.run().await,
            Command::Forward(forward) => forward.run().await,
            Command::Doctor(doctor) => doctor.run().await,
            Command::Take(take) => take.run().await,
        }
    }
}

/// Prints text with its control characters made safe. It fails, where `println!` would panic, when
/// the reader of a pipe has gone.
fn print(text: &str) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", printable_lines(text))?)
}

/// Loads the usual credential chain. Call it only when the user has named something on AWS.
async fn real_aws(region: Option<&str>) -> aws_config::SdkConfig {
    let Some(region) = region else {
        return aws_config::load_from_env().await;
    };
    let region = aws_config::Region::new(region.to_owned());
    aws_config::from_env().region(region).load().await
}
