//! Collects each test's own log lines. A test and its stack share one thread.

use std::{cell::RefCell, io, sync::Once};

use pombo_shared::lambda::logging;
use serde_json::Value;
use tracing_subscriber::prelude::*;

thread_local!(static WRITTEN: RefCell<Vec<u8>> = RefCell::default());

struct ThisThread;

impl io::Write for ThisThread {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        WRITTEN.with_borrow_mut(|written| written.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Installs the logger, once for the process, and forgets this thread's earlier lines.
pub(crate) fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        tracing_subscriber::registry()
            .with(logging::filter())
            .with(logging::json_lines(|| ThisThread))
            .init()
    });
    WRITTEN.take();
}

/// This thread's lines since `start`.
pub(super) fn all() -> Vec<Value> {
    WRITTEN.with_borrow(|written| {
        serde_json::Deserializer::from_slice(written)
            .into_iter()
            .map(Result::unwrap)
            .collect()
    })
}
