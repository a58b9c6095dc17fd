//! Unique names that an update can change. An object whose name another needs takes a spare one,
//! until its own update renames it, a rollback gives the name back, or it is deleted.

use serde_json::json;

use crate::cloud::Kind;
use crate::{Claim, Result, claims, context};

const HOLDER: &str = "#holder";
/// With its ending, a spare name fits in 64 characters.
const LONGEST_START: usize = 48;

/// The claims on the name that a key stands for. By the first, a resource that is renamed in the
/// template keeps its object. The second differs for each holder, who must therefore let go.
pub fn claims(key: &str) -> [Claim; 2] {
    [Claim::new(key, "").whole(), Claim::new(format!("{key}{HOLDER}"), context::resource_id())]
}

fn has_name(keys: &[String]) -> bool {
    keys.iter().any(|key| key.ends_with(HOLDER))
}

/// For `prepare_replace`: gives up the name, if that is what is asked for.
pub fn step_aside(kind: &Kind, name: &str) -> Result<()> {
    if !has_name(&claims::at_stake()) {
        return Ok(());
    }
    let start = String::from_iter(name.chars().take(LONGEST_START));
    let end = String::from_iter(context::resource_id().chars().rev().take(8));
    rename(kind, &format!("{start}-old-{end}"))
}

/// For `undo_replace`, and for an update that keeps the name: takes it back, if it was given up.
pub fn step_back(kind: &Kind, name: &str) -> Result<()> {
    let was_given_up = has_name(&claims::at_stake()) || has_name(&claims::yielded());
    if was_given_up { rename(kind, name) } else { Ok(()) }
}

fn rename(kind: &Kind, name: &str) -> Result<()> {
    for object in kind.owned() {
        if object.get()?.is_some_and(|body| body["name"] != name) {
            object.update(json!({"name": name}))?;
        }
    }
    Ok(())
}
