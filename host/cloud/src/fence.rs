//! Keeps a request from leaving once its sender has lost the right to send it.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};

/// Says whether a request may still leave.
pub type Fence = Arc<dyn Fn() -> bool + Send + Sync>;

pub(crate) const FENCED: &str = "this host may no longer send it";

/// A body that asks its fence as it is written, since a process can be paused while
/// it connects. A service does nothing with a request whose body never comes.
pub(crate) struct FencedBody {
    pub bytes: Option<Bytes>,
    pub fence: Fence,
}

impl Body for FencedBody {
    type Data = Bytes;
    type Error = &'static str;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let bytes = self.bytes.take();
        Poll::Ready(bytes.map(|bytes| (self.fence)().then(|| Frame::data(bytes)).ok_or(FENCED)))
    }

    fn is_end_stream(&self) -> bool {
        self.bytes.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.bytes.as_ref().map_or(0, |bytes| bytes.len() as u64))
    }
}
