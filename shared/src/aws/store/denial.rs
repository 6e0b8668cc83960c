//! The failures of a write that a company's limits, or its erasure, may forbid.

use crate::{
    aws::fault::Fault,
    base::ids::{JobId, WebhookId},
};

/// Why something was not added.
#[derive(Debug)]
pub enum Denial {
    /// This job is erasing the company.
    Erasure(JobId),
    /// The company is at its limit of webhooks.
    Webhooks,
    /// The company is at its limit of deleted webhooks.
    Tombstones,
    /// The company is at its limit of API keys.
    ApiKeys,
    /// The member or the key that asked for a new key is no longer there.
    MakerGone,
    /// The company is at its limit of running bulk resends.
    RunningResends,
    /// This webhook has the uid already.
    UidTaken(WebhookId),
}

/// Why a write that may be denied did not succeed.
#[derive(Debug)]
pub enum WriteError {
    /// Nothing was written, and the caller should be told why.
    Denied(Denial),
    Fault(Fault),
}

impl From<Fault> for WriteError {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}
