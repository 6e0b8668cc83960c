//! `pombo types`: keeps the catalogue of event types in a file.

mod apply;
mod file;

use std::{
    io::{BufWriter, Write},
    path::PathBuf,
};

use anyhow::Result;
use clap::{Args, Subcommand};
use pombo_shared::base::text::printable;
use serde_json::{Value, json};

use super::{admin_function::Target, export::open_output};

#[derive(Subcommand)]
pub(super) enum Types {
    /// Write the registered types as putEventType lines
    #[command(after_help = "Example:\n  pombo types export > types.jsonl")]
    Export(Export),
    /// Make the catalogue match a file of putEventType lines, and print the difference
    #[command(after_help = "Examples:\n  pombo types apply types.jsonl --check\n  \
                      pombo types apply types.jsonl --prune")]
    Apply(apply::Apply),
}

#[derive(Args)]
pub(super) struct Export {
    /// Where to write the JSON Lines; standard output if absent or -
    file: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
}

impl Types {
    pub(super) async fn run(self) -> Result<()> {
        match self {
            Self::Export(export) => export.run().await,
            Self::Apply(apply) => apply.run().await,
        }
    }
}

impl Export {
    async fn run(self) -> Result<()> {
        let admin = self.target.connect().await?;
        // All is read first: part of a catalogue, applied with --prune, would archive the rest.
        let definitions = admin
            .list(json!({"command": "listRegisteredTypes"}))
            .await?;

        let mut out = BufWriter::new(open_output(self.file)?);
        for definition in &definitions {
            writeln!(out, "{}", printable(&line_of(definition).to_string()))?;
        }
        Ok(out.flush()?)
    }
}

/// A whole command, less the fields that have their defaults.
fn line_of(definition: &Value) -> Value {
    let mut line = json!({"command": "putEventType"});
    for (name, value) in definition.as_object().into_iter().flatten() {
        if !value.is_null() && *value != false {
            line[name] = value.clone();
        }
    }
    line
}
