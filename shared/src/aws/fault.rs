//! Faults of Pombo's own or of AWS. They are retried, and never count against a company.

use std::error::Error;

/// A failure that is not the caller's doing. Its text is for the log.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Fault {
    #[error("{call} failed: {cause}")]
    Aws { call: &'static str, cause: String },
    #[error("cannot read {what}: {cause}")]
    Unreadable { what: &'static str, cause: String },
    #[error("it has format {0}, which only a later version of Pombo reads")]
    LaterFormat(u32),
    #[error("other writers kept changing the item")]
    Contended,
    #[error("the webhook's secret does not open with version {0} of the sealing key")]
    WrongKey(u64),
    #[error("a list that should be short has more pages than one call may read")]
    TooManyPages,
    #[error("an earlier one of its key met a fault")]
    BehindAFault,
    #[error("ran out of time")]
    OutOfTime,
    #[error("{0}")]
    Unexpected(String),
}

impl Fault {
    /// The fault of a failed call, with the text of the error and of all its causes.
    pub(crate) fn aws(call: &'static str, error: &(dyn Error + 'static)) -> Self {
        let texts: Vec<String> = causes(error).map(ToString::to_string).collect();
        Self::Aws {
            call,
            cause: texts.join(": "),
        }
    }

    pub fn unreadable(what: &'static str, cause: impl ToString) -> Self {
        Self::Unreadable {
            what,
            cause: cause.to_string(),
        }
    }
}

/// Iterates over an error and all that led to it.
pub fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| {
        match error.downcast_ref::<std::io::Error>() {
            // An I/O error's `source` skips the error that it wraps.
            Some(io) => io.get_ref().map(|wrapped| wrapped as _),
            None => error.source(),
        }
    })
}
