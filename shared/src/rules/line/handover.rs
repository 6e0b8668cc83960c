//! What one runner leaves for the next, so that limits hold from one shift to another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::{ids::WebhookId, time::Time};

/// The part of a runner's state that outlives its shift. It is stored in place of the lease.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Handover {
    /// When the runner handed over. Calls that were due before this have been answered.
    pub(super) handed_over_at: Option<Time>,
    /// For each webhook or job with a pace, when its next POST would be evenly spaced, in Unix
    /// microseconds.
    pub(super) next_slots: BTreeMap<String, i64>,
    /// The places of each webhook's tickets that are under way, and when each has surely ended.
    pub(super) in_flight: BTreeMap<WebhookId, BTreeMap<String, Time>>,
}
