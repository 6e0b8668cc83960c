//! How a webhook keeps track of its missed deliveries: those abandoned or held that nobody has
//! dismissed.
//!
//! The deliveries' own rows are the truth. The webhook holds only a bookmark, which says where in
//! its log a search for them may start. Deliver moves the bookmark back before it records a miss,
//! and searches move it forward.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{ids::DeliveryId, time::Time};

/// When the part that a bookmark passed is searched once more. By then a worker that saw the old
/// bookmark has recorded its miss, and the index of failures shows it.
const RECHECK_AFTER: Duration = Duration::from_mins(3);

/// Where in a webhook's log a search for missed deliveries starts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct MissedBookmark {
    /// False for a webhook of format 1 or 2, until its whole log has been searched once.
    pub tracks_missed: bool,
    /// No missed delivery sorts before this. Absent when there is none.
    pub missed_from: Option<DeliveryId>,
    /// Where `missed_from` was before it last moved forward. A worker that saw it there may still
    /// record a miss.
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

    /// The bookmark to store after a search that began at `began` and stopped at `oldest`, or found
    /// nothing.
    pub(crate) fn after_search(&self, oldest: Option<&DeliveryId>, began: Time) -> Self {
        // The last move has yet to be rechecked, and this search came too early for that.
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

    /// `missed_from`, or the start of the log for a webhook whose bookmark has never been set.
    fn trusted_from(&self) -> Option<DeliveryId> {
        if self.tracks_missed {
            self.missed_from.clone()
        } else {
            Some(DeliveryId::first_at(Time::from_millis(0)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minute(number: i64) -> Time {
        Time::from_millis(number * 60_000)
    }

    fn place(millis: i64) -> DeliveryId {
        DeliveryId::first_at(Time::from_millis(millis))
    }

    fn bookmark_at(millis: i64) -> MissedBookmark {
        MissedBookmark {
            missed_from: Some(place(millis)),
            ..MissedBookmark::nothing_missed()
        }
    }

    #[test]
    fn only_a_webhook_of_an_old_format_is_searched_from_the_start() {
        assert_eq!(MissedBookmark::default().search_from(), Some(place(0)));
        assert_eq!(MissedBookmark::nothing_missed().search_from(), None);
    }

    #[test]
    fn moving_forward_leaves_the_old_place_to_recheck() {
        let moved = bookmark_at(5).after_search(Some(&place(9)), minute(1));

        assert_eq!(moved.search_from(), Some(place(5)));
        assert_eq!(moved.recheck_at, Some(minute(4)));
        assert!(moved.covers(&place(9)));
        assert!(!moved.covers(&place(8)));
    }

    #[test]
    fn a_search_before_the_recheck_changes_nothing() {
        let moved = bookmark_at(5).after_search(Some(&place(9)), minute(1));

        assert_eq!(moved.after_search(None, minute(3)), moved);
    }

    #[test]
    fn a_recheck_that_finds_nothing_ends_the_searching() {
        let moved = bookmark_at(5).after_search(None, minute(1));

        assert_eq!(
            moved.after_search(None, minute(4)),
            MissedBookmark::nothing_missed()
        );
    }

    #[test]
    fn a_recheck_that_finds_a_late_miss_moves_back_to_it() {
        let moved = bookmark_at(5).after_search(Some(&place(9)), minute(1));

        assert_eq!(
            moved.after_search(Some(&place(7)), minute(4)),
            bookmark_at(7)
        );
    }
}
