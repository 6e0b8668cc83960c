//! A webhook's filter: an EventBridge event pattern over an event's data.

mod affixes;
mod condition;
mod index;
mod leaf;
mod matching;
pub mod paths;
mod pattern;
pub mod text;

use std::cell::OnceCell;

pub use self::text::json_of;
use self::{
    index::Object,
    matching::{Budget, OutOfSteps},
    pattern::Pattern,
};
use crate::base::refusal::Refusal;

/// The work that one filter may do on one event. A step is one look at one value. The largest event
/// has at most 524,000, and about 50,000 if they are of a usual size.
pub const MAX_STEPS: usize = 1_000_000;
/// Upper estimates of a filter's memory: for each field or branch, and for the conditions in each
/// byte of its text.
const BYTES_PER_PART: usize = 160;
const BYTES_PER_TEXT_BYTE: usize = 32;

/// A filter that is parsed and checked.
#[derive(Debug)]
pub struct Filter {
    pattern: Pattern,
    bytes: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Matches,
    DoesNotMatch,
    /// The filter used up its steps before it had an answer. The event does not pass.
    TooCostly,
}

/// One event's data, indexed as far as filters have looked into it.
pub struct FilterMatcher<'a> {
    data: &'a str,
    top: OnceCell<Object<'a>>,
    steps: usize,
}

impl Filter {
    pub fn parse(filter_text: &str) -> Result<Self, Refusal> {
        let pattern = Pattern::read(&text::parsed(filter_text)?)?;
        let bytes = BYTES_PER_PART * pattern.parts() + BYTES_PER_TEXT_BYTE * filter_text.len();
        Ok(Self { pattern, bytes })
    }

    /// About how much memory it takes, erring high.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }
}

impl<'a> FilterMatcher<'a> {
    pub fn new(data: &'a str) -> Self {
        Self {
            data,
            top: OnceCell::new(),
            steps: 0,
        }
    }

    /// Matches a filter against the data. Each filter has `MAX_STEPS` of its own, so its verdict
    /// never depends on another filter.
    pub fn judge(&mut self, filter: &Filter) -> Verdict {
        let top = self.top.get_or_init(|| Object::of_data(self.data));
        let mut budget = Budget {
            steps_left: MAX_STEPS,
        };
        let holds = filter.pattern.holds(&[top], &mut budget);
        self.steps += MAX_STEPS - budget.steps_left;
        match holds {
            Ok(true) => Verdict::Matches,
            Ok(false) => Verdict::DoesNotMatch,
            Err(OutOfSteps) => Verdict::TooCostly,
        }
    }

    /// The work that all filters have done on this event so far.
    pub fn steps(&self) -> usize {
        self.steps
    }
}
