//! The HTTP server, and what faults do to a connection.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{HeaderName, HeaderValue, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::sleep;

use crate::dispatch::{Service, Site};
use crate::wire::{Caller, Refusal, Reply, Request};
use crate::{Account, DOMAIN, Effect, Error, Logged, REGION, Settings, Sim, control, keystone};

const MAX_BODY_BYTES: usize = 16 << 20;
const BACKLOG: u32 = 1024;

type Response = http::Response<UnsyncBoxBody<Bytes, io::Error>>;

/// A simulated cloud that is listening. Dropping this closes its port and its connections.
#[derive(Debug)]
pub struct Running {
    addr: SocketAddr,
    task: JoinHandle<()>,
}

impl Running {
    pub(crate) fn start(sim: Sim, addr: SocketAddr) -> Result<Self, Error> {
        if !addr.ip().is_loopback() {
            let reason = "its passwords are public, so it listens on loopback only";
            return Err(Error::Refused(format!(
                "the simulated cloud cannot listen on {addr}: {reason}"
            )));
        }
        let (listener, addr) = listen(addr).map_err(|source| Error::Listen { addr, source })?;
        let server = Arc::new(Server { sim, origin: format!("http://{addr}") });
        Ok(Self { addr, task: tokio::spawn(accept(listener, server)) })
    }

    /// Where it listens.
    pub fn addr(&self) -> SocketAddr {
        self.addr
    }

    /// `http://127.0.0.1:PORT`
    pub fn url(&self) -> String {
        format!("http://{}", self.addr)
    }

    /// Keystone's URL.
    pub fn auth_url(&self) -> String {
        format!("{}/identity/v3", self.url())
    }

    /// The `OS_*` variables with which a client logs in to this account.
    pub fn env(&self, account: &Account) -> Vec<(&'static str, String)> {
        vec![
            ("OS_AUTH_URL", self.auth_url()),
            ("OS_USERNAME", account.user.into()),
            ("OS_PASSWORD", account.password.into()),
            ("OS_PROJECT_NAME", account.project.into()),
            ("OS_USER_DOMAIN_NAME", DOMAIN.into()),
            ("OS_PROJECT_DOMAIN_NAME", DOMAIN.into()),
            ("OS_REGION_NAME", REGION.into()),
            ("OS_IDENTITY_API_VERSION", "3".into()),
        ]
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn listen(addr: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = if addr.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(addr)?;
    let addr = socket.local_addr()?;
    Ok((socket.listen(BACKLOG)?, addr))
}

async fn accept(listener: TcpListener, server: Arc<Server>) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely.
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let server = Arc::clone(&server);
        let service = service_fn(move |request| Arc::clone(&server).respond(request));
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

struct Server {
    sim: Sim,
    origin: String,
}

/// A request to one of the services, counted as in hand until it is dropped.
struct Visit {
    server: Arc<Server>,
    service: Service,
    request: Request,
    number: usize,
}

impl Server {
    /// An error closes the connection.
    async fn respond(self: Arc<Self>, request: http::Request<Incoming>) -> io::Result<Response> {
        let (head, body) = request.into_parts();
        let (method, path) = (head.method.to_string(), head.uri.path().to_owned());
        let query = head.uri.query().unwrap_or_default().to_owned();
        let service = Service::at(&path);
        let Ok(body) = Limited::new(body, MAX_BODY_BYTES).collect().await else {
            let refusal =
                Refusal::new(413, format!("The body is cut off, or over {MAX_BODY_BYTES} bytes."));
            return Ok(whole(service.unwrap_or(Service::Identity).refuse(&refusal)));
        };
        let request = Request {
            method: method.clone(),
            path: path.clone(),
            query: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            headers: head.headers,
            body: body.to_bytes(),
        };
        let Some(service) = service else {
            let sim = self.sim.clone();
            return Ok(whole(self.in_turn(move || control::answer(&sim, &request)).await?));
        };
        let asked = request.header("openstack-api-version").and_then(|it| it.split_once(' '));
        let microversion = asked.map(|(_, version)| version.to_owned());
        let logged = Logged {
            service: service.name().into(),
            method,
            path,
            query,
            microversion,
            status: None,
        };
        let number = self.sim.0.recorder.lock().arrive(logged);
        Arc::new(Visit { server: self, service, request, number }).run().await
    }

    /// Runs work that locks the state off the async threads, and on one thread at a time.
    async fn in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<T> {
        let _turn = self.sim.0.queue.lock().await;
        tokio::task::spawn_blocking(work).await.map_err(io::Error::other)
    }
}

impl Visit {
    async fn run(self: Arc<Self>) -> io::Result<Response> {
        let (latency_ms, effect) = match self.fate().await? {
            Ok(fate) => fate,
            Err(error) => return Ok(whole(self.refuse(500, error.to_string()))),
        };
        if latency_ms > 0 {
            sleep(Duration::from_millis(latency_ms)).await;
        }
        match effect {
            None => self.land(0, None).await.map(whole),
            Some(effect) => self.suffer(effect).await,
        }
    }

    async fn fate(self: &Arc<Self>) -> io::Result<Result<(u64, Option<Effect>), Error>> {
        let visit = Arc::clone(self);
        let choose = move || {
            let sim = &visit.server.sim;
            sim.transact(|db| {
                (Settings::of(db).latency_ms, sim.0.chooser.lock().choose(db, &visit.request))
            })
        };
        self.server.in_turn(choose).await
    }

    async fn suffer(self: Arc<Self>, effect: Effect) -> io::Result<Response> {
        const INJECTED: &str = "A fault was injected into this request.";
        let hang_up = Err(io::ErrorKind::ConnectionAborted.into());
        match effect {
            Effect::Status { status, retry_after } => {
                let mut reply = self.refuse(status, INJECTED.into());
                if status == 503 {
                    // Without it, Swift's could be a gateway's, which may have passed the request on.
                    reply = reply.header("x-openstack-request-id", "req-injected".to_owned());
                }
                reply
                    .headers
                    .extend(retry_after.map(|seconds| ("retry-after".into(), seconds.to_string())));
                Ok(whole(reply))
            }
            Effect::StatusAfter { status } => {
                self.land(0, None).await?;
                Ok(whole(self.refuse(status, INJECTED.into())))
            }
            Effect::HugeError { status, bytes } => {
                Ok(whole(self.refuse(status, INJECTED.chars().cycle().take(bytes).collect())))
            }
            Effect::NoBackEnd => {
                let words = b"404 page not found\n".to_vec();
                Ok(whole(self.logged(Reply::bytes(404, "text/plain; charset=utf-8", words))))
            }
            Effect::LostReply => self.land(0, None).await.and(hang_up),
            Effect::Dropped => hang_up,
            Effect::Late { delay_ms } => {
                tokio::spawn(async move { self.land(delay_ms, None).await });
                hang_up
            }
            Effect::Delay { delay_ms } => self.land(delay_ms, None).await.map(whole),
            Effect::Hang => std::future::pending().await,
            Effect::HangAfter => {
                self.land(0, None).await?;
                std::future::pending().await
            }
            Effect::CutOff => self.land(0, None).await.map(cut_off),
            Effect::Malformed => Ok(whole(Reply {
                body: b"{\"broken\": <html>".to_vec(),
                ..self.land(0, None).await?
            })),
            Effect::EndsInError { message } => self.land(0, Some(message)).await.map(whole),
        }
    }

    /// Hands the request to its service. As in a real cloud, it lands even if the client leaves.
    async fn land(self: &Arc<Self>, delay_ms: u64, doom: Option<String>) -> io::Result<Reply> {
        let visit = Arc::clone(self);
        let landing = tokio::spawn(async move {
            let mut admitted = None;
            if delay_ms > 0 {
                let arrived = Arc::clone(&visit);
                admitted = visit.server.in_turn(move || arrived.caller()).await?;
                sleep(Duration::from_millis(delay_ms)).await;
            }
            Arc::clone(&visit.server).in_turn(move || visit.answer(doom, admitted)).await
        });
        landing.await.map_err(io::Error::other)?
    }

    /// A service checks a token once, on arrival, however long the request then takes.
    fn caller(&self) -> Option<Caller> {
        self.server.sim.transact(|db| keystone::project_caller(db, &self.request).ok()).ok()?
    }

    fn answer(&self, doom: Option<String>, admitted: Option<Caller>) -> Reply {
        let Server { sim, origin } = &*self.server;
        let site = Site { origin, endpoints: &sim.0.endpoints.lock().clone() };
        match sim.transact(|db| self.service.answer(db, &site, &self.request, doom, admitted)) {
            Ok(reply) => self.logged(reply),
            Err(error) => self.refuse(500, error.to_string()),
        }
    }

    fn refuse(&self, status: u16, message: String) -> Reply {
        self.logged(self.service.refuse(&Refusal::new(status, message)))
    }

    fn logged(&self, reply: Reply) -> Reply {
        self.server.sim.0.recorder.lock().answer(self.number, reply.status);
        reply
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.server.sim.0.recorder.lock().leave(self.service.name());
    }
}

fn response(reply: &Reply, body: UnsyncBoxBody<Bytes, io::Error>) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() =
        StatusCode::from_u16(reply.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let headers = reply.headers.iter().filter_map(|(name, value)| {
        Some((HeaderName::try_from(name).ok()?, HeaderValue::from_bytes(value.as_bytes()).ok()?))
    });
    response.headers_mut().extend(headers);
    response
}

fn whole(mut reply: Reply) -> Response {
    let body = Full::from(std::mem::take(&mut reply.body));
    response(&reply, body.map_err(|never| match never {}).boxed_unsync())
}

fn cut_off(mut reply: Reply) -> Response {
    let promised = reply.body.len() + 1;
    let mut half = std::mem::take(&mut reply.body);
    half.truncate(promised / 2);
    let failure = async {
        // Lets the first half leave before the connection is closed.
        sleep(Duration::from_millis(10)).await;
        Err(io::ErrorKind::ConnectionAborted.into())
    };
    let frames = stream::iter([Ok(Frame::data(Bytes::from(half)))]).chain(stream::once(failure));
    response(
        &reply.header("content-length", promised),
        BodyExt::boxed_unsync(StreamBody::new(frames)),
    )
}
