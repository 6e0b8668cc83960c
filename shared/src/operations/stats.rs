//! A company's health over time. Reading it rolls up what has settled, so a delivery pays no write for it.

use std::{collections::BTreeMap, iter::successors, time::Duration};

use serde::Serialize;
use serde_json::{Value, json};

use super::error::Result;
use super::{argument_types::PeriodEnd, arguments::Argument, caller::Caller, error::not_found, schemas::Schemas};
use crate::{
    aws::{fault::Fault, store::log::Search},
    base::{
        ids::WebhookId,
        refusal::{Reason, Refusal},
        time::Time,
    },
    operations::command::commands,
    reasons,
    rules::delivery::{
        log_filter::LogFilter,
        stats::{DAY, DayCount, HOUR, Rollup, Tally, start_of},
    },
    services::Services,
};

/// In rows, for one call.
const READ_BUDGET: usize = 6000;
/// A backlog is read again by every call, and must leave some of the budget for other days.
const MAX_UNSETTLED_ROWS: usize = 2000;
const COST_OF_A_PARTITION: usize = 5;
const MAX_DAYS: u32 = 366;

commands! {
    /// Counts deliveries and their response times, by the hour or by the day in UTC. Tests are left out.
    GetStats {
        webhook_id: Option<WebhookId>,
        /// By default, 24 hours or 30 days before `to`.
        from: Option<Time>,
        to: Option<PeriodEnd>,
        /// `hour`, which is the default, or `day`.
        step: Option<Step>,
    } -> Stats, access: Reader, scope: OneCompany, example: {"step": "day"};
}

reasons! {
    enum BadStats {
        Step: Invalid => "deve ser hour ou day", "must be hour or day";
        TooLong: Invalid => "o período tem mais de {MAX_DAYS} dias", "the period is longer than {MAX_DAYS} days";
    }
}

#[derive(Clone, Copy)]
pub struct Step(Duration);

#[derive(Serialize, utoipa::ToSchema)]
pub struct Stats {
    /// Oldest first, with no gap.
    pub items: Vec<StatsItem>,
    /// Not all of the period is counted yet. Asking again counts more.
    pub partial: bool,
}

#[derive(Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StatsItem {
    pub at: Time,
    pub delivered: u64,
    /// Abandoned or held.
    pub failed: u64,
    /// Pending or retrying.
    pub pending: u64,
    /// Of all attempts, to within 7%.
    pub median_ms: Option<u64>,
    pub p95_ms: Option<u64>,
}

impl Argument for Step {
    fn read(value: Value) -> Result<Self, Refusal> {
        match String::read(value)?.trim().to_lowercase().as_str() {
            "hour" => Ok(Self(HOUR)),
            "day" => Ok(Self(DAY)),
            _ => Err(BadStats::Step.into()),
        }
    }

    fn schema(_: &mut Schemas) -> Value {
        json!({"type": "string", "enum": ["hour", "day"]})
    }
}

impl GetStats {
    async fn run(self, caller: &Caller<'_>) -> Result<Stats> {
        let (Services { store, settings, .. }, company) = (caller.services, &caller.company);
        let (step, webhook) = (self.step.map_or(HOUR, |step| step.0), self.webhook_id.as_ref());
        let (from, to) = self.period(step, caller.services)?;
        let webhooks = match webhook {
            Some(id) => vec![store.webhook(company, id).await?.ok_or_else(|| not_found("webhookId", id))?],
            None => store.webhooks(company).await?,
        };
        let steps = |step, from| {
            successors(Some(start_of(step, from)), move |at| Some(*at + step)).take_while(move |at| *at <= to)
        };
        let first = webhooks.iter().map(|webhook| webhook.created_at.max(from)).min();
        let days: Vec<Time> = first.into_iter().flat_map(|first| steps(DAY, first)).collect();
        let mut stored = match days.first().zip(days.last()) {
            Some((first, last)) => store.rollups(company, webhook, [*first, *last]).await?,
            None => Vec::new(),
        };

        let mut tallies: BTreeMap<Time, Tally> = steps(step, from).map(|at| (at, Tally::default())).collect();
        let mut counter = Counter { caller, webhook, budget: READ_BUDGET, is_partial: false };
        for day in days.into_iter().rev() {
            let rollup = stored.pop_if(|it| it.day == day).unwrap_or_else(|| Rollup::new(day, settings.retention));
            for (hour, tally) in counter.count(rollup).await?.hours {
                tallies.entry(start_of(step, hour)).and_modify(|sum| sum.merge(&tally));
            }
        }
        let item = |(at, tally): (Time, Tally)| {
            let Tally { delivered, failed, pending, .. } = tally;
            StatsItem { at, delivered, failed, pending, median_ms: tally.percentile(50), p95_ms: tally.percentile(95) }
        };
        Ok(Stats { items: tallies.into_iter().map(item).collect(), partial: counter.is_partial })
    }

    /// Cut to the time of which there can be a log.
    fn period(&self, step: Duration, services: &Services) -> Result<(Time, Time), Refusal> {
        let (now, to) = (services.now(), self.to.map(|end| end.0));
        LogFilter { from: self.from, to, ..LogFilter::default() }.check_period()?;
        let to = to.map_or(now, |to| to.min(now));
        let from = self.from.unwrap_or(to - step * if step == HOUR { 23 } else { 29 });
        let from = from.max(now - services.settings.retention);
        if to.since(from) > DAY * MAX_DAYS { Err(BadStats::TooLong.about("from")) } else { Ok((from, to)) }
    }
}

struct Counter<'a> {
    caller: &'a Caller<'a>,
    webhook: Option<&'a WebhookId>,
    budget: usize,
    is_partial: bool,
}

impl Counter<'_> {
    async fn count(&mut self, stored: Rollup) -> Result<Rollup, Fault> {
        if stored.is_whole || self.budget == 0 {
            self.is_partial |= !stored.is_whole;
            return Ok(stored);
        }
        let (services, company, after) = (self.caller.services, &self.caller.company, stored.after.clone());
        let (from, to) = (Some(stored.day), Some(stored.day + DAY - Duration::from_millis(1)));
        let filter = &LogFilter { webhook_id: self.webhook.cloned(), from, to, ..LogFilter::default() };
        let search = Search { company, filter, newest_first: false, after: after.clone(), expected: 200 };
        let (mut log, mut count) = (services.store.log(search).await?, DayCount::resume(stored, services.now()));
        self.budget = self.budget.saturating_sub(COST_OF_A_PARTITION * (log.breadth() + 1));
        let mut has_read_all = false;
        while !has_read_all && self.budget > 0 && count.unsettled_rows < MAX_UNSETTLED_ROWS {
            match log.next().await? {
                Some(step) => {
                    let attempts = step.delivery.as_ref().map_or(0, |delivery| delivery.attempts.len());
                    self.budget = self.budget.saturating_sub(step.cost + attempts / 2);
                    count.add(&step.place, step.delivery.as_ref());
                }
                None => has_read_all = true,
            }
        }
        self.is_partial |= !has_read_all;
        let kept = count.kept(has_read_all);
        if kept.is_whole || kept.after != after {
            services.store.save_rollup(company, self.webhook, &kept).await?;
        }
        Ok(count.shown)
    }
}
