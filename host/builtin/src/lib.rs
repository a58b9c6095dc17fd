//! The built-in plugins, embedded.
//!
//! The components are committed, so that the host builds with no WebAssembly
//! toolchain. `cargo xtask plugins` rebuilds them from `plugins/`.

/// One built-in plugin file.
#[derive(Debug, Clone, Copy)]
pub struct Component {
    /// Its folder under `plugins/types`.
    pub name: &'static str,
    /// `sha256:` and the hash of `bytes` in hex.
    pub digest: &'static str,
    /// The component, with its manifest.
    pub bytes: &'static [u8],
}

static COMPONENTS: &[Component] = include!(concat!(env!("OUT_DIR"), "/components.rs"));

/// Every built-in plugin.
pub fn components() -> &'static [Component] {
    COMPONENTS
}
