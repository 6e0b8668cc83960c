//! Works out a webhook's state after each write, and compares it with what was stored.

use serde_json::{Value, json};

use super::{Model, Webhook};
use crate::{simulation::tables::millis, support::text};

impl Model {
    /// Follows a write to a webhook. `command` is null unless admin made it, starting at
    /// `asked_at`.
    pub(crate) fn webhook_written(
        &mut self,
        command: &Value,
        asked_at: i64,
        id: &str,
        stored: Value,
        now: i64,
    ) {
        let is_due = self
            .due_for_suspension(now)
            .iter()
            .any(|(due, _)| due == id);
        let webhook = self.webhooks.entry(id.to_owned()).or_default();
        let has_changed = |field: &str| stored[field] != webhook.stored[field];

        if stored.is_null() {
            webhook.status = "erased";
        } else if command["command"].is_null() {
            self.written_by_worker(id, &stored, is_due);
        } else if command["command"] == "dismissMissed" && has_changed("dismissedAt") {
            let dismissed_at = millis(&stored["dismissedAt"]);
            webhook.dismissed_at = dismissed_at.filter(|at| (asked_at..=now).contains(at));
            self.tally.count("dismissals");
        } else if has_changed("revision") {
            // With no new revision, a command that shows a webhook has only moved its bookmark of
            // missed deliveries.
            self.settings_changed(command, asked_at, id, now);
        }

        let webhook = self.webhooks.get_mut(id).unwrap();
        if webhook.status != "active" {
            webhook.follow_ups.stopped();
        }
        webhook.is_latest_only = stored["latestOnly"] == true;
        self.order.webhook_written(&stored, now);
        webhook.stored = stored;
    }

    /// Applies a command to the webhook's settings.
    fn settings_changed(&mut self, command: &Value, asked_at: i64, id: &str, now: i64) {
        let webhook = self.webhooks.get_mut(id).unwrap();
        let was_active = webhook.status == "active";
        match text(&command["command"]) {
            "createWebhook" => {
                webhook.is_shadow = command["shadow"] == true;
                webhook.status = if webhook.is_shadow {
                    "paused"
                } else {
                    "active"
                };
                webhook.follow_ups.catches_up = command["catchUp"] == true;
                if command["secret"].is_string() {
                    webhook.secrets.replace(command, asked_at, now);
                }
                webhook.limits.change(command);
                webhook.company = text(&command["companyId"]).to_owned();
                webhook.url = command["url"].as_str().unwrap_or_default().to_owned();
            }
            "regenerateSecret" => webhook.secrets.replace(command, asked_at, now),
            "pauseWebhook" if webhook.status != "suspended" => webhook.status = "paused",
            "updateWebhook" if command["url"].is_null() => webhook.limits.change(command),
            "updateWebhook" if command["url"] != webhook.url => {
                webhook.url = text(&command["url"]).to_owned();
                webhook.clear_streak();
                webhook.follow_ups.fresh_start(None, was_active, now);
            }
            "reactivateWebhook" => {
                if !was_active {
                    self.own_events.owe("webhook.reactivated", id);
                }
                webhook.status = "active";
                webhook.is_shadow = false;
                webhook.clear_streak();
                let resend_missed = command["resendMissed"].as_bool();
                webhook
                    .follow_ups
                    .fresh_start(resend_missed, was_active, now);
            }
            "deleteWebhook" => {
                webhook.status = "deleted";
                webhook.clear_streak();
            }
            _ => {}
        }
    }

    /// Follows a write that no command made, if it is a suspension that `is_due`, or a warning.
    fn written_by_worker(&mut self, id: &str, stored: &Value, is_due: bool) {
        let webhook = self.webhooks.get_mut(id).unwrap();
        if is_due && stored["status"] == "suspended" {
            webhook.status = "suspended";
            webhook.suspensions += 1;
            self.tally.count("suspensions");
            self.own_events.owe("webhook.suspended", id);
        } else if stored["streakWarned"] == true && webhook.stored["streakWarned"] != true {
            let has_enough = webhook.status == "active"
                && webhook.abandoned.len() >= self.rules.suspend_after_events;
            self.check(has_enough, || format!("{id} was warned too soon"));
            self.own_events.owe("webhook.failing", id);
        }
    }

    /// Checks that a webhook's stored status, URL and streak are the model's.
    pub(crate) fn compare(&mut self, id: &str) {
        let webhook = self.webhooks.get_mut(id).unwrap();
        let stored = webhook.stored.clone();
        let since = millis(&stored["streakSince"]);
        let abandoned = stored["streakAbandoned"].as_u64().unwrap_or(0);
        let url = stored["url"].as_str().unwrap_or_default();
        let found = json!([stored["status"], url, since, abandoned]);
        let summary =
            |it: &Webhook| json!([it.status, it.url, it.streak_since, it.abandoned.len()]);

        // Where either result was right, go on from the one that was stored.
        if let Some(unchanged) = webhook.undecided.take()
            && summary(&unchanged) == found
        {
            *webhook = Webhook {
                stored,
                ..*unchanged
            };
        }

        let expected = summary(webhook);
        let is_erased = webhook.status == "erased";
        self.check(is_erased || found == expected, || {
            format!("{id} is {found}, and should be {expected}")
        });
    }
}
