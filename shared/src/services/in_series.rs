//! Runs steps side by side, except that those which share a key run one after another.

use std::{collections::HashMap, hash::Hash};

use futures::future::join_all;

use crate::aws::fault::Fault;

/// Awaits each step, and gives the results in the same order. A step with no key waits for nothing.
/// After a fault, the later steps of its key are not run, and fail too.
pub async fn in_series_by_key<Key: Hash + Eq, T>(
    steps: Vec<(Option<Key>, impl Future<Output = Result<T, Fault>>)>,
) -> Vec<Result<T, Fault>> {
    let mut all_series = Vec::new();
    let mut by_key: HashMap<Key, Vec<_>> = HashMap::new();
    for (index, (key, step)) in steps.into_iter().enumerate() {
        match key {
            Some(key) => by_key.entry(key).or_default().push((index, step)),
            None => all_series.push(vec![(index, step)]),
        }
    }
    all_series.extend(by_key.into_values());
    // A hash map has no order of its own, and the same input should make the same calls.
    all_series.sort_by_key(|series| series[0].0);

    let finished = join_all(all_series.into_iter().map(run_series)).await;
    let mut results: Vec<_> = finished.into_iter().flatten().collect();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

async fn run_series<T>(
    series: Vec<(usize, impl Future<Output = Result<T, Fault>>)>,
) -> Vec<(usize, Result<T, Fault>)> {
    let mut results = Vec::new();
    let mut has_failed = false;
    for (index, step) in series {
        let result = if has_failed {
            Err(Fault::BehindAFault)
        } else {
            step.await
        };
        has_failed = result.is_err();
        results.push((index, result));
    }
    results
}
