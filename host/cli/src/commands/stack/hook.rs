//! `stack hook`, and the flags that set hooks.

use anyhow::{Context as _, Result, bail};
use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::{Stack, follow};
use crate::context::Context;
use crate::output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the resources that are paused at a hook, at any depth
    #[command(visible_alias = "list")]
    Poll {
        /// The stack's name or id
        stack: String,
        /// Only look this deep into nested stacks
        #[arg(long, value_name = "DEPTH")]
        nested_depth: Option<usize>,
    },
    /// Let paused resources go on
    Clear {
        /// The stack's name or id
        stack: String,
        /// Their names. Use / for nested ones, * for any characters and ? for one
        #[arg(required = true, value_name = "RESOURCE")]
        resources: Vec<String>,
        #[command(flatten)]
        kinds: Kinds,
    },
}

#[derive(clap::Args)]
#[command(next_help_heading = "Clear only these kinds")]
pub struct Kinds {
    #[arg(long)]
    pre_create: bool,
    #[arg(long)]
    pre_update: bool,
    #[arg(long)]
    pre_delete: bool,
    #[arg(long)]
    post_create: bool,
    #[arg(long)]
    post_update: bool,
    #[arg(long)]
    post_delete: bool,
}

impl Kinds {
    fn include(&self, hook: &str) -> bool {
        let kinds = [
            ("pre-create", self.pre_create),
            ("pre-update", self.pre_update),
            ("pre-delete", self.pre_delete),
            ("post-create", self.post_create),
            ("post-update", self.post_update),
            ("post-delete", self.post_delete),
        ];
        kinds.iter().all(|(_, given)| !given) || kinds.contains(&(hook, true))
    }
}

/// Adds a hook on each resource to the environment of a request's body.
pub fn set(body: &mut Value, hook: &str, resources: &[String]) -> Result<()> {
    for resource in resources {
        let clash = || {
            format!(
                "cannot set a hook on {resource:?}: the resource_registry has something else there"
            )
        };
        let mut keys = ["environment", "resource_registry", "resources"]
            .into_iter()
            .chain(resource.split('/'));
        let entry = keys.try_fold(&mut *body, |node, key| {
            Some(node.as_object_mut()?.entry(key).or_insert(Map::new().into()))
        });
        let hooks = entry
            .and_then(Value::as_object_mut)
            .with_context(clash)?
            .entry("hooks")
            .or_insert(json!([]));
        match hooks {
            Value::Array(hooks) => hooks.push(hook.into()),
            single => *single = json!([single.take(), hook]),
        }
    }
    Ok(())
}

/// The hook that an event's reason is about, and whether it pauses there. Heat's clients read the same words.
fn parse(reason: &str) -> Option<(&str, bool)> {
    let (before, hook) = reason.strip_suffix(" is cleared")?.split_once("Hook ")?;
    Some((hook, before.contains("paused until")))
}

pub fn is_about_a_hook(reason: &str) -> bool {
    parse(reason).is_some()
}

/// The path and hook of each resource that the latest operation has paused at.
async fn pending(stack: &Stack<'_>) -> Result<IndexSet<(Vec<String>, String)>> {
    let (mut pending, mut cursor) = (IndexSet::new(), None);
    loop {
        let watch = stack.watch(cursor, 0).await?;
        for event in &watch.events {
            match parse(&event.resource_status_reason) {
                Some((hook, true)) => pending.insert((event.path.clone(), hook.to_owned())),
                Some((hook, false)) => pending.swap_remove(&(event.path.clone(), hook.to_owned())),
                None => false,
            };
        }
        if !watch.more {
            return Ok(if watch.finished { IndexSet::new() } else { pending });
        }
        cursor = Some(watch.cursor);
    }
}

pub async fn run(command: Command, context: &Context) -> Result<()> {
    let (Command::Poll { stack, .. } | Command::Clear { stack, .. }) = &command;
    let stack = Stack::find(context, stack).await?;
    let mut pending = pending(&stack).await?;
    if let Command::Poll { nested_depth: Some(depth), .. } = command {
        pending.retain(|(path, _)| path.len().saturating_sub(1) <= depth);
    }
    let Command::Clear { resources, kinds, .. } = command else {
        let rows =
            pending.iter().map(|(path, hook)| json!({"resource": path.join("/"), "hook": hook}));
        return context
            .out
            .list(&[("Resource", "resource"), ("Hook", "hook")], &Vec::from_iter(rows));
    };
    let mut chosen = IndexSet::new();
    for resource in &resources {
        let pattern = regex::escape(resource).replace(r"\*", "[^/]*").replace(r"\?", "[^/]");
        let pattern = regex::Regex::new(&format!("^{pattern}$"))?;
        let matching = pending
            .iter()
            .filter(|(path, hook)| kinds.include(hook) && pattern.is_match(&path.join("/")));
        match Vec::from_iter(matching) {
            none if none.is_empty() => {
                bail!("no resource {resource:?} is paused at such a hook; see `stack hook poll`")
            }
            some => chosen.extend(some),
        }
    }
    for (path, hook) in chosen {
        let Some((name, parents)) = path.split_last() else { continue };
        let route = stack.descend(parents).await?.resource(name).push("signal");
        stack.api.post(route, &json!({"unset_hook": hook})).await?;
        output::note(format_args!("Cleared {hook} on {}.", path.join("/")));
    }
    follow::mention_unfinished(&stack).await
}
