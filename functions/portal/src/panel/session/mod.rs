//! Who is visiting.

pub(crate) mod appearance;
pub(crate) mod company_path;
pub(crate) mod cookies;
pub(crate) mod language;
pub(crate) mod stranger;
pub(crate) mod visit;
