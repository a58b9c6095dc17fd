//! `cresset credential`: what a project signs its requests to named endpoints with.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::Subcommand;
use cresset_cloud::{Credential, Secret};
use serde_json::Value;

use crate::client::Route;
use crate::context::Context;
use crate::{output, prompt};

#[derive(Subcommand)]
pub enum Command {
    /// Set the project's credential for an endpoint. The secret is asked for, or read from standard input
    Set(Set),
    /// List the endpoints, and whose credential the project uses at each
    List,
    /// Delete the project's credential for an endpoint
    Delete {
        /// The endpoint's name
        #[arg(value_name = "ENDPOINT")]
        name: String,
        /// Do it even if the project's objects at the endpoint cannot be found afterwards
        #[arg(long)]
        force: bool,
    },
}

#[derive(clap::Args)]
pub struct Set {
    /// The endpoint's name
    #[arg(value_name = "ENDPOINT")]
    name: String,
    /// The user's name for Basic, the client's id for OAuth2, or the access key's id for SigV4
    #[arg(long, value_name = "ID")]
    user: Option<String>,
    /// Read the secret from this file: a header's whole value, a password, or a secret key
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
    /// A file with the session token of temporary AWS keys
    #[arg(long, value_name = "FILE")]
    session_token_file: Option<PathBuf>,
    /// A PEM file with a client certificate, and its key unless --key gives that. A secret must then come from --secret-file
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// A PEM file with the certificate's key
    #[arg(long, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,
    /// Do it even if the project's objects at the endpoint cannot be found afterwards
    #[arg(long)]
    force: bool,
}

pub async fn run(command: Command, context: &Context) -> Result<()> {
    let (api, route) = (context.api().await?, Route::new("credentials"));
    match command {
        Command::List => show(&api.get(route).await?["credentials"], context),
        Command::Set(args) => {
            let mut answer = api
                .put(route.push(&args.name).query("force", args.force), &args.credential()?)
                .await?;
            show(&Value::from([answer["credential"].take()]), context)
        }
        Command::Delete { name, force } => {
            api.delete(route.push(&name).query("force", force)).await?;
            output::note(format!("Deleted the project's credential for {name}."));
            Ok(())
        }
    }
}

fn show(credentials: &Value, context: &Context) -> Result<()> {
    let columns = [
        ("ENDPOINT", "endpoint"),
        ("AUTH", "auth"),
        ("CREDENTIAL", "credential"),
        ("SET BY", "set_by"),
        ("SET AT", "set_at"),
    ];
    context.out.list(&columns, credentials.as_array().map_or(&[], Vec::as_slice))
}

impl Set {
    fn credential(&self) -> Result<Credential> {
        let read = |path: &Option<PathBuf>| path.as_deref().map(read_file).transpose();
        let secret = match (read(&self.secret_file)?, &self.certificate) {
            (None, None) => Some(ask()?),
            (given, _) => given,
        };
        let key = read(&self.key)?.unwrap_or_default();
        let trimmed = |text: String| Secret::new(text.trim());
        Ok(Credential {
            user: self.user.clone(),
            secret: secret.map(trimmed),
            session_token: read(&self.session_token_file)?.map(trimmed),
            certificate: read(&self.certificate)?.map(|pem| trimmed(format!("{pem}\n{key}"))),
        })
    }
}

fn read_file(path: &Path) -> Result<String> {
    cresset_text::read(path, cresset_text::SETTINGS_BYTES)
        .with_context(|| format!("cannot read {}", path.display()))
}

/// A secret on the command line would show in the shell's history, and to other users.
fn ask() -> Result<String> {
    if prompt::is_possible() {
        return Ok(rpassword::prompt_password("Secret: ")?);
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(cresset_text::SETTINGS_BYTES as u64).read_to_end(&mut bytes)?;
    cresset_text::decode(&bytes).context("cannot read the secret from standard input")
}
