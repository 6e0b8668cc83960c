//! Counts a period of the log hour by hour, and keeps the counts so that the next call reads only
//! what is new.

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

/// The most rows that one call reads.
const READ_BUDGET: usize = 6000;
/// The most of those that may be unsettled, which means that they can still change. Every call
/// reads such rows again, and they must leave some of the budget for rows whose count can be kept.
const UNSETTLED_BUDGET: usize = 3000;
/// What opening one webhook's log takes from the budget, in rows.
const COST_OF_A_PARTITION: usize = 5;

/// The counts of a period.
#[derive(Default)]
pub(crate) struct Counted {
    /// By the start of each hour.
    pub(crate) hours: BTreeMap<Time, Tally>,
    /// A budget ran out before all was counted.
    pub(crate) is_partial: bool,
}

/// One call's count of a company's deliveries, with what is left of its budgets.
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

/// Where the reading of one day's log stands, between one span and the next.
#[derive(Default)]
struct DayReading<'a> {
    log: Option<OpenLog<'a>>,
    /// The counted rows that lie between the open log and the next row to count.
    rows_to_pass: usize,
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

    /// Counts the period a day at a time, from the kept rollups and then from the log.
    pub(crate) async fn count(mut self, period: Span) -> Result<Counted, Fault> {
        let spans = self.spans_of(period);
        let (Some(first), Some(last)) = (spans.first(), spans.last()) else {
            return Ok(self.counted);
        };

        let day_of = |span: &Span| start_of(DAY, span.from);
        let stats = self.services.store.stats();
        let read_rollups = stats.rollups(self.company, self.only, [day_of(first), day_of(last)]);
        let read_marks = stats.changing_hours(self.company, [first.hour(), last.hour()]);
        let (mut rollups, changing) = futures::try_join!(read_rollups, read_marks)?;

        // The newest day comes first, since people look at that one.
        let days = spans.chunk_by(|one, next| day_of(one) == day_of(next));
        for spans in days.rev() {
            let day = day_of(&spans[0]);
            let kept = rollups.pop_if(|rollup| rollup.day == day);
            let rollup = kept.unwrap_or_else(|| Rollup::new(day, self.services.settings.retention));
            self.count_day(spans, rollup, &changing).await?;
        }
        Ok(self.counted)
    }

    /// The period's hours, from the one in which the first log starts. The first and last may
    /// be cut short.
    fn spans_of(&self, period: Span) -> Vec<Span> {
        let first_hour = self
            .webhooks
            .iter()
            .map(|webhook| start_of(HOUR, webhook.log_starts_at().max(period.from)))
            .min();
        successors(first_hour, |hour| Some(*hour + HOUR))
            .map(|hour| Span {
                from: hour.max(period.from),
                until: (hour + HOUR).min(period.until),
            })
            .take_while(|span| span.from < span.until)
            .collect()
    }

    /// Counts one day's spans, and saves its rollup if that has gained anything. `changing` says
    /// until when each marked hour was changing.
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
        let mut reading = DayReading::default();
        let mut has_news = false;
        for &span in spans {
            let changing_until = changing.get(&span.hour()).copied();
            let mut count = match rollup.count_of(span) {
                Some(kept) if kept.is_valid(changing_until, self.began) => kept.clone(),
                _ => SpanCount::new(span, self.began),
            };
            reading.rows_to_pass += count.rows;

            let mut tally = if count.is_whole {
                Tally::default()
            } else {
                self.count_rest(&mut reading, &filter, &mut count).await?
            };
            tally.merge(&count.tally);
            self.counted.hours.insert(span.hour(), tally);

            if count.is_valid(changing_until, self.began) {
                has_news |= rollup.keep(count);
            }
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

    /// Adds to `count` the settled rows that it lacks, and returns the tally of the unsettled ones.
    async fn count_rest<'log>(
        &mut self,
        reading: &mut DayReading<'log>,
        filter: &'log LogFilter,
        count: &mut SpanCount,
    ) -> Result<Tally, Fault>
    where
        'a: 'log,
    {
        // Reading past a few counted rows is cheaper than opening every webhook's log again.
        if let Some(log) = &reading.log
            && reading.rows_to_pass > COST_OF_A_PARTITION * log.reader.breadth()
        {
            reading.log = None;
        }
        reading.rows_to_pass = 0;
        if reading.log.is_none() && self.budget > 0 {
            reading.log = Some(self.open(filter, count).await?);
        }

        let mut unsettled = Tally::default();
        let has_read_all = match &mut reading.log {
            Some(log) => self.read_span(log, count, &mut unsettled).await?,
            None => false,
        };
        if !has_read_all {
            self.counted.is_partial = true;
            reading.log = None;
        }
        Ok(unsettled)
    }

    /// Opens the log after the last row that `count` has, and charges that to the budget.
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

        let cost = COST_OF_A_PARTITION * (reader.breadth() + 1);
        self.budget = self.budget.saturating_sub(cost);
        Ok(OpenLog {
            reader,
            ahead: None,
        })
    }

    /// Adds rows to `count` up to the first that is not settled, and the rest to `unsettled`. False
    /// if a budget ran out.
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
                // An earlier call has counted it.
                continue;
            }

            is_all_settled &= is_settled(&step.place, delivery, self.began);
            if is_all_settled {
                count.add(step.place, delivery);
            } else if self.unsettled_budget >= cost {
                self.unsettled_budget -= cost;
                if let Some(delivery) = delivery {
                    unsettled.add(delivery);
                }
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
