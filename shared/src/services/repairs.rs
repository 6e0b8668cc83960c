//! Repairs of a whole table, a slice at a time. A command and a job both make them.

use std::collections::{HashMap, hash_map::Entry};

use futures::future::try_join_all;

use super::Services;
use crate::{
    aws::{
        fault::Fault,
        keyring::Sealer,
        store::{WriteError, until_saved, webhooks::AlsoStored},
    },
    base::{ids::WebhookId, position::Position},
    rules::{
        delivery::{Delivery, chain::Chain, work::Work},
        webhook::Webhook,
    },
};

/// How much one slice mended, and where the next starts.
pub struct Repaired {
    pub count: usize,
    pub next: Option<Position>,
}

/// The chains that one slice has read, by their webhooks and their keys' digests.
type Chains = HashMap<(WebhookId, String), SeenChain>;

struct SeenChain {
    chain: Option<Chain>,
    /// Whether its head has been looked at.
    was_nudged: bool,
}

impl Services {
    /// Queues again the deliveries of one slice whose next attempt is overdue. It is safe at any
    /// time: a delivery whose message still exists gets a second one, and is sent once.
    pub async fn requeue_overdue(&self, start: Option<Position>) -> Result<Repaired, Fault> {
        let slice = self.store.deliveries().unfinished(start).await?;
        let is_overdue = |delivery: &&Delivery| {
            let waits_until = delivery.next_attempt_at.max(delivery.claimed_until);
            waits_until <= Some(self.now())
        };
        let mut work = Vec::new();
        let mut chains = Chains::new();
        for delivery in slice.items.iter().filter(is_overdue) {
            work.extend(self.work_to_mend(delivery, &mut chains).await?);
        }
        self.queues.send_all(&work).await?;
        Ok(Repaired {
            count: work.len(),
            next: slice.next,
        })
    }

    /// The message that gets an overdue delivery going. If it waits in a chain, only the head may
    /// need one, and that is looked at once for each slice.
    async fn work_to_mend(
        &self,
        delivery: &Delivery,
        chains: &mut Chains,
    ) -> Result<Option<Work>, Fault> {
        let Some(place) = delivery.chain_place() else {
            return Ok(delivery.next_work());
        };
        let first_step = delivery.first_step();
        let webhook_id = delivery.delivery_id.webhook();
        let seen = match chains.entry((webhook_id.clone(), place.key_digest)) {
            Entry::Occupied(seen) => seen.into_mut(),
            Entry::Vacant(unseen) => unseen.insert(SeenChain {
                chain: self.store.chains().of_work(&first_step).await?,
                was_nudged: false,
            }),
        };
        let Some(chain) = &seen.chain else {
            return Ok(delivery.next_work());
        };
        if chain.head_before(&first_step).is_none() && !delivery.keeps_place() {
            return Ok(delivery.next_work());
        }

        if seen.was_nudged {
            return Ok(None);
        }
        seen.was_nudged = true;
        match self
            .store
            .webhooks()
            .get(&delivery.company_id, &webhook_id)
            .await?
        {
            Some(webhook) => self.nudge_for(chain, &webhook).await,
            None => Ok(None),
        }
    }

    /// Seals the credentials of one slice of webhooks again, under a newer key. Deliveries go on
    /// meanwhile, since the old keys still open.
    pub async fn reseal(
        &self,
        sealer: &Sealer,
        start: Option<Position>,
    ) -> Result<Repaired, Fault> {
        let slice = self.store.webhooks().all(start).await?;
        let mut reseals = Vec::new();
        for webhook in &slice.items {
            if sealer.is_newer_than_that_of(webhook) {
                reseals.push(self.reseal_one(webhook, sealer));
            }
        }

        let changed = try_join_all(reseals).await?;
        Ok(Repaired {
            count: changed.into_iter().filter(|changed| *changed).count(),
            next: slice.next,
        })
    }

    /// Reseals one webhook, from a fresh read. False if it no longer needs that.
    async fn reseal_one(&self, found: &Webhook, sealer: &Sealer) -> Result<bool, Fault> {
        until_saved(|| async {
            let webhooks = self.store.webhooks();
            let read = webhooks.get(&found.company_id, &found.webhook_id).await?;
            let Some(read) = read.filter(|read| sealer.is_newer_than_that_of(read)) else {
                return Ok(Some(false));
            };

            let credentials = self.keyring.open(&read).await?;
            let mut resealed = read.clone();
            sealer.seal(&mut resealed, &credentials)?;

            let nothing_else = AlsoStored::default();
            match webhooks.save_settings(&read, &resealed, nothing_else).await {
                Ok(true) => Ok(Some(true)),
                Ok(false) | Err(WriteError::Denied(_)) => Ok(None),
                Err(WriteError::Fault(fault)) => Err(fault),
            }
        })
        .await
    }
}
