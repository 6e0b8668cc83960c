//! What must hold once a run has come to rest.

use serde_json::{Value, json};

use super::{
    model::{Delivery, webhook_of},
    scenario::Inputs,
    tables::is_delivery,
    world::State,
};
use crate::support::text;

impl State {
    /// Makes every check, and notes the violations in the model.
    pub(super) fn check_at_rest(&mut self, inputs: &Inputs, now: i64) {
        let mut deliveries = self.tables.all("deliveries");
        self.model.check_no_key_is_stuck(&deliveries);
        deliveries.retain(is_delivery);
        let accounts = self.tables.all("accounts");

        let due = self.model.due_for_suspension(now);
        self.model
            .check(due.is_empty(), || format!("{due:?} were never suspended"));
        self.every_event_has_ended(inputs, &deliveries);
        self.every_suspension_was_announced(&accounts);
        self.every_job_has_ended(inputs, &accounts, &deliveries);
        self.every_resend_was_asked_for(inputs);
        self.model.check_follow_ups(&accounts);
        self.no_work_is_left_in_line(&deliveries);
        self.the_producer_was_told_everything_once();
    }

    /// The lines table has no ticket that is still needed, and nothing that awaits the sweep.
    ///
    /// A spent ticket may stay: a fault between parking and opening the line leaves one, if the
    /// repeat then needs no turn.
    fn no_work_is_left_in_line(&mut self, deliveries: &[Value]) {
        let mut waiting = self.tables.all("lines");
        // A polled line stays open until its first ticket's deadline, which is days away.
        let is_polled = |item: &Value| {
            let webhook = item["webhookId"]
                .as_str()
                .map(|id| &self.model.webhooks[id]);
            webhook.is_some_and(|webhook| webhook.url.is_empty())
        };
        let awaits_the_sweep = |item: &Value| {
            item["waiting"].is_string() && (!is_polled(item) || item["opener"].is_object())
        };
        waiting.retain(|item| is_unspent_ticket(item, deliveries) || awaits_the_sweep(item));
        self.model
            .check(waiting.is_empty(), || format!("still in line: {waiting:?}"));
    }

    fn the_producer_was_told_everything_once(&mut self) {
        let model = &self.model;
        let was_erased = |about: &str| {
            let of_erased_event = model
                .deliveries
                .get(about)
                .is_some_and(|it| model.erased_events.contains(&it.event));
            of_erased_event || model.webhooks[&webhook_of(about)].status == "erased"
        };
        let violations = model.own_events.violations(was_erased);
        self.tally
            .count_many("events for the producer", model.own_events.count());
        self.model.violations.extend(violations);
    }

    /// Each event has one delivery for each webhook that is owed one, and none is unfinished.
    fn every_event_has_ended(&mut self, inputs: &Inputs, deliveries: &[Value]) {
        let webhooks = self.model.webhooks.clone();
        for (event, company) in &inputs.events {
            for (id, webhook) in webhooks.iter().filter(|(_, it)| it.company == *company) {
                let of_both = |stored: &&Value| {
                    stored["eventId"] == *event && webhook_of(text(&stored["deliveryId"])) == *id
                };
                let count = deliveries.iter().filter(of_both).count();
                let pair = (event.clone(), id.clone());
                if inputs.unwanted.contains(&pair) {
                    self.model
                        .check(count == 0, || format!("{id} never wanted {event}"));
                    continue;
                }
                let may_have_none = ["deleted", "erased"].contains(&webhook.status)
                    || self.model.erased_events.contains(event);
                self.model
                    .check(count == 1 || (count == 0 && may_have_none), || {
                        format!("{event} has {count} deliveries to {id}")
                    });
            }
        }

        // A test that could not be queued was never accepted: its command failed.
        let failed_tests = self.model.replies.iter().filter(|(id, reply)| {
            reply.is_none() && self.invocations[**id].command["command"] == "sendTest"
        });
        let failed_tests = failed_tests.count();
        let (tests, events): (Vec<_>, Vec<_>) = deliveries
            .iter()
            .filter(|stored| stored["status"] == "pending" || stored["status"] == "retrying")
            .partition(|stored| stored["test"] == true);
        self.model
            .check(events.is_empty() && tests.len() <= failed_tests, || {
                format!("unfinished: {events:?} {tests:?}")
            });
    }

    /// Each suspension has one notification, and its mail.
    fn every_suspension_was_announced(&mut self, accounts: &[Value]) {
        for (id, webhook) in &self.model.unerased_webhooks() {
            let is_its_notice = |item: &&Value| {
                item["read"].is_boolean()
                    && item["notice"]["kind"] == "suspended"
                    && item["notice"]["webhookId"] == *id
            };
            let notices = accounts.iter().filter(is_its_notice).count();
            let suspensions = webhook.suspensions;
            let mails = webhook.suspension_mails;
            let holds =
                notices == suspensions && self.model.allowed_mails(suspensions).contains(&mails);
            self.model.check(holds, || {
                format!("{id}: {suspensions} suspensions, {notices} notices, {mails} mails")
            });
        }
    }

    /// Each job has ended and its counts add up, and an erasure has left nothing behind.
    fn every_job_has_ended(&mut self, inputs: &Inputs, accounts: &[Value], deliveries: &[Value]) {
        let stored: Vec<Value> = [
            &self.tables.all("events"),
            &self.tables.all("webhooks"),
            deliveries,
            accounts,
        ]
        .concat();
        for job in accounts.iter().filter(|item| item["jobId"].is_string()) {
            let count = |name: &str| job["counts"][name].as_u64().unwrap();
            // A repair only counts what it has queued.
            let is_repair =
                job["plan"]["resumeKeys"].is_object() || job["plan"]["requeue"].is_object();
            let adds_up = is_repair
                || count("matched") == count("delivered") + count("failed") + count("skipped");
            let has_ended = job["status"] != "running" && job["dueAt"].is_null();
            self.model.check(has_ended && adds_up, || {
                format!("a job did not end well: {job}")
            });

            let remains = stored.iter().find(|item| should_have_erased(job, item));
            self.model
                .check(remains.is_none(), || format!("{job} left {remains:?}"));
        }

        let was_erased = self
            .model
            .webhooks
            .values()
            .any(|webhook| webhook.status == "erased");
        self.model.check(inputs.erasure_asked || !was_erased, || {
            "a webhook was erased unasked".to_owned()
        });
    }

    /// No delivery was resent more often than people and catch-ups can have asked for it.
    fn every_resend_was_asked_for(&mut self, inputs: &Inputs) {
        let asked = |id: &String, delivery: &Delivery| {
            let by_hand = *inputs.resends.get(id).unwrap_or(&0);
            // Only a resend by hand can make a shadow delivery an ordinary one.
            if delivery.was_ever_shadow && by_hand == 0 {
                return 0;
            }
            // A sweep that dies just after it has started a catch-up leaves the next one to start
            // another.
            let catch_ups = match self.model.webhooks[&webhook_of(id)].follow_ups.jobs_allowed {
                0 => 0,
                allowed => allowed + self.model.troubled_sweeps,
            };
            by_hand + inputs.bulk_resends + catch_ups
        };
        let extra: Vec<_> = self
            .model
            .deliveries
            .iter()
            .filter(|(id, delivery)| delivery.resends > asked(id, delivery))
            .map(|(id, _)| id.clone())
            .collect();
        self.model.check(extra.is_empty(), || {
            format!("resent more often than asked: {extra:?}")
        });
    }
}

/// Whether an item of the lines table is a ticket for an attempt that has not been made.
fn is_unspent_ticket(item: &Value, deliveries: &[Value]) -> bool {
    let task = &item["task"];
    if !task.is_object() {
        return false;
    }
    let Some(delivery) = deliveries
        .iter()
        .find(|it| it["deliveryId"] == item["deliveryId"])
    else {
        return false;
    };

    if task["step"].is_null() {
        let resends_made = delivery["resendIds"].as_array();
        !resends_made.is_some_and(|made| made.contains(&task["resend"]))
    } else {
        delivery["nextStep"] == task["step"]
    }
}

/// Whether `job` is an erasure that should have removed `item`.
fn should_have_erased(job: &Value, item: &Value) -> bool {
    let plan = &job["plan"];
    let of_the_company = item["companyId"] == plan["eraseCompany"]["companyId"]
        && item["erasedAt"].is_null()
        && item["plan"]["eraseCompany"].is_null();
    let of_the_event = item["eventId"].is_string()
        && item["eventId"] == plan["eraseEvent"]["eventId"]
        && item["body"] != json!("");

    // An erased company may start new jobs, and each has its entry in the audit trail.
    let is_job = item["jobId"].is_string();
    let is_about_job = item["target"]
        .as_str()
        .is_some_and(|id| id.starts_with("job_"));
    let started = if is_job {
        &item["createdAt"]
    } else {
        &item["at"]
    };
    let is_later_job = (is_job || is_about_job) && started.as_str() > job["createdAt"].as_str();
    // Jobs' ids sort by time.
    let names_later_job = item["latestJob"].as_str() > job["jobId"].as_str();

    (of_the_company && !is_later_job && !names_later_job) || of_the_event
}
