//! What a registry is built from.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cresset_pack::file::{self, PluginFile};

use crate::runtime::code::Bytes;
use crate::{Error, Policy, Worker};

/// The built-in plugins, the policy, and where and how components are compiled.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The plugins that come with the host.
    pub builtins: Vec<Builtin>,
    /// What the operator says about plugins.
    pub policy: Policy,
    /// The directory for machine code. Without one, each process compiles afresh.
    pub cache: Option<PathBuf>,
    /// What compiles installed plugins. Without one, this process does, unbounded.
    pub worker: Option<Worker>,
}

/// A plugin that comes with the host. It needs no signature, and has no other privilege.
#[derive(Clone)]
pub struct Builtin {
    pub(crate) name: String,
    pub(crate) digest: String,
    pub(crate) bytes: Bytes,
}

impl Options {
    /// Takes each embedded plugin's name, digest and bytes. `$CRESSET_BUILTIN_DIR`
    /// names a folder to use in their place, and `$CRESSET_CACHE` moves the cache.
    pub fn new(
        embedded: impl IntoIterator<Item = (&'static str, &'static str, &'static [u8])>,
    ) -> Result<Self, Error> {
        let variable = |name| std::env::var_os(name).filter(|v| !v.is_empty()).map(PathBuf::from);
        let builtin = |(name, digest, bytes): (&str, &str, _)| Builtin {
            name: name.to_owned(),
            digest: digest.to_owned(),
            bytes: Arc::new(Cow::Borrowed(bytes)),
        };
        let builtins = match variable("CRESSET_BUILTIN_DIR") {
            Some(folder) => Builtin::all_in(&folder)?,
            None => embedded.into_iter().map(builtin).collect(),
        };
        let cache =
            variable("CRESSET_CACHE").or_else(|| Some(dirs::cache_dir()?.join("cresset/code")));
        Ok(Self { builtins, cache, ..Self::default() })
    }
}

impl Builtin {
    /// A plugin file as a built-in. The name is for messages.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Self, Error> {
        let parsed =
            PluginFile::parse(&bytes).map_err(|e| Error::Invalid(format!("{name}: {e}")))?;
        let digest = parsed.digest();
        Ok(Self { name: name.to_owned(), digest, bytes: Arc::new(Cow::Owned(bytes)) })
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn all_in(folder: &Path) -> Result<Vec<Self>, Error> {
        let failed = |error| Error::host(&format!("read {}", folder.display()), error);
        let entries = std::fs::read_dir(folder).map_err(failed)?;
        let mut paths: Vec<_> =
            entries.map(|entry| Ok(entry?.path())).collect::<Result<_, _>>().map_err(failed)?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "wasm"));
        paths.sort();
        let load = |path: &PathBuf| {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            let bytes = file::read(path).map_err(|e| Error::host(&format!("read {name}"), e))?;
            Self::from_bytes(&name, bytes)
        };
        paths.iter().map(load).collect()
    }
}

impl std::fmt::Debug for Builtin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Builtin({}, {})", self.name, self.digest)
    }
}
