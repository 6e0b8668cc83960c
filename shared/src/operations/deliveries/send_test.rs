//! Sending a sample event to one webhook.

use super::{replies::DeliveryReply, requests::SendTest};
use crate::{
    base::refusal::Reason,
    operations::{caller::Caller, error::Result, views::DeliveryView},
    reasons,
    rules::{
        delivery::Delivery,
        event::{EventType, samples::sample},
    },
};

reasons! {
    pub enum BadTest {
        OtherType { name: EventType }: Invalid =>
            "este webhook não recebe {name}", "this webhook does not listen to {name}";
    }
}

impl SendTest {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<DeliveryReply> {
        let services = caller.services;
        let settings = &services.settings;
        let now = services.now();
        let webhook = caller.live_webhook(&self.webhook_id).await?;

        let edition = services.catalogue().await?;
        let catalogue = &edition.catalogue;
        let types = &webhook.settings.event_types;
        let name = match self.event_type {
            Some(name) if types.matches(&name) => catalogue
                .resolve(&name)
                .map_err(|cause| cause.about("eventType"))?,
            Some(name) => return Err(BadTest::OtherType { name }.about("eventType").into()),
            None => catalogue.first_matching(types)?,
        };
        let listed = catalogue.entry(name);
        let details = edition.details(services, &listed).await?;
        let sample = sample(&listed, &details, &caller.company);

        let event = services
            .intake_of(&caller.company)
            .await?
            .test(&sample, now)?;
        let mut accepted = event.accept(vec![webhook.webhook_id.clone()], now, settings.retention);
        let delivery = Delivery {
            test: true,
            ..Delivery::new(&accepted.summary(), &webhook.webhook_id)
        };
        // A test is not in the event log, so a search by its external id must not find it.
        accepted.event.external_id = None;
        services.store.events().add(&accepted).await?;
        services
            .store
            .deliveries()
            .add(delivery.clone(), false)
            .await?;
        let work = delivery.first_step();
        services.queues.send(&work).await?;

        Ok(DeliveryReply {
            delivery: DeliveryView::new(delivery, Some(&webhook), caller),
        })
    }
}
