//! Counts of the portal's requests, in the lines table.

use super::{Store, changes::Changes, lines::company_key};
use crate::{
    aws::fault::Fault,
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
    /// False, and nothing counted, once `asker` has made `most` in the minute that ends then.
    pub async fn count(
        self,
        company: &CompanyId,
        asker: &str,
        minute_end: Time,
        most: u32,
    ) -> Result<bool, Fault> {
        let key = company_key(
            company,
            &format!("requests#{}#{asker}", minute_end.seconds()),
        );
        let count = Changes::default()
            .set("format", 2)
            .set("expiresAt", Expiry::at(minute_end))
            .add("made", 1);
        let count = count
            .to(&self.store.lines_table, key)
            .only_if("attribute_not_exists(made) OR made < :most")
            .with(":most", most);
        Ok(self.store.write(count).await?.is_done())
    }
}
