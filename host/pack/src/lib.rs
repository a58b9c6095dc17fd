//! Building, reading and signing plugin files.

pub mod build;
pub mod file;
pub mod language;
#[cfg(feature = "oci")]
pub mod oci;
pub mod scaffold;
pub mod sign;

pub use language::Language;
