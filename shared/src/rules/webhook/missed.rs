//! How a webhook keeps track of its missed deliveries: those abandoned or held that nobody has dismissed.
//!
//! The deliveries' own rows are the truth. The webhook holds only a bookmark, which says where in its log a search for
//! them may start. Deliver moves the bookmark back before it records a miss, and searches move it forward.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{ids::DeliveryId, time::Time};

/// A worker that saw the old bookmark has recorded its miss by then, and the index of failures shows it.
const RECHECK_AFTER: Duration = Duration::from_mins(3);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct MissedBookmark {
    /// False for a webhook of format 1 or 2, until its whole log has been searched once.
    pub tracks_missed: bool,
    /// No missed delivery sorts before this. Absent when there is none.
    pub missed_from: Option<DeliveryId>,
    /// Where `missed_from` was before it last moved forward. A worker that saw it there may still record a miss.
    pub recheck_from: Option<DeliveryId>,
    /// A search that starts after this time is the last to need `recheck_from`.
    pub recheck_at: Option<Time>,
}

impl MissedBookmark {
    pub(crate) fn nothing_missed() -> Self {
        Self {
            tracks_missed: true,
            ..Self::default()
        }
    }

    /// Where a search for missed deliveries must start. `None` when there is nothing to find.
    pub fn search_from(&self) -> Option<DeliveryId> {
        [self.trusted_from(), self.recheck_from.clone()]
            .into_iter()
            .flatten()
            .min()
    }

    /// Whether a search will reach this delivery, even after the next recheck.
    pub fn covers(&self, delivery: &DeliveryId) -> bool {
        self.missed_from
            .as_ref()
            .is_some_and(|from| from <= delivery)
    }

    /// The bookmark to store after a search that began at `began` and stopped at `oldest`, or found nothing.
    pub(crate) fn after_search(&self, oldest: Option<&DeliveryId>, began: Time) -> Self {
        if self.recheck_at.is_some_and(|at| began < at) {
            return self.clone();
        }
        let is_left_behind = |from: &DeliveryId| oldest.is_none_or(|oldest| oldest > from);
        let recheck_from = self.trusted_from().filter(is_left_behind);
        Self {
            tracks_missed: true,
            missed_from: oldest.cloned(),
            recheck_at: recheck_from.is_some().then(|| began + RECHECK_AFTER),
            recheck_from,
        }
    }

    fn trusted_from(&self) -> Option<DeliveryId> {
        if self.tracks_missed {
            self.missed_from.clone()
        } else {
            Some(DeliveryId::first_at(Time::from_millis(0)))
        }
    }
}
