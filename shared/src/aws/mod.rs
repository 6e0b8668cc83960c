//! How Pombo talks to DynamoDB, SQS, SES and Secrets Manager.

pub mod clients;
pub mod config;
pub mod fault;
pub mod keyring;
pub mod mailer;
pub mod queues;
pub mod store;
pub mod tls;

/// The version of every stored item and queue message that this build writes.
const FORMAT: u32 = 1;
