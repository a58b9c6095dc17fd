//! A cloud on one loopback port: a working Keystone, and services that answer
//! as each test's closure says.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use cresset_cloud::{Client, CloudConfig, Options, Session};
use cresset_contract::ObjectKind;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;

pub const PASSWORD: &str = "correct horse";

/// A request as the server read it.
#[derive(Debug, Clone, Default)]
pub struct Seen {
    pub method: String,
    pub path: String,
    pub query: HashMap<String, String>,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

pub enum Reply {
    /// These bytes, and then the connection closes.
    Raw(String),
    After(Duration, Box<Reply>),
    /// No answer, and the connection stays open.
    Hang,
}

pub fn reply(status: u16, body: Value) -> Reply {
    reply_with(status, &[], body)
}

/// The service's own 404. A bare one could be a proxy's, and proves nothing.
pub fn not_found() -> Reply {
    reply_with(404, &[("x-openstack-request-id", "req-1")], json!({}))
}

pub fn reply_with(status: u16, headers: &[(&str, &str)], body: Value) -> Reply {
    let headers: String = headers.iter().map(|(k, v)| format!("{k}: {v}\r\n")).collect();
    let body = body.to_string();
    let framing = format!("connection: close\r\ncontent-length: {}", body.len());
    Reply::Raw(format!("HTTP/1.1 {status} X\r\n{headers}{framing}\r\n\r\n{body}"))
}

pub struct State {
    /// The requests to services, without those to `/v3/auth/tokens`.
    pub seen: Vec<Seen>,
    /// The body of each attempt to log in.
    pub logins: Vec<Value>,
    /// Valid tokens, with their ends.
    pub tokens: HashMap<String, Timestamp>,
    pub token_life: Duration,
    pub password: &'static str,
    /// Whether a token may check tokens other than itself.
    pub may_validate: bool,
    pub most_in_flight: usize,
    in_flight: usize,
    url: String,
    answer: Box<dyn FnMut(&Seen) -> Reply + Send>,
}

pub struct Cloud {
    pub url: String,
    pub state: Arc<Mutex<State>>,
    server: JoinHandle<()>,
}

impl Cloud {
    pub async fn start(answer: impl FnMut(&Seen) -> Reply + Send + 'static) -> Self {
        Self::start_with(None, answer).await
    }

    pub async fn start_with(
        tls: Option<TlsAcceptor>,
        answer: impl FnMut(&Seen) -> Reply + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().expect("an address"));
        let state = Arc::new(Mutex::new(State {
            seen: Vec::new(),
            logins: Vec::new(),
            tokens: HashMap::new(),
            token_life: Duration::from_secs(3600),
            password: PASSWORD,
            may_validate: true,
            most_in_flight: 0,
            in_flight: 0,
            url: url.clone(),
            answer: Box::new(answer),
        }));
        let server = tokio::spawn(accept(listener, tls, state.clone()));
        Self { url, state, server }
    }

    pub fn config(&self) -> CloudConfig {
        CloudConfig::password(&self.url, "ada", PASSWORD, "web")
    }

    pub async fn session(&self) -> Session {
        self.session_with(quick()).await
    }

    pub async fn session_with(&self, options: Options) -> Session {
        Client::new(options).connect(&self.config()).await.expect("a login")
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.state.lock().seen.clone()
    }

    pub fn paths(&self) -> Vec<String> {
        self.seen().into_iter().map(|seen| seen.path).collect()
    }

    pub fn logins(&self) -> Vec<Value> {
        self.state.lock().logins.clone()
    }
}

impl Drop for Cloud {
    fn drop(&mut self) {
        self.server.abort();
    }
}

/// Options whose pauses cost a test nothing.
pub fn quick() -> Options {
    Options {
        retry_delay: Duration::from_millis(1),
        min_poll_interval: Duration::from_millis(5),
        max_poll_interval: Duration::from_millis(20),
        ..Options::default()
    }
}

/// A port that is reserved, so that no other test takes it, and refuses connections.
pub fn closed_port() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().expect("a socket");
    socket.bind(([127, 0, 0, 1], 0).into()).expect("a free port");
    let url = format!("http://{}", socket.local_addr().expect("an address"));
    (socket, url)
}

pub fn servers() -> ObjectKind {
    ObjectKind {
        service: "compute".into(),
        path: "/servers".into(),
        envelope: Some("server".into()),
        list_path: Some("/servers/detail".into()),
        list_key: Some("servers".into()),
        ..ObjectKind::default()
    }
}

async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>, state: Arc<Mutex<State>>) {
    while let Ok((stream, _)) = listener.accept().await {
        let (tls, state) = (tls.clone(), state.clone());
        tokio::spawn(async move {
            match tls {
                Some(tls) => serve(tls.accept(stream).await.ok()?, &state).await,
                None => serve(stream, &state).await,
            }
        });
    }
}

async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin, state: &Mutex<State>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    let seen = read_request(&mut stream).await?;
    let mut reply = state.lock().handle(seen);
    loop {
        match reply {
            Reply::After(delay, then) => {
                tokio::time::sleep(delay).await;
                reply = *then;
            }
            Reply::Hang => return stream.read_u8().await.ok().map(drop),
            Reply::Raw(text) => {
                state.lock().in_flight -= 1;
                stream.write_all(text.as_bytes()).await.ok()?;
                return stream.shutdown().await.ok();
            }
        }
    }
}

async fn read_request(stream: &mut BufReader<impl AsyncRead + Unpin>) -> Option<Seen> {
    let mut lines = (&mut *stream).lines();
    let first = lines.next_line().await.ok()??;
    let (method, rest) = first.split_once(' ')?;
    let target = rest.split(' ').next()?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let query = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    let mut seen = Seen { method: method.into(), path: path.into(), query, ..Seen::default() };
    while let Some((name, value)) = lines.next_line().await.ok()??.split_once(": ") {
        seen.headers.insert(name.to_lowercase(), value.to_owned());
    }
    let mut body = vec![0; seen.headers.get("content-length").map_or(Ok(0), |n| n.parse()).ok()?];
    stream.read_exact(&mut body).await.ok()?;
    seen.body = serde_json::from_slice(&body).unwrap_or_default();
    Some(seen)
}

impl State {
    fn handle(&mut self, seen: Seen) -> Reply {
        self.in_flight += 1;
        self.most_in_flight = self.most_in_flight.max(self.in_flight);
        if seen.path == "/v3/auth/tokens" {
            return if seen.method == "POST" { self.log_in(seen.body) } else { self.check(&seen) };
        }
        self.seen.push(seen.clone());
        match seen.headers.get("x-auth-token") {
            Some(token) if self.end_of(token).is_none() => reply(401, json!({})),
            _ => (self.answer)(&seen),
        }
    }

    fn end_of(&self, token: &str) -> Option<Timestamp> {
        self.tokens.get(token).copied().filter(|end| *end > Timestamp::now())
    }

    fn log_in(&mut self, body: Value) -> Reply {
        let password = body.pointer("/auth/identity/password/user/password").cloned();
        self.logins.push(body);
        if password.is_some_and(|password| password != self.password) {
            return reply(401, json!({ "error": { "message": "no" } }));
        }
        let token = format!("token-number-{}", self.logins.len());
        let end = Timestamp::now() + self.token_life;
        self.tokens.insert(token.clone(), end);
        reply_with(201, &[("x-subject-token", &token)], self.describe(end))
    }

    fn check(&self, seen: &Seen) -> Reply {
        let (caller, subject) = (&seen.headers["x-auth-token"], &seen.headers["x-subject-token"]);
        match (self.end_of(caller), self.end_of(subject)) {
            (None, _) => reply(401, json!({})),
            _ if caller != subject && !self.may_validate => reply(403, json!({})),
            (_, None) => reply(404, json!({})),
            (_, Some(end)) => reply(200, self.describe(end)),
        }
    }

    fn describe(&self, end: Timestamp) -> Value {
        let at = |interface: &str, region: &str, path: &str| {
            let url = format!("{}{path}", self.url);
            json!({ "interface": interface, "region_id": region, "url": url })
        };
        let compute = [
            at("public", "north", "/nova/v2.1"),
            at("internal", "north", "/nova-inside/v2.1"),
            at("public", "south", "/nova-south/v2.1/"),
        ];
        json!({ "token": {
            "user": { "id": "u1", "name": "ada", "domain": { "id": "default" } },
            "project": { "id": "p1", "name": "web" },
            "roles": [{ "id": "r1", "name": "member" }],
            "issued_at": Timestamp::now(),
            "expires_at": end,
            "catalog": [
                { "type": "compute", "endpoints": compute },
                { "type": "network", "endpoints": [at("public", "north", "/neutron/")] },
                { "type": "image", "endpoints": [at("public", "north", "/glance")] },
                { "type": "volumev3", "endpoints": [at("public", "north", "/cinder/v3/p1")] },
            ],
        }})
    }
}
