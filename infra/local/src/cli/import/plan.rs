//! Compares a company's lines with its webhooks, and says which commands would make them match.

use anyhow::{Result, anyhow, bail, ensure};
use pombo_shared::rules::{event::type_pattern::TypePattern, webhook::MAX_WEBHOOKS};
use serde_json::{Value, json};

use super::{
    Import,
    lines::{Line, MADE_UP_UID_START, Refused, destination_of, types_of},
};
use crate::cli::admin_function::AdminFunction;

/// What one line needs.
pub(super) enum Action {
    PutMember,
    PutCompany,
    Create,
    Update {
        webhook_id: Value,
        differences: Vec<String>,
    },
    Activate {
        webhook_id: Value,
    },
    /// For an endpoint that has been disabled in Svix since it was imported.
    Pause {
        webhook_id: Value,
    },
    /// Under `--activate`, for a line that says `"paused": true`. From now on, what it holds is
    /// missed.
    LeavePaused {
        webhook_id: Value,
    },
    /// Under `--paused`, for an enabled line whose webhook has an ordinary pause. That may be its
    /// company's own, so it stays.
    LeaveOutOfShadowRun,
    Leave,
}

/// A line of the file, and what it needs.
pub(super) struct Step<'a> {
    pub(super) line: &'a Line,
    pub(super) action: Action,
}

impl Import {
    /// Returns a step or a refusal for each of a company's lines, in their order. It changes
    /// nothing.
    pub(super) async fn plan_company<'a>(
        &self,
        admin: &AdminFunction,
        company: &str,
        lines: &'a [Line],
    ) -> Result<Vec<Result<Step<'a>, Refused>>> {
        let existing = admin
            .list(json!({"command": "listWebhooks", "companyId": company}))
            .await?;
        let unlisted: Vec<&Value> = existing
            .iter()
            .filter(|it| !lines.iter().any(|line| line.names(it)))
            .collect();

        let mut count = existing.len();
        let mut steps = Vec::new();
        for line in lines {
            if line.webhook.is_none() {
                let action = match line.command["command"].as_str() {
                    _ if self.activate => continue,
                    Some("putCompany") => Action::PutCompany,
                    _ => Action::PutMember,
                };
                steps.push(Ok(Step { line, action }));
                continue;
            }

            let found = existing.iter().find(|webhook| line.names(webhook));
            let action = match found {
                Some(found) => {
                    let compared = admin.invoke(&line.comparison(&found["id"])).await?;
                    self.for_existing(line, found, &compared)
                }
                None => {
                    count += 1;
                    self.for_new(line, count, &unlisted)
                }
            };
            let pause = found.and_then(|found| self.pause_if_disabled(line, found));
            for action in pause.into_iter().chain([action]) {
                let step = action.map(|action| Step { line, action });
                steps.push(step.map_err(|reason| Refused::line(&line.place, reason)));
            }
        }
        Ok(steps)
    }

    /// A file leaves a webhook's status alone, but an endpoint that is disabled must not go on
    /// getting events here.
    fn pause_if_disabled(&self, line: &Line, found: &Value) -> Option<Result<Action>> {
        if self.from_svix.is_none() || !line.says_paused() || found["status"] != "active" {
            return None;
        }
        let webhook_id = found["id"].clone();
        Some(if self.update {
            Ok(Action::Pause { webhook_id })
        } else {
            Err(anyhow!(
                "is active here, and should be paused; --update pauses it"
            ))
        })
    }

    /// Decides for a line whose webhook exists. `compared` is the reply to the line's comparison.
    fn for_existing(&self, line: &Line, found: &Value, compared: &Value) -> Result<Action> {
        line.check_descriptions_fit(found)?;
        let webhook_id = found["id"].clone();
        let differences = differences_in(compared)?;
        if !differences.is_empty() {
            ensure!(self.update, "{}", how_it_differs(found, &differences));
            return Ok(Action::Update {
                webhook_id,
                differences,
            });
        }

        if found["status"] != "paused" {
            return Ok(Action::Leave);
        }
        Ok(match (self.activate, line.says_paused()) {
            (true, true) => Action::LeavePaused { webhook_id },
            (true, false) => Action::Activate { webhook_id },
            (false, false) if self.paused && found["shadow"] == false => {
                Action::LeaveOutOfShadowRun
            }
            (false, _) => Action::Leave,
        })
    }

    /// Decides for a line that has no webhook yet. `count` is how many the company would have with
    /// it, and `unlisted` are the company's webhooks that no line names.
    fn for_new(&self, line: &Line, count: usize, unlisted: &[&Value]) -> Result<Action> {
        ensure!(!self.activate, "has not been imported");
        line.check_is_whole()?;
        let uid = &line.command["uid"];
        if let Some(holder) = unlisted
            .iter()
            .find(|it| !uid.is_null() && it["uid"] == *uid)
        {
            bail!(
                "uid: {uid} is still that of {}; deleteWebhook frees it",
                id_of(holder)
            );
        }
        ensure!(
            count <= MAX_WEBHOOKS,
            "company {} would have more than {MAX_WEBHOOKS} webhooks",
            line.company
        );
        if let Some(earlier) = unlisted
            .iter()
            .find(|webhook| may_be_an_edit_of(line, webhook))
        {
            bail!(
                "differs in eventTypes from {}, which was imported with the same URL, \
                 so both would get some events; to change that one, \
                 give the line \"uid\": {} and use --update; \
                 to add another, give it a new uid",
                id_of(earlier),
                earlier["uid"]
            );
        }
        Ok(Action::Create)
    }
}

/// The names of the fields that differ, from the reply to a `replaceWebhook`.
pub(super) fn differences_in(compared: &Value) -> Result<Vec<String>> {
    if let Some(refusal) = compared["error"]["message"].as_str() {
        bail!(refusal.to_owned());
    }
    serde_json::from_value(compared["differences"].clone())
        .map_err(|_| anyhow!("the comparison left it out"))
}

pub(super) fn how_it_differs(webhook: &Value, differences: &[String]) -> String {
    format!(
        "differs from {} in {}; --update applies the line",
        id_of(webhook),
        differences.join(", ")
    )
}

fn id_of(webhook: &Value) -> &str {
    webhook["id"].as_str().unwrap_or_default()
}

/// Whether a new line may be the one that made `earlier`, with its types edited. A line with no uid
/// is known by its destination and types, so after such an edit it looks like a new one.
fn may_be_an_edit_of(line: &Line, earlier: &Value) -> bool {
    let Some(wanted) = line
        .webhook
        .as_ref()
        .filter(|wanted| wanted["uid"].is_null())
    else {
        return false;
    };
    let has_made_up_uid = earlier["uid"]
        .as_str()
        .is_some_and(|uid| uid.starts_with(MADE_UP_UID_START));
    has_made_up_uid
        && destination_of(earlier) == destination_of(wanted)
        && share_a_type(earlier, wanted)
}

/// Whether some event type would go to both webhooks.
fn share_a_type(one: &Value, other: &Value) -> bool {
    let patterns = |webhook| {
        types_of(webhook)
            .iter()
            .filter_map(|entry| entry.parse().ok())
            .collect::<Vec<TypePattern>>()
    };
    let others = patterns(other);
    patterns(one)
        .iter()
        .any(|pattern| others.iter().any(|other| pattern.overlaps(other)))
}
