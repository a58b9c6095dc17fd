//! For what cannot carry a marker, such as a router's interface. If a create
//! stops while its request is in doubt, the delete must still undo it.

use cresset_sdk::prelude::*;

const KEY: &str = "attempt";

/// Runs a request, having noted what it aims at. The note is dropped if the
/// service refuses, since whatever is there then is someone else's.
pub fn make<T>(aim: impl Into<Value>, request: impl FnOnce() -> Result<T>) -> Result<T> {
    note(aim)?;
    let outcome = request();
    if outcome.as_ref().is_err_and(|error| error.status().is_some()) {
        note(Value::Null)?;
    }
    outcome
}

/// Notes what a request aims at.
pub fn note(aim: impl Into<Value>) -> Result<()> {
    context::set_data(KEY, aim)
}

/// What was last noted.
pub fn aim<T: Property>() -> Result<Option<T>> {
    context::data(KEY)
}

/// The physical id, or else the one that a create in doubt aimed at.
pub fn physical_id() -> Result<Option<String>> {
    context::physical_id().map_or_else(aim, |id| Ok(Some(id)))
}
