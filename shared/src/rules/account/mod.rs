//! Who belongs to a company, and how they prove it.

pub mod access;
pub mod audit;
pub mod member;
pub(crate) mod operator_key;
pub mod profile;
