//! The copy of the sources that Cargo builds from.
//!
//! Cargo hashes the absolute path of a dependency outside the workspace into
//! what it makes. In the stage one workspace holds the SDK too, so the bytes do
//! not depend on where the repository is. It also holds only the crates that are
//! wanted, so a broken one stops no other.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cresset_pack::build::Toolchain;
use toml::Value;

use crate::sources::{self, Crate, Files};

/// The stage, which one process uses at a time.
pub struct Stage {
    pub toolchain: Toolchain,
    home: PathBuf,
    _lock: File,
}

impl Stage {
    pub fn open() -> Result<Self> {
        let home = sources::target().join("plugins");
        fs::create_dir_all(&home)?;
        let lock = File::create(home.join("lock"))?;
        lock.lock()?;
        Ok(Self { toolchain: Toolchain::find()?, home, _lock: lock })
    }

    fn folder(&self) -> PathBuf {
        self.home.join("stage")
    }

    /// Makes a workspace of one crate. Alone, it gets the same features of its
    /// dependencies whatever else is being built.
    pub fn set(&self, wanted: &Crate, files: &Files) -> Result<()> {
        let stage = self.folder();
        for manifest in files.keys().filter(|path| path.ends_with("Cargo.toml")) {
            self.prune(&stage.join(manifest.parent().unwrap_or(manifest)), files)?;
        }
        self.prune(&stage.join("wit"), files)?;
        for (path, content) in files {
            write_if_changed(&stage.join(path), content)?;
        }
        for name in ["plugins/Cargo.lock", "clippy.toml"].map(Path::new) {
            let copy = stage.join(name.file_name().unwrap_or_default());
            write_if_changed(&copy, &sources::read(name)?)?;
        }
        write_if_changed(&stage.join("Cargo.toml"), workspace(wanted)?.as_bytes())
    }

    /// Removes the copies of files that no longer exist.
    fn prune(&self, folder: &Path, files: &Files) -> Result<()> {
        for entry in fs::read_dir(folder).into_iter().flatten() {
            let path = entry?.path();
            if path.is_dir() {
                self.prune(&path, files)?;
            } else if !files.contains_key(path.strip_prefix(self.folder())?) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    /// A Cargo subcommand for WebAssembly.
    pub fn wasm_cargo(&self, subcommand: &str) -> Result<Command> {
        Ok(self.configure(self.toolchain.wasm_cargo(&self.folder(), subcommand)?))
    }

    /// A Cargo subcommand for this machine. Naming the target lets it share the
    /// procedural macros with the other builds.
    pub fn native_cargo(&self, subcommand: &str) -> Result<Command> {
        let mut cargo = self.toolchain.cargo(&self.folder());
        cargo.args([subcommand, "--release", "--target", &self.toolchain.fact("host")?]);
        Ok(self.configure(cargo))
    }

    fn configure(&self, mut cargo: Command) -> Command {
        cargo.arg("--quiet").env("CARGO_TARGET_DIR", self.home.join("target"));
        // An override that is meant for the host, to profile it say, would change the bytes.
        for (name, _) in env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"CARGO_PROFILE_") {
                cargo.env_remove(name);
            }
        }
        cargo
    }
}

/// The plugins' workspace as seen from the root, with one member.
fn workspace(member: &Crate) -> Result<String> {
    let mut manifest = sources::read_toml(Path::new("plugins/Cargo.toml"))?;
    let workspace = manifest.get_mut("workspace").and_then(Value::as_table_mut);
    let workspace = workspace.context("plugins/Cargo.toml has no [workspace]")?;
    let members = Value::from(vec![member.folder.display().to_string()]);
    workspace.insert("default-members".to_owned(), members.clone());
    workspace.insert("members".to_owned(), members);

    let dependencies = workspace.get_mut("dependencies").and_then(Value::as_table_mut);
    for (_, dependency) in dependencies.into_iter().flatten() {
        if let Some(Value::String(path)) = dependency.get_mut("path") {
            path.insert_str(0, "plugins/");
        }
    }
    Ok(manifest.to_string())
}

/// Replaces a file in one step, and leaves alone one that has this content
/// already, since Cargo goes by modification times.
pub fn write_if_changed(path: &Path, content: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    let draft = path.with_added_extension("new");
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(&draft, content))
        .and_then(|()| fs::rename(&draft, path))
        .with_context(|| format!("writing {}", path.display()))
}
