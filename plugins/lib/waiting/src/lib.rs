//! The waits that the SDK would sit out in silence, each with a line of progress that tells the
//! user what is awaited.

use cresset_sdk::prelude::*;

/// How long a delete keeps trying while the answer is 409.
pub const DELETE_PATIENCE: Duration = Duration::from_secs(30);

/// Takes a lock on `id`, which users know as `what`.
pub fn turn(service: &str, id: &str, what: &str) -> Result<cloud::Lock> {
    context::progress(&format!("waiting for a turn at {what}"));
    let lock = cloud::lock(service, id)?;
    context::progress(&format!("working on {what}"));
    Ok(lock)
}

/// Shows the service's own words in a refusal that the action is waiting out.
pub fn show(refusal: &Error) {
    let message = refusal.message();
    let words = message.split_once(": ").map_or(message, |(_request, words)| words);
    context::progress(&format!("waiting: {words}"));
}

/// The request without the SDK's own retries of a 409, for use in [`outlast`].
pub fn once(request: Request) -> Request {
    request.retry_conflicts(Duration::ZERO)
}

/// Runs `send`, and again for this long while the answer is 409.
pub fn outlast<T>(patience: Duration, mut send: impl FnMut() -> Result<T>) -> Result<T> {
    let (mut shown, mut waited, mut attempt) = (None, Duration::ZERO, 0);
    loop {
        let refusal = match send() {
            Err(error) if error.status() == Some(409) && waited < patience => error,
            result => return result,
        };
        // The host limits an action's lines of progress.
        if shown.as_ref() != Some(&refusal) {
            show(shown.insert(refusal));
        }
        waited += cloud::pause(attempt)?;
        attempt += 1;
    }
}

/// Does what [`Request::remove`] does, and keeps trying for this long.
pub fn remove(request: Request, patience: Duration) -> Result<()> {
    let request = once(request);
    outlast(patience, || request.remove())
}

/// Does what [`Handle::delete`] does.
pub fn delete(object: &Handle) -> Result<()> {
    let request = once(object.request(Method::Delete, ""));
    outlast(DELETE_PATIENCE, || object.delete_with(&request))
}

/// Does what [`Kind::delete_owned`] does.
pub fn delete_owned(kind: &Kind) -> Result<()> {
    kind.owned().iter().rev().try_for_each(delete)
}

/// Like [`delete`], for an object that takes time to go.
pub fn see_off(object: &Handle) -> Result<()> {
    context::progress(&format!("waiting for {object} to be deleted"));
    delete(object)
}

/// Whether the stack is deleting the resource that owns this object, or is about to.
pub fn is_leaving(id: &str) -> bool {
    context::fact(&format!("is-leaving:{id}")) == true
}
