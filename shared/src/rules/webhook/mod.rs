//! One company's subscription of one URL to one event type.

pub mod credentials;
pub mod headers;
pub mod signing;
pub mod streak;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use self::{credentials::Sealed, signing::Signing};
use super::{
    attempt::Outcome,
    event::EventType,
    ids::{CompanyId, WebhookId},
    member::Name,
    time::{Expiry, Time},
};

pub(crate) const MAX_PER_COMPANY: u32 = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum WebhookStatus {
    Active,
    Paused,
    Suspended,
    /// A tombstone, which keeps the webhook's logs reachable until they expire.
    Deleted,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    pub company_id: CompanyId,
    pub webhook_id: WebhookId,
    pub event_type: EventType,
    pub url: Url,
    pub name: Option<Name>,
    pub signing: Signing,
    pub status: WebhookStatus,
    pub header_names: Vec<String>,
    pub credentials: Option<Sealed>,
    pub created_at: Time,
    pub suspended_at: Option<Time>,
    pub expires_at: Option<Expiry>,
    /// Rises with every write, so that a change made from a stale copy is refused.
    pub revision: u64,
    /// Rises whenever a streak is cleared, so that a late attempt cannot touch the next one.
    pub epoch: u64,
    pub streak_since: Option<Time>,
    #[serde(default)]
    pub streak_abandoned: u32,
    #[serde(default)]
    pub streak_warned: bool,
    pub last_failure: Option<Outcome>,
    /// When the sweep should next judge the streak.
    pub check_at: Option<Time>,
}

impl Webhook {
    pub(crate) fn new(company_id: CompanyId, event_type: EventType, url: Url, signing: Signing, now: Time) -> Self {
        Self {
            company_id,
            webhook_id: WebhookId::generate(&event_type),
            event_type,
            url,
            name: None,
            signing,
            status: WebhookStatus::Active,
            header_names: Vec::new(),
            credentials: None,
            created_at: now,
            suspended_at: None,
            expires_at: None,
            revision: 0,
            epoch: 0,
            streak_since: None,
            streak_abandoned: 0,
            streak_warned: false,
            last_failure: None,
            check_at: None,
        }
    }

    pub fn is_active(&self) -> bool {
        self.status == WebhookStatus::Active
    }

    pub fn is_deleted(&self) -> bool {
        self.status == WebhookStatus::Deleted
    }

    pub(crate) fn move_to(&mut self, url: Url) {
        if url != self.url {
            self.url = url;
            self.clear_streak();
        }
    }

    pub(crate) fn reactivate(&mut self) {
        self.status = WebhookStatus::Active;
        self.suspended_at = None;
        self.clear_streak();
    }

    pub(crate) fn delete(&mut self, now: Time, retention: Duration) {
        self.status = WebhookStatus::Deleted;
        self.credentials = None;
        self.expires_at = Some(Expiry::at(now + retention));
        self.clear_streak();
    }

    fn clear_streak(&mut self) {
        self.epoch += 1;
        self.streak_since = None;
        self.streak_abandoned = 0;
        self.streak_warned = false;
        self.last_failure = None;
        self.check_at = None;
    }
}
