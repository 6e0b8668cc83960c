//! Checks that a delivery counts as delivered only once a poller has had it.

use serde_json::Value;

use super::{Delivery, Model};
use crate::support::text;

impl Model {
    /// Notes a page that has reached a poller.
    pub(crate) fn polled(&mut self, page: &Value) {
        for item in page["items"].as_array().unwrap() {
            let id = text(&item["id"]);
            let has_passed_it = |(other, delivery): (&String, &Delivery)| {
                other.as_str() > id && delivery.status == "delivered"
            };
            let is_late = self.deliveries.iter().any(has_passed_it);

            let delivery = self.deliveries.get_mut(id).unwrap();
            if delivery.was_polled {
                self.tally.count("deliveries polled again");
            } else if is_late {
                self.tally.count("late tickets");
            }
            delivery.was_polled = true;
        }
    }

    /// Follows the write that confirms a delivery.
    pub(super) fn poll_confirmed(&mut self, delivery: &mut Delivery, stored: &Value) {
        self.check(delivery.was_polled && delivery.status == "pending", || {
            format!("confirmed unseen, or twice: {stored}")
        });
        delivery.attempts += 1;
        delivery.status = "delivered";
    }
}
