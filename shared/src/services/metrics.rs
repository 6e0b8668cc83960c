//! Counts that CloudWatch reads from the log, in its Embedded Metric Format.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use serde_json::{Value, json};

use crate::base::time::Time;

/// Something that Pombo measures. A variant's name is the metric's name in CloudWatch.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::VariantNames,
)]
pub enum Metric {
    Accepted,
    Duplicate,
    Refused,
    Unmatched,
    AttemptSucceeded,
    AttemptFailed,
    Abandoned,
    Held,
    /// Held because the custom scheme is not set up.
    Unsigned,
    Suspended,
    MailFailed,
    /// Work that went back to its queue after a fault of Pombo's own or of AWS.
    Fault,
    Sweep,
    TimeToFirstAttempt,
}

/// CloudWatch takes at most this many values of one metric in a line.
const MAX_VALUES: usize = 100;

/// What has been measured since the last log line.
#[derive(Default)]
pub struct Metrics(Mutex<Readings>);

#[derive(Default)]
struct Readings {
    counts: BTreeMap<Metric, u64>,
    waits_ms: Vec<u128>,
}

impl Metrics {
    /// Adds one to a metric.
    pub fn count(&self, metric: Metric) {
        *self.readings().counts.entry(metric).or_default() += 1;
    }

    /// Notes how long a delivery waited for its first attempt.
    pub fn first_attempt_after(&self, wait: Duration) {
        let mut readings = self.readings();
        if readings.waits_ms.len() < MAX_VALUES {
            readings.waits_ms.push(wait.as_millis());
        }
    }

    /// Makes one log line of everything since the last call, if there is anything. The stack is the
    /// only dimension, as each one is billed.
    pub fn take(&self, stack: &str, now: Time) -> Option<Value> {
        let Readings { counts, waits_ms } = std::mem::take(&mut *self.readings());
        let mut line = json!({"Stack": stack});
        let mut definitions = Vec::new();
        for (metric, count) in counts {
            line[metric.to_string()] = count.into();
            definitions.push(json!({"Name": metric.to_string()}));
        }
        if !waits_ms.is_empty() {
            let name = Metric::TimeToFirstAttempt.to_string();
            line[&name] = json!(waits_ms);
            definitions.push(json!({"Name": name, "Unit": "Milliseconds"}));
        }
        if definitions.is_empty() {
            return None;
        }

        let directive =
            json!({"Namespace": "Pombo", "Dimensions": [["Stack"]], "Metrics": definitions});
        line["_aws"] = json!({"Timestamp": now.millis(), "CloudWatchMetrics": [directive]});
        Some(line)
    }

    fn readings(&self) -> MutexGuard<'_, Readings> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
