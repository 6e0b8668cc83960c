//! What Pombo's functions share. This crate serves them alone; its items are not an interface for
//! other programs.
//!
//! A module imports only those above it, and the last two do not import each other.
#![doc(hidden)]

pub mod base;

pub mod rules;

pub mod aws;

pub mod services;

pub mod operations;

pub mod lambda;
