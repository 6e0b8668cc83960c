//! Who is visiting.

pub(crate) mod cookies;
pub(crate) mod stranger;
pub(crate) mod visit;
