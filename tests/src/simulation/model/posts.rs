//! Checks each POST against its webhook, as the worker that sent it had read it.

use serde_json::Value;

use super::{Model, UnrecordedPost, Webhook, webhook_of};
use crate::simulation::request::Request;

impl Model {
    /// Remembers a webhook as an invocation has just read it.
    pub(crate) fn webhook_read(&mut self, invocation: usize, id: &str, now: i64) {
        let views = self.views.entry((invocation, id.to_owned())).or_default();
        if let Some(webhook) = self.webhooks.get(id) {
            let view = Webhook {
                stored: Value::Null,
                ..webhook.clone()
            };
            views.push((now, view));
        }
    }

    /// Each state in which an invocation has read a delivery's webhook, from `since` on.
    pub(super) fn views_since(
        &self,
        invocation: usize,
        delivery: &str,
        since: i64,
    ) -> Vec<Webhook> {
        let Some(views) = self.views.get(&(invocation, webhook_of(delivery))) else {
            return Vec::new();
        };
        views
            .iter()
            .filter(|(at, _)| *at >= since)
            .map(|(_, view)| view.clone())
            .collect()
    }

    /// Checks a POST that has just reached a receiver, and awaits the record of its outcome.
    pub(crate) fn posted(&mut self, post: Request) {
        self.tally.count("POSTs");
        if post.signature.contains(' ') {
            self.tally.count("POSTs with two signatures");
        }

        let recent = self.views_since(post.invocation, &post.delivery, post.began - 10_000);
        let views: Vec<Webhook> = recent
            .iter()
            .filter(|view| view.allows(&post))
            .cloned()
            .collect();
        self.check(!views.is_empty(), || {
            format!("a POST went to a webhook that was {recent:?}: {post:?}")
        });
        self.check_limits(&post, &views);
        self.check_not_erased(&post);
        self.check_order(&post);

        let delivery = self.deliveries.entry(post.delivery.clone()).or_default();
        delivery.views = views;
        let expected_number = delivery.attempts + 1;
        let earlier = delivery.unrecorded.replace(UnrecordedPost {
            post: post.clone(),
            is_given_up: false,
        });

        self.check(post.number == expected_number, || {
            format!("attempt {expected_number} was due: {post:?}")
        });
        if let Some(UnrecordedPost {
            post: earlier,
            is_given_up,
        }) = earlier
        {
            self.tally.count("repeated POSTs");
            self.check(is_given_up, || {
                format!(
                    "a POST was repeated while its outcome could still be recorded: {earlier:?}"
                )
            });
        }
        self.requests.push(post);
    }

    /// Holds a POST to its webhook's limits, unless it is a test or they were changing just then.
    fn check_limits(&mut self, post: &Request, views: &[Webhook]) {
        let Some(limits) = views.first().map(|view| view.limits) else {
            return;
        };
        if post.is_test || views.iter().any(|view| view.limits != limits) {
            return;
        }

        let load = self.loads.entry(webhook_of(&post.delivery)).or_default();
        let violation = load.add(post.began, post.ended, limits, &mut self.tally);
        self.violations.extend(violation);
    }

    /// Checks that an invocation recorded each of its POSTs, unless a fault or an erasure stopped
    /// it.
    pub(crate) fn invocation_ended(&mut self, invocation: usize, met_a_fault: bool) {
        let mut dropped = Vec::new();
        for delivery in self.deliveries.values_mut() {
            if let Some(unrecorded) = &mut delivery.unrecorded
                && unrecorded.post.invocation == invocation
            {
                unrecorded.is_given_up = true;
                dropped.push(unrecorded.post.clone());
            }
        }

        for post in dropped {
            let is_its_event = |event: &String| post.body.contains(&format!("\"{event}\""));
            let is_erased = self.webhooks[&webhook_of(&post.delivery)].status == "erased"
                || self.erased_events.iter().any(is_its_event);
            self.check(met_a_fault || is_erased, || {
                format!("nothing went wrong, yet this was not recorded: {post:?}")
            });
        }
    }
}

impl Webhook {
    /// Whether a webhook in this state may get this POST.
    fn allows(&self, post: &Request) -> bool {
        let may_send = self.status == "active"
            || (post.is_test && ["paused", "suspended"].contains(&self.status));
        may_send && self.url == post.url && self.secrets.fit(post)
    }
}
