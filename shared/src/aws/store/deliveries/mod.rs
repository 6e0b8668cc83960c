//! The deliveries table. A delivery is written three times on its way to success: created, claimed
//! and recorded.

mod one_unit;

use std::time::Duration;

use self::one_unit::cut_reply_to_fit;
use super::{
    Slice, Store,
    calls::{Statement, Written},
    expression::Write,
    item::{Item, attribute, decode, encode, texts},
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

/// The longest that a write can take, with all its tries, before it lands or is given up.
const TIME_TO_WRITE: Duration = Duration::from_mins(1);

/// Proof of the right to send a delivery and to record what happened.
pub struct Lease {
    owner: String,
    /// The item as the claim left it, which nothing changes without ending the lease. Only a first
    /// attempt has it, since later ones may be large.
    claimed: Option<Item>,
}

/// The outcome of trying to claim a delivery.
pub enum Claim {
    /// The caller may send it, until the lease ends.
    Won(Delivery, Lease),
    /// Someone else holds it, or has done this task already.
    Lost(Delivery),
    /// Expired or erased.
    Gone,
}

/// The key of the partition that holds one webhook's deliveries.
pub(super) fn webhook_key(company: &CompanyId, webhook: &WebhookId) -> String {
    format!("{company}#{webhook}")
}

fn key(company: &CompanyId, id: &DeliveryId) -> Item {
    texts([
        ("webhookKey", &webhook_key(company, &id.webhook())),
        ("deliveryId", id),
    ])
}

/// Encodes a delivery. A failure also gets `failureId`, which puts it in the `failures` index.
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

impl<'a> DeliveriesStore<'a> {
    pub async fn get(
        self,
        company: &CompanyId,
        id: &DeliveryId,
    ) -> Result<Option<Delivery>, Fault> {
        self.store
            .get(&self.store.deliveries_table, key(company, id))
            .await
    }

    /// Stores a delivery unless it exists. Returns what is stored, which is an earlier run's
    /// delivery if there was one, or `None` if that has expired.
    ///
    /// If its webhook `is_ordered` and it has a key, it also joins that key's chain.
    pub async fn add(
        self,
        delivery: Delivery,
        is_ordered: bool,
    ) -> Result<Option<Delivery>, Fault> {
        let company = &delivery.company_id;
        let id = &delivery.delivery_id;

        // A late delivery lands in an hour that may have been counted already.
        if self.store.now().since(delivery.created_at) > LATE_AFTER {
            if let Some(stored) = self.get(company, id).await? {
                return Ok(Some(stored));
            }
            self.mark_before_write(company, id, delivery.expires_at)
                .await?;
        }

        if is_ordered && let Some(key) = &delivery.ordering_key {
            return self.store.chains().add_delivery(&delivery, key).await;
        }
        let put = self.creating(&delivery)?;
        match self
            .store
            .create_with_others(&put, key(company, id))
            .await?
        {
            Written::Done(_) => Ok(Some(delivery)),
            Written::Refused { found, .. } => decode(found.unwrap_or_default(), self.store.now()),
        }
    }

    /// The write that stores a delivery, and fails if it exists.
    pub(super) fn creating(self, delivery: &Delivery) -> Result<Write<'a>, Fault> {
        let put = Write::put(&self.store.deliveries_table, item(delivery)?);
        Ok(put.only_if("attribute_not_exists(deliveryId)"))
    }

    /// Takes a lease on a delivery until `until`, if `task` is still to be done and nobody else
    /// holds one.
    pub async fn claim(
        self,
        company: &CompanyId,
        id: &DeliveryId,
        task: &Task,
        until: Time,
    ) -> Result<Claim, Fault> {
        let owner = unique("claim");
        let now = self.store.now();
        let (is_undone, task_value) = match task {
            Task::Step(step) => ("nextStep = :task", serde_json::json!(step)),
            Task::Resend(id) => (
                "attribute_exists(deliveryId) AND NOT contains(resendIds, :task)",
                serde_json::json!(id),
            ),
        };
        // Meeting our own claim means that the SDK repeated a call that had worked.
        let is_free =
            "attribute_not_exists(claimedBy) OR claimedUntil <= :now OR claimedBy = :owner";
        let expression = "SET claimedBy = :owner, claimedUntil = :until";
        let take_lease = Write::update(&self.store.deliveries_table, key(company, id), expression)
            .only_if(format!("{is_undone} AND ({is_free})"))
            .with(":task", task_value)
            .with(":now", now)
            .with(":owner", &owner)
            .with(":until", until);

        let written = match task {
            Task::Step(step) => {
                let usual_case = || self.claiming_if_free(key(company, id), *step, &owner, until);
                self.store
                    .write_with_others(&take_lease, usual_case)
                    .await?
            }
            Task::Resend(_) => self.store.write(take_lease).await?,
        };
        let item = match written {
            Written::Done(item) => item.unwrap_or_default(),
            Written::Refused {
                found: Some(item), ..
            } => return Ok(decode(item, now)?.map_or(Claim::Gone, Claim::Lost)),
            Written::Refused { found: None, .. } => return Ok(Claim::Gone),
        };
        let claimed = (*task == Task::Step(0)).then(|| item.clone());
        let Some(delivery) = decode::<Delivery>(item, now)? else {
            return Ok(Claim::Gone);
        };

        // Only a resend changes a delivery whose schedule has ended, and which may have been
        // counted.
        if matches!(task, Task::Resend(_)) {
            self.store
                .stats()
                .mark_hour_as_changing(company, id, until, delivery.expires_at)
                .await?;
        }
        Ok(Claim::Won(delivery, Lease { owner, claimed }))
    }

    /// The claim of a step, for a delivery that has no lease, not even one that has ended.
    fn claiming_if_free(self, key: Item, step: u32, owner: &str, until: Time) -> Statement {
        let undone = Item::from([("nextStep".to_owned(), attribute(step))]);
        let lease = Item::from([
            ("claimedBy".to_owned(), attribute(owner)),
            ("claimedUntil".to_owned(), attribute(until)),
        ]);
        let table = &self.store.deliveries_table;
        Statement::change(table, key, &undone, &Item::new(), &lease).returning_item()
    }

    /// Stores the delivery and ends the lease. The streak changes in the same transaction, or not
    /// at all. Does nothing if the lease has ended already, as it has after an earlier try of this
    /// very write.
    pub async fn record(
        self,
        delivery: &Delivery,
        lease: &Lease,
        streak: Option<&StreakUpdate<'_>>,
    ) -> Result<(), Fault> {
        let mut delivery = Delivery {
            claimed_until: None,
            ..delivery.clone()
        };
        let mut stored = item(&delivery)?;
        if cut_reply_to_fit(&mut delivery, &stored) {
            stored = item(&delivery)?;
        }
        let table = &self.store.deliveries_table;
        let usual_case = lease.claimed.as_ref().map(|claimed| {
            let key = key(&delivery.company_id, &delivery.delivery_id);
            let is_ours = texts([("claimedBy", &lease.owner)]);
            Statement::change(table, key, &is_ours, claimed, &stored)
        });
        let record = Write::put(table, stored)
            .only_if("claimedBy = :owner")
            .with(":owner", &lease.owner);
        match (streak, usual_case) {
            (Some(update), _) => self.store.health().record_with_streak(record, update).await,
            (None, Some(change)) => self
                .store
                .write_with_others(&record, || change)
                .await
                .map(drop),
            (None, None) => self.store.write(record).await.map(drop),
        }
    }

    /// Stores a change to a delivery in one write, with no claim. That is for a change that sends
    /// nothing. False if the delivery has changed since it was `read`, or if a worker holds it.
    pub async fn replace(self, read: &Delivery, changed: &Delivery) -> Result<bool, Fault> {
        // Once its schedule has ended, it may have been counted.
        if read.next_step.is_none() {
            self.mark_before_write(&read.company_id, &read.delivery_id, read.expires_at)
                .await?;
        }

        let is_as_read = "size(attempts) = :attempts AND #status = :status \
            AND (attribute_not_exists(claimedBy) OR claimedUntil <= :now)";
        let item = item(&Delivery {
            claimed_until: None,
            ..changed.clone()
        })?;
        let resend_ids = Some(&read.resend_ids).filter(|ids| !ids.is_empty());
        let replace = Write::put(&self.store.deliveries_table, item.clone())
            .only_if(is_as_read)
            .only_if_still("resendIds", resend_ids)
            .with(":attempts", read.attempts.len())
            .with(":status", read.status)
            .with(":now", self.store.now());
        Ok(match self.store.write(replace).await? {
            Written::Done(_) => true,
            // Meeting our own change means that the SDK repeated a call that had worked.
            Written::Refused { found, .. } => found == Some(item),
        })
    }

    /// Reads the ids of a webhook's first and last deliveries.
    pub(super) async fn log_extent(self, webhook: &Webhook) -> Result<LogExtent, Fault> {
        let partition = webhook_key(&webhook.company_id, &webhook.webhook_id);
        let oldest_first = Query::new(&self.store.deliveries_table, "webhookKey = :webhook")
            .with(":webhook", partition)
            .including_expired();
        let newest_first = oldest_first.clone().descending();

        let ends = futures::try_join!(self.first_id(&oldest_first), self.first_id(&newest_first))?;
        Ok(match ends {
            (Some(first), Some(last)) => LogExtent::Between([first, last]),
            _ => LogExtent::Empty,
        })
    }

    async fn first_id(self, query: &Query<'_>) -> Result<Option<DeliveryId>, Fault> {
        let mut slice: Slice<Delivery> = self.store.query(query, None, Some(1)).await?;
        Ok(slice.items.pop().map(|delivery| delivery.delivery_id))
    }

    /// Ends a delivery's lease early. Only for a stack that knows that the lease's owner is dead.
    pub async fn break_lease(self, delivery: &Delivery) -> Result<(), Fault> {
        let key = key(&delivery.company_id, &delivery.delivery_id);
        let expression = "REMOVE claimedBy, claimedUntil";
        let release = Write::update(&self.store.deliveries_table, key, expression)
            .only_if("attribute_exists(claimedBy)");
        self.store.write(release).await.map(drop)
    }

    /// Scans one slice of the deliveries that have a step to come, a resend under way, or a place
    /// that a pause keeps.
    pub async fn unfinished(self, start: Option<Position>) -> Result<Slice<Delivery>, Fault> {
        let is_unfinished = "attribute_exists(nextStep) OR attribute_exists(claimedBy) \
            OR attribute_exists(#order.keepsPlace)";
        let filter = Query::new(&self.store.deliveries_table, is_unfinished);
        self.store.scan(&filter, start).await
    }

    /// Deletes a delivery, and makes the kept counts of its hour void.
    pub async fn delete(
        self,
        company: &CompanyId,
        id: &DeliveryId,
        expires_at: Expiry,
    ) -> Result<(), Fault> {
        self.mark_before_write(company, id, expires_at).await?;
        let delete = Write::delete(&self.store.deliveries_table, key(company, id));
        self.store.write(delete).await.map(drop)
    }

    /// Marks the delivery's hour as changing for as long as one write can take.
    async fn mark_before_write(
        self,
        company: &CompanyId,
        id: &DeliveryId,
        expires_at: Expiry,
    ) -> Result<(), Fault> {
        let until = self.store.now() + TIME_TO_WRITE;
        self.store
            .stats()
            .mark_hour_as_changing(company, id, until, expires_at)
            .await
    }
}
