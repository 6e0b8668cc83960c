//! `pombo export`: a file that `pombo import` reads, less the secrets and header values.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};
use clap::Args;
use pombo_shared::base::{ids::CompanyId, text::printable};
use serde_json::{Map, Value, json};

use super::admin_function::Target;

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
        let mut out: BufWriter<Box<dyn Write>> =
            BufWriter::new(match self.file.filter(|path| path.as_os_str() != "-") {
                // It may be the file that was imported, with the only copy of the secrets.
                Some(path) => Box::new(
                    File::create_new(&path)
                        .with_context(|| format!("cannot create {}", path.display()))?,
                ),
                None => Box::new(io::stdout()),
            });
        for company in companies.iter().map(|company| &company["id"]) {
            let list = |command| admin.list(json!({"command": command, "companyId": company}));
            let (webhooks, members) =
                futures::try_join!(list("listWebhooks"), list("listMembers"))?;
            for fields in webhooks.iter().map(webhook_line).chain(members) {
                let mut line = Map::from_iter([("companyId".to_owned(), company.clone())]);
                line.extend(
                    fields
                        .as_object()
                        .into_iter()
                        .flatten()
                        .filter(|(_, value)| !value.is_null())
                        .map(|(k, v)| (k.clone(), v.clone())),
                );
                writeln!(out, "{}", printable(&Value::from(line).to_string()))?;
            }
        }
        Ok(out.flush()?)
    }
}

fn webhook_line(webhook: &Value) -> Value {
    let names = webhook["headerNames"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let headers: Map<_, _> = names.map(|name| (name.to_owned(), Value::Null)).collect();
    let mut line =
        json!({"uid": if webhook["uid"].is_null() { &webhook["id"] } else { &webhook["uid"] }});
    for field in [
        "name",
        "url",
        "eventTypes",
        "filter",
        "signing",
        "perSecond",
        "maxInFlight",
    ] {
        line[field] = webhook[field].clone();
    }
    line["headers"] = json!((!headers.is_empty()).then_some(headers));
    line["catchUp"] = json!((webhook["catchUp"] == true).then_some(true));
    // `--activate` ends a shadow run, and leaves alone a line that says `paused`.
    let pause = if webhook["shadow"] == true {
        "shadow"
    } else {
        "paused"
    };
    line[pause] = json!((webhook["status"] != "active").then_some(true));
    line
}
