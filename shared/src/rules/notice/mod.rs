//! What a company is told about a failing webhook.

pub mod own_event;
mod wording;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    event::type_pattern::TypePattern,
    webhook::{Webhook, health::Judgement, outcome::AttemptOutcome},
};
use crate::base::{
    ids::{CompanyId, NotificationId, WebhookId},
    names::{Email, Name},
    time::{Expiry, Time},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = NoticeKind)]
pub enum ReportKind {
    Warning,
    Suspended,
}

/// The facts as they were, put into words for each reader.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StreakReport {
    pub kind: ReportKind,
    pub webhook_id: WebhookId,
    pub name: Option<Name>,
    pub url: String,
    /// The first of the webhook's.
    pub event_type: TypePattern,
    pub since: Time,
    pub abandoned: u32,
    pub last_failure: AttemptOutcome,
    pub suspends_at: Time,
    pub created_at: Time,
}

/// A report that is still owed to a company's members. It is deleted once all of them have it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OwedReport {
    pub company_id: CompanyId,
    #[serde(rename = "announcementId")]
    pub report_id: String,
    #[serde(rename = "notice")]
    pub report: StreakReport,
    pub due_at: Time,
    pub tries: u32,
    pub mailed: Vec<Email>,
    pub expires_at: Expiry,
}

/// One member's copy of a report.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notification {
    pub notification_id: NotificationId,
    #[serde(rename = "notice")]
    pub report: StreakReport,
    pub read: bool,
    pub expires_at: Expiry,
}

impl OwedReport {
    /// What a company must be told of a judgement, if anything.
    pub fn of(judgement: Judgement, webhook: &Webhook, now: Time, keep: Duration) -> Option<Self> {
        let (kind, suspends_at) = match judgement {
            Judgement::Warn { suspends_at } => (ReportKind::Warning, suspends_at),
            Judgement::Suspend => (ReportKind::Suspended, now),
            Judgement::Rest { .. } | Judgement::Wait { .. } => return None,
        };
        let Webhook { settings, health, .. } = webhook;
        let report = StreakReport {
            kind,
            webhook_id: webhook.webhook_id.clone(),
            name: settings.name.clone(),
            url: settings.url.to_string(),
            event_type: settings.event_types.first().clone(),
            since: health.streak_since?,
            abandoned: health.streak_abandoned,
            last_failure: health.last_failure?,
            suspends_at,
            created_at: now,
        };
        Some(Self {
            company_id: webhook.company_id.clone(),
            report_id: format!("{}-{}-{kind}", webhook.webhook_id, health.epoch),
            report,
            due_at: now,
            tries: 0,
            mailed: Vec::new(),
            expires_at: Expiry::at(now + keep),
        })
    }

    /// At least a minute, which outlasts the sweep that is trying now; up to an hour for mail that keeps failing.
    pub fn wait_before_next_try(&self) -> Duration {
        Duration::from_mins(u64::from(self.tries.saturating_sub(10)).saturating_pow(2).clamp(1, 60))
    }

    pub fn notification_for(&self, email: &Email) -> Notification {
        Notification {
            notification_id: NotificationId::derive(email.as_str(), self.report.created_at, &self.report_id),
            report: self.report.clone(),
            read: false,
            expires_at: self.expires_at,
        }
    }
}
