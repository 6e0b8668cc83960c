//! The rules of delivery and suspension, written again without any of the product's code.
//!
//! It hears of each POST and of each write as it takes effect, works out what must follow, and
//! compares.

mod deliveries;
mod erasures;
mod follow_ups;
mod limits;
pub(super) mod missed;
mod order;
mod own_events;
mod polls;
mod posts;
pub(super) mod secrets;
mod suspension;
mod webhooks;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use self::{
    follow_ups::FollowUps,
    limits::{Limits, Load},
    missed::Miss,
    own_events::OwnEvents,
    secrets::Secrets,
};
use super::{request::Request, world::Tally};

/// The settings that the model and the functions share.
#[derive(Clone, Default)]
pub(super) struct Rules {
    pub(super) waits_ms: Vec<i64>,
    pub(super) suspend_after_events: usize,
    pub(super) suspend_after_ms: i64,
}

/// A webhook as it should be.
#[derive(Debug, Clone, Default)]
pub(super) struct Webhook {
    pub(super) company: String,
    pub(super) status: &'static str,
    pub(super) url: String,
    secrets: Secrets,
    limits: Limits,
    pub(super) follow_ups: FollowUps,
    is_shadow: bool,
    is_latest_only: bool,
    pub(super) dismissed_at: Option<i64>,
    /// How many streaks have been cleared.
    generation: u32,
    streak_since: Option<i64>,
    /// The deliveries that this streak has abandoned.
    abandoned: BTreeSet<String>,
    pub(super) suspensions: usize,
    pub(super) suspension_mails: usize,
    pub(super) missed_mails: usize,
    /// The webhook before the attempt just recorded, if that may or may not have changed the
    /// streak. Which it did depends on the reading that its worker went by.
    undecided: Option<Box<Webhook>>,
    /// Its item, as last written.
    stored: Value,
}

/// A delivery as it should be.
#[derive(Default)]
pub(super) struct Delivery {
    pub(super) status: &'static str,
    pub(super) resends: usize,
    pub(super) event: String,
    attempts: u64,
    pub(super) accepted_at: i64,
    pub(super) last_resent_at: Option<i64>,
    pub(super) miss: Option<Miss>,
    /// It was held during a shadow run, and has had no attempt.
    pub(super) is_shadow: bool,
    pub(super) was_ever_shadow: bool,
    pub(super) is_backfilled: bool,
    is_numbered: bool,
    /// A poller has had it in a page.
    was_polled: bool,
    /// When it entered the index of failures.
    pub(super) indexed_at: Option<i64>,
    /// The readings of its webhook that its last POST may have gone by.
    views: Vec<Webhook>,
    scheduled_failures: usize,
    /// When its next step is due.
    not_before: i64,
    unrecorded: Option<UnrecordedPost>,
}

/// A POST whose outcome has yet to be recorded.
struct UnrecordedPost {
    post: Request,
    /// Its invocation has ended, so the POST may be repeated.
    is_given_up: bool,
}

#[derive(Default)]
pub(super) struct Model {
    rules: Rules,
    pub(super) webhooks: BTreeMap<String, Webhook>,
    pub(super) deliveries: BTreeMap<String, Delivery>,
    /// Each webhook as an invocation read it, and when. A runner reads it again and again.
    views: BTreeMap<(usize, String), Vec<(i64, Webhook)>>,
    loads: BTreeMap<String, Load>,
    pub(super) requests: Vec<Request>,
    /// Each command's reply, by invocation. `None` is for one that failed or was killed.
    pub(super) replies: BTreeMap<usize, Option<Value>>,
    /// The events that someone has asked to erase.
    pub(super) erased_events: BTreeSet<String>,
    /// When each event's body was erased.
    bodies_erased_at: BTreeMap<String, i64>,
    /// The token of each transaction so far.
    pub(super) transactions: BTreeSet<String>,
    pub(super) own_events: OwnEvents,
    pub(super) order: order::Order,
    /// How many sweeps met a fault.
    pub(super) troubled_sweeps: usize,
    /// Each broken rule. A run passes if this is empty at its end.
    pub(super) violations: Vec<String>,
    pub(super) tally: Tally,
}

/// The id of a delivery's webhook, which the delivery's id ends with.
pub(super) fn webhook_of(delivery: &str) -> String {
    format!("wh_{}", delivery.rsplit('_').next().unwrap())
}

impl Model {
    pub(super) fn new(rules: Rules) -> Self {
        Self {
            rules,
            ..Self::default()
        }
    }

    /// Notes a violation unless the rule `holds`.
    pub(super) fn check(&mut self, holds: bool, violation: impl FnOnce() -> String) {
        if !holds {
            self.violations.push(violation());
        }
    }

    /// A copy of the webhooks that have not been erased, to go through while noting violations.
    pub(super) fn unerased_webhooks(&self) -> BTreeMap<String, Webhook> {
        let mut webhooks = self.webhooks.clone();
        webhooks.retain(|_, webhook| webhook.status != "erased");
        webhooks
    }
}

impl Webhook {
    fn clear_streak(&mut self) {
        self.generation += 1;
        self.streak_since = None;
        self.abandoned.clear();
    }
}
