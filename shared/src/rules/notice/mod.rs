//! What a company is told about its webhooks.

pub mod keys;
pub mod missed;
pub mod own_event;
mod wording;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::missed::MissedReport;
use super::{
    event::type_pattern::TypePattern,
    webhook::{Webhook, health::Judgement, outcome::AttemptOutcome},
};
use crate::base::{
    ids::{CompanyId, NotificationId, WebhookId},
    names::{Email, Name},
    time::{Expiry, Time},
};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = NoticeKind)]
pub enum ReportKind {
    Warning,
    Suspended,
    Missed,
}

/// The facts as they were, put into words for each reader.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Report {
    Streak(StreakReport),
    Missed(MissedReport),
}

/// A warning or a suspension.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StreakReport {
    pub kind: ReportKind,
    pub webhook_id: WebhookId,
    pub name: Option<Name>,
    #[serde(deserialize_with = "crate::base::secret_parts::read_without_query")]
    pub url: String,
    /// The first of the webhook's types.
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
    pub report: Report,
    pub due_at: Time,
    pub tries: u32,
    /// The members whose mail has gone out, and who get no second one.
    pub mailed: Vec<Email>,
    pub expires_at: Expiry,
}

/// One member's copy of a report.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notification {
    pub notification_id: NotificationId,
    #[serde(rename = "notice")]
    pub report: Report,
    pub read: bool,
    pub expires_at: Expiry,
}

impl Report {
    pub fn kind(&self) -> ReportKind {
        match self {
            Self::Streak(report) => report.kind,
            Self::Missed(report) => report.kind,
        }
    }

    pub fn created_at(&self) -> Time {
        match self {
            Self::Streak(report) => report.created_at,
            Self::Missed(report) => report.created_at,
        }
    }
}

impl OwedReport {
    /// A report that is due at once. `report_id` is the same whenever the same thing is reported,
    /// so that no member gets it twice.
    pub fn new(company_id: CompanyId, report_id: String, report: Report, keep: Duration) -> Self {
        let now = report.created_at();
        Self {
            company_id,
            report_id,
            report,
            due_at: now,
            tries: 0,
            mailed: Vec::new(),
            expires_at: Expiry::at(now + keep),
        }
    }

    /// What a company must be told of a judgement, if anything.
    pub fn of(judgement: Judgement, webhook: &Webhook, now: Time, keep: Duration) -> Option<Self> {
        let (kind, suspends_at) = match judgement {
            Judgement::Warn { suspends_at } => (ReportKind::Warning, suspends_at),
            Judgement::Suspend => (ReportKind::Suspended, now),
            Judgement::Rest { .. } | Judgement::Wait { .. } => return None,
        };
        let Webhook {
            settings, health, ..
        } = webhook;
        let report = StreakReport {
            kind,
            webhook_id: webhook.webhook_id.clone(),
            name: settings.name.clone(),
            url: settings.destination.to_string(),
            event_type: settings.event_types.first().clone(),
            since: health.streak_since?,
            abandoned: health.streak_abandoned,
            last_failure: health.last_failure?,
            suspends_at,
            created_at: now,
        };
        let report_id = format!("{}-{}-{kind}", webhook.webhook_id, health.epoch);
        Some(Self::new(
            webhook.company_id.clone(),
            report_id,
            Report::Streak(report),
            keep,
        ))
    }

    /// How long until the sweep tries again: at least a minute, which outlasts the sweep that is
    /// trying now, and up to an hour for mail that keeps failing.
    pub fn wait_before_next_try(&self) -> Duration {
        let tries_past_ten = u64::from(self.tries.saturating_sub(10));
        Duration::from_mins(tries_past_ten.saturating_pow(2).clamp(1, 60))
    }

    pub fn notification_for(&self, email: &Email) -> Notification {
        Notification {
            notification_id: NotificationId::derive(
                email.as_str(),
                self.report.created_at(),
                &self.report_id,
            ),
            report: self.report.clone(),
            read: false,
            expires_at: self.expires_at,
        }
    }
}
