//! Marks that an hour of a company's log is changing, which make the kept counts of that hour void.
//!
//! A mark is written before the change, so a death in between costs only a recount. Marks lie in
//! the deliveries table, where deliver may write, and so a restore brings them back with the rows
//! that they are about.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{
    expression::Write,
    item::{encode, texts},
    reads::Query,
    rollups::StatsStore,
};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, DeliveryId},
        time::{Expiry, Time},
    },
    rules::delivery::stats::{HOUR, start_of},
};

/// A mark lasts this much longer than it must, so a bulk resend writes one a minute and not one for
/// each delivery.
const EXTRA_TIME: Duration = Duration::from_mins(1);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mark {
    company_id: CompanyId,
    hour: Time,
    changing_until: Time,
    expires_at: Expiry,
}

/// The marks that this process has written, and until when each holds.
#[derive(Default)]
pub(super) struct MarkedHours(Mutex<BTreeMap<(CompanyId, Time), Time>>);

impl MarkedHours {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<(CompanyId, Time), Time>> {
        self.0
            .lock()
            .expect("nothing panics while it holds this lock")
    }

    /// Whether this process has marked the hour as changing until then, or later.
    fn covers(&self, company: &CompanyId, hour: Time, until: Time) -> bool {
        self.lock()
            .get(&(company.clone(), hour))
            .is_some_and(|marked_until| *marked_until >= until)
    }

    /// Notes a mark that was written, and forgets those that have ended.
    fn note(&self, mark: Mark, now: Time) {
        let mut marked = self.lock();
        marked.retain(|_, marked_until| *marked_until > now);
        marked.insert((mark.company_id, mark.hour), mark.changing_until);
    }
}

/// The partition of a company's marks. No webhook has this id, so they are in no webhook's log.
fn partition(company: &CompanyId) -> String {
    format!("{company}#changing")
}

impl StatsStore<'_> {
    /// Says that the delivery's row may be written or deleted at any time up to `until`.
    pub(super) async fn mark_hour_as_changing(
        self,
        company: &CompanyId,
        delivery: &DeliveryId,
        until: Time,
        expires_at: Expiry,
    ) -> Result<(), Fault> {
        let hour = start_of(HOUR, delivery.accepted_at());
        if self.store.marked_hours.covers(company, hour, until) {
            return Ok(());
        }

        let mark = Mark {
            company_id: company.clone(),
            hour,
            changing_until: until + EXTRA_TIME,
            // The mark must outlast every row of its hour.
            expires_at: Expiry::at(expires_at.time() + HOUR),
        };
        let key = texts([("webhookKey", &partition(company)), ("deliveryId", &hour)]);
        let extend = Write::put(&self.store.deliveries_table, encode(&mark, key)?)
            .only_if("attribute_not_exists(changingUntil) OR changingUntil < :until")
            .with(":until", mark.changing_until);
        self.store.write(extend).await?;

        self.store.marked_hours.note(mark, self.store.now());
        Ok(())
    }

    /// Reads the marked hours from `first` to `last`, each with the time until which it was
    /// changing.
    pub(crate) async fn changing_hours(
        self,
        company: &CompanyId,
        [first, last]: [Time; 2],
    ) -> Result<BTreeMap<Time, Time>, Fault> {
        let query = Query::new(
            &self.store.deliveries_table,
            "webhookKey = :marks AND deliveryId BETWEEN :first AND :last",
        )
        .with(":marks", partition(company))
        .with(":first", first)
        .with(":last", last);
        let marks: Vec<Mark> = self.store.query_all(&query).await?;
        Ok(marks
            .into_iter()
            .map(|mark| (mark.hour, mark.changing_until))
            .collect())
    }
}
