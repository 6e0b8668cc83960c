//! The filters that the lists of messages and of attempts have in common.

use std::time::Duration;

use pombo_shared::{
    base::{refusal::Refusal, time::Time},
    invalid,
    rules::event::{EventType, type_pattern::EventTypes},
};
use serde_json::{Value, json};

use crate::input::Fields;

pub(super) struct LogSearch {
    /// The period, as arguments of `listEvents` or `listDeliveries`.
    pub(super) arguments: Value,
    event_types: Option<EventTypes>,
}

impl LogSearch {
    pub(super) fn read(query: &mut Fields) -> Result<Self, Refusal> {
        // Svix's period leaves its ends out, and Pombo's takes them in.
        let millisecond = Duration::from_millis(1);
        let from = query
            .take::<Option<Time>>("after")?
            .map(|it| it + millisecond);
        let to = query
            .take::<Option<Time>>("before")?
            .map(|it| it - millisecond);
        if from.zip(to).is_some_and(|(from, to)| from > to) {
            return Err(query.refuse("after", invalid!("must be earlier than before")));
        }
        Ok(Self {
            arguments: json!({"from": from, "to": to}),
            event_types: query.take("event_types")?,
        })
    }

    pub(super) fn takes(&self, event_type: &EventType) -> bool {
        self.event_types
            .as_ref()
            .is_none_or(|types| types.matches(event_type))
    }
}
