//! How much of the shared workers' recent time went on waiting for each company's receivers.
//!
//! Each process keeps its own account, so it costs no write. A worker takes whichever batch is next, so the share of
//! its time that a company holds stands for that company's share of all the workers.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use crate::base::{ids::CompanyId, time::Time};

/// A quicker reply is an ordinary one, and holds a worker little longer than a batch's own calls do.
pub const HOLDS_A_WORKER_AFTER: Duration = Duration::from_millis(500);
/// How long a webhook that crowded the workers stays marked. It does not add up over the workers, since a runner
/// sends less than they do, and a busy webhook should soon have them back.
pub const CROWDING_PENALTY: Duration = Duration::from_secs(30);
/// The account covers this period and the one before.
const PERIOD: Duration = Duration::from_secs(5);
/// A company crowds the workers once it has held one part in this many of their time.
const PARTS: u32 = 5;
/// Less than this is too little to judge by.
const LEAST_HELD: Duration = Duration::from_secs(2);

/// One account for the deliveries queue and one for the retries queue, since each has workers of its own.
#[derive(Default)]
pub struct WorkerTime {
    deliveries: Mutex<Account>,
    retries: Mutex<Account>,
}

/// What one batch, or all the batches of a period, took.
#[derive(Default)]
pub struct Usage {
    pub total: Duration,
    /// How long each company's receivers kept the worker waiting.
    pub held: BTreeMap<CompanyId, Duration>,
}

#[derive(Default)]
struct Account {
    /// Counted from 1970.
    period: u64,
    current: Usage,
    previous: Usage,
}

impl WorkerTime {
    pub fn add(&self, on_retries_queue: bool, batch: Usage, now: Time) {
        let current = &mut self.account(on_retries_queue, now).current;
        current.total += batch.total;
        for (company, held) in batch.held {
            *current.held.entry(company).or_default() += held;
        }
    }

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

    /// The lane's account, less what has become too old.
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
