//! The `yaql` function.

use serde_json::Value;

use crate::Diagnostic;
use crate::function::{Context, Outcome};

pub(crate) fn check(_: &Value) -> Result<(), Diagnostic> {
    Ok(())
}

pub(crate) fn lint(_: &str) -> Option<Diagnostic> {
    None
}

pub(crate) fn run(_: &Value, _: &Context<'_>) -> Outcome {
    Err(Diagnostic::error("yaql is not supported"))
}
