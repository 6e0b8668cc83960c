//! Pombo on one machine. This library serves the `pombo` program and the tests; it is not an
//! interface for others.
#![doc(hidden)]

pub mod cli;
pub mod stack;
