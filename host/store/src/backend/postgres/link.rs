//! One connection to PostgreSQL, made again whenever it breaks.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::sync::Mutex;
use tokio_postgres::config::SslMode;
use tokio_postgres::{AsyncMessage, Client};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use super::notices::Listener;
use crate::{Config, Error};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// Whatever a restart, a fail-over or a rival can cause is [`Error::Unavailable`], and worth another try.
impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let cause = std::error::Error::source(&error)
                .map(|cause| format!(": {cause}"))
                .unwrap_or_default();
            return Error::Unavailable(format!("{error}{cause}"));
        };
        let passing = ["08", "25", "40", "53", "55", "57"]
            .iter()
            .any(|class| refusal.code().code().starts_with(class));
        let message = refusal.message().to_owned();
        if passing {
            Error::Unavailable(message)
        } else {
            Error::Failed(format!("PostgreSQL says: {message}"))
        }
    }
}

pub(super) struct Settings {
    database: tokio_postgres::Config,
    tls: MakeRustlsConnect,
    /// Also how long a read or a write keeps trying: after that, this host's leases are gone anyway.
    pub lease: Duration,
    pub takeover: Duration,
}

fn seconds(name: &str, value: f64) -> Result<Duration, Error> {
    let duration = (0.1..=86_400.0).contains(&value).then(|| Duration::from_secs_f64(value));
    duration.ok_or_else(|| {
        Error::Refused(format!("store.{name} must be between 0.1 and 86400, not {value}"))
    })
}

fn tls(ca_file: Option<&Path>, wanted: bool) -> Result<MakeRustlsConnect, Error> {
    let mut roots = rustls::RootCertStore::empty();
    if let Some(path) = ca_file {
        let refuse = |problem: String| {
            Error::Refused(format!("store.ca_file {}: {problem}", path.display()))
        };
        let certificates =
            CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        roots.add_parsable_certificates(certificates.map_err(|error| refuse(error.to_string()))?);
        if roots.is_empty() {
            return Err(refuse("it holds no certificate".into()));
        }
    } else if wanted {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    #[allow(deprecated, reason = "ring needs no C build tools beyond a compiler")]
    let builder = rustls::ClientConfig::builder_with_provider(
        rustls::crypto::ring::default_provider().into(),
    );
    let builder = builder
        .with_safe_default_protocol_versions()
        .map_err(|error| Error::Failed(error.to_string()))?;
    Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

impl Settings {
    pub(super) fn new(url: &str, config: &Config, home: &Path) -> Result<Self, Error> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(Error::Refused("store.url must start with postgres://".into()));
        }
        // The certificate and its name are checked whenever TLS is used, so these are the same here.
        let url = url
            .replace("sslmode=verify-full", "sslmode=require")
            .replace("sslmode=verify-ca", "sslmode=require");
        let mut database: tokio_postgres::Config =
            url.parse().map_err(|error: tokio_postgres::Error| {
                let cause = std::error::Error::source(&error)
                    .map_or_else(|| error.to_string(), ToString::to_string);
                Error::Refused(format!("store.url is not valid: {cause}"))
            })?;
        if let (None, Ok(password)) = (database.get_password(), std::env::var("PGPASSWORD")) {
            database.password(password);
        }
        if database.get_application_name().is_none() {
            database.application_name("cresset");
        }
        let ca_file = config.ca_file.as_ref().map(|path| home.join(path));
        if ca_file.is_some() && database.get_ssl_mode() == SslMode::Prefer {
            database.ssl_mode(SslMode::Require);
        }
        Ok(Self {
            tls: tls(ca_file.as_deref(), database.get_ssl_mode() != SslMode::Disable)?,
            database,
            lease: seconds("lease_seconds", config.lease_seconds)?,
            takeover: seconds("takeover_seconds", config.takeover_seconds)?,
        })
    }

    /// A host that is paused inside a transaction must not keep its locks, and a commit must reach
    /// the disk whatever the server's default. Every query is meant to use an index.
    fn session_setup(&self) -> String {
        format!(
            "SET idle_in_transaction_session_timeout = {};
             SET default_transaction_isolation = 'read committed';
             SET enable_seqscan = off;
             SET jit = off;
             SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'",
            self.lease.as_millis()
        )
    }
}

/// Dropping it closes the socket, which rolls back an open transaction.
pub(super) struct Connection {
    client: Client,
    _driver: AbortOnDropHandle<()>,
}

impl std::ops::Deref for Connection {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

pub(super) struct Link {
    pub settings: Arc<Settings>,
    listener: Option<Listener>,
    connection: Mutex<Option<Arc<Connection>>>,
}

impl Link {
    pub(super) fn new(settings: &Arc<Settings>, listener: Option<Listener>) -> Self {
        Self { settings: settings.clone(), listener, connection: Mutex::default() }
    }

    async fn connect(&self) -> Result<Connection, Error> {
        let connecting = tokio::time::timeout(
            CONNECT_TIMEOUT,
            self.settings.database.connect(self.settings.tls.clone()),
        );
        let (client, mut socket) =
            connecting.await.map_err(|_| Error::Unavailable("it does not answer".into()))??;
        let listener = self.listener.clone();
        let driver = AbortOnDropHandle::new(tokio::spawn(async move {
            let mut messages =
                futures::stream::poll_fn(move |context| socket.poll_message(context));
            while let Some(Ok(message)) = messages.next().await {
                if let (AsyncMessage::Notification(notification), Some(listener)) =
                    (message, &listener)
                {
                    listener.hear(notification.payload());
                }
            }
        }));
        client.batch_execute(&self.settings.session_setup()).await?;
        if self.listener.is_some() {
            client.batch_execute(Listener::LISTEN).await?;
        }
        Ok(Connection { client, _driver: driver })
    }

    async fn connection(&self) -> Result<Arc<Connection>, Error> {
        let mut slot = self.connection.lock().await;
        match slot.as_ref().filter(|connection| !connection.is_closed()) {
            Some(connection) => Ok(connection.clone()),
            None => Ok(slot.insert(Arc::new(self.connect().await?)).clone()),
        }
    }

    /// Tries once. After a failure nothing is known of the connection, so the next try gets a new one.
    pub(super) async fn once<T, F>(
        &self,
        limit: Duration,
        work: impl FnOnce(Arc<Connection>) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let attempt = tokio::time::timeout(limit, async { work(self.connection().await?).await });
        let outcome = attempt
            .await
            .unwrap_or_else(|_| Err(Error::Unavailable("it did not answer in time".into())));
        if let (Err(_), Ok(mut slot)) = (&outcome, self.connection.try_lock()) {
            *slot = None;
        }
        outcome
    }

    /// Tries for as long as a lease lasts. `work` must be safe to repeat.
    pub(super) async fn retry<T, F>(&self, work: impl Fn(Arc<Connection>) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let (started, mut is_first) = (Instant::now(), true);
        loop {
            match self.once(self.settings.lease, &work).await {
                // A process that was paused has used up its time without a fair try.
                Err(Error::Unavailable(cause))
                    if is_first || started.elapsed() < self.settings.lease =>
                {
                    tracing::debug!(cause, "trying the database again");
                }
                outcome => return outcome,
            }
            is_first = false;
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }
}
