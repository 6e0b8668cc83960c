//! The rules of delivery and suspension, written again without any of the product's code.
//!
//! It hears of each POST and of each write as it takes effect, works out what must follow, and compares.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use serde_json::{Value, json};

use super::{
    follow_ups::FollowUps,
    limits::{Limits, Load},
    missed::Miss,
    own_events::OwnEvents,
    request::Request,
    secrets::Secrets,
    tables::millis,
    world::Tally,
};
use crate::support::text;

#[derive(Clone, Default)]
pub(super) struct Rules {
    pub(super) waits_ms: Vec<i64>,
    pub(super) suspend_after_events: usize,
    pub(super) suspend_after_ms: i64,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Webhook {
    pub(super) company: String,
    pub(super) status: &'static str,
    pub(super) url: String,
    secrets: Secrets,
    limits: Limits,
    pub(super) follow_ups: FollowUps,
    is_shadow: bool,
    pub(super) dismissed_at: Option<i64>,
    /// How many streaks have been cleared.
    generation: u32,
    streak_since: Option<i64>,
    abandoned: BTreeSet<String>,
    pub(super) suspensions: usize,
    pub(super) suspension_mails: usize,
    pub(super) missed_mails: usize,
    /// Whether the attempt just recorded may or may not have changed the streak, by which reading it went.
    undecided: Option<Box<Webhook>>,
    stored: Value,
}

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
    /// When it entered the index of failures.
    pub(super) indexed_at: Option<i64>,
    /// The readings of its webhook that its last POST may have gone by.
    views: Vec<Webhook>,
    scheduled_failures: usize,
    not_before: i64,
    /// The POST whose outcome has yet to be recorded, and whether its worker has given up.
    unrecorded: Option<(Request, bool)>,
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
    pub(super) replies: BTreeMap<usize, Option<Value>>,
    pub(super) erased_events: BTreeSet<String>,
    pub(super) transactions: BTreeSet<String>,
    pub(super) own_events: OwnEvents,
    pub(super) troubled_sweeps: usize,
    pub(super) violations: Vec<String>,
    pub(super) tally: Tally,
}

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

    pub(super) fn check(&mut self, holds: bool, violation: impl FnOnce() -> String) {
        if !holds {
            self.violations.push(violation());
        }
    }

    pub(super) fn webhook_read(&mut self, invocation: usize, id: &str, now: i64) {
        let views = self.views.entry((invocation, id.to_owned())).or_default();
        views.extend(self.webhooks.get(id).map(|webhook| {
            (
                now,
                Webhook {
                    stored: Value::Null,
                    ..webhook.clone()
                },
            )
        }));
    }

    fn views_since(&self, invocation: usize, delivery: &str, since: i64) -> Vec<Webhook> {
        let views = self
            .views
            .get(&(invocation, webhook_of(delivery)))
            .into_iter()
            .flatten();
        views
            .filter(|(at, _)| *at >= since)
            .map(|(_, view)| view.clone())
            .collect()
    }

    pub(super) fn posted(&mut self, post: Request) {
        self.tally.count("POSTs");
        let recent = self.views_since(post.invocation, &post.delivery, post.began - 10_000);
        let allows = |view: &&Webhook| {
            let may_send = view.status == "active"
                || (post.is_test && ["paused", "suspended"].contains(&view.status));
            may_send && view.url == post.url && view.secrets.fit(&post)
        };
        let views: Vec<Webhook> = recent.iter().filter(allows).cloned().collect();
        self.check(!views.is_empty(), || {
            format!("a POST went to a webhook that was {recent:?}: {post:?}")
        });
        if post.signature.contains(' ') {
            self.tally.count("POSTs with two signatures");
        }
        if let Some(view) = views
            .first()
            .filter(|first| !post.is_test && views.iter().all(|it| it.limits == first.limits))
        {
            let load = self.loads.entry(webhook_of(&post.delivery)).or_default();
            self.violations
                .extend(load.add(post.began, post.ended, view.limits, &mut self.tally));
        }
        self.deliveries
            .entry(post.delivery.clone())
            .or_default()
            .views = views;
        let delivery = self.deliveries.entry(post.delivery.clone()).or_default();
        let expected_number = delivery.attempts + 1;
        let earlier = delivery.unrecorded.replace((post.clone(), false));
        self.check(post.number == expected_number, || {
            format!("attempt {expected_number} was due: {post:?}")
        });
        if let Some((earlier, was_given_up)) = earlier {
            self.tally.count("repeated POSTs");
            self.check(was_given_up, || {
                format!(
                    "a POST was repeated while its outcome could still be recorded: {earlier:?}"
                )
            });
        }
        self.requests.push(post);
    }

    pub(super) fn invocation_ended(&mut self, invocation: usize, met_a_fault: bool) {
        let mut dropped = Vec::new();
        for (post, is_given_up) in self
            .deliveries
            .values_mut()
            .filter_map(|delivery| delivery.unrecorded.as_mut())
        {
            if post.invocation == invocation {
                *is_given_up = true;
                dropped.push(post.clone());
            }
        }
        for post in dropped {
            let is_erased = self.webhooks[&webhook_of(&post.delivery)].status == "erased"
                || self
                    .erased_events
                    .iter()
                    .any(|event| post.body.contains(&format!("\"{event}\"")));
            self.check(met_a_fault || is_erased, || {
                format!("nothing went wrong, yet this was not recorded: {post:?}")
            });
        }
    }

    /// Returns the webhook whose streak must now be compared.
    pub(super) fn delivery_written(
        &mut self,
        invocation: usize,
        stored: &Value,
        now: i64,
    ) -> Option<String> {
        let id = stored["deliveryId"].as_str()?;

        // An ingest that was already running may make an erased delivery again, until the second pass.
        let is_erased = self.erased_events.contains(text(&stored["eventId"]))
            || self.webhooks[&webhook_of(id)].status == "erased";
        let mut delivery = self.deliveries.remove(id).unwrap_or_default();
        let last = stored["attempts"]
            .as_array()
            .unwrap()
            .last()
            .cloned()
            .unwrap_or_default();
        let is_new_attempt = last["number"].as_u64() > Some(delivery.attempts);
        if is_new_attempt {
            match delivery
                .unrecorded
                .take()
                .filter(|(post, _)| post.invocation == invocation)
            {
                Some((post, _)) => {
                    self.attempt_recorded(&mut delivery, &post, text(&last["trigger"]), now)
                }
                None => self.violations.push(format!(
                    "an attempt was recorded that this worker did not make: {stored}"
                )),
            }
        } else if stored["attempts"] == json!([])
            && stored["status"] == "pending"
            && (delivery.status.is_empty() || is_erased)
        {
            delivery = Delivery {
                status: "pending",
                unrecorded: delivery.unrecorded,
                views: delivery.views,
                ..Delivery::default()
            };
        } else if ["pending", "retrying"].contains(&delivery.status)
            && stored["status"] != delivery.status
        {
            let views = self.views_since(invocation, id, now - 60_000);
            let was = |statuses: &[&str]| views.iter().any(|view| statuses.contains(&view.status));
            delivery.status = match text(&stored["status"]) {
                "held" if was(&["paused", "suspended"]) => "held",
                "cancelled" if is_erased || was(&["deleted"]) => "cancelled",
                _ => delivery.status,
            };
            delivery.is_shadow = stored["shadow"] == true;
            let is_as_read =
                |view: &Webhook| view.status != "active" && view.is_shadow == delivery.is_shadow;
            let is_right = delivery.status != "held" || views.iter().any(is_as_read);
            self.check(is_right, || {
                format!("the webhook was {views:?}, yet: {stored}")
            });
            if delivery.is_shadow {
                delivery.was_ever_shadow = true;
                self.tally.count("shadow deliveries");
            }
        }
        self.note_miss(&mut delivery, stored, now);
        if stored["failureId"].is_string() {
            delivery.indexed_at.get_or_insert(now);
        }
        self.check(stored["status"] == delivery.status, || {
            format!("should be {}: {stored}", delivery.status)
        });
        delivery.event = text(&stored["eventId"]).to_owned();
        delivery.accepted_at = millis(&stored["createdAt"]).unwrap();
        self.deliveries.insert(id.to_owned(), delivery);
        is_new_attempt.then(|| webhook_of(id))
    }

    fn attempt_recorded(
        &mut self,
        delivery: &mut Delivery,
        post: &Request,
        trigger: &str,
        now: i64,
    ) {
        delivery.attempts += 1;
        if trigger == "resend" {
            delivery.resends += 1;
            delivery.last_resent_at = Some(now);
            delivery.is_shadow = false;
        } else {
            let is_due = ["pending", "retrying"].contains(&delivery.status)
                && post.began >= delivery.not_before;
            self.check(is_due, || {
                format!(
                    "early, or after the schedule ended as {}: {post:?}",
                    delivery.status
                )
            });
        }
        let was_abandoned = delivery.status == "abandoned";
        delivery.status = match (
            post.succeeded,
            trigger,
            self.rules.waits_ms.get(delivery.scheduled_failures),
        ) {
            (true, ..) => "delivered",
            (_, "resend", _) if delivery.status != "held" => delivery.status,
            (_, "schedule", Some(wait)) => {
                delivery.scheduled_failures = delivery.scheduled_failures + 1;
                delivery.not_before = post.ended + wait;
                "retrying"
            }
            _ => "abandoned",
        };
        if delivery.status == "abandoned" && !was_abandoned && !post.is_test {
            self.own_events.owe("delivery.abandoned", &post.delivery);
        }

        let webhook = self.webhooks.get_mut(&webhook_of(&post.delivery)).unwrap();
        if delivery
            .views
            .iter()
            .all(|view| view.generation != webhook.generation)
        {
            self.tally.count("late attempts");
        }
        // An attempt that outlasts the outage and abandons its delivery must ask for a follow-up itself.
        if delivery.status == "abandoned" && trigger == "schedule" && webhook.status == "active" {
            let is_outdated = |view: &Webhook| view.generation != webhook.generation;
            if delivery.views.iter().all(is_outdated) {
                webhook.follow_ups.outage_ended(now);
            } else if delivery.views.iter().any(is_outdated) {
                webhook.follow_ups.jobs_allowed += 1;
            }
        }
        let counts = |view: &&Webhook| {
            let is_current = view.generation == webhook.generation
                && view.status == "active"
                && webhook.status == "active";
            is_current
                && if post.succeeded {
                    view.streak_since.is_some()
                } else {
                    trigger == "schedule"
                }
        };
        let counting = delivery.views.iter().filter(counts).count();
        if counting == 0 {
            return;
        }
        let unchanged = (counting < delivery.views.len()).then(|| Box::new(webhook.clone()));
        if post.succeeded {
            if !webhook.abandoned.is_empty() {
                webhook.follow_ups.outage_ended(now);
            }
            webhook.clear_streak();
        } else {
            webhook.streak_since.get_or_insert(post.began);
            webhook
                .abandoned
                .extend((delivery.status == "abandoned").then(|| post.delivery.clone()));
        }
        webhook.undecided = unchanged;
    }

    pub(super) fn webhook_written(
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
        let was_active = webhook.status == "active";
        match command["command"].as_str().unwrap_or_default() {
            _ if stored.is_null() => webhook.status = "erased",
            "dismissMissed" if stored["dismissedAt"] != webhook.stored["dismissedAt"] => {
                webhook.dismissed_at =
                    millis(&stored["dismissedAt"]).filter(|at| (asked_at..=now).contains(at));
                self.tally.count("dismissals");
            }
            // A command that shows a webhook may also move its bookmark of missed deliveries.
            name if !name.is_empty() && stored["revision"] == webhook.stored["revision"] => {}
            "createWebhook" => {
                webhook.is_shadow = command["shadow"] == true;
                webhook.status = if webhook.is_shadow {
                    "paused"
                } else {
                    "active"
                };
                webhook.follow_ups.catches_up = command["catchUp"] == true;
                webhook.secrets.replace(command, asked_at, now);
                webhook.limits.change(command);
                webhook.company = text(&command["companyId"]).to_owned();
                webhook.url = text(&command["url"]).to_owned();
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
                webhook
                    .follow_ups
                    .fresh_start(command["resendMissed"].as_bool(), was_active, now);
            }
            "deleteWebhook" => {
                webhook.status = "deleted";
                webhook.clear_streak();
            }
            "" if is_due && stored["status"] == "suspended" => {
                webhook.status = "suspended";
                webhook.suspensions = webhook.suspensions + 1;
                self.tally.count("suspensions");
                self.own_events.owe("webhook.suspended", id);
            }
            "" if stored["streakWarned"] == true && webhook.stored["streakWarned"] != true => {
                let has_enough = webhook.status == "active"
                    && webhook.abandoned.len() >= self.rules.suspend_after_events;
                self.violations
                    .extend((!has_enough).then(|| format!("{id} was warned too soon")));
                self.own_events.owe("webhook.failing", id);
            }
            _ => {}
        }
        if webhook.status != "active" {
            webhook.follow_ups.stopped();
        }
        webhook.stored = stored;
    }

    pub(super) fn compare(&mut self, id: &str) {
        let webhook = self.webhooks.get_mut(id).unwrap();
        let stored = webhook.stored.clone();
        let since = millis(&stored["streakSince"]);
        let found = json!([
            stored["status"],
            stored["url"],
            since,
            stored["streakAbandoned"].as_u64().unwrap_or(0)
        ]);
        let expected =
            |it: &Webhook| json!([it.status, it.url, it.streak_since, it.abandoned.len()]);
        if let Some(unchanged) = webhook
            .undecided
            .take()
            .filter(|unchanged| expected(unchanged) == found)
        {
            *webhook = Webhook {
                stored,
                ..*unchanged
            };
        }
        let expected = expected(webhook);
        let is_erased = webhook.status == "erased";
        self.check(is_erased || found == expected, || {
            format!("{id} is {found}, and should be {expected}")
        });
    }

    pub(super) fn due_for_suspension(&self, now: i64) -> Vec<(String, u32)> {
        let is_due = |webhook: &Webhook| {
            let is_old = webhook
                .streak_since
                .is_some_and(|since| now - since >= self.rules.suspend_after_ms);
            webhook.status == "active"
                && is_old
                && webhook.abandoned.len() >= self.rules.suspend_after_events
        };
        self.webhooks
            .iter()
            .filter(|(_, webhook)| is_due(webhook))
            .map(|(id, webhook)| (id.clone(), webhook.generation))
            .collect()
    }

    pub(super) fn sweep_ended(&mut self, was_due: &[(String, u32)], met_a_fault: bool, now: i64) {
        self.troubled_sweeps += usize::from(met_a_fault);
        let missed: Vec<_> = self
            .due_for_suspension(now)
            .into_iter()
            .filter(|due| was_due.contains(due))
            .collect();
        self.check(met_a_fault || missed.is_empty(), || {
            format!("a sweep left {missed:?} active")
        });
    }

    pub(super) fn mailed(&mut self, form: &BTreeMap<String, String>) {
        let about = self
            .webhooks
            .iter_mut()
            .find(|(id, _)| form["Message.Body.Text.Data"].contains(*id))
            .unwrap()
            .1;
        let has_cause = if form["Message.Subject.Data"].contains("Entregas que não chegaram") {
            about.missed_mails += 1;
            true
        } else {
            about.suspension_mails += 1;
            about.suspensions > 0
        };
        let is_right =
            has_cause && form["Destination.ToAddresses.member.1"].contains(&about.company);
        self.check(is_right || about_to_be_erased(form), || {
            format!("a mail with no suspension, or to a stranger: {form:?}")
        });
    }

    /// SES has no idempotency token, so a fault around a mail may repeat it, in each of the SDK's three tries.
    pub(super) fn allowed_mails(&self, notices: usize) -> RangeInclusive<usize> {
        notices..=notices * (1 + 3 * self.troubled_sweeps)
    }
}

/// Erasure takes the members away, and a sweep that is already running then mails the operator.
fn about_to_be_erased(form: &BTreeMap<String, String>) -> bool {
    form["Destination.ToAddresses.member.1"] == "operator@example.com"
        && form["Message.Body.Text.Data"].contains("doomed")
}

impl Webhook {
    fn clear_streak(&mut self) {
        self.generation = self.generation + 1;
        self.streak_since = None;
        self.abandoned.clear();
    }
}
