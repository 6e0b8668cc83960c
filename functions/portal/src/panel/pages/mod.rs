//! One file for each page, or for the pages of one task.

pub(crate) mod api_keys;
pub(crate) mod audit;
pub(crate) mod aws_setup;
pub(crate) mod backfill;
pub(crate) mod catalogue;
pub(crate) mod delivery;
pub(crate) mod dismissal;
pub(crate) mod events;
pub(crate) mod guide;
mod held_up_keys;
pub(crate) mod jobs;
mod keys_notice;
pub(crate) mod language;
mod last_delivery;
pub(crate) mod logs;
pub(crate) mod notifications;
pub(crate) mod reactivation;
pub(crate) mod resend;
pub(crate) mod secret;
pub(crate) mod sign_in;
pub(crate) mod trace;
pub(crate) mod webhook;
pub(crate) mod webhook_form;
pub(crate) mod webhooks;
