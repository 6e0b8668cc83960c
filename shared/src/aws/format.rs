//! The format of what is stored or queued.

/// The format in which every item and message is written. All earlier ones are read.
///
/// Code that meets a later one puts its work back, so during a deploy an older function never
/// misreads what a newer one wrote.
pub(super) const LATEST_FORMAT: u32 = 3;
