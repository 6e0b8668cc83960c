//! Finds the events that a back-fill sends next.

use std::time::Duration;

use futures::future::try_join_all;
use pombo_shared::{
    aws::{
        fault::Fault,
        store::log::{EventReader, EventStep, Search},
    },
    rules::{
        event::{AcceptedEvent, filter::Verdict},
        job::{
            backfill::{FoundEvent, Pass},
            queued::allowance,
        },
        webhook::{Webhook, subscription::Subscription},
    },
};

use super::Backfiller;

/// Events are found this far ahead of their slots, since their deliveries are made a round later.
const LOOKAHEAD: Duration = Duration::from_secs(3);
/// The most events that a job has found or awaits at once. This keeps its item under DynamoDB's
/// limit.
const MAX_OPEN: usize = 500;
/// The most rows that one round reads.
const MAX_EXAMINED: usize = 3000;
/// What reading an event with its body takes from that budget.
const COST_OF_AN_EVENT: usize = 3;
/// How many events are read at once. Each may be 1 MiB.
const READ_AT_ONCE: usize = 8;

impl Backfiller<'_> {
    /// Goes on through the log, as far as the pace and the round's budget allow. False if it got no
    /// further.
    pub(super) async fn find_more(&mut self, webhook: Webhook) -> Result<bool, Fault> {
        let now = self.services.now();
        let has_begun = self.plan.pass_begins_at().is_some_and(|at| at <= now);
        let room = self.room(&webhook);
        if !has_begun || room == 0 {
            return Ok(false);
        }

        let settings = webhook.settings;
        let filter = settings.filter.as_deref();
        let mut subscription = Subscription::new(settings.event_types, settings.channels, filter)
            .map_err(|cause| Fault::unreadable("a webhook's filter", cause))?;
        let company = self.plan.company_id.clone();
        let search = Search {
            company: &company,
            filter: &self.plan.filter_of_pass(),
            newest_first: false,
            after: self.plan.after.clone(),
            expected: room,
        };
        let mut log = self.services.store.log().open_events(search).await?;

        let mut examined = 0;
        while self.plan.found.len() < room && examined < MAX_EXAMINED && !subscription.is_spent() {
            let most_events = READ_AT_ONCE.min(room - self.plan.found.len());
            let steps = next_steps(&mut log, &subscription, most_events).await?;
            let Some(last) = steps.last() else {
                self.plan.end_pass();
                break;
            };

            let events = self.services.store.events();
            let logged: Vec<_> = steps.iter().flat_map(|step| &step.event).collect();
            let reads = logged.iter().map(|it| events.get(&company, &it.id));
            for (logged, kept) in logged.iter().zip(try_join_all(reads).await?) {
                // With another time, it has just been replaced, and is met again further on.
                if let Some(kept) = kept.filter(|kept| kept.accepted_at == logged.accepted_at) {
                    self.consider(kept, &mut subscription);
                }
            }
            examined += steps.iter().map(|step| step.cost).sum::<usize>();
            examined += logged.len() * COST_OF_AN_EVENT;
            self.plan.after = Some(last.place.clone());
        }
        Ok(true)
    }

    /// How many events this round may find.
    fn room(&self, webhook: &Webhook) -> usize {
        let plan = &self.plan;
        let now = self.services.now();
        let free_time = (now + LOOKAHEAD).since(plan.next_slot.max(now));
        let free_slots = (free_time.as_secs_f64() * f64::from(plan.per_second)) as usize;

        let most_open = allowance(webhook, plan.per_second).min(MAX_OPEN);
        free_slots.min(most_open.saturating_sub(plan.awaited.len()))
    }

    /// Counts the event as found, if the webhook wants it and has no delivery of it.
    fn consider(&mut self, kept: AcceptedEvent, subscription: &mut Subscription) {
        if kept.erased || kept.recipients().any(|id| *id == self.plan.webhook_id) {
            return;
        }
        let is_met_again =
            self.plan.pass == Pass::Second && kept.accepted_at <= self.plan.started_at;

        match subscription.judge(&kept.event) {
            Verdict::Matches => {
                self.counts.matched += 1;
                self.plan.found.push(FoundEvent {
                    event_id: kept.event.event_id,
                    accepted_at: kept.accepted_at,
                    fingerprint: kept.event.fingerprint,
                });
            }
            // The filter may have wanted it, so the counts show that it was not sent.
            Verdict::TooCostly if !is_met_again => {
                self.counts.matched += 1;
                self.counts.skipped += 1;
            }
            Verdict::TooCostly | Verdict::DoesNotMatch => {}
        }
    }
}

/// Takes steps until `most_events` of them have an event of the webhook's types. The other steps
/// are left with no event. Empty at the end of the log.
async fn next_steps(
    log: &mut EventReader<'_>,
    subscription: &Subscription,
    most_events: usize,
) -> Result<Vec<EventStep>, Fault> {
    const MAX_STEPS: usize = 100;

    let mut steps = Vec::new();
    let mut events = 0;
    while events < most_events
        && steps.len() < MAX_STEPS
        && let Some(mut step) = log.next().await?
    {
        step.event.take_if(|event| !subscription.may_want(event));
        events += usize::from(step.event.is_some());
        steps.push(step);
    }
    Ok(steps)
}
