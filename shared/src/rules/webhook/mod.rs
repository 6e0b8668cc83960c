//! One company's subscription of one destination to some event types.

pub mod address;
pub mod aws_target;
pub mod certificates;
pub mod credentials;
pub mod destination;
pub mod follow_up;
pub mod headers;
pub mod health;
pub mod limits;
pub mod missed;
pub mod oauth;
pub mod outcome;
mod pasted_url;
pub mod retry_schedule;
pub mod routes;
mod send_error;
pub mod subscription;
pub mod warnings;

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};

use self::{
    certificates::Certificates, credentials::Sealed, destination::Destination, health::Health,
    limits::Limits, missed::MissedBookmark, oauth::OAuthClient, retry_schedule::RetrySchedule,
};
use super::{
    event::{EventType, type_pattern::EventTypes},
    signing::Signing,
};
use crate::{
    base::{
        ids::{CompanyId, DeliveryId, JobId, Uid, WebhookId},
        metadata::Metadata,
        names::Name,
        time::{Expiry, Time},
    },
    rules::event::Channels,
};

pub const MAX_WEBHOOKS: usize = 200;
/// The log is a merge over a company's webhooks, deleted ones included, so their number bounds what
/// a page costs.
pub(crate) const MAX_TOMBSTONES: usize = 1000;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum WebhookStatus {
    Active,
    Paused,
    Suspended,
    /// A tombstone, which keeps the webhook's logs reachable until they expire.
    Deleted,
}

/// A webhook as it is stored.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    pub company_id: CompanyId,
    pub webhook_id: WebhookId,
    pub created_at: Time,
    #[serde(flatten)]
    pub settings: WebhookSettings,
    /// Rises with every change of the settings, so that one made from a stale copy is refused.
    pub revision: u64,
    #[serde(flatten)]
    pub health: Health,
    #[serde(flatten)]
    pub missed: MissedBookmark,
    /// What was abandoned or held up to this time no longer counts as missed.
    pub dismissed_at: Option<Time>,
    /// When its managers were last given a notice of missed deliveries.
    pub missed_told_at: Option<Time>,
    /// The earliest start of its back-fills' periods, if that is before it was made.
    pub backfilled_from: Option<Time>,
    /// Only a tombstone has one.
    pub log_extent: Option<LogExtent>,
}

/// What people and the sweep decide. Attempts change only the health, so they never make such a
/// change lose a race.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WebhookSettings {
    #[serde(flatten)]
    pub event_types: EventTypes,
    /// Whether its log may hold types that it no longer listens to.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_retyped: bool,
    /// As JSON text.
    pub filter: Option<String>,
    #[serde(default)]
    pub channels: Channels,
    pub uid: Option<Uid>,
    /// Its id as an endpoint of Svix's API. It finds the webhook as a uid does.
    pub svix_id: Option<Uid>,
    #[serde(default)]
    pub metadata: Metadata,
    /// When someone last changed it, if anyone has.
    pub updated_at: Option<Time>,
    #[serde(flatten)]
    pub destination: Destination,
    pub name: Option<Name>,
    pub signing: Signing,
    pub status: WebhookStatus,
    /// It is paused for a shadow run, in which another system still delivers. What it holds is not
    /// missed.
    #[serde(default)]
    pub shadow: bool,
    pub shadow_ended_at: Option<Time>,
    pub header_names: Vec<String>,
    /// Absent once it is deleted.
    pub credentials: Option<Sealed>,
    pub suspended_at: Option<Time>,
    pub expires_at: Option<Expiry>,
    #[serde(flatten)]
    pub limits: Limits,
    #[serde(default)]
    pub catch_up: bool,
    /// Only `ed25519` has one.
    pub public_key: Option<String>,
    /// When the last of its older secrets ends.
    pub previous_secret_expires_at: Option<Time>,
    pub oauth: Option<OAuthClient>,
    pub client_certificate: Option<Certificates>,
    pub trusted_authority: Option<Certificates>,
    /// Replaces the stack's.
    pub retry_schedule: Option<RetrySchedule>,
    /// It gets the events of one key one at a time.
    #[serde(default)]
    pub ordered: bool,
    /// It does not get a delivery that has a newer one of its key and type behind it.
    #[serde(default)]
    pub latest_only: bool,
    /// The last job that was started to get its keys going. An earlier one stops.
    pub resuming_job: Option<JobId>,
}

/// Where a tombstone's deliveries lie, so that a search of other times can pass it by.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum LogExtent {
    Empty,
    Between([DeliveryId; 2]),
    /// A delivery came after the deletion.
    Unknown,
}

impl Webhook {
    pub(crate) fn new(
        company_id: CompanyId,
        event_types: EventTypes,
        destination: Destination,
        signing: Signing,
        now: Time,
    ) -> Self {
        Self {
            company_id,
            webhook_id: WebhookId::generate(now),
            created_at: now,
            settings: WebhookSettings {
                event_types,
                was_retyped: false,
                filter: None,
                channels: Channels::default(),
                uid: None,
                svix_id: None,
                metadata: Metadata::default(),
                updated_at: None,
                destination,
                name: None,
                signing,
                status: WebhookStatus::Active,
                shadow: false,
                shadow_ended_at: None,
                header_names: Vec::new(),
                credentials: None,
                suspended_at: None,
                expires_at: None,
                limits: Limits::default(),
                catch_up: false,
                public_key: None,
                previous_secret_expires_at: None,
                oauth: None,
                client_certificate: None,
                trusted_authority: None,
                retry_schedule: None,
                ordered: false,
                latest_only: false,
                resuming_job: None,
            },
            revision: 0,
            health: Health::default(),
            missed: MissedBookmark::nothing_missed(),
            dismissed_at: None,
            missed_told_at: None,
            backfilled_from: None,
            log_extent: None,
        }
    }

    pub fn is_active(&self) -> bool {
        self.settings.status == WebhookStatus::Active
    }

    pub fn is_deleted(&self) -> bool {
        self.settings.status == WebhookStatus::Deleted
    }

    /// The names beside its id that find it, and that no other webhook of its company may have.
    pub(crate) fn held_uids(&self) -> BTreeSet<&Uid> {
        let names = self.settings.uid.iter().chain(&self.settings.svix_id);
        names.filter(|_| !self.is_deleted()).collect()
    }

    /// The earliest time in its log.
    pub fn log_starts_at(&self) -> Time {
        self.backfilled_from.unwrap_or(self.created_at)
    }

    /// Whether a search could pass this tombstone by and miss the delivery.
    pub fn would_hide(&self, delivery: &DeliveryId) -> bool {
        match &self.log_extent {
            Some(LogExtent::Between([first, last])) => !(first..=last).contains(&delivery),
            Some(LogExtent::Unknown) => false,
            // With none yet, it is being measured, perhaps from before this delivery.
            Some(LogExtent::Empty) | None => self.is_deleted(),
        }
    }

    /// Whether its log may hold a delivery of this type.
    pub fn may_have_had(&self, event_type: &EventType) -> bool {
        self.settings.was_retyped || self.settings.event_types.matches(event_type)
    }

    pub(crate) fn listen_to(&mut self, event_types: EventTypes) {
        self.settings.was_retyped |= event_types != self.settings.event_types;
        self.settings.event_types = event_types;
    }

    /// Whether its receiver fetches its deliveries.
    pub fn is_polled(&self) -> bool {
        self.settings.destination == Destination::Poll
    }

    /// Whether this change lets keys go on that may be standing still.
    pub(crate) fn frees_keys(&self, changed: &Self) -> bool {
        let is_reactivated = !self.is_active() && changed.is_active();
        self.settings.ordered && (is_reactivated || !changed.settings.ordered)
    }

    /// Changes the destination. A new one starts with no streak.
    pub(crate) fn move_to(&mut self, destination: Destination) {
        if destination != self.settings.destination {
            self.settings.destination = destination;
            self.health.clear_streak();
        }
    }

    pub(crate) fn pause(&mut self) {
        self.settings.status = WebhookStatus::Paused;
    }

    pub(crate) fn start_shadow_run(&mut self) {
        self.pause();
        self.settings.shadow = true;
    }

    /// A time before which all its shadow deliveries were accepted. `None` if it has had no shadow
    /// run.
    pub(crate) fn shadow_deliveries_before(&self) -> Option<Time> {
        if self.settings.shadow {
            return Some(Time::from_millis(i64::MAX));
        }
        // The margin is for a reactivation that was slow to be stored.
        Some(self.settings.shadow_ended_at? + Duration::from_mins(1))
    }

    pub(crate) fn end_shadow_run(&mut self, now: Time) {
        if self.settings.shadow {
            self.settings.shadow = false;
            self.settings.shadow_ended_at = Some(now);
        }
    }

    /// Ends a pause, a suspension or a shadow run, and clears the streak.
    pub(crate) fn reactivate(&mut self, now: Time) {
        self.end_shadow_run(now);
        self.settings.status = WebhookStatus::Active;
        self.settings.suspended_at = None;
        self.health.clear_streak();
    }

    /// Turns it into a tombstone, which has no credentials and lasts as long as its logs.
    pub(crate) fn delete(&mut self, now: Time, retention: Duration) {
        self.settings.status = WebhookStatus::Deleted;
        self.settings.credentials = None;
        self.settings.client_certificate = None;
        self.settings.trusted_authority = None;
        self.settings.expires_at = Some(Expiry::at(now + retention));
        self.health.clear_streak();
    }
}

#[cfg(test)]
impl Webhook {
    /// An active and healthy webhook, for unit tests.
    pub(crate) fn example() -> Self {
        let types = EventTypes::new(vec!["*".parse().unwrap()]).unwrap();
        let url = Destination::Url("https://example.com/hook".parse().unwrap());
        let company = "acme".parse().unwrap();
        Self {
            webhook_id: "wh_1".parse().unwrap(),
            ..Self::new(company, types, url, Signing::Standard, Time::from_millis(0))
        }
    }
}
