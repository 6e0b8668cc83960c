//! `pombo import --from-svix`: reads a Svix server, and imports it as a file would be. The secrets
//! stay in memory.

mod application;
mod event_types;
mod fitting;
mod server;

use std::collections::HashSet;

use anyhow::{Result, anyhow, bail};
use futures::{StreamExt, TryStreamExt, stream};
use pombo_shared::base::text::printable;
use serde_json::{Value, json};
use url::Url;

use self::{
    application::{ApplicationReader, Found, company_of, gone},
    server::SvixServer,
};
use super::{
    COMPANIES_AT_ONCE, Import,
    lines::{Place, Refused},
};
use crate::cli::{admin_function::AdminFunction, json_file::Entry, style::counted, table::cell};

/// After how many applications a line tells how far the reading is.
const PROGRESS_EVERY: usize = 100;

impl Import {
    /// A line that the stack refuses cannot be mended as one in a file can. So it is named and left
    /// out, the rest is imported, and the run fails at its end.
    pub(super) async fn run_from_svix(&self, admin: &AdminFunction, url: &Url) -> Result<()> {
        let server = SvixServer::new(url)?;
        let applications = self.applications(&server).await?;
        let types = self.import_types(admin, &server).await?;
        let reader = ApplicationReader {
            server: &server,
            admin,
            unregistered_types: &types.unregistered,
        };
        let mut found = read_all(&reader, &applications).await?;
        if self.company.is_none() {
            found.extend(deleted_applications(admin, &applications).await?);
        }

        let mut left_out = types.left_out;
        let mut refused = Vec::new();
        let mut entries = Vec::new();
        for (number, one) in found.iter().enumerate() {
            if let Some(cause) = &one.left_out {
                left_out.push(format!("{}: {cause}", one.label));
                continue;
            }
            refused.extend(self.warn_of(number, one));
            if !one.line.is_null() {
                let text = one.line.to_string();
                entries.push(Ok(Entry { line: number, text }));
            }
        }

        let mut unfit = Vec::new();
        let label = |number: usize| found[number].label.clone();
        let lines = self
            .checked_lines(admin, entries.into_iter(), label, &mut unfit)
            .await?;
        left_out.extend(unfit.iter().map(|line| format!("{:#}", line.reason)));
        for cause in &left_out {
            eprintln!("not imported: {}", printable(cause));
        }

        self.apply(admin, lines, refused, "no webhook was changed")
            .await?;
        if !left_out.is_empty() {
            bail!(
                "{} of Svix's could not be imported; the rest is done",
                counted(left_out.len(), "item")
            );
        }
        Ok(())
    }

    /// All the applications, or the one that `--company` names.
    async fn applications(&self, server: &SvixServer) -> Result<Vec<Value>> {
        let Some(company) = &self.company else {
            let progress = |count| eprintln!("Found {}", counted(count, "application"));
            return server.list(&["app"], &[], progress).await;
        };
        match server.get(&["app", company.as_str()], &[]).await? {
            Ok(application) if company_of(&application) == company.as_str() => {
                Ok(vec![application])
            }
            Ok(application) => bail!("--company: give its uid, {}", cell(&application["uid"])),
            Err(denied) => bail!(
                "--company: Svix answered {} {}",
                denied.status,
                denied.detail
            ),
        }
    }

    /// Prints what is not brought over. A webhook that lacks a header cannot be activated, since
    /// its receiver would turn every request down.
    fn warn_of(&self, number: usize, found: &Found) -> Option<Refused> {
        let place = Place {
            number,
            label: found.label.clone(),
        };
        for remark in &found.remarks {
            eprintln!("warning: {place}: {remark}");
        }
        if self.activate && !found.kept_headers.is_empty() {
            let names = found.kept_headers.join(", ");
            eprintln!("warning: {place}: Svix hides {names}, so check that it has not changed");
        }
        if found.missing_headers.is_empty() {
            return None;
        }

        let names = printable(&found.missing_headers.join(", ")).into_owned();
        let cause =
            format!("Svix hides the value of {names}; set it with updateWebhook or in the panel");
        if self.activate && found.line["paused"] != true {
            return Some(Refused::line(&place, anyhow!(cause)));
        }
        eprintln!("warning: {place}: {cause}");
        None
    }
}

async fn read_all(reader: &ApplicationReader<'_>, applications: &[Value]) -> Result<Vec<Found>> {
    let reads = stream::iter(applications).map(|application| reader.read(application));
    let mut reads = reads.buffered(COMPANIES_AT_ONCE);
    let mut found = Vec::new();
    let mut done = 0;
    while let Some(of_application) = reads.try_next().await? {
        found.extend(of_application);
        done += 1;
        if done % PROGRESS_EVERY == 0 || done == applications.len() {
            eprintln!(
                "Read the endpoints of {done} of {}",
                counted(applications.len(), "application")
            );
        }
    }
    Ok(found)
}

/// The companies that were imported from Svix, and that it no longer has.
async fn deleted_applications(admin: &AdminFunction, applications: &[Value]) -> Result<Vec<Found>> {
    let ids: HashSet<_> = applications
        .iter()
        .filter_map(|it| it["id"].as_str())
        .collect();
    let mut companies = admin.list(json!({"command": "listCompanies"})).await?;
    companies.retain(|company| {
        company["svixId"]
            .as_str()
            .is_some_and(|id| !ids.contains(id))
    });
    let named = |company: &Value| {
        gone(
            format!("application {}", cell(&company["id"])),
            "eraseCompany",
        )
    };
    Ok(companies.iter().map(named).collect())
}
