//! The few calls that the program makes to Lambda, CloudFormation, SNS and EventBridge Scheduler.
//!
//! They are signed here, since those four SDKs would be a seventh of the whole build.

pub(super) mod cloudformation;
pub(super) mod lambda;
pub(super) mod scheduler;
mod signed;
pub(super) mod sns;
mod xml;
