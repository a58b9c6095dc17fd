//! A PostgreSQL server for one test: made in a temporary directory, on a free loopback port, and
//! stopped when dropped. It needs the server's programs (Debian: `apt-get install postgresql`).

use std::fs;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

/// `nobody`: PostgreSQL refuses to run as root.
const UNPRIVILEGED: u32 = 65534;

pub struct Postgres {
    dir: TempDir,
    port: u16,
    server: Option<Child>,
}

/// Debian keeps the programs off the PATH, in a directory for each version.
fn program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let found =
        versions.map(|version| version.path().join("bin").join(name)).filter(|path| path.exists());
    found.max().unwrap_or_else(|| name.into())
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

impl Postgres {
    pub fn start() -> Self {
        let dir = TempDir::new().unwrap();
        if geteuid().is_root() {
            std::os::unix::fs::chown(dir.path(), Some(UNPRIVILEGED), Some(UNPRIVILEGED)).unwrap();
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut postgres = Self { dir, port, server: None };
        run(postgres
            .command(&program("initdb"))
            .args("--no-sync --auth=trust --no-locale -U cresset data".split(' ')));
        let certificate = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE \
            -keyout data/server.key -out data/server.crt";
        run(postgres.command(Path::new("openssl")).args(certificate.split_whitespace()));
        postgres.resume();
        postgres
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.dir.path());
        if geteuid().is_root() {
            command.uid(UNPRIVILEGED).gid(UNPRIVILEGED);
        }
        command
    }

    pub fn url(&self) -> String {
        format!("postgres://cresset@127.0.0.1:{}/postgres", self.port)
    }

    /// The server's self-signed certificate.
    pub fn ca_file(&self) -> PathBuf {
        self.dir.path().join("data/server.crt")
    }

    /// Runs SQL, and gives what psql prints for it.
    pub fn sql(&self, sql: &str) -> String {
        run(Command::new(program("psql")).args([&self.url(), "-XAtc", sql]))
    }

    /// Stops the server as a crash would.
    pub fn stop(&mut self) {
        if let Some(mut server) = self.server.take() {
            let _ = kill_process(Pid::from_child(&server), Signal::QUIT);
            let _ = server.wait();
        }
    }

    /// Starts a stopped server, and waits until it takes connections.
    pub fn resume(&mut self) {
        let (port, log) = (self.port.to_string(), self.dir.path().join("log"));
        let mut command = self.command(&program("postgres"));
        command.args(["-D", "data", "-h", "127.0.0.1", "-p", &port, "-k", "", "-c", "ssl=on"]);
        let server =
            self.server.insert(command.stderr(fs::File::create(&log).unwrap()).spawn().unwrap());
        let mut is_ready = Command::new(program("pg_isready"));
        is_ready.args(["-h", "127.0.0.1", "-p", &port, "-U", "cresset"]).stdout(Stdio::null());
        while !is_ready.status().unwrap().success() {
            assert!(
                server.try_wait().unwrap().is_none(),
                "PostgreSQL ended: {}",
                fs::read_to_string(&log).unwrap()
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}
