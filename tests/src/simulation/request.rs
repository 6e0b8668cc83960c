//! A POST, as its receiver saw it.

#[derive(Debug, Clone)]
pub(super) struct Request {
    pub(super) invocation: usize,
    pub(super) delivery: String,
    pub(super) number: u64,
    /// Its `Webhook-Sequence`.
    pub(super) sequence: Option<u64>,
    pub(super) is_test: bool,
    pub(super) signature: String,
    pub(super) url: String,
    pub(super) body: String,
    pub(super) began: i64,
    pub(super) ended: i64,
    pub(super) succeeded: bool,
}
