//! The format of what is stored or queued.

/// Every item is written in this format, and all earlier ones are read. Code that meets a later one puts its work
/// back, so during a deploy an older function never misreads what a newer one wrote.
pub(super) const LATEST_FORMAT: u32 = 3;
