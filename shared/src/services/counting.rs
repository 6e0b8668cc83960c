//! Counts a period of the log hour by hour, and keeps the counts so that the next call reads only what is new.

use std::{collections::BTreeMap, iter::successors};

use super::Services;
use crate::{
    aws::{
        fault::Fault,
        store::log::{LogReader, LogStep, Search},
    },
    base::{
        ids::{CompanyId, WebhookId},
        time::Time,
    },
    rules::{
        delivery::{
            log_filter::LogFilter,
            stats::{DAY, HOUR, Rollup, Span, SpanCount, Tally, is_settled, start_of},
        },
        webhook::Webhook,
    },
};

/// In rows, for one call.
const READ_BUDGET: usize = 6000;
/// Unsettled rows are read again by every call, and must leave some of the budget for rows whose count can be kept.
const UNSETTLED_BUDGET: usize = 3000;
const COST_OF_A_PARTITION: usize = 5;

#[derive(Default)]
pub(crate) struct Counted {
    /// By the start of each hour.
    pub(crate) hours: BTreeMap<Time, Tally>,
    /// A budget ran out before all was counted.
    pub(crate) is_partial: bool,
}

pub(crate) struct Counter<'a> {
    services: &'a Services,
    company: &'a CompanyId,
    /// The one webhook that is asked about, if it is not all of them.
    only: Option<&'a WebhookId>,
    webhooks: Vec<Webhook>,
    began: Time,
    budget: usize,
    unsettled_budget: usize,
    counted: Counted,
}

/// A log that is open, with the step that was read past the end of the last span.
struct OpenLog<'a> {
    reader: LogReader<'a>,
    ahead: Option<LogStep>,
}

impl<'a> Counter<'a> {
    pub(crate) fn new(
        services: &'a Services,
        company: &'a CompanyId,
        only: Option<&'a WebhookId>,
        webhooks: Vec<Webhook>,
    ) -> Self {
        Self {
            services,
            company,
            only,
            webhooks,
            began: services.now(),
            budget: READ_BUDGET,
            unsettled_budget: UNSETTLED_BUDGET,
            counted: Counted::default(),
        }
    }

    pub(crate) async fn count(mut self, period: Span) -> Result<Counted, Fault> {
        let spans = self.spans_of(period);
        let Some((first, last)) = spans.first().zip(spans.last()) else {
            return Ok(self.counted);
        };
        let store = &self.services.store;
        let (mut rollups, changing) = futures::try_join!(
            store.stats().rollups(
                self.company,
                self.only,
                [start_of(DAY, first.from), start_of(DAY, last.from)]
            ),
            store
                .stats()
                .changing_hours(self.company, [first.hour(), last.hour()]),
        )?;
        // The newest day comes first, since people look at that one.
        for spans in spans
            .chunk_by(|one, next| start_of(DAY, one.from) == start_of(DAY, next.from))
            .rev()
        {
            let day = start_of(DAY, spans[0].from);
            let rollup = rollups.pop_if(|rollup| rollup.day == day);
            let rollup =
                rollup.unwrap_or_else(|| Rollup::new(day, self.services.settings.retention));
            self.count_day(spans, rollup, &changing).await?;
        }
        Ok(self.counted)
    }

    /// The period's hours, from the one in which the first webhook was made. The first and last may be cut short.
    fn spans_of(&self, period: Span) -> Vec<Span> {
        let first_hour = self
            .webhooks
            .iter()
            .map(|webhook| start_of(HOUR, webhook.created_at.max(period.from)))
            .min();
        successors(first_hour, |hour| Some(*hour + HOUR))
            .map(|hour| Span {
                from: hour.max(period.from),
                until: (hour + HOUR).min(period.until),
            })
            .take_while(|span| span.from < span.until)
            .collect()
    }

    async fn count_day(
        &mut self,
        spans: &[Span],
        mut rollup: Rollup,
        changing: &BTreeMap<Time, Time>,
    ) -> Result<(), Fault> {
        let filter = LogFilter {
            to: spans.last().map(|span| span.until),
            ..LogFilter::default()
        };
        let mut log = None;
        let mut rows_to_pass = 0;
        let mut has_news = false;
        for &span in spans {
            let changing_until = changing.get(&span.hour()).copied();
            let kept = rollup
                .count_of(span)
                .filter(|kept| kept.is_valid(changing_until, self.began));
            let mut count = kept
                .cloned()
                .unwrap_or_else(|| SpanCount::new(span, self.began));
            let mut unsettled = Tally::default();
            rows_to_pass += count.rows;
            if !count.is_whole {
                // Reading past a few counted rows is cheaper than opening every webhook's log again.
                log.take_if(|log: &mut OpenLog| {
                    rows_to_pass > COST_OF_A_PARTITION * log.reader.breadth()
                });
                rows_to_pass = 0;
                if log.is_none() && self.budget > 0 {
                    log = Some(self.open(&filter, &count).await?);
                }
                let has_read_all = match &mut log {
                    Some(log) => self.read_span(log, &mut count, &mut unsettled).await?,
                    None => false,
                };
                if !has_read_all {
                    self.counted.is_partial = true;
                    log = None;
                }
            }
            unsettled.merge(&count.tally);
            self.counted.hours.insert(span.hour(), unsettled);
            has_news |= count.is_valid(changing_until, self.began) && rollup.keep(count);
        }
        if has_news {
            self.services
                .store
                .stats()
                .save_rollup(self.company, self.only, &rollup)
                .await?;
        }
        Ok(())
    }

    async fn open<'log>(
        &mut self,
        filter: &'log LogFilter,
        count: &SpanCount,
    ) -> Result<OpenLog<'log>, Fault>
    where
        'a: 'log,
    {
        let after = Some(count.after.clone());
        let search = Search {
            company: self.company,
            filter,
            newest_first: false,
            after,
            expected: 200,
        };
        let reader = self
            .services
            .store
            .log()
            .open_for(search, self.webhooks.clone())
            .await?;
        self.budget = self
            .budget
            .saturating_sub(COST_OF_A_PARTITION * (reader.breadth() + 1));
        Ok(OpenLog {
            reader,
            ahead: None,
        })
    }

    /// Adds rows to `count` up to the first that is not settled, and the rest to `unsettled`. False if a budget ran out.
    async fn read_span(
        &mut self,
        log: &mut OpenLog<'_>,
        count: &mut SpanCount,
        unsettled: &mut Tally,
    ) -> Result<bool, Fault> {
        let mut is_all_settled = true;
        while let Some(step) = log.next().await? {
            if step.place.accepted_at() >= count.span.until {
                log.ahead = Some(step);
                break;
            }
            if self.budget == 0 {
                return Ok(false);
            }
            let delivery = step.delivery.as_ref();
            let cost = step.cost + delivery.map_or(0, |delivery| delivery.attempts.len() / 2);
            self.budget = self.budget.saturating_sub(cost);
            if step.place <= count.after {
                continue;
            }
            is_all_settled &= is_settled(&step.place, delivery, self.began);
            if is_all_settled {
                count.add(step.place, delivery);
            } else if self.unsettled_budget >= cost {
                self.unsettled_budget -= cost;
                delivery
                    .into_iter()
                    .for_each(|delivery| unsettled.add(delivery));
            } else {
                return Ok(false);
            }
        }
        if is_all_settled {
            count.finish(self.began);
        }
        Ok(true)
    }
}

impl OpenLog<'_> {
    async fn next(&mut self) -> Result<Option<LogStep>, Fault> {
        match self.ahead.take() {
            Some(step) => Ok(Some(step)),
            None => self.reader.next().await,
        }
    }
}
