//! Where plugins come from and go to: files, and OCI registries.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow};
use cresset_pack::file;
use cresset_pack::oci::{self, Access, Reference};
use cresset_sandbox::Report;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::conclude;
use crate::context::Context;
use crate::output::warning;

/// The most that is read of a manifest, a fixture or a key file.
const TEXT_BYTES: usize = file::MAX_MANIFEST_BYTES;

#[derive(clap::Args)]
pub struct RegistryFlags {
    /// Reach the registry without TLS. Its credentials come from CRESSET_REGISTRY_USER and
    /// CRESSET_REGISTRY_PASSWORD
    #[arg(long)]
    plain_http: bool,
}

#[derive(clap::Args)]
pub struct Push {
    /// The plugin's file
    file: PathBuf,
    /// Such as oci://registry.example.org/acme/dns [default tag: the plugin's version]
    reference: Reference,
    /// Replace what the tag holds, if that is another file
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    registry: RegistryFlags,
}

impl RegistryFlags {
    fn access(&self) -> Access {
        let variable = |name| std::env::var(name).ok();
        let credentials =
            variable("CRESSET_REGISTRY_USER").zip(variable("CRESSET_REGISTRY_PASSWORD"));
        Access { credentials, plain_http: self.plain_http }
    }

    /// The bytes of a file, or of an `oci://` reference.
    pub async fn fetch(&self, source: &str) -> Result<Vec<u8>> {
        if !source.starts_with(Reference::SCHEME) {
            return read(Path::new(source));
        }
        let reference: Reference = source.parse()?;
        let pulled = oci::pull(&reference, &self.access()).await;
        pulled.with_context(|| format!("cannot pull {reference}"))
    }
}

pub async fn push(args: Push, context: &Context) -> Result<()> {
    let bytes = read(&args.file)?;
    let report = Report::of_file(&bytes).with_context(|| args.file.display().to_string())?;
    if report.signer.is_none() {
        warning("the plugin is not signed, so it can be installed only with --dev");
    }
    let pushed = oci::push(&args.reference, &args.registry.access(), &bytes, args.overwrite).await;
    let pushed = pushed.with_context(|| format!("cannot push to {}", args.reference))?.to_string();
    conclude(context, &pushed, &json!({"reference": pushed}))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    file::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_text(path: &Path) -> Result<String> {
    cresset_text::read(path, TEXT_BYTES).with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_yaml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = read_text(path)?;
    serde_norway::from_str(&text).map_err(|error| {
        let line = error.location().map_or(1, |at| at.line());
        anyhow!("{}: {}", path.display(), cresset_text::with_cause(error, &text, line))
    })
}

/// Replaces a file in one step, so that a failure leaves the old one.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = path.with_added_extension("new");
    std::fs::File::create(&draft)
        .and_then(|mut file| file.write_all(bytes))
        .and_then(|()| std::fs::rename(&draft, path))
        .with_context(|| format!("cannot write {}", path.display()))
}
