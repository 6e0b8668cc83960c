//! What the operator says of a company.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::names::Name;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    pub name: Name,
    /// The product's page that opens the panel.
    pub return_url: Option<Url>,
    /// Random, and in the company's links and cookies. So a dead one can be told the way back, and a guessed id cannot.
    pub(crate) mark: String,
}
