//! The handlers, in one file for each of Svix's resources.

pub(crate) mod applications;
pub(crate) mod attempts;
mod endpoint_fields;
pub(crate) mod endpoints;
pub(crate) mod event_types;
pub(crate) mod headers;
mod log_search;
pub(crate) mod message_list;
pub(crate) mod messages;
pub(crate) mod portal;
pub(crate) mod recovery;
pub(crate) mod secrets;
