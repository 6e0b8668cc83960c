//! A company's health over time. Reading it rolls up what has settled, so a delivery pays no write
//! for it.

use std::{collections::BTreeMap, iter::successors, time::Duration};

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    argument_types::PeriodEnd, arguments::Argument, caller::Caller, command::commands,
    error::Result, schemas::Schemas,
};
use crate::{
    base::{
        ids::WebhookRef,
        refusal::{Reason, Refusal},
        time::Time,
    },
    reasons,
    rules::delivery::{
        log_filter::LogFilter,
        stats::{DAY, HOUR, Span, Tally, start_of},
    },
    services::{Services, counting::Counter},
};

const MAX_DAYS: u32 = 366;
const MILLISECOND: Duration = Duration::from_millis(1);

commands! {
    /// Counts deliveries and their response times, by the hour or by the day in UTC. Tests are left
    /// out.
    GetStats {
        webhook_id: Option<WebhookRef>,
        /// By default, the start of the last 24 hours or 30 days in UTC up to `to`.
        from: Option<Time>,
        to: Option<PeriodEnd>,
        /// `hour`, which is the default, or `day`.
        step: Option<Step>,
    } -> Stats,
    access: Reader, scope: OneCompany, example: {"step": "day"};
}

reasons! {
    enum BadStats {
        Step: Invalid => "deve ser hour ou day", "must be hour or day";
        TooLong: Invalid =>
            "o período tem mais de {MAX_DAYS} dias", "the period is longer than {MAX_DAYS} days";
    }
}

/// The time that one item of the reply covers: an hour or a day.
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
    /// The start of its hour or day. It counts only the part of that which lies within the period.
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
        let store = &caller.services.store;
        let company = &caller.company;
        let step = self.step.map_or(HOUR, |step| step.0);
        let period = self.period(step, caller.services)?;
        let (only, webhooks) = match &self.webhook_id {
            Some(id) => {
                let webhook = caller.webhook_or_tombstone(id).await?;
                (Some(webhook.webhook_id.clone()), vec![webhook])
            }
            None => (None, store.webhooks().of_company(company).await?),
        };
        let counter = Counter::new(caller.services, company, only.as_ref(), webhooks);
        let counted = counter.count(period).await?;

        // An item for each step that has begun, whether or not it has deliveries.
        let last = (period.until - MILLISECOND).min(caller.services.now());
        let steps = successors(Some(start_of(step, period.from)), |at| Some(*at + step))
            .take_while(|at| *at <= last);
        let mut tallies: BTreeMap<Time, Tally> = steps.map(|at| (at, Tally::default())).collect();
        for (hour, tally) in &counted.hours {
            tallies
                .entry(start_of(step, *hour))
                .and_modify(|sum| sum.merge(tally));
        }

        let items = tallies.into_iter().map(|(at, tally)| StatsItem {
            at,
            delivered: tally.delivered,
            failed: tally.failed,
            pending: tally.pending,
            median_ms: tally.percentile(50),
            p95_ms: tally.percentile(95),
        });
        Ok(Stats {
            items: items.collect(),
            partial: counted.is_partial,
        })
    }

    /// The period to count: the one asked for, cut to the time for which there can be a log.
    fn period(&self, step: Duration, services: &Services) -> Result<Span, Refusal> {
        let now = services.now();
        let to = self.to.map(|end| end.0);
        let asked = LogFilter {
            from: self.from,
            to,
            ..LogFilter::default()
        };
        asked.check_period()?;

        let last = to.map_or(now, |to| to.min(now));
        let default_steps = if step == HOUR { 24 } else { 30 };
        let default_from = start_of(step, last) - step * (default_steps - 1);
        let oldest_kept = now - services.settings.retention;
        let from = self.from.unwrap_or(default_from).max(oldest_kept);
        if last.since(from) > DAY * MAX_DAYS {
            return Err(BadStats::TooLong.about("from"));
        }

        // A period that runs up to now takes the whole of this hour, so the next call can go on
        // from its count.
        let until = if last == now {
            start_of(HOUR, now) + HOUR
        } else {
            last + MILLISECOND
        };
        Ok(Span { from, until })
    }
}
