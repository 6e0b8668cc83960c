//! Counts of the portal's requests, in the lines table.

use super::{Store, changes::Changes, lines::company_key};
use crate::{
    aws::fault::Fault,
    base::{
        ids::CompanyId,
        time::{Expiry, Time},
    },
};

impl Store {
    /// False, and nothing counted, once `asker` has made `most` in the minute that ends then.
    pub async fn count_request(
        &self,
        company: &CompanyId,
        asker: &str,
        minute_end: Time,
        most: u32,
    ) -> Result<bool, Fault> {
        let key = company_key(company, &format!("requests#{}#{asker}", minute_end.seconds()));
        let count = Changes::default().set("format", 2).set("expiresAt", Expiry::at(minute_end)).add("made", 1);
        let count =
            count.to(&self.lines, key).only_if("attribute_not_exists(made) OR made < :most").with(":most", most);
        Ok(self.write(count).await?.is_done())
    }
}
