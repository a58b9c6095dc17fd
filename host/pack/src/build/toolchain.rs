//! Finds, or installs, the Rust that plugins are compiled with.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use super::Error;

/// One exact version, so that the same sources give the same bytes.
pub const RUST_VERSION: &str = "1.96.0";

/// What plugins are compiled for.
pub const TARGET: &str = "wasm32-unknown-unknown";

/// A quarter of the linker's default, and still room for the deepest JSON that
/// the SDK parses. An instance's stack counts against its tenant's memory.
const STACK_BYTES: usize = 256 << 10;

/// A folder with `bin/cargo`, `bin/rustc` and the standard library for [`TARGET`].
#[derive(Debug, Clone)]
pub struct Toolchain {
    root: PathBuf,
}

impl Toolchain {
    /// The one that `CRESSET_TOOLCHAIN` names, else the one in the user's cache
    /// folder, else rustup's. If there is none, rustup installs it, or where that
    /// cannot download, micromamba does.
    pub fn find() -> Result<Self, Error> {
        if let Some(root) = env::var_os("CRESSET_TOOLCHAIN").map(PathBuf::from) {
            return Self::at(&root).ok_or(Error::BadToolchain(root));
        }
        let cache = dirs::cache_dir().map(|dir| dir.join(format!("cresset/rust-{RUST_VERSION}")));
        (cache.as_deref().and_then(Self::at))
            .or_else(Self::of_rustup)
            .or_else(Self::install_with_rustup)
            .or_else(|| Self::install_with_micromamba(cache.as_deref()?))
            .ok_or(Error::NoToolchain)
    }

    fn at(root: &Path) -> Option<Self> {
        // Cargo runs in another folder.
        let toolchain = Self { root: std::path::absolute(root).ok()? };
        let has_target = root.join("lib/rustlib").join(TARGET).is_dir();
        (has_target && toolchain.program("cargo").is_file()).then_some(toolchain)
    }

    fn of_rustup() -> Option<Self> {
        let mut rustup = Command::new("rustup");
        rustup.args(["run", RUST_VERSION, "rustc", "--print", "sysroot"]);
        let output = rustup.env("RUSTUP_AUTO_INSTALL", "0").output().ok()?;
        let root = String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?;
        Self::at(Path::new(root.trim()))
    }

    fn install_with_rustup() -> Option<Self> {
        let mut rustup = Command::new("rustup");
        rustup.args(["toolchain", "install", RUST_VERSION, "--no-self-update"]);
        install(rustup.args(["--profile=minimal", "--component=clippy", "--target", TARGET]))?;
        Self::of_rustup()
    }

    fn install_with_micromamba(root: &Path) -> Option<Self> {
        let mut micromamba = Command::new("micromamba");
        micromamba.args(["create", "--yes", "--quiet", "--channel=conda-forge", "--prefix"]);
        micromamba.arg(root).arg(format!("rust={RUST_VERSION}"));
        install(micromamba.arg(format!("rust-std-{TARGET}={RUST_VERSION}")))?;
        Self::at(root)
    }

    fn program(&self, name: &str) -> PathBuf {
        self.root.join("bin").join(format!("{name}{EXE_SUFFIX}"))
    }

    /// This toolchain's Cargo, to be run in a folder.
    pub fn cargo(&self, folder: &Path) -> Command {
        let mut cargo = Command::new(self.program("cargo"));
        cargo.current_dir(folder);
        cargo.env("RUSTC", self.program("rustc")).env("RUSTDOC", self.program("rustdoc"));
        cargo.env("CARGO_INCREMENTAL", "0").env_remove("RUSTUP_TOOLCHAIN");
        cargo
    }

    /// A Cargo subcommand in the release profile for [`TARGET`], with flags that
    /// keep this machine's paths out of what it makes.
    pub fn wasm_cargo(&self, folder: &Path, subcommand: &str) -> Result<Command, Error> {
        let mut flags = vec![format!("-Clink-arg=-zstack-size={STACK_BYTES}")];
        let mut remap = |from: &Path, to: &str| {
            flags.push(format!("--remap-path-prefix={}={to}", from.display()));
        };
        // With rust-src installed, paths in the standard library become local ones.
        let sources = self.root.join("lib/rustlib/src/rust");
        if sources.is_dir() {
            remap(&sources, &format!("/rustc/{}", self.fact("commit-hash")?));
        }
        for registry in self.registries(folder)? {
            remap(&registry, "/registry");
        }

        // Cargo looks for a subcommand in rustup's folder first, so name this toolchain's.
        let external = self.program(&format!("cargo-{subcommand}"));
        let mut cargo = self.cargo(folder);
        if external.is_file() {
            let plain = std::mem::replace(&mut cargo, Command::new(external));
            let variables = plain.get_envs().filter_map(|(name, value)| Some((name, value?)));
            cargo.current_dir(folder).envs(variables).env("CARGO", plain.get_program());
        }
        cargo.args([subcommand, "--release", "--target", TARGET]);
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
        Ok(cargo)
    }

    /// The folders that hold downloaded crates. Their names depend on the mirror.
    fn registries(&self, folder: &Path) -> Result<Vec<PathBuf>, Error> {
        let mut fetch = self.cargo(folder);
        let fetched = fetch.args(["fetch", "--quiet", "--target", TARGET]).status();
        if !fetched.map_err(Error::io(fetch.get_program()))?.success() {
            return Err(Error::Cargo);
        }
        let home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(dirs::home_dir()?.join(".cargo"))).unwrap_or_default();
        let entries = fs::read_dir(home.join("registry/src")).into_iter().flatten().flatten();
        let mut registries: Vec<_> = entries.map(|entry| entry.path()).collect();
        registries.sort();
        Ok(registries)
    }

    /// A line of `rustc -vV`, such as `host`.
    pub fn fact(&self, name: &str) -> Result<String, Error> {
        let rustc = self.program("rustc");
        let output = Command::new(&rustc).arg("-vV").output().map_err(Error::io(&rustc))?;
        let text = String::from_utf8_lossy(&output.stdout);
        let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.map(str::to_owned).ok_or_else(|| Error::BadToolchain(self.root.clone()))
    }
}

/// Runs an installer, with all its output on standard error.
fn install(installer: &mut Command) -> Option<()> {
    installer.stdin(Stdio::null()).stdout(io::stderr()).status().ok()?.success().then_some(())
}
