//! The commands on deliveries. `requests` declares them, and the other files run them.

mod held_up_keys;
mod list;
mod replies;
mod requests;
mod send_test;
mod single;

pub(super) use self::{list::check_type, requests::declared};
pub use self::{
    list::cursor_at,
    replies::{DeliveryReply, DeliveryWithBody, HeldUpKey, Preview},
    requests::{
        GetDelivery, ListDeliveries, ListHeldUpKeys, PreviewDelivery, ResendDelivery, SendTest,
    },
    send_test::BadTest,
};
