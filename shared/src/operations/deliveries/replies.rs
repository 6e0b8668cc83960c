//! What the commands on deliveries reply with.

use indexmap::IndexMap;
use serde::Serialize;

use crate::{
    base::{ids::DeliveryId, time::Time},
    operations::views::DeliveryView,
    rules::{delivery::DeliveryStatus, event::OrderingKey},
};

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
    /// The earlier delivery of its key that it waits for, if it does.
    #[serde(rename = "waitingFor")]
    pub waiting_for: Option<DeliveryId>,
}

/// A key whose oldest unfinished delivery is retrying or held.
#[derive(Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HeldUpKey {
    #[schema(value_type = String)]
    pub ordering_key: OrderingKey,
    /// The delivery that holds it up.
    pub delivery_id: DeliveryId,
    pub status: DeliveryStatus,
    pub next_attempt_at: Option<Time>,
    /// How many deliveries and resends stand behind that one.
    pub waiting: u64,
}
