//! `pombo import`: checks every line first, and then makes the stack match the file.

mod command;
mod left_out;
mod lines;
mod plan;
mod report;
mod steps;

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use pombo_shared::base::ids::CompanyId;

use self::{
    lines::{Line, Refused, unless_any_refused},
    plan::Step,
};
use super::admin_function::Target;

/// How many companies are worked on side by side. A company's own lines go one after another, since
/// they all write its item.
const COMPANIES_AT_ONCE: usize = 8;

#[derive(Args)]
pub(super) struct Import {
    /// createWebhook or putMember arguments: one JSON object, an array, or JSON Lines; - for
    /// standard input
    file: PathBuf,
    /// The company of the lines that name none
    #[arg(long, value_name = "ID")]
    company: Option<CompanyId>,
    /// Create the webhooks paused, for a shadow run
    #[arg(long)]
    paused: bool,
    /// Change each webhook that differs from its line; without this, a difference fails the run
    #[arg(long)]
    update: bool,
    /// End the pause of the file's webhooks, but for lines that say "paused": true; create and
    /// resend nothing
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
        let mut refused = Vec::new();
        let mut companies = BTreeMap::<String, Vec<Line>>::new();
        for line in self.checked_lines(&admin, &mut refused).await? {
            companies
                .entry(line.company.clone())
                .or_default()
                .push(line);
        }

        let planning = stream::iter(&companies)
            .map(|(company, lines)| self.plan_company(&admin, company, lines));
        let planned: Vec<_> = planning.buffered(COMPANIES_AT_ONCE).try_collect().await?;
        let mut plan = Vec::new();
        for results in planned {
            plan.push(unrefused_steps(results, &mut refused));
        }
        unless_any_refused(refused)?;
        ensure!(!companies.is_empty(), "the file holds no lines");

        if !self.dry_run {
            steps::carry_out(&admin, &plan).await?;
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
