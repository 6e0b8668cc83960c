//! When a receiver has answered quickly enough to stop counting as slow.

use std::time::Duration;

use crate::rules::webhook::limits::SLOW_AFTER;

/// A receiver that answers this many quickly in a row is no longer slow.
const QUICK_REPLIES_NEEDED: u32 = 20;

/// How quickly a receiver has answered since the runner began to serve its line.
#[derive(Debug, Default, Clone, Copy)]
pub struct ReplySpeed {
    quick_in_a_row: u32,
    any_slow: bool,
}

impl ReplySpeed {
    pub(super) fn note_reply(&mut self, took: Duration) {
        if took >= SLOW_AFTER {
            self.quick_in_a_row = 0;
            self.any_slow = true;
        } else {
            self.quick_in_a_row += 1;
        }
    }

    /// Whether the receiver has shown that it is quick. An empty line will give no more replies to
    /// judge by, so there one is enough, provided that none was slow.
    pub fn is_quick(self, line_is_empty: bool) -> bool {
        if line_is_empty && !self.any_slow {
            self.quick_in_a_row >= 1
        } else {
            self.quick_in_a_row >= QUICK_REPLIES_NEEDED
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUICK: Duration = Duration::from_millis(1999);

    #[test]
    fn one_quick_reply_is_enough_only_for_an_empty_line() {
        let mut speed = ReplySpeed::default();
        assert!(!speed.is_quick(true));

        speed.note_reply(QUICK);

        assert!(speed.is_quick(true));
        assert!(!speed.is_quick(false));
    }

    #[test]
    fn after_a_slow_reply_it_takes_twenty_quick_ones() {
        let mut speed = ReplySpeed::default();
        speed.note_reply(QUICK);
        speed.note_reply(SLOW_AFTER);
        for _ in 0..19 {
            speed.note_reply(QUICK);
        }
        assert!(!speed.is_quick(true));

        speed.note_reply(QUICK);

        assert!(speed.is_quick(true));
        assert!(speed.is_quick(false));
    }
}
