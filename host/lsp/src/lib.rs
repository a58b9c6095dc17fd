//! A language server for templates and environments, and a JSON Schema for editors without one.
//!
//! `repair` reads a file that does not parse yet. `slot` says what may stand at each place of its
//! tree, and `meaning` what a word there names. Completion, hovers and navigation all ask those two.
//! The findings are those of `cresset validate`, which the program supplies as a [`Checker`].

mod completion;
mod diagnostics;
mod document;
mod fixes;
mod hover;
mod json_schema;
mod lines;
mod meaning;
mod navigation;
mod outline;
mod rename;
mod repair;
mod scope;
mod server;
mod slot;
mod workspace;

pub use diagnostics::{Checker, Draft};
pub use json_schema::json_schema;
pub use scope::Types;
pub use server::serve;
