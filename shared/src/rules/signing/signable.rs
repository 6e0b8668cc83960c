//! What a signature may cover.

use super::template::Slot;
use crate::base::time::Time;

#[derive(Clone, Copy)]
pub struct Signable<'a> {
    pub webhook_id: &'a str,
    pub delivery_id: &'a str,
    pub event_id: &'a str,
    pub event_type: &'a str,
    pub body: &'a str,
    pub at: Time,
}

impl<'a> Signable<'a> {
    /// The text that fills a slot. `timestamp` is `at`, in the scheme's unit.
    pub(super) fn fact(&self, slot: Slot, timestamp: &'a str) -> &'a str {
        match slot {
            Slot::Body => self.body,
            Slot::Timestamp => timestamp,
            Slot::Id => self.delivery_id,
            Slot::EventId => self.event_id,
            Slot::Type => self.event_type,
            Slot::Signature | Slot::Signatures => "",
        }
    }
}
