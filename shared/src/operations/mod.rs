//! What people can do to Pombo, whichever door they come through. Each noun declares its commands
//! with `commands!`.

pub mod api_keys;
pub mod argument_types;
pub mod arguments;
pub mod audit;
pub mod backfill;
pub mod caller;
pub mod checks;
pub mod command;
pub mod companies;
pub mod deliveries;
pub mod error;
pub mod event_types;
pub mod events;
pub mod help;
pub mod jobs;
pub mod json_arguments;
pub mod keys_notices;
mod member_keys;
pub mod members;
pub mod missed;
pub mod notifications;
pub mod page;
pub mod payload;
pub mod publish;
pub mod rejected;
pub mod repairs;
pub mod resends;
pub mod routing;
pub mod schemas;
pub mod sessions;
pub mod stats;
pub mod traces;
pub mod views;
pub mod warnings;
pub mod webhooks;
