//! Local state. The embedded store can be open in one process only, so that process, the holder, runs
//! the engine for every command on the same home.

mod routes;
mod socket;
mod upkeep;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};
use axum::Router;
use bytes::Bytes;
use cresset_api::{ApiServer, Config, Dependencies};
use cresset_cloud::CloudConfig;
use cresset_store::Store;
use serde_json::Value;
use tower::ServiceExt;

use self::routes::Shared;
pub use self::routes::{HANDOVER_HEADER, SIMULATED};
use self::socket::Socket;
pub use self::upkeep::{Upkeep, check_record};
use crate::cloud::LazySimulator;
use crate::{audit, output};

/// How long a command waits for a holder before it says so.
const SILENCE: Duration = Duration::from_secs(15);
/// How long an ending holder lets the others' requests finish.
const FAREWELL: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(20);

/// All that a process needs to become the holder.
pub struct Setup {
    pub home: PathBuf,
    pub config: Config,
    pub sandbox: cresset_sandbox::Options,
    /// The account of a server. A command has none.
    pub service: Option<CloudConfig>,
    pub simulator: LazySimulator,
}

impl Setup {
    /// None for a database, which every process opens for itself.
    fn socket(&self) -> Option<Socket> {
        self.config.store.directory(&self.home).map(|store| Socket::of_store(&store))
    }
}

pub struct Holder {
    shared: Arc<Shared>,
    router: Router,
    socket: Option<Socket>,
}

impl Holder {
    async fn start(setup: &Setup, store: Store) -> Result<Self> {
        let dependencies = Dependencies {
            store,
            sandbox: setup.sandbox.clone(),
            service: setup.service.clone(),
            audit_log: audit::path(&setup.home),
        };
        let shared = Arc::new(Shared {
            api: ApiServer::open(setup.config.clone(), dependencies).await?,
            home: setup.home.clone(),
            simulator: setup.simulator.clone(),
            is_server: setup.service.is_some(),
            ending: Default::default(),
            requests: Default::default(),
            listening: Default::default(),
        });
        let (router, socket) = (routes::router(&shared), setup.socket());
        match socket.as_ref().map(Socket::bind) {
            Some(Ok(listener)) => {
                drop(tokio::spawn(axum::serve(listener, router.clone()).into_future()))
            }
            Some(Err(error)) => {
                output::warning(format_args!("other commands must wait for this one: {error}"))
            }
            None => {}
        }
        Ok(Self { shared, router, socket })
    }

    /// Becomes the holder for good. It waits for a command to end, but not for another server.
    pub async fn for_server(setup: Setup) -> Result<Self> {
        let mut has_said = false;
        loop {
            let other = match Reach::find(&setup).await? {
                Reach::Own(holder) => return Ok(holder),
                other => other,
            };
            let answer =
                other.send(http::Request::get("/holder/about").body(Bytes::new())?).await?;
            if let Some(about) =
                answer.and_then(|answer| serde_json::from_slice::<Value>(answer.body()).ok())
            {
                let (pid, home) = (&about["pid"], setup.home.display());
                if about["is_server"] == true {
                    bail!(
                        "another server (process {pid}) has {home} open; give each its own --home"
                    );
                } else if !std::mem::replace(&mut has_said, true) {
                    output::note(format_args!(
                        "Waiting for a command (process {pid}) that has {home} open."
                    ));
                }
            }
            tokio::time::sleep(PAUSE * 10).await;
        }
    }

    pub fn api(&self) -> &ApiServer {
        &self.shared.api
    }

    /// Stops the engine at safe points and closes the store. Commands that were waiting on this
    /// process take over, each with its own stack.
    pub async fn shut_down(&self) {
        // While the lock is still ours: afterwards the name may be the next holder's.
        if let Some(socket) = self.socket.as_ref().filter(|_| !self.shared.ending.is_cancelled()) {
            socket.remove();
        }
        self.shared.ending.cancel();
        self.shared.requests.close();
        // A request that takes longer is sent again to the next holder.
        let _ = tokio::time::timeout(FAREWELL, self.shared.requests.wait()).await;
        self.shared.api.shut_down().await;
    }
}

/// The way to the holder.
pub enum Reach {
    Own(Holder),
    Other(Socket),
}

impl Reach {
    /// Opens the store, or else finds the process that has.
    pub async fn find(setup: &Setup) -> Result<Self> {
        let mut quiet_until = Some(Instant::now() + SILENCE);
        loop {
            match (Store::open(&setup.config.store, &setup.home).await, setup.socket()) {
                (Err(cresset_store::Error::Locked), Some(socket)) => {
                    if socket
                        .connect()
                        .await
                        .context("cannot reach the process that has the store open")?
                        .is_some()
                    {
                        return Ok(Self::Other(socket));
                    }
                }
                (store, _) => return Ok(Self::Own(Holder::start(setup, store?).await?)),
            }
            if quiet_until.take_if(|until| *until < Instant::now()).is_some() {
                output::note(format_args!(
                    "Waiting for the process that has {} open.",
                    setup.home.display()
                ));
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// None if the holder went away before it had answered.
    pub async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<Option<http::Response<Bytes>>> {
        match self {
            Self::Own(holder) => {
                let (head, body) = holder
                    .router
                    .clone()
                    .oneshot(request.map(axum::body::Body::from))
                    .await?
                    .into_parts();
                Ok(Some(http::Response::from_parts(
                    head,
                    axum::body::to_bytes(body, usize::MAX).await?,
                )))
            }
            Self::Other(socket) => {
                let mut sending = std::pin::pin!(socket.send(request));
                if let Ok(answer) = tokio::time::timeout(SILENCE, &mut sending).await {
                    return Ok(answer?);
                }
                output::note(
                    "Waiting for another cresset process, which has the store open. Is it suspended?",
                );
                Ok(sending.await?)
            }
        }
    }
}
