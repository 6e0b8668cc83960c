//! DynamoDB's batches of reads and of deletes, which may leave a part undone.

use serde_json::{Value, json};

use super::world::State;
use crate::support::with;

impl State {
    /// Reads a batch of events.
    pub(super) fn read_batch(&mut self, mut request: Value, is_partial: bool) -> (u16, String) {
        let wanted = &mut request["RequestItems"]["events"];
        self.model.check(wanted["ConsistentRead"] == true, || {
            format!("a table is read inconsistently: {wanted}")
        });
        let left = self.leave_some(&mut wanted["Keys"], is_partial);
        let left = left.map(|keys| json!({"UnprocessedKeys": {"events": {"Keys": keys}}}));
        self.call_leaving("BatchGetItem", &request, left)
    }

    /// Removes a batch of tickets. The model does not follow those.
    pub(super) fn write_batch(&mut self, mut request: Value, is_partial: bool) -> (u16, String) {
        let left = self.leave_some(&mut request["RequestItems"]["lines"], is_partial);
        let left = left.map(|deletes| json!({"UnprocessedItems": {"lines": deletes}}));
        self.call_leaving("BatchWriteItem", &request, left)
    }

    /// Takes some of a batch's entries out of it, if it is partial. At least one stays, as on AWS.
    fn leave_some(&mut self, entries: &mut Value, is_partial: bool) -> Option<Vec<Value>> {
        let entries = entries.as_array_mut().unwrap();
        self.tally.count("batches of a runner");
        is_partial.then(|| entries.split_off(self.rng.usize(1..entries.len())))
    }

    /// Makes a call, and adds to its reply the field that says what it left.
    fn call_leaving(&self, operation: &str, request: &Value, left: Option<Value>) -> (u16, String) {
        let (status, reply) = self.tables.call(operation, &request.to_string());
        assert_eq!(status, 200, "{reply}");
        match left {
            Some(left) => (status, with(reply.parse().unwrap(), left).to_string()),
            None => (status, reply),
        }
    }
}
