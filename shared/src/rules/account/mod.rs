//! Who belongs to a company, and how they prove it.

pub mod access;
pub mod member;
