//! Who is visiting.

pub(crate) mod cookies;
pub(crate) mod visit;
