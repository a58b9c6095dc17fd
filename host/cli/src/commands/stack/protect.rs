//! `stack protect` and `stack unprotect`.

use anyhow::Result;
use serde_json::{Value, json};

use super::target::field;
use super::{Stack, follow};
use crate::context::Context;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The stack's name or id
    stack: String,
    /// Only these resources, with all that they hold. Use / for nested ones
    #[arg(value_name = "RESOURCE")]
    resources: Vec<String>,
}

#[derive(clap::Args)]
pub struct ProtectArgs {
    #[command(flatten)]
    args: Args,
    /// Only list what is protected
    #[arg(long, conflicts_with = "resources")]
    list: bool,
}

pub async fn protect(ProtectArgs { args, list }: ProtectArgs, context: &Context) -> Result<()> {
    if !list {
        return set("protect", args, context).await;
    }
    let stack = Stack::find(context, &args.stack).await?;
    print(stack.api.get(stack.route().push("protection")).await?, context)
}

/// Sends `protect` or `unprotect`, and prints what is protected now.
pub async fn set(verb: &str, args: Args, context: &Context) -> Result<()> {
    let stack = Stack::find(context, &args.stack).await?;
    let body = json!({"resources": args.resources});
    print(stack.api.post(stack.route().push(verb), &body).await?, context)?;
    follow::mention_unfinished(&stack).await
}

fn print(mut answer: Value, context: &Context) -> Result<()> {
    let mut all: Vec<Value> = field(&mut answer, "protected")?;
    if context.out.is_for_people() {
        if all.is_empty() {
            return output::print("Nothing is protected.\n");
        }
        let own = all.iter_mut().filter(|row| row["resource"].is_null());
        own.for_each(|row| row["resource"] = "(the whole stack)".into());
    }
    context.out.list(&[("Protected", "resource"), ("Since", "since")], &all)
}
