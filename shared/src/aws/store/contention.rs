//! Trying again when another writer came first.

use std::time::Duration;

use crate::aws::fault::Fault;

/// With the pauses below, about seven seconds in all.
const MAX_TRIES: u32 = 26;

/// Runs a read, change and save until it gives `Some`. `None` means that it lost a race, and must start from a fresh
/// read.
pub async fn until_saved<T, Failure: From<Fault>, Try>(
    try_once: impl Fn() -> Try,
) -> Result<T, Failure>
where
    Try: Future<Output = Result<Option<T>, Failure>>,
{
    for tries in 1..=MAX_TRIES {
        if let Some(saved) = try_once().await? {
            return Ok(saved);
        }
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..10 << tries.min(6)))).await;
    }
    Err(Fault::Contended.into())
}
