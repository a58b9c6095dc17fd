//! Protects a stack or some of its resources, and lifts that.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Engine;
use super::commands::Command;
use crate::caller::Caller;
use crate::error::{Entity, Error, Result};
use crate::records::{Author, StackRecord, within};
use crate::state::Context;
use crate::status::Action;
use crate::text::{hinted, shorten};

/// They are kept in the root stack's record. A holder's path covers any number of members.
const MOST_PATHS: usize = 1_000;

impl Engine {
    /// Protects the resources at some paths below a stack, or with none the stack itself.
    pub async fn protect(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        paths: Vec<String>,
    ) -> Result<()> {
        self.order(caller, stack, Command::Protect { paths, is_lifted: false }).await.map(drop)
    }

    /// Takes that back.
    pub async fn unprotect(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        paths: Vec<String>,
    ) -> Result<()> {
        self.order(caller, stack, Command::Protect { paths, is_lifted: true }).await.map(drop)
    }

    /// The protected paths below a stack, each with the time since when. The empty one says that
    /// the stack itself is, or one above it.
    pub async fn protection(&self, stack: &StackRecord) -> Result<BTreeMap<String, Timestamp>> {
        let root = self.stack_by_id(&stack.root_id).await?;
        let (all, own) = (root.map(|it| it.protected).unwrap_or_default(), stack.path().join("/"));
        let relative = |(path, since): (&String, &Timestamp)| {
            let rest = within(path, &own).or(within(&own, path).map(|_| ""))?;
            Some((rest.trim_start_matches('/').to_owned(), *since))
        };
        Ok(all.iter().filter_map(relative).collect())
    }
}

pub(super) async fn set(
    context: &Context,
    (paths, is_lifted): (Vec<String>, bool),
    author: Option<Author>,
) -> Result<()> {
    let too_many = || Error::OverLimit(format!("a stack may have {MOST_PATHS} protected paths"));
    let root = context.at_root().ok_or_else(|| Entity::Stack.missing(&context.tree.root_id))?;
    if paths.len() > MOST_PATHS {
        return Err(too_many());
    }
    let mut full =
        Vec::from_iter(paths.is_empty().then(|| context.stack.record().path().join("/")));
    for path in &paths {
        let whole = context.path_to(path).join("/");
        let is_known =
            is_lifted && !path.is_empty() && root.stack.record().protected.contains_key(&whole);
        if !is_known && context.find(path).await?.is_empty() {
            return Err(Entity::Resource.missing(&hinted(path)));
        }
        full.push(whole);
    }
    root.edit_stack(|stack, write| {
        if stack.status == Action::Delete.in_progress() {
            return Err(Error::InProgress { stack: stack.name.clone(), action: Action::Delete });
        }
        let mut changed = Vec::new();
        for path in &full {
            if stack.protected.contains_key(path) != is_lifted {
                continue;
            } else if is_lifted {
                stack.protected.remove(path);
            } else {
                stack.protected.insert(path.clone(), Timestamp::now());
            }
            changed.push(named(stack, path));
        }
        if is_lifted {
            full.iter().try_for_each(|path| check_uncovered(stack, path))?;
        } else if stack.protected.len() > MOST_PATHS {
            return Err(too_many());
        }
        if !changed.is_empty() {
            let verb = if is_lifted { "Unprotected" } else { "Protected" };
            write.author = author;
            let reason = shorten(format!("{verb} {}", changed.join(", ")));
            write.stack_event(&StackRecord { reason, ..stack.clone() });
        }
        Ok(())
    })
}

/// Refuses to say that a path is unprotected while one above it covers it.
fn check_uncovered(root: &StackRecord, path: &str) -> Result<()> {
    let Some(above) = root.protected.keys().find(|above| within(path, above).is_some()) else {
        return Ok(());
    };
    let above = named(root, above);
    Err(Error::Protected(format!("{path} is protected as a part of {above}: unprotect that.")))
}

fn named(root: &StackRecord, path: &str) -> String {
    if path.is_empty() { format!("stack {}", root.name) } else { path.to_owned() }
}

/// Why a root stack with protected paths can be neither deleted nor abandoned.
pub(super) fn of(root: &StackRecord) -> Error {
    let all = Vec::from_iter(root.protected.keys().map(|path| named(root, path)));
    let (are, them) = if all.len() == 1 { ("is", "it") } else { ("are", "them") };
    let all = shorten(all.join(", "));
    Error::Protected(format!("Nothing was changed: {all} {are} protected. Unprotect {them} first."))
}
