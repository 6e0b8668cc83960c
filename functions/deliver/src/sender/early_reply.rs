//! Keeps the reply of a server that answers before it has read the request.
//!
//! Such a server then closes with bytes unread, which resets the connection. The next write fails,
//! and the HTTP client would report that although the reply is waiting to be read. So here only a
//! read may fail.

use std::{
    io,
    pin::Pin,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    task::{Context, Poll, ready},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A stream that hides failed writes, and holds back reads until its first write.
pub(super) struct EarlyReply<'a, Stream> {
    stream: Stream,
    has_written: bool,
    has_hidden_a_failure: bool,
    /// Whether all that the client wrote has gone out. If not, the server would take the next
    /// request on this connection for the rest of this one.
    is_all_sent: &'a AtomicBool,
}

impl<'a, Stream> EarlyReply<'a, Stream> {
    pub(super) fn new(stream: Stream, is_all_sent: &'a AtomicBool) -> Self {
        Self {
            stream,
            has_written: false,
            has_hidden_a_failure: false,
            is_all_sent,
        }
    }
}

impl<Stream: AsyncRead + Unpin> AsyncRead for EarlyReply<'_, Stream> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        // The HTTP client reports an error if bytes come before its request has begun.
        if self.has_written {
            Pin::new(&mut self.stream).poll_read(context, buffer)
        } else {
            Poll::Pending
        }
    }
}

impl<Stream: AsyncWrite + Unpin> AsyncWrite for EarlyReply<'_, Stream> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if !self.has_written {
            self.has_written = true;
            // A read that was held back registered no waker, so it must be polled again.
            context.waker().wake_by_ref();
        }
        self.is_all_sent.store(false, Relaxed);
        let written = ready!(Pin::new(&mut self.stream).poll_write(context, bytes));
        self.has_hidden_a_failure |= written.is_err();
        Poll::Ready(Ok(written.unwrap_or(bytes.len())))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let flushed = ready!(Pin::new(&mut self.stream).poll_flush(context));
        self.has_hidden_a_failure |= flushed.is_err();
        // The client flushes only once it has nothing left to write.
        self.is_all_sent.store(!self.has_hidden_a_failure, Relaxed);
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream)
            .poll_shutdown(context)
            .map(|_| Ok(()))
    }
}
