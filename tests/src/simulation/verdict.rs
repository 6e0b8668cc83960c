//! What must hold once a run has come to rest.

use serde_json::{Value, json};

use super::{
    model::{Delivery, Webhook, webhook_of},
    scenario::Ledger,
    world::State,
};
use crate::support::text;

impl State {
    pub(super) fn judge(&mut self, ledger: &Ledger, now: i64) {
        let deliveries = self.tables.all("deliveries");
        let accounts = self.tables.all("accounts");
        let due = self.model.due_for_suspension(now);
        self.model
            .check(due.is_empty(), || format!("{due:?} were never suspended"));
        self.every_event_has_ended(ledger, &deliveries);
        self.every_suspension_was_announced(&accounts);
        self.every_job_has_ended(ledger, &accounts, &deliveries);
        self.every_resend_was_asked_for(ledger);
        self.model.check_follow_ups(&accounts);
        // A fault between parking and opening the line leaves a spent ticket, if the repeat then needs no turn.
        let is_unspent = |ticket: &Value| {
            let delivery = deliveries
                .iter()
                .find(|it| it["deliveryId"] == ticket["deliveryId"]);
            let step = &ticket["task"]["step"];
            let resend = &ticket["task"]["resend"];
            delivery.is_some_and(|it| {
                if step.is_null() {
                    !it["resendIds"]
                        .as_array()
                        .is_some_and(|done| done.contains(resend))
                } else {
                    it["nextStep"] == *step
                }
            })
        };
        let waiting: Vec<_> = self
            .tables
            .all("lines")
            .into_iter()
            .filter(|it| (it["task"].is_object() && is_unspent(it)) || it["waiting"].is_string())
            .collect();
        self.model
            .check(waiting.is_empty(), || format!("still in line: {waiting:?}"));
        self.the_producer_was_told_everything_once();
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
        (0..model.own_events.count()).for_each(|_| self.tally.count("events for the producer"));
        self.model.violations.extend(violations);
    }

    fn every_event_has_ended(&mut self, ledger: &Ledger, deliveries: &[Value]) {
        for (event, company) in &ledger.events {
            for (id, webhook) in self
                .model
                .webhooks
                .clone()
                .iter()
                .filter(|(_, webhook)| webhook.company == *company)
            {
                let of_both = |stored: &&Value| {
                    stored["eventId"] == *event && webhook_of(text(&stored["deliveryId"])) == *id
                };
                let count = deliveries.iter().filter(of_both).count();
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

    fn every_suspension_was_announced(&mut self, accounts: &[Value]) {
        for (id, webhook) in self
            .model
            .webhooks
            .clone()
            .iter()
            .filter(|(_, webhook)| webhook.status != "erased")
        {
            let is_its_notice = |item: &&Value| {
                item["read"].is_boolean()
                    && item["notice"]["kind"] == "suspended"
                    && item["notice"]["webhookId"] == *id
            };
            let notices = accounts.iter().filter(is_its_notice).count();
            let Webhook {
                suspensions,
                suspension_mails: mails,
                ..
            } = *webhook;
            let holds =
                notices == suspensions && self.model.allowed_mails(suspensions).contains(&mails);
            self.model.check(holds, || {
                format!("{id}: {suspensions} suspensions, {notices} notices, {mails} mails")
            });
        }
    }

    fn every_job_has_ended(&mut self, ledger: &Ledger, accounts: &[Value], deliveries: &[Value]) {
        let stored: Vec<Value> = [
            &self.tables.all("events"),
            &self.tables.all("webhooks"),
            deliveries,
            accounts,
        ]
        .concat();
        for job in accounts.iter().filter(|item| item["jobId"].is_string()) {
            let count = |name: &str| job["counts"][name].as_u64().unwrap();
            let adds_up =
                count("matched") == count("delivered") + count("failed") + count("skipped");
            self.model.check(job["status"] == "done" && adds_up, || {
                format!("a job did not end well: {job}")
            });

            let plan = &job["plan"];
            let remains = stored.iter().find(|item| {
                let of_the_company = item["companyId"] == plan["eraseCompany"]["companyId"]
                    && item["erasedAt"].is_null()
                    && item["plan"]["eraseCompany"].is_null();
                let of_the_event = item["eventId"].is_string()
                    && item["eventId"] == plan["eraseEvent"]["eventId"]
                    && item["body"] != json!("");
                // An erased company may start new jobs, and each has its entry in the audit trail.
                let started = if item["jobId"].is_string() {
                    &item["createdAt"]
                } else {
                    &item["at"]
                };
                let is_of_a_job = item["jobId"].is_string()
                    || item["target"]
                        .as_str()
                        .is_some_and(|id| id.starts_with("job_"));
                let is_later_job = is_of_a_job && started.as_str() > job["createdAt"].as_str();
                (of_the_company && !is_later_job) || of_the_event
            });
            self.model
                .check(remains.is_none(), || format!("{job} left {remains:?}"));
        }
        let was_erased = self
            .model
            .webhooks
            .values()
            .any(|webhook| webhook.status == "erased");
        self.model.check(ledger.erasure_asked || !was_erased, || {
            "a webhook was erased unasked".to_owned()
        });
    }

    fn every_resend_was_asked_for(&mut self, ledger: &Ledger) {
        let asked = |id: &String, delivery: &Delivery| {
            let by_hand = *ledger.resends.get(id).unwrap_or(&0);
            // Only a resend by hand can make a shadow delivery an ordinary one.
            if delivery.was_ever_shadow && by_hand == 0 {
                return 0;
            }
            // A sweep that dies just after it has started a catch-up leaves the next one to start another.
            let catch_ups = match self.model.webhooks[&webhook_of(id)].follow_ups.jobs_allowed {
                0 => 0,
                allowed => allowed + self.model.troubled_sweeps,
            };
            by_hand + ledger.bulk_resends + catch_ups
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
