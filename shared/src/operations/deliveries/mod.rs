//! The commands on deliveries. `requests` declares them, and the other files run them.

mod list;
mod replies;
mod requests;
mod send_test;
mod single;

pub(super) use self::{list::check_type, requests::declared};
pub use self::{
    replies::{DeliveryReply, DeliveryWithBody, Preview},
    requests::{GetDelivery, ListDeliveries, PreviewDelivery, ResendDelivery, SendTest},
    send_test::BadTest,
};
