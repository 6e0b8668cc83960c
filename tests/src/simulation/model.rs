//! The rules of delivery and suspension, written again without any of the product's code.
//!
//! It hears of each POST and of each write as it takes effect, works out what must follow, and compares.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    catching_up::CatchUp,
    limits::{Limits, Load},
    own_events::OwnEvents,
    request::Request,
    secrets::Secrets,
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
    pub(super) catch_up: CatchUp,
    /// How many streaks have been cleared.
    generation: u32,
    streak_since: Option<i64>,
    abandoned: BTreeSet<String>,
    pub(super) suspensions: usize,
    pub(super) mails: usize,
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
    /// When it was abandoned or held, and whether it has been resent since.
    pub(super) missed: Option<(i64, bool)>,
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
    pub(super) has_missed_failures: bool,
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
        Self { rules, ..Self::default() }
    }

    pub(super) fn check(&mut self, holds: bool, violation: impl FnOnce() -> String) {
        if !holds {
            self.violations.push(violation());
        }
    }

    pub(super) fn webhook_read(&mut self, invocation: usize, id: &str, now: i64) {
        let views = self.views.entry((invocation, id.to_owned())).or_default();
        views.extend(self.webhooks.get(id).map(|webhook| (now, Webhook { stored: Value::Null, ..webhook.clone() })));
    }

    fn views_since(&self, invocation: usize, delivery: &str, since: i64) -> Vec<Webhook> {
        let views = self.views.get(&(invocation, webhook_of(delivery))).into_iter().flatten();
        views.filter(|(at, _)| *at >= since).map(|(_, view)| view.clone()).collect()
    }

    pub(super) fn posted(&mut self, post: Request) {
        self.tally.count("POSTs");
        let recent = self.views_since(post.invocation, &post.delivery, post.began - 10_000);
        let allows = |view: &&Webhook| {
            let may_send = view.status == "active" || (post.is_test && ["paused", "suspended"].contains(&view.status));
            may_send && view.url == post.url && view.secrets.fit(&post)
        };
        let views: Vec<Webhook> = recent.iter().filter(allows).cloned().collect();
        self.check(!views.is_empty(), || format!("a POST went to a webhook that was {recent:?}: {post:?}"));
        if post.signature.contains(' ') {
            self.tally.count("POSTs with two signatures");
        }
        if let Some(view) =
            views.first().filter(|first| !post.is_test && views.iter().all(|it| it.limits == first.limits))
        {
            let load = self.loads.entry(webhook_of(&post.delivery)).or_default();
            self.violations.extend(load.add(post.began, post.ended, view.limits, &mut self.tally));
        }
        self.deliveries.entry(post.delivery.clone()).or_default().views = views;
        let delivery = self.deliveries.entry(post.delivery.clone()).or_default();
        let (expected_number, earlier) = (delivery.attempts + 1, delivery.unrecorded.replace((post.clone(), false)));
        self.check(post.number == expected_number, || format!("attempt {expected_number} was due: {post:?}"));
        if let Some((earlier, was_given_up)) = earlier {
            self.tally.count("repeated POSTs");
            self.check(was_given_up, || {
                format!("a POST was repeated while its outcome could still be recorded: {earlier:?}")
            });
        }
        self.requests.push(post);
    }

    pub(super) fn invocation_ended(&mut self, invocation: usize, met_a_fault: bool) {
        let mut dropped = Vec::new();
        for (post, is_given_up) in self.deliveries.values_mut().filter_map(|delivery| delivery.unrecorded.as_mut()) {
            if post.invocation == invocation {
                *is_given_up = true;
                dropped.push(post.clone());
            }
        }
        for post in dropped {
            let is_erased = self.webhooks[&webhook_of(&post.delivery)].status == "erased"
                || self.erased_events.iter().any(|event| post.body.contains(&format!("\"{event}\"")));
            self.check(met_a_fault || is_erased, || format!("nothing went wrong, yet this was not recorded: {post:?}"));
        }
    }

    /// Returns the webhook whose streak must now be compared.
    pub(super) fn delivery_written(&mut self, invocation: usize, stored: &Value, now: i64) -> Option<String> {
        let id = stored["deliveryId"].as_str()?;

        // An ingest that was already running may make an erased delivery again, until the second pass.
        let is_erased =
            self.erased_events.contains(text(&stored["eventId"])) || self.webhooks[&webhook_of(id)].status == "erased";
        let mut delivery = self.deliveries.remove(id).unwrap_or_default();
        let last = stored["attempts"].as_array().unwrap().last().cloned().unwrap_or_default();
        let is_new_attempt = last["number"].as_u64() > Some(delivery.attempts);
        if is_new_attempt {
            match delivery.unrecorded.take().filter(|(post, _)| post.invocation == invocation) {
                Some((post, _)) => self.attempt_recorded(&mut delivery, &post, text(&last["trigger"]), now),
                None => {
                    self.violations.push(format!("an attempt was recorded that this worker did not make: {stored}"))
                }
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
        } else if ["pending", "retrying"].contains(&delivery.status) && stored["status"] != delivery.status {
            let views = self.views_since(invocation, id, now - 60_000);
            let was = |statuses: &[&str]| views.iter().any(|view| statuses.contains(&view.status));
            delivery.status = match text(&stored["status"]) {
                "held" if was(&["paused", "suspended"]) => "held",
                "cancelled" if is_erased || was(&["deleted"]) => "cancelled",
                _ => delivery.status,
            };
            delivery.missed = (delivery.status == "held").then_some((now, false));
        }
        self.check(stored["status"] == delivery.status, || format!("should be {}: {stored}", delivery.status));
        delivery.event = text(&stored["eventId"]).to_owned();
        self.deliveries.insert(id.to_owned(), delivery);
        is_new_attempt.then(|| webhook_of(id))
    }

    fn attempt_recorded(&mut self, delivery: &mut Delivery, post: &Request, trigger: &str, now: i64) {
        delivery.attempts += 1;
        if trigger == "resend" {
            delivery.resends += 1;
            delivery.missed = delivery.missed.map(|(at, _)| (at, true));
        } else {
            let is_due = ["pending", "retrying"].contains(&delivery.status) && post.began >= delivery.not_before;
            self.check(is_due, || format!("early, or after the schedule ended as {}: {post:?}", delivery.status));
        }
        let was_abandoned = delivery.status == "abandoned";
        delivery.status = match (post.succeeded, trigger, self.rules.waits_ms.get(delivery.scheduled_failures)) {
            (true, ..) => "delivered",
            (_, "resend", _) if delivery.status != "held" => delivery.status,
            (_, "schedule", Some(wait)) => {
                (delivery.scheduled_failures, delivery.not_before) =
                    (delivery.scheduled_failures + 1, post.ended + wait);
                "retrying"
            }
            _ => "abandoned",
        };
        if delivery.status == "abandoned" && !was_abandoned && !post.is_test {
            self.own_events.owe("delivery.abandoned", &post.delivery);
            // It counts from the end of its attempt, and can be found only from its record.
            delivery.missed = delivery.missed.or(Some((post.ended, now - post.ended > 2_000)));
        }

        let webhook = self.webhooks.get_mut(&webhook_of(&post.delivery)).unwrap();
        if delivery.views.iter().all(|view| view.generation != webhook.generation) {
            self.tally.count("late attempts");
        }
        let counts = |view: &&Webhook| {
            let is_current =
                view.generation == webhook.generation && view.status == "active" && webhook.status == "active";
            is_current && if post.succeeded { view.streak_since.is_some() } else { trigger == "schedule" }
        };
        let counting = delivery.views.iter().filter(counts).count();
        if counting == 0 {
            return;
        }
        let unchanged = (counting < delivery.views.len()).then(|| Box::new(webhook.clone()));
        if post.succeeded {
            webhook.clear_streak(None, now);
        } else {
            webhook.streak_since.get_or_insert(post.began);
            webhook.catch_up.trouble(post.began);
            webhook.abandoned.extend((delivery.status == "abandoned").then(|| post.delivery.clone()));
        }
        webhook.undecided = unchanged;
    }

    pub(super) fn webhook_written(&mut self, command: &Value, asked_at: i64, id: &str, stored: Value, now: i64) {
        let is_due = self.due_for_suspension(now).iter().any(|(due, _)| due == id);
        let webhook = self.webhooks.entry(id.to_owned()).or_default();
        match command["command"].as_str().unwrap_or_default() {
            _ if stored.is_null() => webhook.status = "erased",
            "createWebhook" => {
                (webhook.status, webhook.catch_up.is_on) = ("active", command["catchUp"] == true);
                webhook.secrets.replace(command, asked_at, now);
                webhook.limits.change(command);
                (webhook.company, webhook.url) =
                    (text(&command["companyId"]).to_owned(), text(&command["url"]).to_owned());
            }
            "regenerateSecret" => webhook.secrets.replace(command, asked_at, now),
            "pauseWebhook" if webhook.status != "suspended" => {
                webhook.status = "paused";
                webhook.catch_up.trouble(now);
            }
            "updateWebhook" if command["url"].is_null() => webhook.limits.change(command),
            "updateWebhook" if command["url"] != webhook.url => {
                webhook.url = text(&command["url"]).to_owned();
                webhook.clear_streak(None, now);
            }
            name @ ("reactivateWebhook" | "deleteWebhook") => {
                if name == "reactivateWebhook" && webhook.status != "active" {
                    self.own_events.owe("webhook.reactivated", id);
                }
                webhook.status = if name == "deleteWebhook" { "deleted" } else { "active" };
                webhook.clear_streak(command["resendMissed"].as_bool(), now);
            }
            "" if is_due && stored["status"] == "suspended" => {
                (webhook.status, webhook.suspensions) = ("suspended", webhook.suspensions + 1);
                self.tally.count("suspensions");
                self.own_events.owe("webhook.suspended", id);
            }
            "" if stored["streakWarned"] == true && webhook.stored["streakWarned"] != true => {
                let has_enough =
                    webhook.status == "active" && webhook.abandoned.len() >= self.rules.suspend_after_events;
                self.violations.extend((!has_enough).then(|| format!("{id} was warned too soon")));
                self.own_events.owe("webhook.failing", id);
            }
            _ => {}
        }
        webhook.stored = stored;
    }

    pub(super) fn compare(&mut self, id: &str) {
        let webhook = self.webhooks.get_mut(id).unwrap();
        let stored = webhook.stored.clone();
        let since =
            stored["streakSince"].as_str().map(|since| since.parse::<jiff::Timestamp>().unwrap().as_millisecond());
        let found = json!([stored["status"], stored["url"], since, stored["streakAbandoned"].as_u64().unwrap_or(0)]);
        let expected = |it: &Webhook| json!([it.status, it.url, it.streak_since, it.abandoned.len()]);
        if let Some(unchanged) = webhook.undecided.take().filter(|unchanged| expected(unchanged) == found) {
            *webhook = Webhook { stored, ..*unchanged };
        }
        let (expected, is_erased) = (expected(webhook), webhook.status == "erased");
        self.check(is_erased || found == expected, || format!("{id} is {found}, and should be {expected}"));
    }

    pub(super) fn due_for_suspension(&self, now: i64) -> Vec<(String, u32)> {
        let is_due = |webhook: &Webhook| {
            let is_old = webhook.streak_since.is_some_and(|since| now - since >= self.rules.suspend_after_ms);
            webhook.status == "active" && is_old && webhook.abandoned.len() >= self.rules.suspend_after_events
        };
        self.webhooks
            .iter()
            .filter(|(_, webhook)| is_due(webhook))
            .map(|(id, webhook)| (id.clone(), webhook.generation))
            .collect()
    }

    pub(super) fn sweep_ended(&mut self, was_due: &[(String, u32)], met_a_fault: bool, now: i64) {
        self.troubled_sweeps += usize::from(met_a_fault);
        let missed: Vec<_> = self.due_for_suspension(now).into_iter().filter(|due| was_due.contains(due)).collect();
        self.check(met_a_fault || missed.is_empty(), || format!("a sweep left {missed:?} active"));
    }

    pub(super) fn mailed(&mut self, form: &BTreeMap<String, String>) {
        let about = self.webhooks.iter_mut().find(|(id, _)| form["Message.Body.Text.Data"].contains(*id)).unwrap().1;
        about.mails += 1;
        let is_right = about.suspensions > 0 && form["Destination.ToAddresses.member.1"].contains(&about.company);
        self.check(is_right || about_to_be_erased(form), || {
            format!("a mail with no suspension, or to a stranger: {form:?}")
        });
    }
}

/// Erasure takes the members away, and a sweep that is already running then mails the operator.
fn about_to_be_erased(form: &BTreeMap<String, String>) -> bool {
    form["Destination.ToAddresses.member.1"] == "operator@example.com"
        && form["Message.Body.Text.Data"].contains("doomed")
}

impl Webhook {
    fn clear_streak(&mut self, resend_missed: Option<bool>, now: i64) {
        if self.status == "active" {
            self.catch_up.recovered(resend_missed, now);
        } else {
            self.catch_up.trouble(now);
        }
        (self.generation, self.streak_since) = (self.generation + 1, None);
        self.abandoned.clear();
    }
}
