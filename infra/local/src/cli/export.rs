//! `pombo export`: a file that `pombo import` reads, less the secrets and header values.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};
use clap::Args;
use pombo_shared::base::{ids::CompanyId, text::printable};
use serde_json::{Value, json};

use super::{
    admin_function::Target,
    proofs::{PROOFS, description, without_values},
};

#[derive(Args)]
pub(super) struct Export {
    /// Where to write the JSON Lines; standard output if absent or -
    file: Option<PathBuf>,
    /// Only this company
    #[arg(long, value_name = "ID")]
    company: Option<CompanyId>,
    #[command(flatten)]
    target: Target,
}

impl Export {
    pub(super) async fn run(self) -> Result<()> {
        let admin = self.target.connect().await?;
        let mut companies = match &self.company {
            Some(company) => vec![json!({"id": company})],
            None => admin.list(json!({"command": "listCompanies"})).await?,
        };
        companies.sort_by_key(|company| company["id"].to_string());

        let mut out = BufWriter::new(open_output(self.file)?);
        for company in companies.iter().map(|company| &company["id"]) {
            let list = |command| admin.list(json!({"command": command, "companyId": company}));
            let (webhooks, members) =
                futures::try_join!(list("listWebhooks"), list("listMembers"))?;
            for fields in webhooks.iter().map(webhook_fields).chain(members) {
                writeln!(out, "{}", printable(&line_of(company, &fields).to_string()))?;
            }
        }
        Ok(out.flush()?)
    }
}

/// Creates the file, or returns standard output for no path or `-`.
pub(super) fn open_output(path: Option<PathBuf>) -> Result<Box<dyn Write>> {
    let Some(path) = path.filter(|path| path.as_os_str() != "-") else {
        return Ok(Box::new(io::stdout()));
    };
    // Never overwrite: it may be the file that was imported, with the only copy of the secrets.
    let file =
        File::create_new(&path).with_context(|| format!("cannot create {}", path.display()))?;
    Ok(Box::new(file))
}

/// One line of the export: the company's id, and then each field that is not null.
fn line_of(company: &Value, fields: &Value) -> Value {
    let mut line = json!({"companyId": company});
    for (name, value) in fields.as_object().into_iter().flatten() {
        if !value.is_null() {
            line[name] = value.clone();
        }
    }
    line
}

/// The arguments that would create this webhook again, less its secrets and certificates.
fn webhook_fields(webhook: &Value) -> Value {
    let uid = if webhook["uid"].is_null() {
        &webhook["id"]
    } else {
        &webhook["uid"]
    };
    let mut fields = json!({"uid": uid});
    for name in [
        "name",
        "url",
        "destination",
        "eventTypes",
        "filter",
        "signing",
        "perSecond",
        "maxInFlight",
        "retrySchedule",
    ] {
        fields[name] = webhook[name].clone();
    }

    for name in PROOFS {
        fields[name] = description(name, webhook);
    }

    let headers = without_values(&webhook["headerNames"]);
    if !headers.is_empty() {
        fields["headers"] = json!(headers);
    }
    for switch in ["catchUp", "ordered", "latestOnly"] {
        if webhook[switch] == true {
            fields[switch] = json!(true);
        }
    }
    if webhook["status"] != "active" {
        // `--activate` ends a shadow run, and leaves alone a line that says `paused`.
        let pause = if webhook["shadow"] == true {
            "shadow"
        } else {
            "paused"
        };
        fields[pause] = json!(true);
    }
    fields
}
