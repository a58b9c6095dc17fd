//! The Unix socket on which the process that has the store open takes the others' requests.
//!
//! Requests carry credentials and are trusted, so the socket is in a directory that only the store's
//! owner can enter.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;
use tokio::net::{UnixListener, UnixStream};

/// A socket's address holds about 100 bytes, and how many exactly depends on the system.
const MAX_ADDRESS_BYTES: usize = 100;
const NAME: &str = "socket";

#[derive(Clone)]
pub struct Socket {
    dir: PathBuf,
}

impl Socket {
    pub fn of_store(store: &Path) -> Self {
        Self { dir: store.join("run") }
    }

    /// An address that is short enough, and the open directory through which it may lead.
    fn address(&self) -> io::Result<(PathBuf, Option<File>)> {
        let path = self.dir.join(NAME);
        if path.as_os_str().len() <= MAX_ADDRESS_BYTES || !cfg!(target_os = "linux") {
            return Ok((path, None));
        }
        let dir = File::open(&self.dir)?;
        Ok((format!("/proc/self/fd/{}/{NAME}", dir.as_raw_fd()).into(), Some(dir)))
    }

    /// Only for the holder of the store's lock: it replaces the socket that a killed one left.
    pub fn bind(&self) -> io::Result<UnixListener> {
        fs::create_dir_all(&self.dir)?;
        fs::set_permissions(&self.dir, Permissions::from_mode(0o700))?;
        self.remove();
        let (address, _dir) = self.address()?;
        UnixListener::bind(address)
    }

    /// Only for the holder of the store's lock.
    pub fn remove(&self) {
        // There may be none, and one that stays refuses connections.
        let _ = fs::remove_file(self.dir.join(NAME));
    }

    /// None if nobody listens.
    pub async fn connect(&self) -> io::Result<Option<UnixStream>> {
        let connecting = async {
            let (address, _dir) = self.address()?;
            UnixStream::connect(address).await
        };
        use ErrorKind::{ConnectionRefused, ConnectionReset, NotFound, WouldBlock};
        match connecting.await {
            Err(error)
                if matches!(
                    error.kind(),
                    NotFound | ConnectionRefused | ConnectionReset | WouldBlock
                ) =>
            {
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// None if no whole answer came.
    pub async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> io::Result<Option<http::Response<Bytes>>> {
        let Some(stream) = self.connect().await? else { return Ok(None) };
        let exchange = async {
            let (mut sender, connection) =
                hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
            tokio::spawn(connection);
            let (head, body) = sender.send_request(request.map(Full::new)).await?.into_parts();
            hyper::Result::Ok(http::Response::from_parts(head, body.collect().await?.to_bytes()))
        };
        Ok(exchange.await.ok())
    }
}
