//! The `pombo` program: runs a subcommand, and prints its error with all its causes.

use std::process::ExitCode;

use clap::Parser;

#[tokio::main]
async fn main() -> ExitCode {
    match pombo::cli::Cli::parse().run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!(
                "error: {}",
                pombo_shared::base::text::printable(&format!("{error:#}"))
            );
            ExitCode::FAILURE
        }
    }
}
