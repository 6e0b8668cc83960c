//! Sends header names in the letter case in which they were given, for receivers that match on it.
//!
//! The HTTP client writes names in lower case, and has no public way to do otherwise. A name is as
//! long in any case, so its bytes are put right on their way out.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A stream that respells the names in the head of its one request.
pub(super) struct Spelling<Stream> {
    stream: Stream,
    /// Taken at the first write, which has the whole head.
    names: Option<Vec<String>>,
    /// What is left to write of the respelled head.
    head: Vec<u8>,
}

impl<Stream> Spelling<Stream> {
    pub(super) fn new(stream: Stream, names: Vec<String>) -> Self {
        Self {
            stream,
            names: Some(names),
            head: Vec::new(),
        }
    }
}

/// The request with each header's name spelled as in `names`. Of a long body it keeps only the
/// start, which lets a small request still go out in one write.
fn respelled(request: &[u8], names: &[String]) -> Vec<u8> {
    const BODY_BYTES: usize = 16 * 1024;
    let head_bytes = request
        .windows(4)
        .position(|bytes| bytes == b"\r\n\r\n")
        .unwrap_or(0);
    let mut start = request[..request.len().min(head_bytes + BODY_BYTES)].to_vec();

    for line in start[..head_bytes].split_mut(|byte| *byte == b'\n').skip(1) {
        let length = line.iter().position(|byte| *byte == b':').unwrap_or(0);
        let written = &mut line[..length];
        if let Some(name) = names
            .iter()
            .find(|name| name.as_bytes().eq_ignore_ascii_case(written))
        {
            written.copy_from_slice(name.as_bytes());
        }
    }
    start
}

impl<Stream: AsyncWrite + Unpin> AsyncWrite for Spelling<Stream> {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        if let Some(names) = this.names.take() {
            this.head = respelled(bytes, &names);
        }
        if this.head.is_empty() {
            return Pin::new(&mut this.stream).poll_write(context, bytes);
        }

        // The client offers again whatever is not written, so `head` keeps in step with `bytes`.
        let head = &this.head[..this.head.len().min(bytes.len())];
        let written = ready!(Pin::new(&mut this.stream).poll_write(context, head))?;
        this.head.drain(..written);
        Poll::Ready(Ok(written))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

impl<Stream: AsyncRead + Unpin> AsyncRead for Spelling<Stream> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}
