//! How Pombo talks to DynamoDB, SQS, SES and Secrets Manager.

pub mod clients;
pub mod company_accounts;
pub mod config;
pub mod fault;
mod format;
pub mod keyring;
pub mod mailer;
pub mod queues;
pub mod store;
pub mod tls;
