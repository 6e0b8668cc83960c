//! The traces of events that are not kept.

use super::{EventsStore, key};
use crate::{
    aws::{
        fault::Fault,
        store::{
            expression::Write,
            item::{Item, encode},
        },
    },
    base::ids::{CompanyId, EventId},
    rules::event::trace::Trace,
};

pub(super) fn trace_key(company: &CompanyId, id: &EventId) -> Item {
    key(company, "trace", id.as_str())
}

impl EventsStore<'_> {
    pub(crate) async fn trace(
        self,
        company: &CompanyId,
        id: &EventId,
    ) -> Result<Option<Trace>, Fault> {
        self.store
            .get(&self.store.events_table, trace_key(company, id))
            .await
    }

    /// Stores a trace, in place of any earlier one of that id, and lists it in the log. Nothing is
    /// kept for an erased company.
    pub(crate) async fn leave_trace(self, trace: &Trace) -> Result<(), Fault> {
        if self.store.companies().is_erased(&trace.company_id).await? {
            return Ok(());
        }

        let item = encode(trace, trace_key(&trace.company_id, &trace.event_id))?;
        let put = Write::put(&self.store.events_table, item);
        self.store.write(put).await?;
        self.store.log().point_to_trace(trace).await
    }
}
