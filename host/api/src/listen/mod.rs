//! Accepting connections, with bounds on their number and on slow clients.

mod patience;
mod tls;

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt as _;

use crate::config::{BaseUrl, Network, ServerConfig};
pub(crate) use patience::BodyTimeout;
use patience::{TimedBody, TimedWrites};
pub use tls::TlsError;
pub(crate) use tls::acceptor;

/// The most bytes of a request's line and headers.
const MAX_HEAD_BYTES: usize = 64 * 1024;

/// The pause after a failed `accept`, which mostly means no file descriptor is left.
const ACCEPT_BACK_OFF: Duration = Duration::from_millis(100);

/// The other end of a TCP connection. Each of its requests carries it.
#[derive(Debug, Clone)]
pub(crate) struct Peer {
    pub address: IpAddr,
    pub secure: bool,
    /// What the operator says that clients of this listener call it.
    pub public_url: Option<BaseUrl>,
}

/// A bound socket, and what it serves.
pub(crate) struct Listener {
    pub socket: TcpListener,
    pub tls: Option<TlsAcceptor>,
    pub public_url: Option<BaseUrl>,
    pub router: Router,
}

/// What all of a host's listeners share.
#[derive(Clone)]
pub(crate) struct Connections {
    config: Arc<ServerConfig>,
    slots: Arc<Semaphore>,
    by_client: Arc<Mutex<HashMap<IpAddr, usize>>>,
    tasks: TaskTracker,
    closing: CancellationToken,
}

impl Connections {
    pub fn new(config: &ServerConfig) -> Self {
        Self {
            slots: Arc::new(Semaphore::new(
                config.max_connections.clamp(1, Semaphore::MAX_PERMITS),
            )),
            config: Arc::new(config.clone()),
            by_client: Arc::default(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
        }
    }

    /// Cancelled once the host starts to shut down.
    pub fn closing(&self) -> &CancellationToken {
        &self.closing
    }

    /// How many are open.
    pub fn count(&self) -> usize {
        self.tasks.len()
    }

    /// Stops accepting, and gives requests in flight the grace period to finish.
    pub async fn close(&self) {
        self.closing.cancel();
        self.tasks.close();
        let grace = Duration::from_secs(self.config.shutdown_grace_seconds.into());
        if tokio::time::timeout(grace, self.tasks.wait()).await.is_err() {
            tracing::warn!(connections = self.count(), "some requests outlasted the grace period");
        }
    }

    pub async fn accept(self, listener: Listener) {
        let Listener { socket, tls, public_url, router } = listener;
        let accept = async {
            while let Ok(slot) = self.slots.clone().acquire_owned().await {
                let (stream, from) = next_connection(&socket).await;
                let address = from.ip().to_canonical();
                let Some(share) = self.share_for(address) else { continue };
                let peer = Peer { address, secure: tls.is_some(), public_url: public_url.clone() };
                let served = self.clone().greet(stream, peer, tls.clone(), router.clone());
                self.tasks.spawn(async move {
                    served.await;
                    drop((slot, share));
                });
            }
        };
        self.closing.run_until_cancelled(accept).await;
    }

    /// Counts a connection against its address. None if that has too many.
    fn share_for(&self, address: IpAddr) -> Option<Share> {
        let exempt = address.is_loopback() || Network::any(&self.config.trusted_proxies, address);
        let mut by_client = self.by_client.lock();
        let open = by_client.get(&address).copied().unwrap_or(0);
        if open >= self.config.max_connections_per_client && !exempt {
            tracing::debug!(%address, "refused a connection: the client has too many");
            return None;
        }
        by_client.insert(address, open + 1);
        Some(Share { address, by_client: self.by_client.clone() })
    }

    fn patience(&self) -> Duration {
        Duration::from_secs(self.config.client_timeout_seconds.into())
    }

    async fn greet(self, stream: TcpStream, peer: Peer, tls: Option<TlsAcceptor>, router: Router) {
        // Without it answers are only slower.
        let _ = stream.set_nodelay(true);
        let stream = TimedWrites::new(stream, self.patience());
        let Some(tls) = tls else { return self.serve(stream, peer, router).await };
        match tokio::time::timeout(self.patience(), tls.accept(stream)).await {
            Ok(Ok(stream)) => self.serve(stream, peer, router).await,
            Ok(Err(error)) => tracing::debug!(%peer.address, %error, "TLS handshake failed"),
            Err(_) => tracing::debug!(%peer.address, "TLS handshake timed out"),
        }
    }

    async fn serve<S>(self, stream: S, peer: Peer, router: Router)
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let body_time = Duration::from_secs(self.config.body_timeout_seconds.into());
        let service = service_fn(move |request: http::Request<Incoming>| {
            let mut request = request.map(|body| Body::new(TimedBody::new(body, body_time)));
            request.extensions_mut().insert(peer.clone());
            router.clone().oneshot(request)
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.patience())
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        let mut connection = std::pin::pin!(connection);
        let outcome = match self.closing.run_until_cancelled(connection.as_mut()).await {
            Some(outcome) => outcome,
            None => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        if let Err(error) = outcome {
            tracing::debug!(%error, "a connection ended early");
        }
    }
}

async fn next_connection(socket: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match socket.accept().await {
            Ok(accepted) => return accepted,
            Err(error) => tracing::warn!(%error, "could not accept a connection"),
        }
        tokio::time::sleep(ACCEPT_BACK_OFF).await;
    }
}

/// One of an address's open connections.
struct Share {
    address: IpAddr,
    by_client: Arc<Mutex<HashMap<IpAddr, usize>>>,
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut by_client = self.by_client.lock();
        if let Some(open @ 2..) = by_client.remove(&self.address) {
            by_client.insert(self.address, open - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_client_cannot_take_every_connection() {
        let config = ServerConfig { max_connections_per_client: 2, ..ServerConfig::default() };
        let connections = Connections::new(&config);
        let [greedy, other] = ["192.0.2.1", "192.0.2.2"].map(|text| text.parse().unwrap());
        let mut held = vec![connections.share_for(greedy).unwrap()];
        held.push(connections.share_for(greedy).unwrap());
        assert!(connections.share_for(greedy).is_none());
        assert!(connections.share_for(other).is_some());
        held.pop();
        assert!(connections.share_for(greedy).is_some());
    }
}
