//! How much of the shared workers' recent time went on waiting for each company's receivers.
//!
//! Each process keeps its own account, so it costs no write. A worker takes whichever batch is
//! next, so the share of its time that a company holds stands for that company's share of all the
//! workers.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use crate::base::{ids::CompanyId, time::Time};

/// A POST that is open for this long counts as holding its worker. A quicker reply is an ordinary
/// one, and takes little longer than a batch's own calls do.
pub const HOLDS_A_WORKER_AFTER: Duration = Duration::from_millis(500);
/// How long a webhook that crowded the workers stays marked. It does not add up over the workers,
/// since a runner sends less than they do, and a busy webhook should soon have them back.
pub const CROWDING_PENALTY: Duration = Duration::from_secs(30);
/// Time is counted in periods of this length. An account covers the current one and the last.
const PERIOD: Duration = Duration::from_secs(5);
/// A company crowds the workers once it has held one part in this many of their time.
const PARTS: u32 = 5;
/// A company that has held the workers for less than this is not judged.
const LEAST_HELD: Duration = Duration::from_secs(2);

/// This process's recent time. It has one account for the deliveries queue and one for the retries
/// queue, since each has workers of its own.
#[derive(Default)]
pub struct WorkerTime {
    deliveries: Mutex<Account>,
    retries: Mutex<Account>,
}

/// What one batch, or all the batches of a period, took.
#[derive(Default)]
pub struct Usage {
    /// How long the worker was busy.
    pub total: Duration,
    /// How long each company's receivers kept the worker waiting.
    pub held: BTreeMap<CompanyId, Duration>,
}

#[derive(Default)]
struct Account {
    /// The number of the current period, counted from 1970.
    period: u64,
    current: Usage,
    previous: Usage,
}

impl WorkerTime {
    /// Counts a batch that has just ended.
    pub fn add(&self, on_retries_queue: bool, batch: Usage, now: Time) {
        let current = &mut self.account(on_retries_queue, now).current;
        current.total += batch.total;
        for (company, held) in batch.held {
            *current.held.entry(company).or_default() += held;
        }
    }

    /// Whether the company has lately held too large a share of that queue's workers.
    pub fn is_crowded_by(&self, company: &CompanyId, on_retries_queue: bool, now: Time) -> bool {
        let account = self.account(on_retries_queue, now);
        let periods = [&account.current, &account.previous];
        let total: Duration = periods.iter().map(|usage| usage.total).sum();
        let held: Duration = periods
            .iter()
            .filter_map(|usage| usage.held.get(company))
            .sum();
        held >= LEAST_HELD && held * PARTS >= total
    }

    /// Locks the queue's account, and drops from it what has become too old.
    fn account(&self, on_retries_queue: bool, now: Time) -> MutexGuard<'_, Account> {
        let account = if on_retries_queue {
            &self.retries
        } else {
            &self.deliveries
        };
        let mut account = account.lock().unwrap_or_else(PoisonError::into_inner);

        let period = now.seconds().unsigned_abs() / PERIOD.as_secs();
        if period > account.period {
            let ended = std::mem::take(&mut account.current);
            account.previous = if period == account.period + 1 {
                ended
            } else {
                Usage::default()
            };
            account.period = period;
        }
        account
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::line::samples::at;

    fn acme() -> CompanyId {
        "acme".parse().unwrap()
    }

    /// The account after one batch of the deliveries queue, which ended at time 0.
    fn after_batch(held_millis: u64, total_millis: u64) -> WorkerTime {
        let batch = Usage {
            total: Duration::from_millis(total_millis),
            held: [(acme(), Duration::from_millis(held_millis))].into(),
        };
        let time = WorkerTime::default();
        time.add(false, batch, at(0));
        time
    }

    #[test]
    fn crowding_takes_a_fifth_of_the_time_and_at_least_two_seconds() {
        assert!(after_batch(2000, 10_000).is_crowded_by(&acme(), false, at(0)));
        assert!(!after_batch(2000, 10_001).is_crowded_by(&acme(), false, at(0)));
        assert!(!after_batch(1999, 1999).is_crowded_by(&acme(), false, at(0)));
    }

    #[test]
    fn each_company_and_each_queue_is_judged_alone() {
        let time = after_batch(3000, 3000);

        assert!(!time.is_crowded_by(&"other".parse().unwrap(), false, at(0)));
        assert!(!time.is_crowded_by(&acme(), true, at(0)));
    }

    #[test]
    fn a_batch_counts_in_its_own_period_and_the_next() {
        let time = after_batch(3000, 3000);

        assert!(time.is_crowded_by(&acme(), false, at(9999)));
        assert!(!time.is_crowded_by(&acme(), false, at(10_000)));
    }

    #[test]
    fn a_batch_is_forgotten_after_an_idle_period() {
        assert!(!after_batch(3000, 3000).is_crowded_by(&acme(), false, at(10_000)));
    }
}
