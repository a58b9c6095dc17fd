//! Time limits on a client that sends a body slowly, or stops reading its answer.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::BoxError;
use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::Sleep;

use super::room::{Seat, Wait};

/// A timer that starts when it is first polled. While it runs, its connection counts as stalled.
struct Timer {
    limit: Duration,
    seat: Seat,
    running: Option<(Pin<Box<Sleep>>, Wait)>,
}

impl Timer {
    fn poll_expired(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let start = || (Box::pin(tokio::time::sleep(self.limit)), self.seat.stall());
        self.running.get_or_insert_with(start).0.as_mut().poll(context)
    }
}

/// A body did not arrive in time.
#[derive(Debug, thiserror::Error)]
#[error("the body came too slowly")]
pub(crate) struct BodyTimeout;

/// A body that must arrive whole within a time.
pub(super) struct TimedBody {
    body: Incoming,
    timer: Timer,
}

impl TimedBody {
    pub fn new(body: Incoming, limit: Duration, seat: Seat) -> Self {
        Self { body, timer: Timer { limit, seat, running: None } }
    }
}

impl Body for TimedBody {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        if let Poll::Ready(frame) = Pin::new(&mut self.body).poll_frame(context) {
            if frame.is_none() {
                self.timer.running = None;
            }
            return Poll::Ready(frame.map(|frame| frame.map_err(Into::into)));
        }
        ready!(self.timer.poll_expired(context));
        Poll::Ready(Some(Err(BodyTimeout.into())))
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// A stream whose writes fail once the other end has taken nothing for a time.
pub(super) struct TimedWrites<S> {
    stream: S,
    timer: Timer,
}

impl<S> TimedWrites<S> {
    pub fn new(stream: S, limit: Duration, seat: Seat) -> Self {
        Self { stream, timer: Timer { limit, seat, running: None } }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for TimedWrites<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for TimedWrites<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if let Poll::Ready(written) = Pin::new(&mut self.stream).poll_write(context, bytes) {
            self.timer.running = None;
            return Poll::Ready(written);
        }
        ready!(self.timer.poll_expired(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt as _;

    use super::*;
    use crate::listen::Room;

    #[tokio::test]
    async fn a_client_that_never_reads_is_given_up() {
        let (near, _far) = tokio::io::duplex(8);
        let tenure = Room::new(1, 1).enter([127, 0, 0, 1].into()).await;
        let mut stream = TimedWrites::new(near, Duration::from_millis(1), tenure.seat.clone());
        let error = stream.write_all(&[0; 64]).await.unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
    }
}
