//! The parts of the store, one for each kind of thing: `store.webhooks().get(company, id)`.

use super::{
    Store, access::AccessStore, audit::AuditStore, catalogue::CatalogueStore, chains::ChainsStore,
    companies::CompaniesStore, deliveries::DeliveriesStore, events::EventsStore,
    follow_ups::FollowUpsStore, health::HealthStore, idempotency::IdempotencyStore,
    jobs::JobsStore, lines::LinesStore, log::LogStore, members::MembersStore, missed::MissedStore,
    notices::NoticesStore, outbox::OutboxStore, requests::RequestsStore, rollups::StatsStore,
    runners::RunnersStore, tokens::TokensStore, webhooks::WebhooksStore,
};

impl Store {
    pub fn access(&self) -> AccessStore<'_> {
        AccessStore { store: self }
    }

    pub fn audit(&self) -> AuditStore<'_> {
        AuditStore { store: self }
    }

    pub fn catalogue(&self) -> CatalogueStore<'_> {
        CatalogueStore { store: self }
    }

    pub fn chains(&self) -> ChainsStore<'_> {
        ChainsStore { store: self }
    }

    pub fn companies(&self) -> CompaniesStore<'_> {
        CompaniesStore { store: self }
    }

    pub fn deliveries(&self) -> DeliveriesStore<'_> {
        DeliveriesStore { store: self }
    }

    pub fn events(&self) -> EventsStore<'_> {
        EventsStore { store: self }
    }

    pub fn follow_ups(&self) -> FollowUpsStore<'_> {
        FollowUpsStore { store: self }
    }

    pub fn health(&self) -> HealthStore<'_> {
        HealthStore { store: self }
    }

    pub(crate) fn idempotency(&self) -> IdempotencyStore<'_> {
        IdempotencyStore { store: self }
    }

    pub fn jobs(&self) -> JobsStore<'_> {
        JobsStore { store: self }
    }

    pub fn lines(&self) -> LinesStore<'_> {
        LinesStore { store: self }
    }

    pub fn log(&self) -> LogStore<'_> {
        LogStore { store: self }
    }

    pub fn members(&self) -> MembersStore<'_> {
        MembersStore { store: self }
    }

    pub fn missed(&self) -> MissedStore<'_> {
        MissedStore { store: self }
    }

    pub fn notices(&self) -> NoticesStore<'_> {
        NoticesStore { store: self }
    }

    pub fn outbox(&self) -> OutboxStore<'_> {
        OutboxStore { store: self }
    }

    pub fn requests(&self) -> RequestsStore<'_> {
        RequestsStore { store: self }
    }

    pub fn runners(&self) -> RunnersStore<'_> {
        RunnersStore { store: self }
    }

    pub fn stats(&self) -> StatsStore<'_> {
        StatsStore { store: self }
    }

    pub(crate) fn tokens(&self) -> TokensStore<'_> {
        TokensStore { store: self }
    }

    pub fn webhooks(&self) -> WebhooksStore<'_> {
        WebhooksStore { store: self }
    }
}
