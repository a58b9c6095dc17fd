//! The built-in plugins, embedded.
//!
//! The components are committed, so that the host builds with no WebAssembly
//! toolchain. `cargo xtask plugins` rebuilds them from `plugins/`.

use std::io::Read as _;

/// What each component is packed against.
static REFERENCE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/reference"));

/// One built-in plugin file.
#[derive(Debug, Clone, Copy)]
pub struct Component {
    /// The plugin's name.
    pub name: &'static str,
    /// `sha256:` and the hash of the file in hex.
    pub digest: &'static str,
    /// Its manifest, as JSON.
    pub manifest: &'static str,
    packed: &'static [u8],
}

impl Component {
    /// The file: the component, with its manifest.
    pub fn unpack(&self) -> std::io::Result<Vec<u8>> {
        let mut file = Vec::new();
        zstd::Decoder::with_dictionary(self.packed, REFERENCE)?.read_to_end(&mut file)?;
        Ok(file)
    }
}

static COMPONENTS: &[Component] = include!(concat!(env!("OUT_DIR"), "/components.rs"));

/// Every built-in plugin.
pub fn components() -> &'static [Component] {
    COMPONENTS
}
