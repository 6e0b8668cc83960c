//! What Pombo decides. Nothing here does I/O or reads a clock.

pub mod account;
pub mod delivery;
pub mod event;
pub mod job;
pub mod line;
pub mod notice;
pub mod settings;
pub mod signing;
pub mod webhook;
