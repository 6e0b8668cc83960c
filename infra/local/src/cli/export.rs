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
            Some(company) => {
                let command = json!({"command": "getCompany", "companyId": company});
                vec![admin.run(&command).await?["company"].take()]
            }
            None => admin.list(json!({"command": "listCompanies"})).await?,
        };
        companies.sort_by_key(|company| company["id"].to_string());

        let mut out = BufWriter::new(open_output(self.file)?);
        for profile in &companies {
            let company = &profile["id"];
            let list = |command| admin.list(json!({"command": command, "companyId": company}));
            let (webhooks, members) =
                futures::try_join!(list("listWebhooks"), list("listMembers"))?;
            let webhooks = webhooks.iter().map(webhook_fields);
            for fields in company_fields(profile)
                .into_iter()
                .chain(webhooks)
                .chain(members)
            {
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

/// The arguments of `putCompany`, if the company has been given a name.
fn company_fields(company: &Value) -> Option<Value> {
    let mut arguments = json!({"name": company["name"].as_str()?});
    for name in ["returnUrl", "metadata", "svixId"] {
        if !unless_empty(&company[name]).is_null() {
            arguments[name] = company[name].clone();
        }
    }
    Some(json!({"company": arguments}))
}

/// Null in place of an empty list or object.
fn unless_empty(value: &Value) -> Value {
    if *value == json!([]) || *value == json!({}) {
        Value::Null
    } else {
        value.clone()
    }
}

/// The arguments that would create this webhook again, less its secrets and certificates.
fn webhook_fields(webhook: &Value) -> Value {
    // An import knows a webhook by one of these, so one that has neither gets its id for a uid.
    let mut fields = json!({"uid": webhook["uid"], "svixId": webhook["svixId"]});
    if fields["uid"].is_null() && fields["svixId"].is_null() {
        fields["uid"] = webhook["id"].clone();
    }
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

    for name in ["channels", "metadata"] {
        fields[name] = unless_empty(&webhook[name]);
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
