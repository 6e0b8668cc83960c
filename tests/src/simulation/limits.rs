//! The model's account of a webhook's pace.

use serde_json::Value;

use super::world::Tally;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Limits {
    per_second: Option<f64>,
    max_in_flight: Option<u64>,
}

/// The start and end of each POST, and the limits that it was made under.
#[derive(Default)]
pub(super) struct Load(Vec<(i64, i64, Limits)>);

impl Limits {
    pub(super) fn change(&mut self, command: &Value) {
        self.per_second = command
            .get("perSecond")
            .map_or(self.per_second, Value::as_f64);
        self.max_in_flight = command
            .get("maxInFlight")
            .map_or(self.max_in_flight, Value::as_u64);
    }
}

impl Load {
    /// A dead worker's request stays open at the receiver.
    pub(super) fn add(
        &mut self,
        began: i64,
        ended: i64,
        limits: Limits,
        tally: &mut Tally,
    ) -> Option<String> {
        self.0.retain(|(earlier, ..)| began - earlier <= 60_000);
        self.0.push((began, ended, limits));
        let alike = || self.0.iter().filter(|(.., under)| *under == limits);
        let recent = alike()
            .filter(|(earlier, ..)| began - earlier <= 10_000)
            .count() as u64;
        let open = alike().filter(|(_, end, _)| *end > began).count() as u64;
        let checks = [
            (
                "POSTs at the limit of a pace",
                recent,
                limits.per_second.map(|pace| (11.0 * pace).ceil() as u64),
            ),
            ("POSTs at the limit in flight", open, limits.max_in_flight),
        ];
        checks
            .iter()
            .filter(|(_, count, most)| *most == Some(*count))
            .for_each(|(name, ..)| tally.count(name));
        let is_over = checks
            .iter()
            .any(|(_, count, most)| most.is_some_and(|most| *count > most));
        is_over.then(|| format!("{recent} POSTs in 10 s and {open} at once break {limits:?}"))
    }
}
