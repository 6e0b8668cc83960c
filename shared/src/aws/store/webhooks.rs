//! The webhooks table.

use std::time::Duration;

use super::{
    Slice, Store,
    changes::Changes,
    denial::{Denial, WriteError},
    expression::Write,
    health::clearing_streak,
    item::{Item, encode, texts},
    jobs::NewResend,
    limits::TOMBSTONES,
    reads::Query,
    until_saved,
};
use crate::{
    aws::{fault::Fault, format::LATEST_FORMAT},
    base::{
        ids::{CompanyId, WebhookId},
        position::Position,
        time::{Expiry, Time},
    },
    rules::{
        account::audit::AuditEntry,
        job::Job,
        notice::own_event::OwnEvent,
        webhook::{LogExtent, Webhook, follow_up::FollowUp},
    },
};

pub(super) fn webhook_item_key(company: &CompanyId, id: &WebhookId) -> Item {
    texts([("companyId", company), ("webhookId", id)])
}

/// How long the tombstone of a webhook with no deliveries is kept. It keeps no log reachable, and
/// only waits for a delivery that was still on its way.
const EMPTY_TOMBSTONE_LIFE: Duration = Duration::from_hours(24);

/// What is stored with a change of settings, or not at all.
#[derive(Default)]
pub(crate) struct AlsoStored<'a> {
    pub(crate) event: Option<&'a OwnEvent>,
    pub(crate) job: Option<&'a NewResend>,
    /// The job that gets the webhook's keys going.
    pub(crate) resuming_job: Option<&'a Job>,
    pub(crate) follow_up: Option<FollowUp>,
    /// Deletes the catch-up that waits for the sweep, if there is one.
    pub(crate) calls_off_catch_up: bool,
    pub(crate) entry: Option<&'a AuditEntry>,
}

/// Webhooks, with their settings, and their tombstones.
#[derive(Clone, Copy)]
pub struct WebhooksStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> WebhooksStore<'a> {
    /// Reads a webhook, or its tombstone.
    pub async fn get(self, company: &CompanyId, id: &WebhookId) -> Result<Option<Webhook>, Fault> {
        self.store
            .get(&self.store.webhooks_table, webhook_item_key(company, id))
            .await
    }

    /// Reads all of a company's webhooks and tombstones.
    pub async fn of_company(self, company: &CompanyId) -> Result<Vec<Webhook>, Fault> {
        self.store.query_all(&self.webhooks_of(company)).await
    }

    /// All of a company's webhooks, or `None` if it has `too_many` or more.
    pub(crate) async fn few_of_company(
        self,
        company: &CompanyId,
        too_many: usize,
    ) -> Result<Option<Vec<Webhook>>, Fault> {
        let slice = self
            .store
            .query(&self.webhooks_of(company), None, Some(too_many))
            .await?;
        match slice.next {
            None => Ok(Some(slice.items)),
            Some(_) => Ok(None),
        }
    }

    fn webhooks_of(self, company: &CompanyId) -> Query<'a> {
        Query::new(&self.store.webhooks_table, "companyId = :company").with(":company", company)
    }

    /// Stores a new webhook with its audit entry, if the company has room and its uid is free.
    pub(crate) async fn add(self, webhook: &Webhook, entry: &AuditEntry) -> Result<(), WriteError> {
        let companies = self.store.companies();
        let company = &webhook.company_id;
        let item = encode(webhook, webhook_item_key(company, &webhook.webhook_id))?;
        let mut writes = vec![
            Write::put(&self.store.webhooks_table, item),
            self.store.audit().adding(entry)?,
        ];
        writes.extend(self.updating_certificates(None, webhook)?);
        writes.extend(self.updating_uids(None, webhook)?);
        writes.push(companies.count_new_webhook(company));

        until_saved(|| async {
            let added = companies.admit(&writes, Some(Denial::Webhooks)).await;
            // The counter includes tombstones that have expired. If a recount makes room, try
            // again.
            if matches!(added, Err(WriteError::Denied(Denial::Tombstones))) {
                let count = self.count_tombstones(company);
                if companies.recount(company, TOMBSTONES, count).await? {
                    return Ok(None);
                }
            }
            added.map(Some)
        })
        .await
    }

    async fn count_tombstones(self, company: &CompanyId) -> Result<usize, Fault> {
        let all = self.of_company(company).await?;
        Ok(all.iter().filter(|webhook| webhook.is_deleted()).count())
    }

    /// Stores the changed settings, and clears the streak if the change did. False when they have
    /// changed since `read`.
    pub(crate) async fn save_settings(
        self,
        read: &Webhook,
        changed: &Webhook,
        also: AlsoStored<'_>,
    ) -> Result<bool, WriteError> {
        let mut changes = Changes::default()
            .set_all(&changed.settings)
            .set("format", LATEST_FORMAT)
            .add("revision", 1);
        if changed.health.epoch != read.health.epoch {
            changes = clearing_streak(changes, changed);
        }
        let save = self
            .changing(read, changes)
            .only_if("revision = :read")
            .with(":read", read.revision);

        let mut writes = vec![save];
        writes.extend(self.updating_company(read, changed));
        writes.extend(self.updating_uids(Some(read), changed)?);
        writes.extend(self.updating_certificates(Some(read), changed)?);

        let follow_ups = self.store.follow_ups();
        if let Some(follow_up) = &also.follow_up {
            writes.push(follow_ups.asking_for(follow_up));
        }
        if also.calls_off_catch_up {
            writes.push(follow_ups.calling_off_catch_up(&read.company_id, &read.webhook_id));
        }
        if let Some(event) = also.event {
            writes.push(self.store.outbox().adding(event)?);
        }
        if let Some(job) = also.resuming_job {
            writes.push(self.store.jobs().putting(job)?);
        }
        if let Some(entry) = also.entry {
            writes.push(self.store.audit().adding(entry)?);
        }
        self.store.jobs().save_with_resend(writes, also.job).await
    }

    /// The write that keeps the company's counts and routes in step with a changed webhook.
    fn updating_company(self, read: &Webhook, changed: &Webhook) -> Option<Write<'a>> {
        let companies = self.store.companies();
        if changed.is_deleted() {
            return Some(companies.count_deleted_webhook(&read.company_id));
        }
        let (before, after) = (&read.settings, &changed.settings);
        let is_rerouted = before.event_types != after.event_types
            || before.filter != after.filter
            || before.channels != after.channels
            || before.ordered != after.ordered;
        is_rerouted.then(|| companies.note_new_routes(&read.company_id))
    }

    /// Scans one slice of all companies' webhooks. Tombstones have no credentials, and are left
    /// out.
    pub async fn all(self, start: Option<Position>) -> Result<Slice<Webhook>, Fault> {
        let filter = Query::new(&self.store.webhooks_table, "attribute_exists(credentials)");
        self.store.scan(&filter, start).await
    }

    /// Notes that a webhook's log reaches back to `from`, before a back-fill writes there.
    pub(crate) async fn extend_log_back(self, webhook: &Webhook, from: Time) -> Result<(), Fault> {
        if from >= webhook.log_starts_at() {
            return Ok(());
        }
        let starts_later = "attribute_exists(webhookId) \
            AND (attribute_not_exists(backfilledFrom) OR backfilledFrom > :backfilledFrom)";
        let changes = Changes::default().set("backfilledFrom", from);
        let extend = self.changing(webhook, changes).only_if(starts_later);
        self.store.write(extend).await.map(drop)
    }

    /// Notes where a new tombstone's deliveries lie, unless deliver has met a late one meanwhile.
    pub(crate) async fn measure_tombstone(self, tombstone: &Webhook) -> Result<(), Fault> {
        let extent = self.store.deliveries().log_extent(tombstone).await?;
        let mut changes = Changes::default().set("logExtent", &extent);
        if matches!(extent, LogExtent::Empty) {
            let expires_at = Expiry::at(self.store.now() + EMPTY_TOMBSTONE_LIFE);
            changes = changes.set("expiresAt", expires_at);
        }

        let unmeasured = "attribute_exists(webhookId) AND attribute_not_exists(logExtent)";
        let note = self.changing(tombstone, changes).only_if(unmeasured);
        self.store.write(note).await.map(drop)
    }

    /// Forgets where a tombstone's deliveries lie, and keeps it until then. This is for a delivery
    /// that was made after its webhook was deleted.
    pub async fn reopen_tombstone(self, tombstone: &Webhook, until: Time) -> Result<(), Fault> {
        let changes = Changes::default()
            .set("logExtent", LogExtent::Unknown)
            .set("expiresAt", Expiry::at(until));
        let reopen = self
            .changing(tombstone, changes)
            .only_if("attribute_exists(webhookId)");
        self.store.write(reopen).await.map(drop)
    }

    /// The write that makes `changes` to a webhook's item. The caller adds a condition, so that it
    /// cannot bring an erased webhook back.
    pub(super) fn changing(self, webhook: &Webhook, changes: Changes) -> Write<'a> {
        changes.to(
            &self.store.webhooks_table,
            webhook_item_key(&webhook.company_id, &webhook.webhook_id),
        )
    }
}
