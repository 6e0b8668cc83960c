//! The events that Pombo itself publishes, for the operator's company.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{OwedReport, Report, ReportKind};
use crate::{
    base::{ids::CompanyId, language::Language, time::Time},
    rules::{
        delivery::{Delivery, work::Task},
        webhook::{Webhook, outcome::AttemptOutcome},
    },
};

/// An event of Pombo's own. It is made only from what is stored, so that publishing it again gives
/// a duplicate and not a clash.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OwnEvent {
    /// The company that it is about.
    pub company_id: CompanyId,
    pub id: String,
    /// The message for the events queue.
    pub text: String,
}

/// Who gets own events: the operator's company. Where there is none, no event is made.
#[derive(Clone, Copy)]
pub struct Audience<'a>(pub Option<&'a CompanyId>);

impl Audience<'_> {
    /// `pombo.webhook.failing` for a warning, or `pombo.webhook.suspended` for a suspension.
    pub fn on_judgement(self, owed: &OwedReport) -> Option<OwnEvent> {
        let Report::Streak(report) = &owed.report else {
            return None;
        };
        let data = json!({
            "webhookId": report.webhook_id,
            "url": report.url,
            "lastError": last_error(report.last_failure),
            "streak": {"abandoned": report.abandoned, "since": report.since},
            "suspendsAt": report.suspends_at,
        });
        let name = if report.kind == ReportKind::Warning {
            "webhook.failing"
        } else {
            "webhook.suspended"
        };
        self.event(
            &owed.company_id,
            owed.report_id.clone(),
            name,
            report.created_at,
            data,
        )
    }

    /// `pombo.webhook.reactivated`, if the change ends a pause or a suspension.
    pub fn changed(self, before: &Webhook, after: &Webhook, now: Time) -> Option<OwnEvent> {
        if before.is_active() || !after.is_active() {
            return None;
        }
        let health = &before.health;
        let streak = health
            .streak_since
            .map(|since| json!({"abandoned": health.streak_abandoned, "since": since}));
        let data = json!({
            "webhookId": after.webhook_id,
            "url": after.settings.destination.to_string(),
            "lastError": health.last_failure.map(last_error),
            "streak": streak,
            "previousStatus": before.settings.status,
        });
        self.event(
            &after.company_id,
            format!("{}-{}-reactivated", after.webhook_id, health.epoch),
            "webhook.reactivated",
            now,
            data,
        )
    }

    /// `pombo.delivery.abandoned`, if this very task abandoned the delivery. A test makes none.
    pub fn on_task_done(
        self,
        task: &Task,
        delivery: &Delivery,
        webhook: &Webhook,
    ) -> Option<OwnEvent> {
        if delivery.test {
            return None;
        }

        let attempt = delivery
            .attempts
            .iter()
            .find(|attempt| Some(attempt.number) == delivery.abandoned_in);
        let (at, url, error) = match attempt {
            Some(attempt) if attempt.resend_id.as_ref() == task.resend_id() => (
                attempt.started_at,
                attempt.url.clone(),
                last_error(attempt.outcome),
            ),
            None if delivery.reason.is_some() && task.resend_id().is_none() => {
                let message = "The delivery waited too long for its turn.";
                let error =
                    json!({"kind": delivery.reason, "statusCode": null, "message": message});
                (
                    delivery.missed_at(),
                    webhook.settings.destination.to_string(),
                    error,
                )
            }
            _ => return None,
        };
        let data = json!({
            "webhookId": delivery.delivery_id.webhook(),
            "url": url,
            "lastError": error,
            "deliveryId": delivery.delivery_id,
            "eventId": delivery.event_id,
        });
        self.event(
            &delivery.company_id,
            format!("{}-abandoned", delivery.delivery_id),
            "delivery.abandoned",
            at,
            data,
        )
    }

    /// Wraps the data as a message for the events queue.
    fn event(
        self,
        about: &CompanyId,
        id: String,
        name: &str,
        at: Time,
        mut data: Value,
    ) -> Option<OwnEvent> {
        // An event about the operator's own failing webhook would fail there too, and make another.
        let operator = self.0.filter(|operator| *operator != about)?;
        let event_type = format!("pombo.{name}");
        let fields = data.as_object_mut()?;
        // Under `POMBO_BODY=data` the body has no other place for the type.
        fields.shift_insert(0, "type".to_owned(), json!(event_type));
        fields.shift_insert(1, "companyId".to_owned(), json!(about));
        let event = json!({
            "id": id,
            "companyId": operator,
            "type": event_type,
            "createdAt": at,
            "data": data,
        });
        Some(OwnEvent {
            company_id: about.clone(),
            id,
            text: event.to_string(),
        })
    }
}

fn last_error(outcome: AttemptOutcome) -> Value {
    let (status, kind) = match outcome {
        AttemptOutcome::StatusCode(code) => (Some(code), "status"),
        AttemptOutcome::Error(error) => (None, error.kind()),
        AttemptOutcome::TakenBy(_) => return Value::Null,
    };
    json!({"kind": kind, "statusCode": status, "message": outcome.sentence(Language::English)})
}
