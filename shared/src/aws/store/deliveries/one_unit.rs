//! Keeps a delivery that succeeded within one write unit, by keeping less of its reply.

use aws_sdk_dynamodb::types::AttributeValue;

use crate::{
    aws::store::item::Item,
    rules::delivery::{Delivery, attempt::Trigger},
};

/// DynamoDB bills a write by each started KB of its item.
const UNIT_BYTES: usize = 1024;
/// A reply is never cut to less than this. It leaves room for a receiver's own ids.
const SHORTEST_REPLY_BYTES: usize = 256;
/// Ends a reply that was cut here, so that it does not look like the receiver's mistake.
const CUT_MARK: &str = "…";

/// Cuts the reply of a scheduled attempt that has just succeeded, if that makes the delivery fit
/// one unit. `item` is the delivery as it would be stored. Returns whether it cut anything.
///
/// A failure's reply is never cut, nor that of a test or a resend, since someone will read those.
pub(super) fn cut_reply_to_fit(delivery: &mut Delivery, item: &Item) -> bool {
    let Some(attempt) = delivery.attempts.last_mut() else {
        return false;
    };
    let is_routine = attempt.outcome.is_success() && attempt.trigger == Trigger::Schedule;
    let Some(reply) = attempt.response.as_mut().filter(|_| is_routine) else {
        return false;
    };

    let excess = item_bytes(item).saturating_sub(UNIT_BYTES);
    let room = reply.floor_char_boundary(reply.len().saturating_sub(excess + CUT_MARK.len()));
    if excess == 0 || room < SHORTEST_REPLY_BYTES {
        return false;
    }
    reply.truncate(room);
    reply.push_str(CUT_MARK);
    true
}

/// An item's size by DynamoDB's rules, or a little more.
fn item_bytes(item: &Item) -> usize {
    item.iter()
        .map(|(name, value)| name.len() + value_bytes(value))
        .sum()
}

fn value_bytes(value: &AttributeValue) -> usize {
    match value {
        AttributeValue::S(text) => text.len(),
        // DynamoDB gives this rule as approximate, so it has one byte to spare.
        AttributeValue::N(digits) => digits.len().div_ceil(2) + 2,
        AttributeValue::L(list) => 3 + list.len() + list.iter().map(value_bytes).sum::<usize>(),
        AttributeValue::M(map) => 3 + map.len() + item_bytes(map),
        // A delivery has no sets and no bytes, which leaves true, false and null.
        _ => 1,
    }
}
