//! What the commands on deliveries reply with.

use indexmap::IndexMap;
use serde::Serialize;

use crate::operations::views::DeliveryView;

/// The request that an attempt would send, with the values of the company's own headers masked.
#[derive(Serialize)]
pub struct Preview {
    pub(super) url: String,
    pub(super) headers: IndexMap<String, String>,
    pub(super) body: String,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct DeliveryReply {
    pub delivery: DeliveryView,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct DeliveryWithBody {
    pub delivery: DeliveryView,
    /// The text that every attempt sends.
    pub body: String,
}
