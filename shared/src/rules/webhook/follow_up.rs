//! What the sweep owes a webhook that has missed deliveries: a catch-up, or a notice to its
//! managers.

use serde::{Deserialize, Serialize};

use super::Webhook;
use crate::base::{
    ids::{CompanyId, WebhookId},
    time::Time,
};

/// Whether to resend what was missed, or to tell the managers of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FollowUpAction {
    CatchUp,
    Notice(MissedCause),
}

/// Why the managers are told now.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum MissedCause {
    ServerIsBack,
    WaitedTooLong,
    CatchUpLeftSome,
    /// The webhook was reactivated or moved, or lost its catch-up, and nothing has resent them
    /// since.
    NotResent,
}

/// A webhook has at most one catch-up and one notice waiting. Asking again never puts off the one
/// that waits.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FollowUp {
    pub company_id: CompanyId,
    pub webhook_id: WebhookId,
    pub action: FollowUpAction,
    /// When the misses behind the latest request can all be found. Done any earlier, it is done
    /// again then.
    pub complete_at: Time,
}

impl FollowUp {
    pub fn new(webhook: &Webhook, action: FollowUpAction, complete_at: Time) -> Self {
        Self {
            company_id: webhook.company_id.clone(),
            webhook_id: webhook.webhook_id.clone(),
            action,
            complete_at,
        }
    }

    /// What is owed to a webhook whose server answers again, after an outage that abandoned
    /// something.
    pub fn after_outage(webhook: &Webhook, complete_at: Time) -> Self {
        let action = if webhook.settings.catch_up {
            FollowUpAction::CatchUp
        } else {
            FollowUpAction::Notice(MissedCause::ServerIsBack)
        };
        Self::new(webhook, action, complete_at)
    }
}
