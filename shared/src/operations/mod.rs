//! What people can do to Pombo, whichever door they come through. Each noun declares its commands with `commands!`.

pub mod api_keys;
pub mod argument_types;
pub mod arguments;
pub mod caller;
pub mod checks;
pub mod command;
pub mod companies;
pub mod deliveries;
pub mod error;
pub mod event_types;
pub mod help;
pub mod jobs;
pub mod json_arguments;
pub mod members;
pub mod notifications;
pub mod page;
pub mod rejected;
pub mod repairs;
pub mod resends;
pub mod schemas;
pub mod sessions;
pub mod views;
mod webhook_secrets;
mod webhook_settings;
pub mod webhooks;
