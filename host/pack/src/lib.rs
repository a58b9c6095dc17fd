//! Building, reading and signing plugin files.

pub mod build;
pub mod file;
#[cfg(feature = "oci")]
pub mod language;
pub mod oci;
pub mod scaffold;
pub mod sign;

pub use language::Language;
