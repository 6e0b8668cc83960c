//! What a search of the log asks for, and what it yields.

use crate::{
    base::ids::{CompanyId, DeliveryId},
    rules::delivery::{Delivery, log_filter::LogFilter},
};

/// Which of a company's deliveries or events to read, and in which order.
#[derive(Clone)]
pub struct Search<'a> {
    pub company: &'a CompanyId,
    pub filter: &'a LogFilter,
    pub newest_first: bool,
    /// The place at which an earlier search stopped.
    pub after: Option<DeliveryId>,
    /// About how many the caller will read.
    pub expected: usize,
}

impl Search<'_> {
    /// Whether a place comes after the one at which the earlier search stopped.
    pub(super) fn has_yet_to_reach(&self, place: &DeliveryId) -> bool {
        match &self.after {
            None => true,
            Some(after) if self.newest_first => place < after,
            Some(after) => place > after,
        }
    }

    /// The lowest and highest ids that are left to read.
    pub(super) fn id_bounds(&self) -> [DeliveryId; 2] {
        let [low, high] = self.filter.id_bounds();
        match self.after.clone() {
            None => [low, high],
            Some(after) if self.newest_first => [low, high.min(after)],
            Some(after) => [low.max(after), high],
        }
    }
}

/// One step through the log. Steps that find nothing are steps too, so that the caller's budget
/// counts them.
pub struct LogStep {
    /// Where a later search can go on from.
    pub place: DeliveryId,
    /// Absent if it has expired, or if the step only reached the start of a tombstone's deliveries.
    pub delivery: Option<Delivery>,
    /// What the step takes from the caller's budget, in rows.
    pub cost: usize,
}
