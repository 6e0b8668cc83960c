//! The lease that keeps a company to one runner, and what that runner hands over.
//!
//! The lease is in no index. A dead runner leaves its lines due, and the sweep finds those.

use std::{collections::BTreeSet, time::Duration};

use serde::Deserialize;

use super::{
    Store,
    calls::Written,
    changes::Changes,
    expression::Write,
    follow_ups::FOLLOW_UP,
    item::{Item, attribute, decode, encode},
    lines::company_key,
    reads::Query,
};
use crate::{
    aws::{fault::Fault, format::LATEST_FORMAT},
    base::{
        ids::{CompanyId, unique},
        time::{Expiry, Time},
    },
    rules::line::handover::Handover,
};

/// How long a runner's item is kept. That is far longer than anything in a handover matters.
const KEPT_FOR: Duration = Duration::from_hours(24);
/// How far two functions' clocks may differ without a call being taken for answered when it is not.
const CLOCK_DIFFERENCE: Duration = Duration::from_secs(1);

/// Proof of the right to serve a company's lines, and to hand them over.
pub struct RunnerLease {
    company: CompanyId,
    owner: String,
}

/// The key of a line, or of a lease of format 2, as the `due` index gives it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DueKey {
    line_key: CompanyId,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Runner {
    /// The end of its lease.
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
    /// Takes the lease on a company's lines until `until`, and reads what the last runner handed
    /// over. `None` while another runner is at work, or if one has handed over since `wanted_at`.
    ///
    /// Either runner looks at the lines after it hands over, and calls the next. So a spare call
    /// gets no shift, and a company has one shift in each pass through the queue however many calls
    /// it has there.
    pub async fn claim(
        self,
        company: &CompanyId,
        wanted_at: Time,
        until: Time,
    ) -> Result<Option<(RunnerLease, Handover)>, Fault> {
        let owner = unique("runner");
        let now = self.store.now();
        // Meeting our own claim means that the SDK repeated a call that had worked.
        let is_free = "attribute_not_exists(claimedBy) OR wakeAt <= :now OR claimedBy = :claimedBy";
        let is_unanswered = "attribute_not_exists(handedOverAt) OR handedOverAt <= :wantedAt";
        let claim = Changes::default()
            .set("claimedBy", &owner)
            .set("wakeAt", until)
            .set("format", LATEST_FORMAT)
            .set("expiresAt", Expiry::at(until + KEPT_FOR))
            .to(&self.store.lines_table, key(company))
            .only_if(format!("({is_free}) AND ({is_unanswered})"))
            .with(":now", now)
            .with(":wantedAt", wanted_at + CLOCK_DIFFERENCE);

        let Written::Done(item) = self.store.write(claim).await? else {
            return Ok(None);
        };
        let handover = decode(item.unwrap_or_default(), now)?.unwrap_or_default();
        let lease = RunnerLease {
            company: company.clone(),
            owner,
        };
        Ok(Some((lease, handover)))
    }

    /// Ends the lease, and stores what the next runner needs. Does nothing if the lease was lost.
    pub async fn hand_over(self, lease: &RunnerLease, handover: &Handover) -> Result<(), Fault> {
        let mut item = encode(handover, key(&lease.company))?;
        let expires_at = Expiry::at(self.store.now() + KEPT_FOR);
        item.insert("expiresAt".to_owned(), attribute(expires_at));

        let put = Write::put(&self.store.lines_table, item)
            .only_if("claimedBy = :owner")
            .with(":owner", &lease.owner);
        self.store.write(put).await.map(drop)
    }

    /// Lists the companies with a line that was due by then.
    pub async fn companies_waiting(self, by: Time) -> Result<BTreeSet<CompanyId>, Fault> {
        let is_due = "wakeAt <= :by AND NOT begins_with(waiting, :otherKind)";
        let is_due = Query::of_index(&self.store.lines_table, "due", is_due)
            .with(":otherKind", FOLLOW_UP)
            .with(":by", by);
        let due: Vec<DueKey> = self.store.overdue("line", &is_due).await?;
        Ok(due.into_iter().map(|due| due.line_key).collect())
    }

    /// Whether a runner holds a live lease on the company's lines.
    pub(crate) async fn has_runner(self, company: &CompanyId) -> Result<bool, Fault> {
        let runner: Option<Runner> = self
            .store
            .get(&self.store.lines_table, key(company))
            .await?;
        Ok(runner.is_some_and(|runner| runner.wake_at > Some(self.store.now())))
    }

    /// Makes a runner's lease end by `until`. Only for a stack that knows that the runner is dead.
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
