//! From a Rust crate to a plugin file: compile, wrap as a component, add the manifest.

mod descriptions;
mod toolchain;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use cresset_contract::Manifest;
use serde::Deserialize;

pub use toolchain::{RUST_VERSION, TARGET, Toolchain};

use crate::file;

/// Why a plugin could not be built.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The compiler is missing, and could not be installed.
    #[error(
        "plugins are built with Rust {RUST_VERSION} for {TARGET}, and neither rustup nor \
         micromamba could install it; set CRESSET_TOOLCHAIN to a folder that holds it"
    )]
    NoToolchain,
    /// `CRESSET_TOOLCHAIN` names the wrong folder.
    #[error("CRESSET_TOOLCHAIN is {}, which has no bin/cargo or no {TARGET} target", .0.display())]
    BadToolchain(PathBuf),
    /// The folder is not a project.
    #[error("{} has no Cargo.toml, app.py or app.js; `cresset plugin new` makes a project", .0.display())]
    NoProject(PathBuf),
    /// A program could not be started, or a file read.
    #[error("{}: {error}", path.display())]
    Io {
        /// The program or the file.
        path: PathBuf,
        /// The system's reason.
        error: io::Error,
    },
    /// Cargo failed, and has said why.
    #[error("cargo failed")]
    Cargo,
    /// Another language's tool failed, and has said why.
    #[error("{} failed", .0.display())]
    Tool(PathBuf),
    /// The build made no module, or several.
    #[error("expected one crate with `crate-type = [\"cdylib\"]`, and found {0}")]
    Modules(usize),
    /// The module does not fit the contract.
    #[error("the module cannot be made a component: {0}")]
    Component(String),
    /// What the SDK wrote into the module makes no manifest.
    #[error("{0}")]
    Manifest(String),
    /// The finished file is one that the host would refuse.
    #[error(transparent)]
    File(#[from] file::Error),
}

impl Error {
    pub(crate) fn io(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Io { path: path.as_ref().to_owned(), error }
    }
}

/// A finished plugin file.
#[derive(Debug, Clone)]
pub struct Plugin {
    /// Its manifest.
    pub manifest: Manifest,
    /// The component, with the manifest in it.
    pub bytes: Vec<u8>,
}

/// Builds the Cargo project in a folder. Cargo's messages go to standard error.
pub fn project(toolchain: &Toolchain, folder: &Path) -> Result<Plugin, Error> {
    let path = compile_to(toolchain.wasm_cargo(folder, "build")?)?;
    let module = fs::read(&path).map_err(Error::io(&path))?;
    package(&file::with_source(module, sources(&path, folder)?))
}

/// The local files that went into a module, by the list that Cargo leaves beside it, and what
/// stands for the rest: the compiler's version and the other crates' checksums.
fn sources(module: &Path, folder: &Path) -> Result<Vec<Vec<u8>>, Error> {
    let list = module.with_extension("d");
    let list = fs::read_to_string(&list).map_err(Error::io(&list))?.replace("\\ ", "\0");
    let files = list.split_whitespace().skip(1).map(|path| path.replace('\0', " "));
    let mut all = Vec::from_iter(files.filter_map(|path| fs::read(path).ok()));
    let lock = fs::read_to_string(folder.join("Cargo.lock")).unwrap_or_default();
    all.extend(
        lock.lines()
            .filter(|line| line.starts_with("checksum"))
            .chain([RUST_VERSION])
            .map(Vec::from),
    );
    Ok(all)
}

/// Runs a `cargo build` from [`Toolchain::wasm_cargo`], and gives the module that it made.
pub fn compile(cargo: Command) -> Result<Vec<u8>, Error> {
    let path = compile_to(cargo)?;
    fs::read(&path).map_err(Error::io(&path))
}

fn compile_to(mut cargo: Command) -> Result<PathBuf, Error> {
    #[derive(Deserialize)]
    struct Artifact {
        filenames: Vec<PathBuf>,
    }

    cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit());
    let output = cargo.output().map_err(Error::io(cargo.get_program()))?;
    if !output.status.success() {
        return Err(Error::Cargo);
    }
    let modules: Vec<_> = (output.stdout.split(|&byte| byte == b'\n'))
        .filter_map(|line| serde_json::from_slice::<Artifact>(line).ok())
        .flat_map(|artifact| artifact.filenames)
        .filter(|path| path.extension().is_some_and(|extension| extension == "wasm"))
        .collect();
    match modules.as_slice() {
        [module] => Ok(module.clone()),
        other => Err(Error::Modules(other.len())),
    }
}

/// Makes a plugin file of a module that was written with the SDK.
pub fn package(module: &[u8]) -> Result<Plugin, Error> {
    let (module, manifest) = descriptions::lift(module)?;
    let bytes = file::with_manifest(&component(&module)?, &manifest)?;
    Ok(Plugin { manifest, bytes })
}

/// Wraps a module that wit-bindgen has described, and adds no manifest.
pub fn component(module: &[u8]) -> Result<Vec<u8>, Error> {
    (wit_component::ComponentEncoder::default().validate(true).debug_names(false).module(module))
        .and_then(|mut encoder| encoder.encode())
        .map_err(|error| Error::Component(format!("{error:#}")))
}
