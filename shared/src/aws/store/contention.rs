//! Trying again when another writer came first.

use std::time::Duration;

use crate::aws::fault::Fault;

/// How often to try before giving up. With the pauses between tries, that is about seven seconds.
const MAX_TRIES: u32 = 26;

/// Repeats a read, change and save until it gives `Some`.
///
/// `try_once` gives `None` when it has lost a race, and must start from a fresh read. The pause
/// before each new try is random, and its limit doubles up to 640 ms.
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
        let longest_pause_ms = 10 << tries.min(6);
        let pause = Duration::from_millis(fastrand::u64(..longest_pause_ms));
        tokio::time::sleep(pause).await;
    }
    Err(Fault::Contended.into())
}
