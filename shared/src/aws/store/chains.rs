//! Chains and their links, in the deliveries table, where they expire and are erased with the
//! deliveries.

use serde::{Deserialize, Serialize};

use super::{
    Slice, Store,
    calls::Written,
    changes::Changes,
    deliveries::webhook_key,
    expression::Write,
    item::{Item, decode, encode, texts},
    reads::Query,
    until_saved,
};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, WebhookId},
        position::Position,
        time::Expiry,
    },
    rules::{
        delivery::{Delivery, chain::Chain, work::Work},
        event::OrderingKey,
    },
};

/// How many of a webhook's chains one slice has.
const CHAINS_AT_ONCE: usize = 1000;

/// A piece of work that stands behind its chain's head. It is left to expire.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Link {
    company_id: CompanyId,
    work: Work,
    expires_at: Expiry,
}

/// Names one chain.
struct ChainId<'a> {
    company: &'a CompanyId,
    webhook: WebhookId,
    key_digest: &'a str,
}

impl<'a> ChainId<'a> {
    fn of(work: &'a Work) -> Self {
        let place = work.chain.as_ref().expect("only ordered work has a chain");
        Self {
            company: &work.company_id,
            webhook: work.delivery_id.webhook(),
            key_digest: &place.key_digest,
        }
    }

    fn key(&self) -> Item {
        texts([
            ("webhookKey", &chains_partition(self.company, &self.webhook)),
            ("deliveryId", &self.key_digest),
        ])
    }

    fn links_partition(&self) -> String {
        let chains = chains_partition(self.company, &self.webhook);
        format!("{chains}#{}", self.key_digest)
    }
}

fn chains_partition(company: &CompanyId, webhook: &WebhookId) -> String {
    format!("{}#chains", webhook_key(company, webhook))
}

/// A position as text that sorts like the number.
fn sortable(position: u64) -> String {
    format!("{position:012}")
}

/// The chains of ordered webhooks.
#[derive(Clone, Copy)]
pub struct ChainsStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> ChainsStore<'a> {
    /// Reads the chain that this work is in. For unordered work, it makes no call.
    pub async fn of_work(self, work: &Work) -> Result<Option<Chain>, Fault> {
        if work.chain.is_none() {
            return Ok(None);
        }
        self.get(&ChainId::of(work)).await
    }

    async fn get(self, id: &ChainId<'_>) -> Result<Option<Chain>, Fault> {
        self.store.get(&self.store.deliveries_table, id.key()).await
    }

    /// Reads one slice of a webhook's chains, idle ones too.
    pub async fn of_webhook(
        self,
        company: &CompanyId,
        webhook: &WebhookId,
        start: Option<Position>,
    ) -> Result<Slice<Chain>, Fault> {
        let query = Query::new(&self.store.deliveries_table, "webhookKey = :chains")
            .with(":chains", chains_partition(company, webhook));
        self.store.query(&query, start, Some(CHAINS_AT_ONCE)).await
    }

    /// Numbers a delivery, stores it and adds it to its key's chain, in one transaction, unless it
    /// exists. Returns what is stored, or `None` if that has expired.
    pub(super) async fn add_delivery(
        self,
        new: &Delivery,
        key: &OrderingKey,
    ) -> Result<Option<Delivery>, Fault> {
        let id = ChainId {
            company: &new.company_id,
            webhook: new.delivery_id.webhook(),
            key_digest: &key.digest(),
        };
        until_saved(|| async {
            let read = self.get(&id).await?;
            let mut chain = read.clone().unwrap_or_else(|| Chain::empty(new));
            let mut delivery = new.clone();
            let work = chain.add_delivery(&mut delivery);

            let mut writes = vec![self.store.deliveries().creating(&delivery)?];
            writes.extend(self.adding(read.as_ref(), &chain, work, new.expires_at)?);
            Ok(match self.store.transact(&writes).await? {
                Written::Done(_) => Some(Some(delivery)),
                Written::Refused { position: 0, found } => {
                    Some(decode(found.unwrap_or_default(), self.store.now())?)
                }
                Written::Refused { .. } => None,
            })
        })
        .await
    }

    /// Adds a job's resend to its delivery's chain. If it is added twice, it is still sent once.
    pub async fn add_resend(self, work: &Work) -> Result<(), Fault> {
        until_saved(|| async {
            // A chain lasts as long as its deliveries, so with none there is nothing to send.
            let Some(read) = self.of_work(work).await? else {
                return Ok(Some(()));
            };
            let mut chain = read.clone();
            let work = chain.add_work(work.clone());
            let writes = self.adding(Some(&read), &chain, work, read.expires_at)?;
            Ok(self.store.transact(&writes).await?.is_done().then_some(()))
        })
        .await
    }

    /// The writes that store `chain`, which has `work` at its end. They fail if other work has been
    /// added since it was `read`, or if it has fallen idle.
    fn adding(
        self,
        read: Option<&Chain>,
        chain: &Chain,
        work: Work,
        expires_at: Expiry,
    ) -> Result<Vec<Write<'a>>, Fault> {
        let table = &self.store.deliveries_table;
        let id = ChainId::of(&work);
        let Some(read) = read else {
            let item = encode(chain, id.key())?;
            return Ok(vec![Write::create(table, item, self.store.now())]);
        };
        if read.head.is_none() {
            let start = Write::put(table, encode(chain, id.key())?)
                .only_if_still("lastPosition", Some(read.last_position));
            return Ok(vec![start]);
        }

        // This leaves the head alone, since that may be moving.
        let lengthen = Changes::default()
            .set("lastPosition", chain.last_position)
            .set("lastSequence", chain.last_sequence)
            .set("newest", &chain.newest)
            .set("expiresAt", chain.expires_at)
            .to(table, id.key())
            .only_if("attribute_exists(#head)")
            .only_if_still("lastPosition", Some(read.last_position));
        let link_key = texts([
            ("webhookKey", &id.links_partition()),
            ("deliveryId", &sortable(chain.last_position)),
        ]);
        let link = Link {
            company_id: chain.company_id.clone(),
            work,
            expires_at,
        };
        Ok(vec![lengthen, Write::put(table, encode(&link, link_key)?)])
    }

    /// Reads the work that stands next behind `work`. That may have expired.
    pub async fn work_behind(self, chain: &Chain, work: &Work) -> Result<Option<Work>, Fault> {
        if work.position() >= chain.last_position {
            return Ok(None);
        }
        let condition = "webhookKey = :links AND deliveryId BETWEEN :first AND :last";
        let query = Query::new(&self.store.deliveries_table, condition)
            .with(":links", ChainId::of(work).links_partition())
            .with(":first", sortable(work.position() + 1))
            .with(":last", sortable(chain.last_position))
            .including_expired();
        let mut slice: Slice<Link> = self.store.query(&query, None, Some(1)).await?;
        Ok(slice.items.pop().map(|link| link.work))
    }

    /// Makes `next` the head in place of `head`, or with none leaves the chain idle. False if the
    /// head has moved since the chain was `read`, or if work has come that would be left behind.
    pub async fn move_head(
        self,
        read: &Chain,
        head: &Work,
        next: Option<&Work>,
    ) -> Result<bool, Fault> {
        let mut write = Changes::default()
            .set("head", next)
            .set("previous", &head.delivery_id)
            .to(&self.store.deliveries_table, ChainId::of(head).key())
            .only_if("#head.#chain.#position = :position")
            .with(":position", head.position());
        if next.is_none() {
            write = write.only_if_still("lastPosition", Some(read.last_position));
        }
        Ok(self.store.write(write).await?.is_done())
    }
}
