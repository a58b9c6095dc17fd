//! A running `cresset serve`.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU32, Ordering};

use cresset_sim::{Account, SERVICE};
use rustix::process::Signal;

use super::{Http, Outcome, Process, Site};

/// For a program that is yet to start. Its port is below those that the system hands out, so no
/// other test or connection takes it meanwhile. Two runs at once begin at different ports.
pub fn free_address() -> SocketAddr {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let bind = |_| {
        let turn = std::process::id() % 10 * 1000 + NEXT.fetch_add(1, Ordering::Relaxed);
        TcpListener::bind(format!("127.0.0.1:{}", 21_000 + turn % 10_000)).ok()
    };
    (0..1000).find_map(bind).unwrap().local_addr().unwrap()
}

/// Dropping it kills the server.
pub struct Server<'a> {
    site: &'a Site,
    address: SocketAddr,
    pub process: Process,
    /// Such as `http://127.0.0.1:40123`.
    pub url: String,
}

impl<'a> Server<'a> {
    #[track_caller]
    pub(super) fn start(site: &'a Site) -> Self {
        Self::start_at(site, free_address())
    }

    #[track_caller]
    fn start_at(site: &'a Site, address: SocketAddr) -> Self {
        let mut command = site.command(format!("serve --listen {address}"));
        let mut process = Process::start(command.envs(site.credentials(&SERVICE)));
        process.until("the server listened", |_| TcpStream::connect(address).is_ok());
        Self { site, address, process, url: format!("http://{address}") }
    }

    /// A client with the account's token, whose paths start below `/v1/PROJECT`.
    pub fn client(&self, account: &Account) -> Http {
        let cloud = self.site.cloud_as(account);
        Http::new(&format!("{}/v1/{}", self.url, cloud.project_id), Some(&cloud.token))
    }

    /// Runs a command against it, as an account.
    pub fn run(&self, account: &Account, command: &str) -> Outcome {
        self.site
            .run_with(&self.site.credentials(account), format!("--endpoint {} {command}", self.url))
    }

    /// A client with no token, whose paths start at the server's root.
    pub fn anonymous(&self) -> Http {
        Http::new(&self.url, None)
    }

    /// Ends it with SIGTERM.
    #[track_caller]
    pub fn stop(self) -> Outcome {
        self.process.signal(Signal::TERM);
        self.process.wait()
    }

    /// Ends it with SIGKILL, and starts another at the same address.
    #[track_caller]
    pub fn crash_and_restart(self) -> Self {
        self.process.kill();
        Self::start_at(self.site, self.address)
    }
}
