//! `pombo import`: checks every line first, and then makes the stack match the lines.

mod command;
mod left_out;
mod lines;
mod plan;
mod report;
mod steps;
mod svix;

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use pombo_shared::base::ids::CompanyId;
use url::Url;

use self::{
    lines::{Line, Refused, unless_any_refused},
    plan::Step,
};
use super::{
    admin_function::{AdminFunction, Target},
    input::Input,
};

/// How many companies are worked on side by side. A company's own lines go one after another, since
/// they all write its item.
const COMPANIES_AT_ONCE: usize = 8;

#[derive(Args)]
pub(super) struct Import {
    /// The webhooks, members and companies: one JSON object, an array, or JSON Lines; - for
    /// standard input
    #[arg(required_unless_present = "from_svix")]
    file: Option<PathBuf>,
    /// Read from this Svix server in place of a file, with the token in SVIX_AUTH_TOKEN
    #[arg(long, value_name = "URL", conflicts_with = "file")]
    from_svix: Option<Url>,
    /// The company of the lines that name none, or the one application to import from Svix
    #[arg(long, value_name = "ID")]
    company: Option<CompanyId>,
    /// Create the webhooks for a shadow run, in which events are logged and nothing is sent
    #[arg(long)]
    paused: bool,
    /// Change each webhook that differs from its line; without this, a difference fails the run
    #[arg(long)]
    update: bool,
    /// Start sending to the imported webhooks. Those whose lines say "paused": true stay paused,
    /// and nothing is created or resent
    #[arg(long, conflicts_with_all = ["paused", "update"])]
    activate: bool,
    /// Check everything and say what would be done
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    target: Target,
}

impl Import {
    pub(super) async fn run(self) -> Result<()> {
        let admin = self.target.connect().await?;
        if let Some(url) = &self.from_svix {
            return self.run_from_svix(&admin, url).await;
        }

        let input = Input::open(self.file.as_deref())?;
        let entries = input.entries("checking")?;
        let mut refused = Vec::new();
        let label = |number| format!("line {number}");
        let lines = self
            .checked_lines(&admin, entries, label, &mut refused)
            .await?;
        ensure!(
            !lines.is_empty() || !refused.is_empty(),
            "the file holds no lines"
        );
        self.apply(&admin, lines, refused, "nothing was changed")
            .await
    }

    /// Makes the stack match the lines, unless any is refused. `otherwise` says what that means.
    async fn apply(
        &self,
        admin: &AdminFunction,
        lines: Vec<Line>,
        mut refused: Vec<Refused>,
        otherwise: &str,
    ) -> Result<()> {
        let mut companies = BTreeMap::<String, Vec<Line>>::new();
        for line in lines {
            companies
                .entry(line.company.clone())
                .or_default()
                .push(line);
        }

        let planning = stream::iter(&companies)
            .map(|(company, lines)| self.plan_company(admin, company, lines));
        let planned: Vec<_> = planning.buffered(COMPANIES_AT_ONCE).try_collect().await?;
        let mut plan = Vec::new();
        for results in planned {
            plan.push(unrefused_steps(results, &mut refused));
        }
        unless_any_refused(refused, otherwise)?;

        if !self.dry_run {
            steps::carry_out(admin, &plan).await?;
        }
        self.report(&plan)
    }
}

/// Returns the steps of one company's plan, and notes its refusals.
fn unrefused_steps<'a>(
    results: Vec<Result<Step<'a>, Refused>>,
    refused: &mut Vec<Refused>,
) -> Vec<Step<'a>> {
    let mut steps = Vec::new();
    for result in results {
        match result {
            Ok(step) => steps.push(step),
            Err(line) => refused.push(line),
        }
    }
    steps
}
