//! What pages are made of.

pub(crate) mod aws_setup;
pub(crate) mod body;
pub(crate) mod charts;
pub(crate) mod custom_verifier;
pub(crate) mod delivery_parts;
pub(crate) mod form;
pub(crate) mod health;
pub(crate) mod kind;
pub(crate) mod layout;
pub(crate) mod parts;
pub(crate) mod polling;
pub(crate) mod problem;
pub(crate) mod proof_parts;
pub(crate) mod type_groups;
pub(crate) mod type_options;
pub(crate) mod verification;
pub(crate) mod view;
pub(crate) mod webhook_parts;
