//! What a registry is built from.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use cresset_pack::file::PluginFile;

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
    /// No action will run, so a built-in plugin that the cache lacks is compiled in haste.
    pub is_hasty: bool,
}

/// A plugin that comes with the host. It needs no signature, and has no other privilege.
#[derive(Clone)]
pub struct Builtin {
    pub(crate) name: String,
    pub(crate) digest: String,
    pub(crate) manifest: Cow<'static, [u8]>,
    pub(crate) unpack: Unpack,
}

/// Gives a plugin's file, when it is first needed.
pub type Unpack = Arc<dyn Fn() -> std::io::Result<Vec<u8>> + Send + Sync>;

impl Options {
    /// Options with these built-in plugins.
    pub fn new(builtins: impl IntoIterator<Item = Builtin>) -> Self {
        Self { builtins: builtins.into_iter().collect(), ..Self::default() }
    }
}

impl Builtin {
    /// A plugin that is embedded in the program, by its name, its digest and its manifest.
    /// A test must check that manifest, since no start does.
    pub fn embedded(
        (name, digest, manifest): (&str, &str, &'static str),
        unpack: impl Fn() -> std::io::Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Self {
        let (name, digest, manifest) = (name.to_owned(), digest.to_owned(), manifest.as_bytes());
        Self { name, digest, manifest: manifest.into(), unpack: Arc::new(unpack) }
    }

    /// A plugin file as a built-in. The name is for messages.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Self, Error> {
        let parsed =
            PluginFile::parse(&bytes).map_err(|e| Error::Invalid(format!("{name}: {e}")))?;
        crate::check_manifest(&parsed.manifest)?;
        let digest = parsed.digest();
        let manifest = serde_json::json!(parsed.manifest).to_string().into_bytes().into();
        Ok(Self {
            name: name.to_owned(),
            digest,
            manifest,
            unpack: Arc::new(move || Ok(bytes.clone())),
        })
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl std::fmt::Debug for Builtin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Builtin({}, {})", self.name, self.digest)
    }
}
