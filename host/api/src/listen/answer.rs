//! Keeps a request's place until its client has taken the answer.
//!
//! An answer is whole in memory while it is sent. If its request gave up its place before that, a
//! client that reads nothing could make the host keep one on every connection.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use axum::response::Response;
use bytes::Bytes;
use hyper::body::{Body, Frame, SizeHint};
use tokio::sync::OwnedSemaphorePermit;

/// A connection copies what it is given into a buffer that never shrinks.
const PIECE_BYTES: usize = 32 * 1024;

/// The same answer, which holds a permit until its last piece is on its way.
pub(crate) fn holding(response: Response, permit: Option<OwnedSemaphorePermit>) -> Response {
    let Some(_permit) = permit else { return response };
    response.map(|body| axum::body::Body::new(Pieces { body, rest: Bytes::new(), _permit }))
}

struct Pieces {
    body: axum::body::Body,
    /// Taken from the body, and not yet passed on.
    rest: Bytes,
    _permit: OwnedSemaphorePermit,
}

impl Body for Pieces {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        if self.rest.is_empty() {
            match ready!(Pin::new(&mut self.body).poll_frame(context)) {
                Some(Ok(frame)) if frame.is_data() => {
                    self.rest = frame.into_data().unwrap_or_default();
                }
                other => return Poll::Ready(other),
            }
        }
        let length = self.rest.len().min(PIECE_BYTES);
        Poll::Ready(Some(Ok(Frame::data(self.rest.split_to(length)))))
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        let length = self.body.size_hint().exact();
        length
            .map(|length| SizeHint::with_exact(length + self.rest.len() as u64))
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use hyper::server::conn::http1;
    use hyper::service::service_fn;
    use hyper_util::rt::TokioIo;
    use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
    use tokio::sync::Semaphore;

    use super::*;

    #[tokio::test]
    async fn a_place_is_kept_until_the_client_has_read_its_answer() {
        let (places, text) = (Arc::new(Semaphore::new(1)), "0123456789".repeat(100_000));
        let (queue, sent) = (places.clone(), text.clone());
        let answer = service_fn(move |_| {
            let permit = queue.clone().try_acquire_owned().ok();
            let response = holding(Response::new(sent.clone().into()), permit);
            std::future::ready(Ok::<_, axum::Error>(response))
        });
        let (near, mut client) = tokio::io::duplex(1024);
        tokio::spawn(
            http1::Builder::new().max_buf_size(8192).serve_connection(TokioIo::new(near), answer),
        );

        client.write_all(b"GET / HTTP/1.1\r\nConnection: close\r\n\r\n").await.unwrap();
        let mut read = vec![0; text.len() / 2];
        client.read_exact(&mut read).await.unwrap();
        assert_eq!(places.available_permits(), 0);

        client.read_to_end(&mut read).await.unwrap();
        assert_eq!(places.available_permits(), 1);
        let read = String::from_utf8(read).unwrap();
        assert!(read.contains("content-length: 1000000\r\n") && read.ends_with(&text));
    }
}
