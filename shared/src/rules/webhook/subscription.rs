//! Judges past events by one webhook's types, channels and filter, for a back-fill or a preview.

use crate::{
    base::refusal::Refusal,
    rules::event::{
        Channels, Event, EventType,
        filter::{Filter, FilterMatcher, Verdict},
        logged::{EventOutcome, LoggedEvent},
        type_pattern::EventTypes,
    },
};

/// The work that one call or one round may do, in bytes of bodies and steps of the filter.
const MAX_WORK: usize = 8 << 20;

/// Some types, channels and a filter, with the work that judging events by them has taken.
pub struct Subscription {
    event_types: EventTypes,
    channels: Channels,
    filter: Option<Filter>,
    work: usize,
}

impl Subscription {
    pub fn new(
        event_types: EventTypes,
        channels: Channels,
        filter: Option<&str>,
    ) -> Result<Self, Refusal> {
        Ok(Self {
            event_types,
            channels,
            filter: filter.map(Filter::parse).transpose()?,
            work: 0,
        })
    }

    /// Whether the event's line in the log leaves it possible that it is wanted.
    pub fn may_want(&self, event: &LoggedEvent) -> bool {
        let listens = |name: &EventType| self.event_types.matches(name);
        event.outcome != EventOutcome::Refused && event.event_type.as_ref().is_some_and(listens)
    }

    /// Whether it takes more than an event's type to judge it.
    pub fn needs_whole_events(&self) -> bool {
        self.filter.is_some() || !self.channels.is_empty()
    }

    /// What ingest would say of the event.
    pub fn judge(&mut self, event: &Event) -> Verdict {
        self.work += event.body.len();
        if !self.event_types.matches(&event.event_type) || !self.channels.admits(&event.channels) {
            return Verdict::DoesNotMatch;
        }
        let Some(filter) = &self.filter else {
            return Verdict::Matches;
        };

        let mut matcher = FilterMatcher::new(event.data());
        let verdict = matcher.judge(filter);
        self.work += matcher.steps();
        verdict
    }

    /// Whether it has done as much work as one call may.
    pub fn is_spent(&self) -> bool {
        self.work >= MAX_WORK
    }
}
