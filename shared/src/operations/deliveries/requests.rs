//! The commands on deliveries, and their arguments.

use super::replies::{DeliveryReply, DeliveryWithBody, HeldUpKey, Preview};
use crate::{
    base::{
        ids::{DeliveryId, EventId, WebhookRef},
        time::Time,
    },
    operations::{
        argument_types::{ExternalId, PeriodEnd},
        command::commands,
        page::{Page, Paging},
        views::DeliveryView,
    },
    rules::{
        delivery::log_filter::Statuses,
        event::{EventType, OrderingKey},
    },
};

commands! {
    /// Queues a type's sample event for one attempt, even to a paused or suspended webhook.
    SendTest {
        webhook_id: WebhookRef,
        /// By default, the first type of the catalogue that the webhook listens to.
        event_type: Option<EventType>,
    } -> DeliveryReply,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Lists deliveries, newest first.
    ListDeliveries {
        webhook_id: Option<WebhookRef>,
        /// One status, or several joined by commas. `error` stands for retrying, abandoned and
        /// held.
        status: Option<Statuses>,
        event_type: Option<EventType>,
        event_id: Option<EventId>,
        external_id: Option<ExternalId>,
        ordering_key: Option<OrderingKey>,
        from: Option<Time>,
        to: Option<PeriodEnd>,
        /// True keeps to missed deliveries, and to retrying ones if `status` names those.
        missed: Option<bool>,
        ..paging: Paging,
    } -> Page<DeliveryView>,
    access: Reader, scope: OneCompany, example: {"status": ["abandoned", "held"]};

    /// Lists the keys of an ordered webhook that a retrying or held delivery holds up.
    ListHeldUpKeys { webhook_id: WebhookRef, ..paging: Paging } -> Page<HeldUpKey>,
    access: Reader, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Shows a delivery, its attempts and its body.
    GetDelivery { delivery_id: DeliveryId } -> DeliveryWithBody,
    access: Reader, scope: OneCompany, example: {"deliveryId": "dlv_ID"};

    /// Queues one more attempt now. The webhook must be active.
    ResendDelivery { delivery_id: DeliveryId } -> DeliveryReply,
    access: Manager, scope: OneCompany, example: {"deliveryId": "dlv_ID"};

    /// Shows the request that a delivery's next attempt would be, and sends nothing.
    PreviewDelivery {
        delivery_id: DeliveryId,
        /// The moment to sign it for. Now by default.
        at: Option<Time>,
    } -> Preview,
    access: Operator, scope: OneCompany, example: {"deliveryId": "dlv_ID"};
}
