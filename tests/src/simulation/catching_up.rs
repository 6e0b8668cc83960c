//! The model's account of what a webhook must be sent again.

/// A worker that read the webhook just before a recovery may write what it decided this much later.
const LATE_MS: i64 = 12_000;

#[derive(Debug, Clone, Default)]
pub(super) struct CatchUp {
    pub(super) is_on: bool,
    /// How many may have been started.
    pub(super) count: usize,
    trouble_since: Option<i64>,
    /// The outage whose catch-up nothing has disturbed.
    owed: Option<(i64, i64)>,
}

impl CatchUp {
    pub(super) fn trouble(&mut self, at: i64) {
        self.trouble_since.get_or_insert(at);
        self.owed = None;
    }

    pub(super) fn recovered(&mut self, resend_missed: Option<bool>, now: i64) {
        let is_wanted = resend_missed.unwrap_or(self.is_on);
        self.count += usize::from(is_wanted);
        self.owed = self.trouble_since.take().map(|since| (since, now)).filter(|_| is_wanted);
    }

    pub(super) fn covers(&self, missed_at: i64) -> bool {
        self.owed.is_some_and(|(since, until)| (since..until + LATE_MS).contains(&missed_at))
    }
}
