//! Which webhooks the sweep must suspend, and which mails it may send.

use std::{collections::BTreeMap, ops::RangeInclusive};

use super::{Model, Webhook};

impl Model {
    /// The id and generation of each webhook whose streak is long and old enough.
    pub(crate) fn due_for_suspension(&self, now: i64) -> Vec<(String, u32)> {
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

    /// Checks that a sweep with no fault left none active that was due both before and after it.
    pub(crate) fn sweep_ended(&mut self, was_due: &[(String, u32)], met_a_fault: bool, now: i64) {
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

    /// Counts a mail, and checks its cause and its recipient. `form` is the request to SES.
    pub(crate) fn mailed(&mut self, form: &BTreeMap<String, String>) {
        let body = &form["Message.Body.Text.Data"];
        let mut webhooks = self.webhooks.iter_mut();
        let (_, about) = webhooks.find(|(id, _)| body.contains(*id)).unwrap();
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

    /// How many mails there may be for so many notices. SES has no idempotency token, so a fault
    /// around a mail may repeat it, in each of the SDK's three tries.
    pub(crate) fn allowed_mails(&self, notices: usize) -> RangeInclusive<usize> {
        notices..=notices * (1 + 3 * self.troubled_sweeps)
    }
}

/// Whether a mail went to the operator about the company that may be erased. Erasure takes the
/// members away, and a sweep that is already running then mails the operator.
fn about_to_be_erased(form: &BTreeMap<String, String>) -> bool {
    form["Destination.ToAddresses.member.1"] == "operator@example.com"
        && form["Message.Body.Text.Data"].contains("doomed")
}
