//! Deliveries counted by the hour in which their events were accepted, and which of those counts
//! may be kept.
//!
//! A count is kept up to the first delivery that may still change by itself. A resend, an erasure
//! or a late ingest changes older rows, so each of those first marks the hour as changing, which
//! makes its kept counts void.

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
/// The age at which no new row can appear: by then the write of a delivery that was not late has
/// landed.
const SETTLES_AFTER: Duration = Duration::from_mins(2);
/// Fewer rows than this are cheaper to count again than to keep, unless they are a whole hour.
const ROWS_WORTH_KEEPING: usize = 200;
/// How many spans a day keeps that start or end within an hour, because a caller's period did.
const KEPT_PART_HOURS: usize = 4;

/// Deliveries counted by how they ended, and their attempts by how long they took.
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
    /// Whether it has counted every row that the span will have.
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

/// Whether a row of the log can no longer change, and no row can come before it, unless its hour is
/// marked first.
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
        for (ms, count) in &other.durations {
            *self.durations.entry(ms.clone()).or_default() += count;
        }
    }

    /// The milliseconds within which this share of the attempts ended. `None` with no attempts.
    pub(crate) fn percentile(&self, percent: u64) -> Option<u64> {
        let sorted: BTreeMap<u64, u64> = self
            .durations
            .iter()
            .filter_map(|(ms, count)| Some((ms.parse().ok()?, *count)))
            .collect();
        let rank = (sorted.values().sum::<u64>() * percent).div_ceil(100);

        let mut seen = 0;
        for (ms, count) in sorted {
            seen += count;
            if seen >= rank {
                return Some(ms);
            }
        }
        None
    }

    /// Counts a delivery and its attempts, unless it is a test or a shadow run's.
    pub(crate) fn add(&mut self, delivery: &Delivery) {
        if delivery.test || delivery.shadow {
            return;
        }
        match delivery.status {
            DeliveryStatus::Delivered => self.delivered += 1,
            DeliveryStatus::Abandoned | DeliveryStatus::Held => self.failed += 1,
            DeliveryStatus::Pending | DeliveryStatus::Retrying => self.pending += 1,
            DeliveryStatus::Cancelled | DeliveryStatus::Superseded => {}
        }
        for attempt in &delivery.attempts {
            let ms = rounded(attempt.duration_ms);
            *self.durations.entry(ms.to_string()).or_default() += 1;
        }
    }
}

/// Rounds to four significant bits, which keep a day's item small and are within 7%.
fn rounded(ms: u64) -> u64 {
    let unit = 1 << ms.max(1).ilog2().saturating_sub(3);
    (ms + unit / 2) / unit * unit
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

    /// Whether it still agrees with the log. `changing_until` is the mark on its hour, if that has
    /// one.
    pub(crate) fn is_valid(&self, changing_until: Option<Time>, now: Time) -> bool {
        changing_until.is_none_or(|until| until < self.began_at)
            && self.first_expiry.is_none_or(|at| now < at)
    }

    /// Adds the next row of the log, which must be settled.
    pub(crate) fn add(&mut self, place: DeliveryId, delivery: Option<&Delivery>) {
        if let Some(delivery) = delivery {
            self.tally.add(delivery);
            let expiry = delivery.expires_at.time();
            self.first_expiry = Some(self.first_expiry.map_or(expiry, |first| first.min(expiry)));
        }
        self.rows += 1;
        self.after = place;
    }

    /// Ends a count that has reached the end of its span, and found every row settled. It is whole
    /// unless new rows can still appear in the span.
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

    /// Takes the count in place of an earlier one of its span. False if it is not worth keeping, or
    /// is nothing new.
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
        let part_hours = self.spans.iter().filter(|kept| is_part_hour(kept)).count();
        if part_hours > KEPT_PART_HOURS
            && let Some(oldest) = self.spans.iter().position(is_part_hour)
        {
            self.spans.remove(oldest);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::delivery::attempt::Attempt;

    fn minute(number: i64) -> Time {
        Time::from_millis(number * 60_000)
    }

    fn span(from: i64, until: i64) -> Span {
        Span {
            from: minute(from),
            until: minute(until),
        }
    }

    fn finished_count(span: Span, rows: usize) -> SpanCount {
        let mut count = SpanCount::new(span, minute(100));
        count.rows = rows;
        count.finish(minute(100));
        count
    }

    #[test]
    fn hours_and_days_start_in_utc() {
        let time = minute(25 * 60 + 30);

        assert_eq!(start_of(HOUR, time), minute(25 * 60));
        assert_eq!(start_of(DAY, time), minute(24 * 60));
    }

    #[test]
    fn a_row_is_settled_once_it_has_ended_and_is_over_two_minutes_old() {
        let pending = Delivery::example();
        let mut ended = Delivery::example();
        ended.cancel_if_unfinished();
        let place = &pending.delivery_id;

        assert!(is_settled(place, Some(&ended), minute(3)));
        assert!(!is_settled(place, Some(&ended), minute(2)));
        assert!(!is_settled(place, Some(&pending), minute(3)));
    }

    #[test]
    fn percentiles_are_of_rounded_durations() {
        let mut delivery = Delivery::example();
        for duration_ms in [10, 10, 100, 1000] {
            delivery.attempts.push(Attempt {
                duration_ms,
                ..Attempt::answered(500)
            });
        }
        let mut tally = Tally::default();

        tally.add(&delivery);

        assert_eq!(
            [50, 75, 95].map(|percent| tally.percentile(percent)),
            [Some(10), Some(104), Some(1024)]
        );
        assert_eq!(Tally::default().percentile(50), None);
    }

    #[test]
    fn a_count_is_whole_two_minutes_after_its_span() {
        assert!(finished_count(span(60, 98), 0).is_whole);
        assert!(!finished_count(span(60, 99), 0).is_whole);
    }

    #[test]
    fn a_count_is_void_after_a_mark_on_its_hour_or_its_first_expiry() {
        let delivery = Delivery::example();
        let mut count = SpanCount::new(span(0, 60), minute(1));

        count.add(delivery.delivery_id.clone(), Some(&delivery));

        assert!(count.is_valid(Some(minute(0)), minute(1)));
        assert!(!count.is_valid(Some(minute(1)), minute(1)));
        assert!(!count.is_valid(None, delivery.expires_at.time()));
    }

    #[test]
    fn a_rollup_keeps_a_whole_hour_or_200_rows_and_only_once() {
        let mut rollup = Rollup::new(minute(0), DAY);

        assert!(rollup.keep(finished_count(span(0, 60), 0)));
        assert!(!rollup.keep(finished_count(span(0, 60), 0)));
        assert!(!rollup.keep(finished_count(span(0, 30), 199)));
        assert!(rollup.keep(finished_count(span(0, 30), 200)));
    }

    #[test]
    fn a_fifth_part_of_an_hour_pushes_out_the_oldest_part() {
        let mut rollup = Rollup::new(minute(0), DAY);

        for until in [60, 1, 2, 3, 4, 5] {
            rollup.keep(finished_count(span(0, until), 200));
        }

        let ends: Vec<Time> = rollup.spans.iter().map(|kept| kept.span.until).collect();
        assert_eq!(ends, [60, 2, 3, 4, 5].map(minute));
    }
}
