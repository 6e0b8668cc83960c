//! Counts of the portal's requests, in the lines table.

use super::{Store, changes::Changes, lines::company_key};
use crate::{
    aws::{fault::Fault, format::LATEST_FORMAT},
    base::{
        ids::CompanyId,
        time::{Expiry, Time},
    },
};

/// Counts of the portal's requests.
#[derive(Clone, Copy)]
pub struct RequestsStore<'a> {
    pub(super) store: &'a Store,
}

impl RequestsStore<'_> {
    /// Counts one request in the minute that ends at `minute_end`. False, and nothing is counted,
    /// once `asker` has made `most` in that minute.
    pub async fn count(
        self,
        company: &CompanyId,
        asker: &str,
        minute_end: Time,
        most: u32,
    ) -> Result<bool, Fault> {
        let place = format!("requests#{}#{asker}", minute_end.seconds());
        let count = Changes::default()
            .set("format", LATEST_FORMAT)
            .set("expiresAt", Expiry::at(minute_end))
            .add("made", 1)
            .to(&self.store.lines_table, company_key(company, &place))
            .only_if("attribute_not_exists(made) OR made < :most")
            .with(":most", most);
        Ok(self.store.write(count).await?.is_done())
    }
}
