//! `plugin new` and `plugin build`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use cresset_contract::{Export, Manifest, TypeManifest};
use cresset_pack::build::{self, Plugin, Toolchain};
use cresset_pack::{Language, file, language, scaffold};
use serde_json::json;

use super::{conclude, source};
use crate::context::Context;
use crate::output::{note, shell_word, warning};

#[derive(clap::Args)]
pub struct New {
    /// The plugin's name, and that of the folder to make: lower-case letters, digits, - and _
    name: String,
    /// What to write it in
    #[arg(long, value_enum, default_value = "rust")]
    language: Choice,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Choice {
    Rust,
    Python,
    Javascript,
}

#[derive(clap::Args)]
pub struct Build {
    /// The project's folder, where the plugin is written
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Package this component, built in another language, in place of a project
    #[arg(long, value_name = "FILE", requires = "manifest")]
    component: Option<PathBuf>,
    /// That component's manifest, in YAML or JSON
    #[arg(long, value_name = "FILE", requires = "component")]
    manifest: Option<PathBuf>,
    /// Write the plugin here [default: NAME.wasm in the folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn new(args: &New) -> Result<()> {
    let language = match args.language {
        Choice::Rust => Language::Rust,
        Choice::Python => Language::Python,
        Choice::Javascript => Language::Javascript,
    };
    scaffold::create(Path::new(&args.name), &args.name, language)?;
    let folder = shell_word(&args.name);
    note(format!(
        "Made {folder}. Next: cd {folder} && cresset plugin build && cresset plugin test"
    ));
    Ok(())
}

pub fn build(args: &Build, context: &Context) -> Result<()> {
    let Plugin { manifest, bytes } = match args.component.as_ref().zip(args.manifest.as_ref()) {
        Some((component, manifest)) => {
            let packaged = package(&source::read(component)?, source::read_yaml(manifest)?);
            packaged.with_context(|| format!("cannot package {}", component.display()))?
        }
        None => project(&args.folder)?,
    };
    // This also makes sure that the name is fit to be a file's.
    cresset_sandbox::check_manifest(&manifest)?;
    manifest.types.iter().flat_map(empty_promises).for_each(warning);
    let path = (args.output.clone())
        .unwrap_or_else(|| args.folder.join(format!("{}.wasm", manifest.name)));
    source::write(&path, &bytes)?;

    let types: Vec<_> = manifest.types.iter().map(|of| of.name.as_str()).collect();
    let size = bytes.len().div_ceil(1024);
    let line = format!("Built {} ({size} KiB): {}", path.display(), types.join(", "));
    conclude(context, &line, &json!({"file": path, "digest": file::digest(&bytes), "types": types}))
}

/// What a schema promises and no export can deliver. The host would go on without a word.
fn empty_promises(of: &TypeManifest) -> impl Iterator<Item = String> {
    let in_place = of.properties.iter().filter(|(_, it)| it.update_allowed);
    let in_place = in_place.filter(|_| !of.has(Export::Update)).map(|(name, _)| {
        format!("{name:?} is update_allowed, but with no `update` a change replaces the resource")
    });
    let live = of.attributes.iter().filter(|(_, it)| it.live && !of.has(Export::Attribute));
    let live = live
        .map(|(name, _)| format!("{name:?} is live, but with no `attribute` it is always null"));
    in_place.chain(live).map(|text| format!("{}: {text}", of.name))
}

fn project(folder: &Path) -> Result<Plugin> {
    let compile = match Language::of(folder)? {
        Language::Rust => return Ok(build::project(&Toolchain::find()?, folder)?),
        Language::Python => language::python,
        Language::Javascript => language::javascript,
    };
    let manifest = source::read_yaml(&folder.join("manifest.yaml"))?;
    package(&compile(folder)?, manifest)
}

fn package(component: &[u8], manifest: Manifest) -> Result<Plugin> {
    let bytes = file::with_manifest(component, &manifest)?;
    file::manifest(&bytes)?;
    Ok(Plugin { manifest, bytes })
}
