//! `pombo import`: checks every line first, and then creates what the stack does not have yet.

mod lines;

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use futures::{StreamExt, TryStreamExt, stream};
use pombo_shared::{base::ids::CompanyId, rules::webhook::MAX_WEBHOOKS};
use serde_json::{Value, json};

use self::lines::{Line, types_of};
use super::{
    admin_function::{AdminFunction, Target, unless_refused},
    input::{Refusals, progress_bar},
    style::counted,
};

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
    /// End the pause of the file's webhooks; create nothing and resend nothing
    #[arg(long, conflicts_with = "paused")]
    activate: bool,
    /// Check everything and say what would be done
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    target: Target,
}

/// A command to run, and the line that it comes from.
type Step = (usize, Value);

#[derive(Default)]
struct Plan {
    /// Each company's own.
    steps: Vec<Vec<Step>>,
    untouched: usize,
}

impl Import {
    pub(super) async fn run(self) -> Result<()> {
        let (admin, mut refusals) = (self.target.connect().await?, Refusals::default());
        let mut companies = BTreeMap::<String, Vec<Line>>::new();
        for line in self.checked_lines(&admin, &mut refusals).await? {
            companies.entry(line.company.clone()).or_default().push(line);
        }
        let listings = stream::iter(companies.keys())
            .map(|company| admin.list(json!({"command": "listWebhooks", "companyId": company})));
        let existing: Vec<Vec<Value>> = listings.buffered(COMPANIES_AT_ONCE).try_collect().await?;
        let mut plan = Plan::default();
        for (lines, existing) in companies.values().zip(&existing) {
            self.plan_company(lines, existing, &mut plan, &mut refusals);
        }
        refusals.end("nothing was changed")?;
        ensure!(!companies.is_empty(), "the file holds no lines");
        if !self.dry_run {
            carry_out(&admin, &plan).await?;
        }
        super::print(&self.summary(&plan))
    }

    fn plan_company(&self, lines: &[Line], existing: &[Value], plan: &mut Plan, refusals: &mut Refusals) {
        let (mut steps, mut count) = (Vec::new(), existing.len());
        for Line { number, company, command, webhook } in lines {
            let Some(wanted) = webhook else {
                steps.extend((!self.activate).then(|| (*number, command.clone())));
                continue;
            };
            // An export gives a webhook with no uid its id for one.
            match existing.iter().find(|it| [&it["uid"], &it["id"]].contains(&&command["uid"])) {
                Some(found) if self.activate && found["status"] == "paused" => {
                    steps.push((
                        *number,
                        json!({
                            "command": "reactivateWebhook",
                            "companyId": company,
                            "webhookId": found["id"],
                            "resendMissed": false,
                        }),
                    ));
                }
                Some(found) => {
                    plan.untouched += 1;
                    if !self.activate && (found["url"] != wanted["url"] || types_of(found) != types_of(wanted)) {
                        eprintln!(
                            "line {number}: {} has this uid and another URL or types, and stays as it is",
                            found["id"]
                        );
                    }
                }
                None if self.activate => refusals.note(&anyhow!("line {number}: has not been imported")),
                None if count >= MAX_WEBHOOKS => {
                    refusals.note(&anyhow!(
                        "line {number}: company {company} would have more than {MAX_WEBHOOKS} webhooks"
                    ));
                }
                None => {
                    count += 1;
                    steps.push((*number, command.clone()));
                }
            }
        }
        plan.steps.push(steps);
    }

    fn summary(&self, plan: &Plan) -> String {
        let members = plan.steps.iter().flatten().filter(|(_, command)| command["command"] == "putMember").count();
        let (webhooks, untouched) = (counted(plan.steps.iter().flatten().count() - members, "webhook"), plan.untouched);
        match (self.activate, self.dry_run) {
            (true, true) => format!("Would activate {webhooks}; {untouched} not paused"),
            (true, false) => format!("Activated {webhooks}; {untouched} not paused"),
            (false, true) => {
                format!("Would create {webhooks} and put {}; {untouched} there already", counted(members, "member"))
            }
            (false, false) => {
                format!("Created {webhooks} and put {}; {untouched} there already", counted(members, "member"))
            }
        }
    }
}

async fn carry_out(admin: &AdminFunction, plan: &Plan) -> Result<()> {
    let progress = progress_bar("importing", plan.steps.iter().flatten().count() as u64)?;
    let of_company = async |steps: &Vec<Step>| {
        for (number, command) in steps {
            take_step(admin, command).await.with_context(|| format!("line {number}; run the import again to go on"))?;
            progress.inc(1);
        }
        Ok(())
    };
    let done = stream::iter(&plan.steps).map(of_company).buffer_unordered(COMPANIES_AT_ONCE).try_collect().await;
    progress.finish_and_clear();
    done
}

async fn take_step(admin: &AdminFunction, command: &Value) -> Result<()> {
    let reply = admin.invoke(command).await?;
    // A run that was killed a moment ago may have had this very webhook on its way.
    if reply["error"]["code"] == "conflict" && command["uid"].is_string() {
        let existing = admin.list(json!({"command": "listWebhooks", "companyId": command["companyId"]})).await?;
        if existing.iter().any(|webhook| webhook["uid"] == command["uid"]) {
            return Ok(());
        }
    }
    unless_refused(reply).map(drop)
}
