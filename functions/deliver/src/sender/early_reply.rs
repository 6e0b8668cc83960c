//! Keeps the reply of a server that answers before it has read the request.
//!
//! Such a server then closes with bytes unread, which resets the connection. The next write fails,
//! and the HTTP client would report that although the reply is waiting to be read. So here only a
//! read may fail.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A stream that hides failed writes, and holds back reads until its first write.
pub(super) struct EarlyReply<Stream> {
    stream: Stream,
    has_written: bool,
}

impl<Stream> EarlyReply<Stream> {
    pub(super) fn new(stream: Stream) -> Self {
        Self {
            stream,
            has_written: false,
        }
    }
}

impl<Stream: AsyncRead + Unpin> AsyncRead for EarlyReply<Stream> {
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

impl<Stream: AsyncWrite + Unpin> AsyncWrite for EarlyReply<Stream> {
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
        let written = ready!(Pin::new(&mut self.stream).poll_write(context, bytes));
        Poll::Ready(Ok(written.unwrap_or(bytes.len())))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream)
            .poll_flush(context)
            .map(|_| Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream)
            .poll_shutdown(context)
            .map(|_| Ok(()))
    }
}
