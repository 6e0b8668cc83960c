//! What the operator says of a company.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::{ids::CompanyId, metadata::Metadata, names::Name, time::Time};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    pub name: Name,
    /// The product's page that opens the panel.
    pub return_url: Option<Url>,
    /// Random text that the company's links and cookies carry. So whoever has an expired one can be
    /// shown `return_url`, and whoever guesses a company's id cannot.
    pub(crate) mark: String,
    #[serde(default)]
    pub metadata: Metadata,
    /// Its id as an application of Svix's API, if it was made there.
    pub svix_id: Option<CompanyId>,
    /// Format 2 has neither time.
    pub created_at: Option<Time>,
    pub updated_at: Option<Time>,
}
