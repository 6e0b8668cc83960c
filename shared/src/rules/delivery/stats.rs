//! Deliveries counted by the hour in which their events were accepted, and which of those counts may be kept.
//!
//! A count is kept up to the first delivery that may still change by itself. A resend, an erasure or a late ingest
//! changes older rows, so each of those first marks the hour as changing, which makes its kept counts void.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Delivery, DeliveryStatus};
use crate::base::{
    ids::DeliveryId,
    time::{Expiry, Time},
};

pub const HOUR: Duration = Duration::from_hours(1);
pub const DAY: Duration = Duration::from_hours(24);
/// Ingest marks the hour as changing before it writes a delivery that is older than this.
pub(crate) const LATE_AFTER: Duration = Duration::from_mins(1);
/// By then the write of a delivery that was not late has landed.
const SETTLES_AFTER: Duration = Duration::from_mins(2);
/// Fewer rows than this are cheaper to count again than to keep, unless they are a whole hour.
const ROWS_WORTH_KEEPING: usize = 200;
/// For each day, of the spans that start or end within an hour because a caller's period did.
const KEPT_PART_HOURS: usize = 4;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) delivered: u64,
    pub(crate) failed: u64,
    pub(crate) pending: u64,
    /// How many attempts took each rounded number of milliseconds.
    durations: BTreeMap<String, u64>,
}

/// An hour, or a part of one. `until` is not in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Span {
    pub(crate) from: Time,
    pub(crate) until: Time,
}

/// The count of a span's deliveries, oldest first, as far as it has got.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SpanCount {
    pub(crate) span: Span,
    pub(crate) tally: Tally,
    pub(crate) rows: usize,
    /// The last place in the log that is counted.
    pub(crate) after: DeliveryId,
    pub(crate) is_whole: bool,
    began_at: Time,
    /// When the first of the counted deliveries leaves the log.
    first_expiry: Option<Time>,
}

/// The kept counts of one day.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Rollup {
    pub(crate) day: Time,
    spans: Vec<SpanCount>,
    expires_at: Expiry,
}

/// The start of the hour or the day, in UTC, in which `time` lies.
pub fn start_of(step: Duration, time: Time) -> Time {
    time - Duration::from_millis(time.millis().unsigned_abs() % (step.as_secs() * 1000))
}

/// Whether a row of the log can no longer change, and no row can come before it, unless its hour is marked first.
pub(crate) fn is_settled(place: &DeliveryId, delivery: Option<&Delivery>, now: Time) -> bool {
    let is_unfinished =
        |delivery: &Delivery| delivery.next_step.is_some() || delivery.claimed_until > Some(now);
    let may_change = delivery.is_some_and(|delivery| !delivery.test && is_unfinished(delivery));
    !may_change && place.accepted_at() < now - SETTLES_AFTER
}

impl Tally {
    pub(crate) fn merge(&mut self, other: &Self) {
        self.delivered += other.delivered;
        self.failed += other.failed;
        self.pending += other.pending;
        other
            .durations
            .iter()
            .for_each(|(ms, count)| *self.durations.entry(ms.clone()).or_default() += count);
    }

    pub(crate) fn percentile(&self, percent: u64) -> Option<u64> {
        let sorted: BTreeMap<u64, u64> = self
            .durations
            .iter()
            .filter_map(|(ms, count)| Some((ms.parse().ok()?, *count)))
            .collect();
        let mut left = (sorted.values().sum::<u64>() * percent).div_ceil(100);
        let reaches = |(_, count): &(u64, u64)| {
            left = left.saturating_sub(*count);
            left == 0
        };
        sorted.into_iter().find(reaches).map(|(ms, _)| ms)
    }

    pub(crate) fn add(&mut self, delivery: &Delivery) {
        if delivery.test || delivery.shadow {
            return;
        }
        match delivery.status {
            DeliveryStatus::Delivered => self.delivered += 1,
            DeliveryStatus::Abandoned | DeliveryStatus::Held => self.failed += 1,
            DeliveryStatus::Pending | DeliveryStatus::Retrying => self.pending += 1,
            DeliveryStatus::Cancelled => {}
        }
        for attempt in &delivery.attempts {
            // Four significant bits keep a day's item small, and are within 7%.
            let unit = 1 << attempt.duration_ms.max(1).ilog2().saturating_sub(3);
            *self
                .durations
                .entry(((attempt.duration_ms + unit / 2) / unit * unit).to_string())
                .or_default() += 1;
        }
    }
}

impl Span {
    pub(crate) fn hour(self) -> Time {
        start_of(HOUR, self.from)
    }

    fn is_full_hour(self) -> bool {
        self.until.since(self.from) == HOUR
    }
}

impl SpanCount {
    pub(crate) fn new(span: Span, now: Time) -> Self {
        Self {
            span,
            tally: Tally::default(),
            rows: 0,
            after: DeliveryId::first_at(span.from),
            is_whole: false,
            began_at: now,
            first_expiry: None,
        }
    }

    /// Whether it still agrees with the log. `changing_until` is the mark on its hour, if that has one.
    pub(crate) fn is_valid(&self, changing_until: Option<Time>, now: Time) -> bool {
        changing_until.is_none_or(|until| until < self.began_at)
            && self.first_expiry.is_none_or(|at| now < at)
    }

    /// Adds the next row of the log, which must be settled.
    pub(crate) fn add(&mut self, place: DeliveryId, delivery: Option<&Delivery>) {
        if let Some(delivery) = delivery {
            self.tally.add(delivery);
            self.first_expiry = self
                .first_expiry
                .into_iter()
                .chain([delivery.expires_at.time()])
                .min();
        }
        self.rows += 1;
        self.after = place;
    }

    /// For a count that has reached the end of its span, and found every row settled.
    pub(crate) fn finish(&mut self, now: Time) {
        self.is_whole = self.span.until <= now - SETTLES_AFTER;
    }
}

impl Rollup {
    pub(crate) fn new(day: Time, retention: Duration) -> Self {
        Self {
            day,
            spans: Vec::new(),
            expires_at: Expiry::at(day + DAY + retention),
        }
    }

    pub(crate) fn count_of(&self, span: Span) -> Option<&SpanCount> {
        self.spans.iter().find(|count| count.span == span)
    }

    /// Takes the count in place of an earlier one of its span. False if it is not worth keeping, or is nothing new.
    pub(crate) fn keep(&mut self, count: SpanCount) -> bool {
        let progress = |count: &SpanCount| (count.began_at, count.rows, count.is_whole);
        let is_new = self
            .count_of(count.span)
            .is_none_or(|kept| progress(kept) != progress(&count));
        let is_worth_keeping =
            count.rows >= ROWS_WORTH_KEEPING || (count.is_whole && count.span.is_full_hour());
        if !is_new || !is_worth_keeping {
            return false;
        }
        self.spans.retain(|kept| kept.span != count.span);
        self.spans.push(count);
        let is_part_hour = |kept: &SpanCount| !kept.span.is_full_hour();
        if self.spans.iter().filter(|kept| is_part_hour(kept)).count() > KEPT_PART_HOURS {
            self.spans.extract_if(.., |kept| is_part_hour(kept)).next();
        }
        true
    }
}
