//! The webhooks table.

use std::time::Duration;

use serde::Serialize;

use super::{
    Slice, Store,
    changes::Changes,
    companies::Denial,
    expression::Write,
    health::clearing_streak,
    item::{Item, account_key, encode, texts},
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
    pub(crate) follow_up: Option<FollowUp>,
    /// Deletes the catch-up that waits for the sweep, if there is one.
    pub(crate) calls_off_catch_up: bool,
    pub(crate) entry: Option<&'a AuditEntry>,
}

/// Keeps a uid to one webhook of a company.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct UidMarker<'a> {
    webhook_id: &'a WebhookId,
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

    pub(crate) async fn add(
        self,
        webhook: &Webhook,
        entry: &AuditEntry,
    ) -> Result<Result<(), Denial>, Fault> {
        let company = &webhook.company_id;
        let item = encode(webhook, webhook_item_key(company, &webhook.webhook_id))?;
        let mut writes = vec![
            Write::put(&self.store.webhooks_table, item),
            self.store.audit().adding(entry)?,
        ];
        if let Some(uid) = &webhook.settings.uid {
            let marker = encode(
                &UidMarker {
                    webhook_id: &webhook.webhook_id,
                },
                account_key(company, "uid", uid),
            )?;
            writes.push(Write::create(
                &self.store.accounts_table,
                marker,
                self.store.now(),
            ));
        }
        writes.push(self.store.companies().count_new_webhook(company));
        until_saved(|| async {
            let added = self
                .store
                .companies()
                .admit(&writes, Some(Denial::Webhooks))
                .await?;
            let count = async {
                Ok(self
                    .of_company(company)
                    .await?
                    .iter()
                    .filter(|it| it.is_deleted())
                    .count())
            };
            let has_room = matches!(added, Err(Denial::Tombstones))
                && self
                    .store
                    .companies()
                    .recount(company, TOMBSTONES, count)
                    .await?;
            Ok((!has_room).then_some(added))
        })
        .await
    }

    /// Stores the changed settings, and clears the streak if the change did. False when they have
    /// changed since `read`.
    pub(crate) async fn save_settings(
        self,
        read: &Webhook,
        changed: &Webhook,
        also: AlsoStored<'_>,
    ) -> Result<Result<bool, Denial>, Fault> {
        let mut changes = Changes::default()
            .set_all(&changed.settings)
            .set("format", LATEST_FORMAT)
            .add("revision", 1);
        if changed.health.epoch != read.health.epoch {
            changes = clearing_streak(changes, changed.settings.status);
        }
        let mut writes = vec![
            self.changing(read, changes)
                .only_if("revision = :read")
                .with(":read", read.revision),
        ];
        let (company, before, after) = (&read.company_id, &read.settings, &changed.settings);
        if changed.is_deleted() {
            writes.push(self.store.companies().count_deleted_webhook(company));
            writes.extend(after.uid.as_ref().map(|uid| {
                Write::delete(&self.store.accounts_table, account_key(company, "uid", uid))
            }));
        } else if (&before.event_types, &before.filter) != (&after.event_types, &after.filter) {
            writes.push(self.store.companies().note_new_routes(company));
        }
        let follow_ups = self.store.follow_ups();
        writes.extend(
            also.follow_up
                .map(|follow_up| follow_ups.asking_for(&follow_up)),
        );
        if also.calls_off_catch_up {
            writes.push(follow_ups.calling_off_catch_up(company, &read.webhook_id));
        }
        writes.extend(
            also.event
                .map(|event| self.store.outbox().adding(event))
                .transpose()?,
        );
        writes.extend(
            also.entry
                .map(|entry| self.store.audit().adding(entry))
                .transpose()?,
        );
        self.store.jobs().save_with_resend(writes, also.job).await
    }

    /// Scans one slice of all companies' webhooks. Tombstones have no credentials, and are left
    /// out.
    pub async fn all(self, start: Option<Position>) -> Result<Slice<Webhook>, Fault> {
        let filter = Query::new(&self.store.webhooks_table, "attribute_exists(credentials)");
        self.store.scan(&filter, start).await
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
