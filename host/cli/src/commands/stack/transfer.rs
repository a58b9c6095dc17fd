//! Moves stacks between orchestrators: export, abandon and adopt.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow};
use cresset_engine::Action;
use cresset_store::Draft;
use serde_json::Value;

use super::{Stack, apply, follow};
use crate::context::Context;
use crate::output::{self, Format};
use crate::prompt;

const MAX_FILE_BYTES: usize = 256 << 20;

#[derive(clap::Args)]
pub struct ExportArgs {
    /// The stack's name or id
    stack: String,
    /// Write to this file, which only you can read: an export holds the stack's secrets
    #[arg(long, value_name = "FILE")]
    output_file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct AbandonArgs {
    #[command(flatten)]
    export: ExportArgs,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

#[derive(clap::Args)]
pub struct AdoptArgs {
    /// A name for the stack
    name: String,
    /// What `export` or `abandon` printed
    #[arg(long, value_name = "FILE")]
    adopt_file: PathBuf,
    #[command(flatten)]
    settings: apply::Settings,
}

pub fn read_text(path: &Path) -> Result<String> {
    let text = cresset_text::read(path, MAX_FILE_BYTES);
    text.with_context(|| format!("cannot read {}", path.display()))
}

/// Writes a file that only its owner can read.
pub fn write_private(path: &Path, text: &str) -> std::io::Result<()> {
    // A device or a pipe is written to, and not replaced.
    if path.exists() && !path.is_file() {
        return std::fs::write(path, text);
    }
    let mut draft = Draft::new(&path.canonicalize().unwrap_or_else(|_| path.to_owned()))?;
    draft.write_all(text.as_bytes())?;
    draft.replace()
}

impl ExportArgs {
    async fn save(&self, stack: &Stack<'_>, context: &Context) -> Result<()> {
        let export: Value = stack.api.get(stack.route().push("export")).await?;
        let json = context.out.json(&export)?;
        match &self.output_file {
            Some(path) => write_private(path, &json)
                .with_context(|| format!("cannot write {}", path.display())),
            None if matches!(context.out.format, Format::Yaml | Format::Shell) => {
                context.out.document(&export)
            }
            None => output::print(json),
        }
    }
}

pub async fn export(args: ExportArgs, context: &Context) -> Result<()> {
    args.save(&Stack::find(context, &args.stack).await?, context).await
}

pub async fn abandon(AbandonArgs { export, yes }: AbandonArgs, context: &Context) -> Result<()> {
    let stack = Stack::find(context, &export.stack).await?;
    if !yes && prompt::is_possible() {
        prompt::confirm(&format!(
            "Forget stack {}, and leave its cloud objects unmanaged?",
            stack.name
        ))
        .await?;
    }
    // From before the export, so that the abandon is refused if the export misses anything.
    let cursor = stack.now().await?;
    // The export is the only record that will be left, so it must be safe first. Even a closed pipe is a failure.
    export
        .save(&stack, context)
        .await
        .map_err(|error| anyhow!("the stack was not abandoned: {error:#}"))?;
    stack.api.delete(stack.route().push("abandon").query("after", cursor)).await?;
    follow::until(&stack, cursor, Action::Delete, context).await
}

pub async fn adopt(args: AdoptArgs, context: &Context) -> Result<()> {
    let mut submission = args.settings.load(context).await?;
    submission.body["stack_name"] = args.name.into();
    submission.body["adopt_stack_data"] = read_text(&args.adopt_file)?.into();
    submission.begin(Action::Adopt, &args.settings.waiting, context).await
}
