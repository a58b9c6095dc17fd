//! Accepting connections, with bounds on their number and on slow clients.

mod answer;
mod patience;
mod room;
mod tls;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use futures::TryFutureExt as _;
use http::HeaderValue;
use http::header::CONNECTION;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt as _;

use crate::config::{BaseUrl, Network, ServerConfig};
pub(crate) use answer::holding;
pub(crate) use patience::BodyTimeout;
use patience::{TimedBody, TimedWrites};
use room::Room;
pub(crate) use room::Seat;
pub use tls::TlsError;
pub(crate) use tls::acceptor;

/// The most bytes of a request's line and headers.
const MAX_HEAD_BYTES: usize = 64 * 1024;

/// The pause after a failed `accept`, which mostly means no file descriptor is left.
const ACCEPT_BACK_OFF: Duration = Duration::from_millis(100);

/// Connections that the system holds until they are accepted. Past it a client is ignored, and
/// tries again only after a second, so it is well above one project's burst.
const BACKLOG: u32 = 4096;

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
    room: Room,
    tasks: TaskTracker,
    closing: CancellationToken,
}

impl Connections {
    pub fn new(config: &ServerConfig) -> Self {
        Self {
            room: Room::new(config.max_connections, spare_seats(config.max_connections)),
            config: Arc::new(config.clone()),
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

    /// How many of them last served a project's users or guests.
    pub fn count_of(&self, project_id: &str) -> usize {
        self.room.count_of(project_id)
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
            loop {
                let (stream, from) = next_connection(&socket).await;
                let address = from.ip().to_canonical();
                if !self.may_connect(address) {
                    tracing::debug!(%address, "refused a connection: the client has too many");
                    continue;
                }
                let tenure = self.room.enter(address).await;
                let peer = Peer { address, secure: tls.is_some(), public_url: public_url.clone() };
                let seat = tenure.seat.clone();
                let served = self.clone().greet(stream, peer, seat, tls.clone(), router.clone());
                self.tasks.spawn(tenure.hold(served));
            }
        };
        self.closing.run_until_cancelled(accept).await;
    }

    fn may_connect(&self, address: IpAddr) -> bool {
        address.is_loopback()
            || Network::any(&self.config.trusted_proxies, address)
            || self.room.make_way_at(address, self.config.max_connections_per_client)
    }

    fn patience(&self) -> Duration {
        Duration::from_secs(self.config.client_timeout_seconds.into())
    }

    async fn greet(
        self,
        stream: TcpStream,
        peer: Peer,
        seat: Seat,
        tls: Option<TlsAcceptor>,
        router: Router,
    ) {
        // Without it answers are only slower.
        let _ = stream.set_nodelay(true);
        let stream = TimedWrites::new(stream, self.patience(), seat.clone());
        let Some(tls) = tls else { return self.serve(stream, peer, seat, router).await };
        match tokio::time::timeout(self.patience(), tls.accept(stream)).await {
            Ok(Ok(stream)) => self.serve(stream, peer, seat, router).await,
            Ok(Err(error)) => tracing::debug!(%peer.address, %error, "TLS handshake failed"),
            Err(_) => tracing::debug!(%peer.address, "TLS handshake timed out"),
        }
    }

    async fn serve<S>(self, stream: S, peer: Peer, seat: Seat, router: Router)
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let body_time = Duration::from_secs(self.config.body_timeout_seconds.into());
        let service = service_fn(move |request: http::Request<Incoming>| {
            seat.begin_request(request.method());
            let timed = |body| Body::new(TimedBody::new(body, body_time, seat.clone()));
            let mut request = request.map(timed);
            request.extensions_mut().insert(peer.clone());
            request.extensions_mut().insert(seat.clone());
            let seat = seat.clone();
            router.clone().oneshot(request).map_ok(move |mut response| {
                seat.end_request();
                if seat.is_wanted() {
                    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                }
                response
            })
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

/// How many connections may be open for a moment beyond the most that stay: four times as many,
/// but no more than half of the files that are left once the process has all that it may ask for.
fn spare_seats(max_connections: usize) -> usize {
    let maximum = getrlimit(Resource::Nofile).maximum;
    // Where that is refused, the lower limit is what counts.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    let files = getrlimit(Resource::Nofile).current.and_then(|it| usize::try_from(it).ok());
    let left = files.unwrap_or(usize::MAX).saturating_sub(max_connections);
    max_connections.saturating_mul(4).min(left / 2).max(1)
}

pub(crate) fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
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
