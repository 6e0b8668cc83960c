//! Erases what the events table has of one event.

use futures::future::try_join_all;

use super::{EventsStore, bodies::all_part_keys, event_key, traces::trace_key};
use crate::{
    aws::{
        fault::Fault,
        store::{
            calls::Written, changes::Changes, expression::Write, item::decode_even_if_expired,
        },
    },
    base::ids::{CompanyId, EventId},
    rules::event::AcceptedEvent,
};

impl EventsStore<'_> {
    /// Deletes an event's trace and its body. Returns the tombstone that is left, or `None` if the
    /// event is gone altogether.
    pub async fn erase(
        self,
        company: &CompanyId,
        id: &EventId,
    ) -> Result<Option<AcceptedEvent>, Fault> {
        self.erase_trace(company, id).await?;

        let table = &self.store.events_table;
        let blank = Changes::default()
            .set("erased", true)
            .set("body", "")
            .set("fingerprint", "")
            .remove(&[
                "externalId",
                "orderingKey",
                "channels",
                "unmatched",
                "bodyParts",
                "dataStart",
            ])
            .to(table, event_key(company, id))
            .only_if("attribute_exists(eventKey)");
        let Written::Done(Some(tombstone)) = self.store.write(blank).await? else {
            return Ok(None);
        };

        // An earlier event with this id may have left more parts than the last one had.
        let deletes = all_part_keys(company, id).map(|key| Write::delete(table, key));
        try_join_all(deletes.map(|delete| self.store.write(delete))).await?;
        decode_even_if_expired(tombstone)
    }

    /// Deletes the trace last, since only it says where its pointer is.
    async fn erase_trace(self, company: &CompanyId, id: &EventId) -> Result<(), Fault> {
        if let Some(trace) = self.trace(company, id).await? {
            self.store.log().remove_pointer_to(&trace).await?;
        }
        let delete = Write::delete(&self.store.events_table, trace_key(company, id));
        self.store.write(delete).await.map(drop)
    }
}
