//! The crates that are built for WebAssembly, and the files that each is made from.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use cresset_pack::build::RUST_VERSION;
use sha2::{Digest, Sha256};
use toml::{Table, Value};

/// Contents by path, relative to the repository.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

/// The endings of the names of what a build does not read.
const UNUSED: [&str; 6] = ["target", "Cargo.lock", "fixture.yaml", "fixtures", ".wasm", "~"];

/// Where a service's crate has its types, each as a file or a folder.
const TYPES: &str = "src/bin";

/// The root of the repository.
pub fn root() -> PathBuf {
    // Two clones can share a target folder, so where this was compiled is only the fallback.
    let xtask = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    normalise(&Path::new(&xtask).join(".."))
}

/// Cargo's build directory.
pub fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// What a crate is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A built-in plugin: one binary of its service's crate.
    Type,
    /// A component without a manifest, which the host's tests drive.
    Fixture,
    /// Code for the others, or an example. Nothing that it makes is committed.
    Library,
}

/// A crate that is built for WebAssembly.
#[derive(Debug)]
pub struct Crate {
    /// The name of its folder, or of a type's binary.
    pub name: String,
    /// Its folder, relative to the repository.
    pub folder: PathBuf,
    /// What it is for.
    pub role: Role,
}

impl Crate {
    /// Every such crate.
    pub fn all() -> Result<Vec<Self>> {
        let mut folders = vec![("sdk".into(), Role::Library), ("sdk/macros".into(), Role::Library)];
        let parents = [
            ("plugins/lib", Role::Library),
            ("plugins/types", Role::Type),
            ("examples", Role::Library),
            ("tests/plugins", Role::Fixture),
        ];
        for (parent, role) in parents.into_iter().filter(|it| root().join(it.0).is_dir()) {
            folders.extend(entries(Path::new(parent))?.into_iter().map(|folder| (folder, role)));
        }
        folders.retain(|(folder, _)| root().join(folder).join("Cargo.toml").is_file());
        let mut all = Vec::new();
        for (folder, role) in folders {
            let places = if role == Role::Type {
                entries(&folder.join(TYPES))?
            } else {
                vec![folder.clone()]
            };
            let name =
                |place: &PathBuf| place.file_stem().unwrap_or_default().display().to_string();
            all.extend(places.iter().map(|it| Self {
                name: name(it),
                folder: folder.clone(),
                role,
            }));
        }
        Ok(all)
    }

    /// What tells Cargo to build it, and not all that its package holds.
    pub fn targets(&self) -> Vec<&str> {
        if self.role == Role::Type { vec!["--bin", &self.name] } else { Vec::new() }
    }

    /// Where its component is committed, if it makes one.
    pub fn output(&self) -> Option<PathBuf> {
        let folder = match self.role {
            Role::Type => "host/builtin/components",
            Role::Fixture => "tests/plugins",
            Role::Library => return None,
        };
        Some(root().join(folder).join(format!("{}.wasm", self.name)))
    }

    /// Its files, those of the crates that it depends on by path, and the contract.
    pub fn files(&self) -> Result<Files> {
        let mut files = Files::new();
        read_tree(Path::new("wit"), &mut files)?;
        let shared = read_toml(Path::new("plugins/Cargo.toml"))?;
        let (mut pending, mut seen) = (vec![self.folder.clone()], BTreeSet::new());
        while let Some(folder) = pending.pop() {
            if seen.insert(folder.clone()) {
                read_tree(&folder, &mut files)?;
                pending.extend(path_dependencies(&folder, &shared)?);
            }
        }
        // A new type leaves the others of its service fresh.
        files.retain(|path, _| match path.strip_prefix(self.folder.join(TYPES)) {
            Ok(below) => {
                below.iter().next().is_some_and(|it| Path::new(it).with_extension("") == *self.name)
            }
            Err(_) => true,
        });
        Ok(files)
    }
}

/// The hash of all that a build from these files depends on.
pub fn hash(files: &Files) -> Result<String> {
    let mut hasher = Sha256::new();
    let mut add = |bytes: &[u8]| {
        hasher.update((bytes.len() as u64).to_le_bytes());
        hasher.update(bytes);
    };
    add(RUST_VERSION.as_bytes());
    add(&read(Path::new("plugins/Cargo.toml"))?);
    // Only crates from the registry count, so that a new plugin leaves the others fresh.
    let lock = read_toml(Path::new("plugins/Cargo.lock"))?;
    for package in lock.get("package").and_then(Value::as_array).into_iter().flatten() {
        if let Some(checksum) = package.get("checksum").and_then(Value::as_str) {
            add(checksum.as_bytes());
        }
    }
    for (path, content) in files {
        path.iter().for_each(|part| add(part.as_encoded_bytes()));
        add(content);
    }
    Ok(format!("sha256:{}\n", hex::encode(hasher.finalize())))
}

fn path_dependencies(folder: &Path, shared: &Table) -> Result<Vec<PathBuf>> {
    let manifest = read_toml(&folder.join("Cargo.toml"))?;
    let tables = ["dependencies", "dev-dependencies", "build-dependencies"];
    let dependencies = tables.iter().filter_map(|name| manifest.get(*name)?.as_table()).flatten();
    let paths = dependencies.filter_map(|(name, dependency)| {
        let (base, dependency) = match dependency.get("workspace") {
            Some(_) => {
                (Path::new("plugins"), shared.get("workspace")?.get("dependencies")?.get(name)?)
            }
            None => (folder, dependency),
        };
        Some(normalise(&base.join(dependency.get("path")?.as_str()?)))
    });
    Ok(paths.collect())
}

fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            Component::CurDir => {}
            other => normal.push(other),
        }
    }
    normal
}

/// A file of the repository.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(root().join(path)).with_context(|| format!("reading {}", path.display()))
}

/// A TOML file of the repository.
pub fn read_toml(path: &Path) -> Result<Table> {
    toml::from_slice(&read(path)?).with_context(|| format!("reading {}", path.display()))
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    let listing = fs::read_dir(root().join(folder));
    for entry in listing.with_context(|| format!("listing {}", folder.display()))? {
        paths.push(folder.join(entry?.file_name()));
    }
    paths.sort();
    Ok(paths)
}

/// Reads a folder's files, but not those that play no part in a build.
fn read_tree(folder: &Path, files: &mut Files) -> Result<()> {
    for path in entries(folder)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if UNUSED.iter().any(|ending| name.ends_with(ending)) || name.starts_with('.') {
            continue;
        }
        if root().join(&path).is_dir() {
            read_tree(&path, files)?;
        } else {
            files.insert(path.clone(), read(&path)?);
        }
    }
    Ok(())
}
