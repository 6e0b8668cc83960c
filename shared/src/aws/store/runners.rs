//! The lease that keeps a company to one runner, and what that runner hands over.

use std::{collections::BTreeSet, time::Duration};

use serde::Deserialize;

use super::{
    Slice, Store,
    calls::Written,
    changes::Changes,
    expression::Write,
    item::{Item, attribute, decode, encode},
    lines::{WAITING, company_key},
    reads::Query,
};
use crate::{
    aws::{fault::Fault, format::LATEST_FORMAT},
    base::{
        ids::{CompanyId, unique},
        time::{Expiry, Time},
    },
    rules::line::traffic::Handover,
};

/// Far longer than anything in a handover matters.
const KEPT_FOR: Duration = Duration::from_hours(24);
/// How far two functions' clocks may differ without a call being taken for answered when it is not.
const CLOCK_DIFFERENCE: Duration = Duration::from_secs(1);

pub struct RunnerLease {
    company: CompanyId,
    owner: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Due {
    line_key: CompanyId,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Runner {
    /// The end of its lease, when the sweep should look.
    wake_at: Option<Time>,
}

fn key(company: &CompanyId) -> Item {
    company_key(company, "runner")
}

/// The lease on each company's runner.
#[derive(Clone, Copy)]
pub struct RunnersStore<'a> {
    pub(super) store: &'a Store,
}

impl RunnersStore<'_> {
    /// `None` while another runner is at work, or if one has handed over since `wanted_at`.
    ///
    /// Either runner looks at the lines after it hands over, and calls the next. So a spare call gets no shift, and a
    /// company has one turn in each round of the queue however many calls it has there.
    pub async fn claim(
        self,
        company: &CompanyId,
        wanted_at: Time,
        until: Time,
    ) -> Result<Option<(RunnerLease, Handover)>, Fault> {
        let owner = unique("runner");
        let now = self.store.now();
        let lease = Changes::default()
            .set("claimedBy", &owner)
            .set("waiting", WAITING)
            .set("wakeAt", until);
        let claim = lease
            .set("format", LATEST_FORMAT)
            .set("expiresAt", Expiry::at(until + KEPT_FOR))
            .to(&self.store.lines_table, key(company));
        // Meeting our own claim means that the SDK repeated a call that had worked.
        let is_free = "attribute_not_exists(claimedBy) OR wakeAt <= :now OR claimedBy = :claimedBy";
        let is_unanswered = "attribute_not_exists(handedOverAt) OR handedOverAt <= :wantedAt";
        let claim = claim
            .only_if(format!("({is_free}) AND ({is_unanswered})"))
            .with(":now", now)
            .with(":wantedAt", wanted_at + CLOCK_DIFFERENCE);
        let Written::Done(item) = self.store.write(claim).await? else {
            return Ok(None);
        };
        let handover = decode(item.unwrap_or_default(), now)?.unwrap_or_default();
        Ok(Some((
            RunnerLease {
                company: company.clone(),
                owner,
            },
            handover,
        )))
    }

    pub async fn hand_over(self, lease: &RunnerLease, handover: &Handover) -> Result<(), Fault> {
        let mut item = encode(handover, key(&lease.company))?;
        item.insert(
            "expiresAt".to_owned(),
            attribute(Expiry::at(self.store.now() + KEPT_FOR)),
        );
        self.store
            .write(
                Write::put(&self.store.lines_table, item)
                    .only_if("claimedBy = :owner")
                    .with(":owner", &lease.owner),
            )
            .await
            .map(drop)
    }

    /// Those with a line or a lease that was due by then. One page is thousands.
    pub async fn companies_waiting(self, by: Time) -> Result<BTreeSet<CompanyId>, Fault> {
        let query = Query::new(
            &self.store.lines_table,
            Some("due"),
            "waiting = :waiting AND wakeAt <= :by",
        );
        let due: Slice<Due> = self
            .store
            .query(&query.with(":waiting", WAITING).with(":by", by), None, None)
            .await?;
        Ok(due.items.into_iter().map(|due| due.line_key).collect())
    }

    pub(crate) async fn has_runner(self, company: &CompanyId) -> Result<bool, Fault> {
        Ok(self
            .store
            .get(&self.store.lines_table, key(company))
            .await?
            .is_some_and(|runner: Runner| runner.wake_at > Some(self.store.now())))
    }

    /// Only for a stack that knows that the runner is dead.
    pub async fn shorten_lease(self, company: &CompanyId, until: Time) -> Result<(), Fault> {
        let shorten = Changes::default()
            .set("wakeAt", until)
            .to(&self.store.lines_table, key(company));
        self.store
            .write(shorten.only_if("wakeAt > :wakeAt"))
            .await
            .map(drop)
    }
}
