//! Tells a shortage on Pombo's own machine from a failure of the company's server.

use std::io;

use pombo_shared::rules::webhook::outcome::SendError;
use tokio::net::TcpSocket;

/// Why a POST got no status.
#[derive(Debug, PartialEq, Eq)]
pub enum PostError {
    /// The attempt has failed, and counts against the webhook.
    Receiver(SendError),
    /// Nothing was sent, through a fault of Pombo's own. There was no attempt.
    Own(String),
}

impl From<SendError> for PostError {
    fn from(error: SendError) -> Self {
        Self::Receiver(error)
    }
}

/// Fails if the error says that this machine has run out of descriptors, memory or buffers.
pub(super) fn check_for_shortage(error: &io::Error) -> Result<(), PostError> {
    match error.raw_os_error() {
        Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM | libc::ENOBUFS) => {
            Err(PostError::Own(error.to_string()))
        }
        _ => Ok(()),
    }
}

/// Fails if no socket can be opened just now.
pub(super) fn check_for_a_spare_socket() -> Result<(), PostError> {
    match TcpSocket::new_v4() {
        Ok(_) => Ok(()),
        Err(error) => check_for_shortage(&error),
    }
}
