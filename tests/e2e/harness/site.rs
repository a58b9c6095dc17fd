//! One test's world: a working directory, a home for Cresset's state, and a cloud.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use cresset_sim::{ANY_PORT, Account, DEMO, Running, Sim};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::cloud::{Cloud, Inventory};
use super::process::Args;
use super::{Outcome, Process, Server, Stack};

/// Serves the simulators of all tests.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Tests compare inventories, so they take turns on the lab.
static LAB: Mutex<()> = Mutex::new(());

/// The only variables that a command inherits.
const INHERITED: &[&str] = &["PATH", "CRESSET_LOG", "RUST_BACKTRACE", "LLVM_PROFILE_FILE"];

enum Target {
    Simulator(Sim, Running),
    Lab { _turn: MutexGuard<'static, ()> },
    InHome,
    Unconfigured,
}

pub struct Site {
    dir: TempDir,
    target: Target,
    cloud: OnceLock<Cloud>,
}

impl Site {
    /// A site with a simulator of its own, which outlives the commands and logs their requests.
    pub fn new() -> Self {
        let sim = Sim::in_memory();
        let running = RUNTIME.block_on(sim.serve(ANY_PORT)).unwrap();
        Self::on(Target::Simulator(sim, running))
    }

    /// Like [`Site::new`], for faults in which no request lands late: the host does not wait for one.
    pub fn without_grace() -> Self {
        let site = Self::new();
        site.configure("[engine]\ndoubt_grace_ms = 0");
        site
    }

    /// Like [`Site::new`], unless CRESSET_TEST_CLOUD is `lab`: then the cloud is the one that the
    /// `OS_*` variables name. It is for tests whose path has `any_cloud` in it.
    pub fn any_cloud() -> Self {
        match std::env::var("CRESSET_TEST_CLOUD").as_deref() {
            Ok("lab") => {
                Self::on(Target::Lab { _turn: LAB.lock().unwrap_or_else(PoisonError::into_inner) })
            }
            Ok(other) => panic!("CRESSET_TEST_CLOUD is {other:?}; it can only be \"lab\""),
            Err(_) => Self::new(),
        }
    }

    /// A site whose commands pass `--simulate`, and so use the simulator in their home.
    pub fn simulated() -> Self {
        Self::on(Target::InHome)
    }

    /// A site with no credentials, as a new user has it.
    pub fn without_credentials() -> Self {
        Self::on(Target::Unconfigured)
    }

    fn on(target: Target) -> Self {
        Self { dir: TempDir::new().unwrap(), target, cloud: OnceLock::new() }
    }

    pub fn is_lab(&self) -> bool {
        matches!(self.target, Target::Lab { .. })
    }

    /// The simulator of a site from [`Site::new`], for faults, settings and its log of requests.
    #[track_caller]
    pub fn sim(&self) -> &Sim {
        let Target::Simulator(sim, _) = &self.target else {
            panic!("this site has no simulator of its own")
        };
        sim
    }

    /// The `OS_*` variables of one of the simulator's accounts. The lab has one account for all.
    pub fn credentials(&self, account: &Account) -> Vec<(String, String)> {
        match &self.target {
            Target::Simulator(_, running) => running
                .env(account)
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
            Target::Lab { .. } => {
                assert!(
                    std::env::var("OS_AUTH_URL").is_ok(),
                    "first run: eval \"$(openstack-lab env)\""
                );
                std::env::vars().filter(|(name, _)| name.starts_with("OS_")).collect()
            }
            Target::InHome | Target::Unconfigured => Vec::new(),
        }
    }

    /// The cloud, as the user that commands run as.
    pub fn cloud(&self) -> &Cloud {
        self.cloud.get_or_init(|| self.cloud_as(&DEMO))
    }

    pub fn cloud_as(&self, account: &Account) -> Cloud {
        Cloud::sign_in(&self.credentials(account))
    }

    pub fn inventory(&self) -> Inventory {
        self.cloud().inventory()
    }

    /// A path in the directory in which commands run.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// The commands' CRESSET_HOME.
    pub fn home(&self) -> PathBuf {
        self.path("home")
    }

    /// Writes a file in the directory in which commands run.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    /// Writes the home's `config.toml`.
    pub fn configure(&self, toml: &str) {
        self.write("home/config.toml", toml);
    }

    /// The binary with this site's environment, to change further and start with [`Process::start`].
    pub fn command(&self, args: impl Args) -> Command {
        let shared_cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("code");
        let binary = std::env::var_os("CRESSET_TEST_BINARY");
        let mut command = Command::new(binary.unwrap_or(env!("CARGO_BIN_EXE_cresset").into()));
        command.args(matches!(self.target, Target::InHome).then_some("--simulate"));
        command.args(args.words()).current_dir(self.dir.path()).env_clear();
        command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command
            .env("HOME", self.dir.path())
            .env("CRESSET_HOME", self.home())
            .env("CRESSET_CACHE", shared_cache);
        command.envs(self.credentials(&DEMO));
        command
    }

    /// Starts `cresset` in the background.
    pub fn start(&self, args: impl Args) -> Process {
        Process::start(&mut self.command(args))
    }

    /// Runs `cresset` to its end.
    #[track_caller]
    pub fn run(&self, args: impl Args) -> Outcome {
        self.start(args).wait()
    }

    /// Runs `cresset` with some variables added or changed.
    #[track_caller]
    pub fn run_with(
        &self,
        variables: &[(impl AsRef<str>, impl AsRef<str>)],
        args: impl Args,
    ) -> Outcome {
        let variables = variables.iter().map(|(name, value)| (name.as_ref(), value.as_ref()));
        Process::start(self.command(args).envs(variables)).wait()
    }

    /// Commands for the stack of this name, which need not exist yet.
    pub fn stack(&self, name: &str) -> Stack<'_> {
        Stack::new(self, name)
    }

    /// Starts `cresset serve` on this site's home, with its `config.toml` if it has one.
    #[track_caller]
    pub fn serve(&self) -> Server<'_> {
        Server::start(self)
    }
}
