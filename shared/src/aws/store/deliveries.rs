//! The deliveries table. A delivery is written three times on its way to success: created, claimed and recorded.

use std::time::Duration;

use super::{
    Slice, Store,
    calls::Written,
    expression::Write,
    item::{Item, decode, encode, texts},
    reads::Query,
};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, DeliveryId, WebhookId, unique},
        position::Position,
        time::{Expiry, Time},
    },
    rules::{
        delivery::{Delivery, stats::LATE_AFTER, work::Task},
        webhook::{LogExtent, Webhook, health::StreakUpdate},
    },
};

/// A write has landed or been given up by then, with all its tries.
const TIME_TO_WRITE: Duration = Duration::from_mins(1);

/// Proof of the right to send a delivery and to record what happened.
pub struct Lease {
    owner: String,
}

pub enum Claim {
    Won(Delivery, Lease),
    /// Someone else holds it, or has done this task already.
    Lost(Delivery),
    /// Expired or erased.
    Gone,
}

pub(super) fn webhook_key(company: &CompanyId, webhook: &WebhookId) -> String {
    format!("{company}#{webhook}")
}

fn key(company: &CompanyId, id: &DeliveryId) -> Item {
    texts([
        ("webhookKey", &webhook_key(company, &id.webhook())),
        ("deliveryId", id),
    ])
}

fn item(delivery: &Delivery) -> Result<Item, Fault> {
    let mut item = encode(delivery, key(&delivery.company_id, &delivery.delivery_id))?;
    // A shadow run may hold millions, which every search for real failures would have to read past.
    if delivery.status.is_failure() && !delivery.shadow {
        item.extend(texts([("failureId", &delivery.delivery_id)]));
    }
    Ok(item)
}

/// Single deliveries, with their claims and attempts.
#[derive(Clone, Copy)]
pub struct DeliveriesStore<'a> {
    pub(super) store: &'a Store,
}

impl DeliveriesStore<'_> {
    pub async fn get(
        self,
        company: &CompanyId,
        id: &DeliveryId,
    ) -> Result<Option<Delivery>, Fault> {
        self.store
            .get(&self.store.deliveries_table, key(company, id))
            .await
    }

    /// Returns what is stored, which is an earlier run's delivery if there was one.
    pub async fn add(self, delivery: Delivery) -> Result<Option<Delivery>, Fault> {
        let Delivery {
            company_id: company,
            delivery_id: id,
            ..
        } = &delivery;
        if self.store.now().since(delivery.created_at) > LATE_AFTER {
            if let Some(stored) = self.get(company, id).await? {
                return Ok(Some(stored));
            }
            self.store
                .stats()
                .mark_hour_as_changing(
                    company,
                    id,
                    self.store.now() + TIME_TO_WRITE,
                    delivery.expires_at,
                )
                .await?;
        }
        let create = Write::put(&self.store.deliveries_table, item(&delivery)?)
            .only_if("attribute_not_exists(deliveryId)");
        match self.store.write(create).await? {
            Written::Done(_) => Ok(Some(delivery)),
            Written::Refused { found, .. } => decode(found.unwrap_or_default(), self.store.now()),
        }
    }

    pub async fn claim(
        self,
        company: &CompanyId,
        id: &DeliveryId,
        task: &Task,
        until: Time,
    ) -> Result<Claim, Fault> {
        let (owner, now) = (unique("claim"), self.store.now());
        let (is_undone, task_value) = match task {
            Task::Step(step) => ("nextStep = :task", serde_json::json!(step)),
            Task::Resend(id) => (
                "attribute_exists(deliveryId) AND NOT contains(resendIds, :task)",
                serde_json::json!(id),
            ),
        };
        // Meeting our own claim means that the SDK repeated a call that had worked.
        let condition = format!(
            "{is_undone} AND (attribute_not_exists(claimedBy) OR claimedUntil <= :now OR claimedBy = :owner)"
        );
        let claim = Write::update(
            &self.store.deliveries_table,
            key(company, id),
            "SET claimedBy = :owner, claimedUntil = :until",
        );
        let claim = claim
            .only_if(condition)
            .with(":task", task_value)
            .with(":now", now)
            .with(":owner", &owner)
            .with(":until", until);
        let claim = match self.store.write(claim).await? {
            Written::Done(item) => {
                decode(item.unwrap_or_default(), now)?.map(|won| Claim::Won(won, Lease { owner }))
            }
            Written::Refused {
                found: Some(item), ..
            } => decode(item, now)?.map(Claim::Lost),
            Written::Refused { found: None, .. } => None,
        };
        // Only a resend changes a delivery whose schedule has ended, and which may have been counted.
        if let (Some(Claim::Won(delivery, _)), Task::Resend(_)) = (&claim, task) {
            self.store
                .stats()
                .mark_hour_as_changing(company, id, until, delivery.expires_at)
                .await?;
        }
        Ok(claim.unwrap_or(Claim::Gone))
    }

    /// Stores the delivery and ends the lease. The streak changes in the same transaction, or not at all.
    /// Does nothing if the lease has ended already, as it has after an earlier try of this very write.
    pub async fn record(
        self,
        delivery: &Delivery,
        lease: &Lease,
        streak: Option<&StreakUpdate<'_>>,
    ) -> Result<(), Fault> {
        let item = item(&Delivery {
            claimed_until: None,
            ..delivery.clone()
        })?;
        let record = Write::put(&self.store.deliveries_table, item)
            .only_if("claimedBy = :owner")
            .with(":owner", &lease.owner);
        match streak {
            Some(update) => self.store.health().record_with_streak(record, update).await,
            None => self.store.write(record).await.map(drop),
        }
    }

    /// The ids of a webhook's first and last deliveries.
    pub(super) async fn log_extent(self, webhook: &Webhook) -> Result<LogExtent, Fault> {
        let end = |is_descending| async move {
            let partition = webhook_key(&webhook.company_id, &webhook.webhook_id);
            let mut query = Query::new(&self.store.deliveries_table, None, "webhookKey = :webhook")
                .with(":webhook", partition);
            (query.is_descending, query.finds_expired) = (is_descending, true);
            let mut slice: Slice<Delivery> = self.store.query(&query, None, Some(1)).await?;
            Ok::<_, Fault>(slice.items.pop().map(|delivery| delivery.delivery_id))
        };
        let (first, last) = futures::try_join!(end(false), end(true))?;
        Ok(first
            .zip(last)
            .map_or(LogExtent::Empty, |ends| LogExtent::Between(ends.into())))
    }

    /// Only for a stack that knows that the lease's owner is dead.
    pub async fn break_lease(self, delivery: &Delivery) -> Result<(), Fault> {
        let key = key(&delivery.company_id, &delivery.delivery_id);
        let release = Write::update(
            &self.store.deliveries_table,
            key,
            "REMOVE claimedBy, claimedUntil",
        );
        self.store
            .write(release.only_if("attribute_exists(claimedBy)"))
            .await
            .map(drop)
    }

    /// Those with a step to come, or with a resend under way.
    pub async fn unfinished(self, start: Option<Position>) -> Result<Slice<Delivery>, Fault> {
        self.store
            .scan(
                &Query::new(
                    &self.store.deliveries_table,
                    None,
                    "attribute_exists(nextStep) OR attribute_exists(claimedBy)",
                ),
                start,
            )
            .await
    }

    pub async fn delete(
        self,
        company: &CompanyId,
        id: &DeliveryId,
        expires_at: Expiry,
    ) -> Result<(), Fault> {
        self.store
            .stats()
            .mark_hour_as_changing(company, id, self.store.now() + TIME_TO_WRITE, expires_at)
            .await?;
        self.store
            .write(Write::delete(
                &self.store.deliveries_table,
                key(company, id),
            ))
            .await
            .map(drop)
    }
}
