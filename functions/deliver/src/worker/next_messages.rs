//! What should follow a worker's handling of a delivery.

use pombo_shared::{
    aws::fault::Fault,
    rules::{delivery::work::Work, notice::own_event::OwnEvent},
    services::Services,
};

/// The messages that a worker's caller must queue before it lets go of the work's own message or
/// ticket. If that fails, a repeat of the work yields them again.
#[derive(Default)]
#[must_use = "the delivery stalls unless these are queued"]
pub(crate) struct NextMessages {
    /// Tells the producer that the delivery is abandoned.
    pub(super) own_event: Option<OwnEvent>,
    /// The next step of the schedule, or the same work again if another worker has the delivery.
    pub(super) work: Option<Work>,
    /// What the delivery's chain needs next, if it is in one.
    pub(super) next_of_key: Option<Work>,
}

impl NextMessages {
    /// Queues the event and then the work, and stops at a fault.
    pub(crate) async fn queue(self, services: &Services) -> Result<(), Fault> {
        if let Some(event) = &self.own_event {
            services.queues.send(event).await?;
        }
        for work in self.work.iter().chain(&self.next_of_key) {
            services.queues.send(work).await?;
        }
        Ok(())
    }
}
