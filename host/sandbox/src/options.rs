//! What a registry is built from.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use cresset_pack::file::PluginFile;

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
    /// Takes each embedded plugin's name, digest and bytes.
    pub fn new(
        embedded: impl IntoIterator<Item = (&'static str, &'static str, &'static [u8])>,
    ) -> Self {
        let builtin = |(name, digest, bytes): (&str, &str, _)| Builtin {
            name: name.to_owned(),
            digest: digest.to_owned(),
            bytes: Arc::new(Cow::Borrowed(bytes)),
        };
        Self { builtins: embedded.into_iter().map(builtin).collect(), ..Self::default() }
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
}

impl std::fmt::Debug for Builtin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Builtin({}, {})", self.name, self.digest)
    }
}
