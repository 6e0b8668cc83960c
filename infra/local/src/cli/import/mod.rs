//! `pombo import`: checks every line first, and then makes the stack match the file.

mod lines;
mod plan;
mod steps;

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use pombo_shared::base::ids::CompanyId;

use self::{
    lines::Line,
    plan::{Action, Step},
};
use super::{admin_function::Target, input::Refusals, style::counted};

/// A company's own lines go one after another, since they all write its item.
const COMPANIES_AT_ONCE: usize = 8;

#[derive(Args)]
pub(super) struct Import {
    /// createWebhook or putMember arguments: one JSON object, an array, or JSON Lines; - for standard input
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
    /// End the pause of the file's webhooks, but for lines that say "paused": true; create and resend nothing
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
        let mut refusals = Refusals::default();
        let mut companies = BTreeMap::<String, Vec<Line>>::new();
        for line in self.checked_lines(&admin, &mut refusals).await? {
            companies
                .entry(line.company.clone())
                .or_default()
                .push(line);
        }
        let planning = stream::iter(&companies)
            .map(|(company, lines)| self.plan_company(&admin, company, lines));
        let planned: Vec<_> = planning.buffered(COMPANIES_AT_ONCE).try_collect().await?;
        let mut plan: Vec<Vec<Step>> = Vec::new();
        for steps in planned {
            plan.push(
                steps
                    .into_iter()
                    .filter_map(|step| step.map_err(|it| refusals.note(&it)).ok())
                    .collect(),
            );
        }
        refusals.end("nothing was changed")?;
        ensure!(!companies.is_empty(), "the file holds no lines");
        if !self.dry_run {
            steps::carry_out(&admin, &plan).await?;
        }
        for Step { line, action } in plan.iter().flatten() {
            if let Action::Update { differences, .. } = action {
                let verb = if self.dry_run {
                    "would update"
                } else {
                    "updated"
                };
                super::print(&format!(
                    "line {}: {verb} {}",
                    line.number,
                    differences.join(", ")
                ))?;
            }
            if let Action::LeaveOutOfShadowRun = action {
                let advice = "has an ordinary pause, so what it holds is missed; setShadow adds it to the shadow run";
                super::print(&format!("line {}: {advice}", line.number))?;
            }
        }
        super::print(&self.summary(&plan))
    }

    fn summary(&self, plan: &[Vec<Step>]) -> String {
        let count = |is_meant: fn(&Action) -> bool| {
            plan.iter()
                .flatten()
                .filter(|step| is_meant(&step.action))
                .count()
        };
        let untouched =
            count(|action| matches!(action, Action::Leave | Action::LeaveOutOfShadowRun));
        if self.activate {
            let verb = if self.dry_run {
                "Would activate"
            } else {
                "Activated"
            };
            let activated = counted(
                count(|action| matches!(action, Action::Activate { .. })),
                "webhook",
            );
            let left_paused = match count(|action| matches!(action, Action::LeavePaused { .. })) {
                0 => String::new(),
                some => format!("; {some} left paused, as the file says"),
            };
            return format!("{verb} {activated}; {untouched} not paused{left_paused}");
        }
        let (create, update) = if self.dry_run {
            ("Would create", "update")
        } else {
            ("Created", "updated")
        };
        let created = counted(count(|action| matches!(action, Action::Create)), "webhook");
        let updated = match count(|action| matches!(action, Action::Update { .. })) {
            0 => String::new(),
            some => format!(", {update} {some}"),
        };
        let members = counted(
            count(|action| matches!(action, Action::PutMember)),
            "member",
        );
        format!("{create} {created}{updated} and put {members}; {untouched} there already")
    }
}
