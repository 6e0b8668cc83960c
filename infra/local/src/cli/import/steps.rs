//! Runs the commands that a plan asks for.

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use pombo_shared::base::text::printable;
use serde_json::{Value, json};

use super::{
    COMPANIES_AT_ONCE,
    lines::Line,
    plan::{Action, Step, differences_in, how_it_differs},
};
use crate::cli::{
    admin_function::{AdminFunction, unless_refused},
    input::progress_bar,
    table::cell,
};

/// Takes every step. `plan` has a list for each company, whose steps are taken in order. A line
/// that fails stops the rest of its company's, and no other company's.
pub(super) async fn carry_out(admin: &AdminFunction, plan: &[Vec<Step<'_>>]) -> Result<()> {
    let total = plan.iter().flatten().count() as u64;
    let progress = progress_bar("importing", total)?;
    let of_company = async |steps: &Vec<Step>| {
        for step in steps {
            let place = &step.line.place;
            let reply = take_step(admin, step)
                .await
                .with_context(|| place.to_string())?;
            for warning in reply["warnings"].as_array().into_iter().flatten() {
                let (field, message) = (cell(&warning["field"]), cell(&warning["message"]));
                progress.suspend(|| eprintln!("warning: {place}: {field}: {message}"));
            }
            progress.inc(1);
        }
        Ok(())
    };
    let results: Vec<Result<()>> = stream::iter(plan)
        .map(of_company)
        .buffer_unordered(COMPANIES_AT_ONCE)
        .collect()
        .await;
    let done = progress.position();
    progress.finish_and_clear();

    for cause in results.into_iter().filter_map(Result::err) {
        eprintln!("{}", printable(&format!("{cause:#}")));
    }
    ensure!(
        done == total,
        "{done} of {total} lines are done; mend the cause, and run the import again to go on"
    );
    Ok(())
}

/// Returns the command's reply, or null if the step needs none.
async fn take_step(admin: &AdminFunction, Step { line, action }: &Step<'_>) -> Result<Value> {
    let command = match action {
        Action::Create => return create(admin, line).await,
        Action::LeaveOutOfShadowRun | Action::Leave => return Ok(Value::Null),
        Action::PutMember => line.command.clone(),
        Action::PutCompany => company_command(admin, line).await?,
        Action::Pause { webhook_id } => {
            json!({"command": "pauseWebhook", "companyId": line.company, "webhookId": webhook_id})
        }
        Action::Update { webhook_id, .. } => line.replacement(webhook_id),
        Action::Activate { webhook_id } => activation(line, webhook_id),
        Action::LeavePaused { webhook_id } => end_of_shadow_run(line, webhook_id),
    };
    admin.run(&command).await
}

/// The line's `putCompany`. An import deletes nothing, so a `returnUrl` that it lacks stays.
async fn company_command(admin: &AdminFunction, line: &Line) -> Result<Value> {
    let mut command = line.command.clone();
    if command["returnUrl"].is_null() {
        let read = json!({"command": "getCompany", "companyId": line.company});
        command["returnUrl"] = admin.invoke(&read).await?["company"]["returnUrl"].clone();
    }
    Ok(command)
}

fn end_of_shadow_run(line: &Line, webhook_id: &Value) -> Value {
    json!({
        "command": "setShadow",
        "companyId": line.company,
        "webhookId": webhook_id,
        "shadow": false,
    })
}

fn activation(line: &Line, webhook_id: &Value) -> Value {
    json!({
        "command": "reactivateWebhook",
        "companyId": line.company,
        "webhookId": webhook_id,
        "resendMissed": false,
    })
}

/// Creates a line's webhook. One that is there already is no error, if it matches the line.
async fn create(admin: &AdminFunction, line: &Line) -> Result<Value> {
    let reply = admin.invoke(&line.command).await?;
    // A run that was killed a moment ago may have had this very webhook on its way.
    if reply["error"]["code"] == "conflict" {
        let existing = admin
            .list(json!({"command": "listWebhooks", "companyId": line.company}))
            .await?;
        if let Some(found) = existing.iter().find(|webhook| line.names(webhook)) {
            let compared = admin.invoke(&line.comparison(&found["id"])).await?;
            let differences = differences_in(&compared)?;
            ensure!(
                differences.is_empty(),
                "{}",
                how_it_differs(found, &differences)
            );
            return Ok(Value::Null);
        }
    }
    unless_refused(reply)
}
