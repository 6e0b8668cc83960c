//! Works out a delivery's status after each write, and what each attempt does to the streak.

use serde_json::{Value, json};

use super::{Delivery, Model, Webhook, webhook_of};
use crate::{
    simulation::{request::Request, tables::millis},
    support::text,
};

impl Model {
    /// Checks a delivery that has just been written. If the write recorded an attempt, it returns
    /// the webhook whose streak must now be compared.
    pub(crate) fn delivery_written(
        &mut self,
        invocation: usize,
        stored: &Value,
        now: i64,
    ) -> Option<String> {
        let id = stored["deliveryId"].as_str()?;
        let mut delivery = self.deliveries.remove(id).unwrap_or_default();

        let attempts = stored["attempts"].as_array().unwrap();
        let last = attempts.last().unwrap_or(&Value::Null);
        let is_new_attempt = last["number"].as_u64() > Some(delivery.attempts);
        // An ingest that was already running may make an erased delivery again, until the second
        // pass.
        let is_created = stored["attempts"] == json!([])
            && stored["status"] == "pending"
            && (delivery.status.is_empty() || self.is_erased(stored));
        let is_resumed =
            delivery.is_numbered && delivery.status == "held" && stored["nextStep"].is_u64();

        if is_new_attempt && last["takenBy"] == "poller" {
            self.poll_confirmed(&mut delivery, stored);
        } else if is_new_attempt {
            match delivery.unrecorded.take() {
                Some(sent) if sent.post.invocation == invocation => {
                    self.attempt_recorded(&mut delivery, &sent.post, text(&last["trigger"]), now);
                }
                _ => self.violations.push(format!(
                    "an attempt was recorded that this worker did not make: {stored}"
                )),
            }
        } else if is_resumed {
            self.tally.count("resumed deliveries");
            delivery.resume(now);
        } else if stored["status"] == "superseded" && delivery.status != "superseded" {
            let views = self.views_since(invocation, id, now - 60_000);
            self.check_superseded(id, &views);
            self.check(delivery.status != "delivered", || {
                format!("it had arrived: {stored}")
            });
            delivery.status = "superseded";
        } else if is_created {
            delivery = Delivery {
                is_numbered: stored["order"].is_object(),
                status: "pending",
                unrecorded: delivery.unrecorded,
                views: delivery.views,
                was_polled: delivery.was_polled,
                ..Delivery::default()
            };
        } else if delivery.is_scheduled() && stored["status"] != delivery.status {
            let views = self.views_since(invocation, id, now - 60_000);
            self.passed_over(&mut delivery, stored, &views);
        }

        self.note_miss(&mut delivery, stored, now);
        if stored["failureId"].is_string() {
            delivery.indexed_at.get_or_insert(now);
        }
        self.check(stored["status"] == delivery.status, || {
            format!("should be {}: {stored}", delivery.status)
        });

        delivery.event = text(&stored["eventId"]).to_owned();
        delivery.is_backfilled = stored["backfillId"].is_string();
        delivery.accepted_at = millis(&stored["createdAt"]).unwrap();
        self.deliveries.insert(id.to_owned(), delivery);
        is_new_attempt.then(|| webhook_of(id))
    }

    /// Whether a stored delivery's event or webhook has been erased.
    fn is_erased(&self, stored: &Value) -> bool {
        self.erased_events.contains(text(&stored["eventId"]))
            || self.webhooks[&webhook_of(text(&stored["deliveryId"]))].status == "erased"
    }

    /// Follows a delivery that ends with no POST, if one of the worker's `views` gave it cause.
    fn passed_over(&mut self, delivery: &mut Delivery, stored: &Value, views: &[Webhook]) {
        let was = |statuses: &[&str]| views.iter().any(|view| statuses.contains(&view.status));
        delivery.status = match text(&stored["status"]) {
            "held" if was(&["paused", "suspended"]) => "held",
            "cancelled" if self.is_erased(stored) || was(&["deleted"]) => "cancelled",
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

    /// Applies the outcome of `post` to its delivery and its webhook.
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
            let is_due = delivery.is_scheduled() && post.began >= delivery.not_before;
            self.check(is_due, || {
                format!(
                    "early, or after the schedule ended as {}: {post:?}",
                    delivery.status
                )
            });
        }

        let was_abandoned = delivery.status == "abandoned";
        delivery.take_outcome(post, trigger, &self.rules.waits_ms);
        if delivery.status == "abandoned" && !was_abandoned && !post.is_test {
            self.own_events.owe("delivery.abandoned", &post.delivery);
        }

        let webhook = self.webhooks.get_mut(&webhook_of(&post.delivery)).unwrap();
        let is_outdated = |view: &Webhook| view.generation != webhook.generation;
        let is_surely_late = delivery.views.iter().all(is_outdated);
        let may_be_late = delivery.views.iter().any(is_outdated);
        if is_surely_late {
            self.tally.count("late attempts");
        }
        // An attempt that outlasts the outage and abandons its delivery must ask for a follow-up
        // itself.
        if delivery.status == "abandoned" && trigger == "schedule" && webhook.status == "active" {
            if is_surely_late {
                webhook.follow_ups.outage_ended(now);
            } else if may_be_late {
                webhook.follow_ups.jobs_allowed += 1;
            }
        }

        webhook.count_attempt(delivery, post, trigger, now);
    }
}

impl Delivery {
    /// Whether its schedule has yet to end.
    pub(super) fn is_scheduled(&self) -> bool {
        ["pending", "retrying"].contains(&self.status)
    }

    /// Takes up the schedule again after a pause, as only an ordered delivery does.
    fn resume(&mut self, now: i64) {
        self.status = if self.scheduled_failures == 0 {
            "pending"
        } else {
            "retrying"
        };
        self.miss = None;
        self.indexed_at = None;
        self.last_resent_at = Some(now);
    }

    /// Sets the status that follows an attempt, and the time of the next step if there is one.
    fn take_outcome(&mut self, post: &Request, trigger: &str, waits_ms: &[i64]) {
        if post.succeeded {
            self.status = "delivered";
            return;
        }
        match (trigger, waits_ms.get(self.scheduled_failures)) {
            // A failed resend changes the status only of a held delivery that keeps no place.
            ("resend", _) if self.status != "held" || self.is_numbered => {}
            ("schedule", Some(wait)) => {
                self.status = "retrying";
                self.scheduled_failures += 1;
                self.not_before = post.ended + wait;
            }
            _ => self.status = "abandoned",
        }
    }
}

impl Webhook {
    /// Ends or extends the streak with an attempt, if that counts by what its worker had read.
    fn count_attempt(&mut self, delivery: &Delivery, post: &Request, trigger: &str, now: i64) {
        let counts = |view: &&Webhook| {
            let is_current = view.generation == self.generation
                && view.status == "active"
                && self.status == "active";
            let changes_streak = if post.succeeded {
                view.streak_since.is_some()
            } else {
                trigger == "schedule"
            };
            is_current && changes_streak
        };
        let counting = delivery.views.iter().filter(counts).count();
        if counting == 0 {
            return;
        }

        // If it counts by only some of the readings, either result is right.
        let is_undecided = counting < delivery.views.len();
        self.undecided = is_undecided.then(|| Box::new(self.clone()));

        if post.succeeded {
            if !self.abandoned.is_empty() {
                self.follow_ups.outage_ended(now);
            }
            self.clear_streak();
        } else {
            self.streak_since.get_or_insert(post.began);
            if delivery.status == "abandoned" {
                self.abandoned.insert(post.delivery.clone());
            }
        }
    }
}
