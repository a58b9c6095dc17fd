//! `cresset state`: upkeep of the store. All but `restore` are safe beside a running server.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use cresset_store::{Draft, Error, Report, Store};
use serde_json::Value;

use crate::client::Route;
use crate::context::Context;
use crate::exit::Usage;
use crate::local::{Upkeep, check_record};
use crate::output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write all the state, as it is at one instant, to a file. It stays encrypted
    Backup { file: PathBuf },
    /// Load a backup into an empty store, embedded or PostgreSQL
    Restore { file: PathBuf },
    /// Check that every record of the store, or of a backup, can be read
    Verify {
        /// A backup to check, in place of the store
        file: Option<PathBuf>,
    },
    /// Give back the space of what has been replaced or deleted
    Compact,
    /// Encrypt all the state with a new key
    RotateKey {
        /// Only add the key to the key file, to copy that to the other hosts first
        #[arg(long)]
        prepare: bool,
    },
}

pub async fn run(command: Command, context: &Context) -> Result<()> {
    if context.endpoint()?.is_some() {
        bail!(Usage(
            "`state` works on this machine's store: run it on the server, with no endpoint".into()
        ));
    }
    let (config, home) = (context.config()?.store, context.home_path()?);
    let key_file = home.join(&config.key_file);
    let ask = |upkeep| perform(upkeep, context);
    let report: Report = match command {
        Command::Backup { file } => {
            let copy: PathBuf = serde_json::from_value(ask(Upkeep::BackUp).await?)?;
            let delivered = deliver(&copy, &file, &key_file);
            fs::remove_file(&copy)?;
            delivered.with_context(|| format!("cannot write {}", file.display()))?;
            output::note(format_args!(
                "To restore it you also need {}. Keep the two apart.",
                key_file.display()
            ));
            // A backup is sound if it holds what the store holds, whether or not that decodes.
            cresset_store::verify_backup(&config, &home, &file, |_| Ok(())).await?
        }
        Command::Restore { file } => match cresset_store::restore(&config, &home, &file).await {
            Err(Error::Locked) => {
                bail!("the store is in use; stop the server or command that has it open")
            }
            other => other?,
        },
        Command::Verify { file: Some(file) } => {
            cresset_store::verify_backup(&config, &home, &file, check_record).await?
        }
        Command::Verify { file: None } => serde_json::from_value(ask(Upkeep::Verify).await?)?,
        Command::Compact => return context.out.record(&ask(Upkeep::Compact).await?),
        Command::RotateKey { prepare: false } => {
            serde_json::from_value(ask(Upkeep::RotateKey).await?)?
        }
        Command::RotateKey { prepare: true } => {
            let (key, file) = (output::plain(&ask(Upkeep::AddKey).await?), key_file.display());
            output::note(format_args!(
                "Added the key {key}. Copy {file} to every host, then run `state rotate-key`."
            ));
            return Ok(());
        }
    };
    context.out.record(&serde_json::to_value(&report)?)?;
    if report.unreadable > 0 {
        bail!("{} of {} records cannot be read", report.unreadable, report.records);
    }
    Ok(())
}

/// No engine is started for it, since the store may be too damaged for one.
async fn perform(upkeep: Upkeep, context: &Context) -> Result<Value> {
    if !context.has_local_state() {
        let home = context.home_path()?;
        bail!(
            "there is no store in {}; name the home with --home, or a file with --config",
            home.display()
        );
    }
    let home = context.home()?;
    let store = match Store::open(&context.config()?.store, &home).await {
        Err(Error::Locked) => {
            return context.api().await?.post(Route::of_holder("upkeep"), &upkeep).await;
        }
        store => store?,
    };
    let answer = upkeep.perform(&store, &home).await;
    store.close().await;
    answer
}

fn deliver(copy: &Path, file: &Path, key_file: &Path) -> Result<()> {
    if let Ok(existing) = file.canonicalize() {
        if key_file.canonicalize().is_ok_and(|key_file| key_file == existing) {
            bail!("it is the key file");
        } else if !existing.is_file() {
            bail!("it is not a regular file");
        }
    }
    let mut draft = Draft::new(file)?;
    std::io::copy(&mut File::open(copy)?, &mut draft)?;
    Ok(draft.replace()?)
}
