//! Deliveries counted by the hour in which their events were accepted.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Delivery, DeliveryStatus};
use crate::base::{
    ids::DeliveryId,
    time::{Expiry, Time},
};

pub(crate) const HOUR: Duration = Duration::from_hours(1);
pub(crate) const DAY: Duration = Duration::from_hours(24);
/// By then ingest has written the deliveries of an event that it accepted.
const SETTLES_AFTER: Duration = Duration::from_mins(2);
/// An open hour is counted afresh, so that it shows resends, unless it has more rows than this.
const RECOUNTED_ROWS: usize = 1000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) delivered: u64,
    pub(crate) failed: u64,
    pub(crate) pending: u64,
    /// How many attempts took each rounded number of milliseconds.
    durations: BTreeMap<String, u64>,
}

/// One day's count, as far as it has got.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Rollup {
    pub(crate) day: Time,
    /// By the start of each hour.
    pub(crate) hours: BTreeMap<Time, Tally>,
    pub(crate) after: Option<DeliveryId>,
    pub(crate) is_whole: bool,
    pub(crate) expires_at: Expiry,
}

/// Goes through a day's log, oldest first. Only what comes before the first unfinished delivery can be kept.
pub(crate) struct DayCount {
    pub(crate) shown: Rollup,
    /// Rows that will be read again next time.
    pub(crate) unsettled_rows: usize,
    settled: Rollup,
    of_closed_hours: Rollup,
    rows_of_open_hour: usize,
    settled_before: Time,
}

pub(crate) fn start_of(step: Duration, time: Time) -> Time {
    time - Duration::from_millis(time.millis().unsigned_abs() % (step.as_secs() * 1000))
}

impl Tally {
    pub(crate) fn merge(&mut self, other: &Self) {
        self.delivered += other.delivered;
        self.failed += other.failed;
        self.pending += other.pending;
        other.durations.iter().for_each(|(ms, count)| *self.durations.entry(ms.clone()).or_default() += count);
    }

    pub(crate) fn percentile(&self, percent: u64) -> Option<u64> {
        let sorted: BTreeMap<u64, u64> =
            self.durations.iter().filter_map(|(ms, count)| Some((ms.parse().ok()?, *count))).collect();
        let mut left = (sorted.values().sum::<u64>() * percent).div_ceil(100);
        let reaches = |(_, count): &(u64, u64)| {
            left = left.saturating_sub(*count);
            left == 0
        };
        sorted.into_iter().find(reaches).map(|(ms, _)| ms)
    }

    fn add(&mut self, delivery: &Delivery) {
        match delivery.status {
            DeliveryStatus::Delivered => self.delivered += 1,
            DeliveryStatus::Abandoned | DeliveryStatus::Held => self.failed += 1,
            DeliveryStatus::Pending | DeliveryStatus::Retrying => self.pending += 1,
            DeliveryStatus::Cancelled => {}
        }
        for attempt in &delivery.attempts {
            // Four significant bits keep a day's item small, and are within 7%.
            let unit = 1 << attempt.duration_ms.max(1).ilog2().saturating_sub(3);
            *self.durations.entry(((attempt.duration_ms + unit / 2) / unit * unit).to_string()).or_default() += 1;
        }
    }
}

impl Rollup {
    pub(crate) fn new(day: Time, retention: Duration) -> Self {
        Self {
            day,
            hours: BTreeMap::new(),
            after: None,
            is_whole: false,
            expires_at: Expiry::at(day + DAY + retention),
        }
    }

    fn add(&mut self, place: &DeliveryId, delivery: Option<&Delivery>) {
        if let Some(delivery) = delivery.filter(|delivery| !delivery.test) {
            self.hours.entry(start_of(HOUR, delivery.created_at)).or_default().add(delivery);
        }
        self.after = Some(place.clone());
    }
}

impl DayCount {
    pub(crate) fn resume(stored: Rollup, now: Time) -> Self {
        let (settled, of_closed_hours) = (stored.clone(), stored.clone());
        Self {
            shown: stored,
            unsettled_rows: 0,
            settled,
            of_closed_hours,
            rows_of_open_hour: 0,
            settled_before: now - SETTLES_AFTER,
        }
    }

    pub(crate) fn add(&mut self, place: &DeliveryId, delivery: Option<&Delivery>) {
        self.shown.add(place, delivery);
        let is_unfinished = delivery.is_some_and(|delivery| !delivery.test && delivery.next_step.is_some());
        if self.unsettled_rows > 0 || is_unfinished || place.accepted_at() >= self.settled_before {
            self.unsettled_rows += 1;
            return;
        }
        self.settled.add(place, delivery);
        if place.accepted_at() < start_of(HOUR, self.settled_before) {
            self.of_closed_hours.add(place, delivery);
        } else {
            self.rows_of_open_hour += 1;
        }
    }

    /// What to store for next time.
    pub(crate) fn kept(&self, has_read_all: bool) -> Rollup {
        let kept = if self.rows_of_open_hour > RECOUNTED_ROWS { &self.settled } else { &self.of_closed_hours };
        let is_whole = has_read_all && self.unsettled_rows == 0 && kept.day + DAY <= self.settled_before;
        Rollup { is_whole, ..kept.clone() }
    }
}
