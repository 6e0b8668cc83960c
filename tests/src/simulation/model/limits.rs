//! The model's account of a webhook's pace.

use serde_json::Value;

use crate::simulation::world::Tally;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Limits {
    per_second: Option<f64>,
    max_in_flight: Option<u64>,
}

/// One webhook's POSTs of the last minute.
#[derive(Default)]
pub(crate) struct Load(Vec<Post>);

struct Post {
    began: i64,
    ended: i64,
    /// The limits that it was made under.
    limits: Limits,
}

impl Limits {
    /// Takes the limits that a command gives. An absent one stays, and a null one is removed.
    pub(crate) fn change(&mut self, command: &Value) {
        self.per_second = command
            .get("perSecond")
            .map_or(self.per_second, Value::as_f64);
        self.max_in_flight = command
            .get("maxInFlight")
            .map_or(self.max_in_flight, Value::as_u64);
    }
}

impl Load {
    /// Adds a POST, and returns the violation if it breaks its limits.
    ///
    /// A dead worker's POST counts until its end, since it stays open at the receiver.
    pub(crate) fn add(
        &mut self,
        began: i64,
        ended: i64,
        limits: Limits,
        tally: &mut Tally,
    ) -> Option<String> {
        self.0.retain(|post| began - post.began <= 60_000);
        self.0.push(Post {
            began,
            ended,
            limits,
        });

        let alike = || self.0.iter().filter(|post| post.limits == limits);
        let recent = alike().filter(|post| began - post.began <= 10_000).count() as u64;
        let open = alike().filter(|post| post.ended > began).count() as u64;

        let most_recent = limits.per_second.map(|pace| (11.0 * pace).ceil() as u64);
        if most_recent == Some(recent) {
            tally.count("POSTs at the limit of a pace");
        }
        if limits.max_in_flight == Some(open) {
            tally.count("POSTs at the limit in flight");
        }

        let is_over = most_recent.is_some_and(|most| recent > most)
            || limits.max_in_flight.is_some_and(|most| open > most);
        is_over.then(|| format!("{recent} POSTs in 10 s and {open} at once break {limits:?}"))
    }
}
