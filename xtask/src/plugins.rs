//! `cargo xtask plugins`: builds, checks, lints and tests what is compiled to WebAssembly.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use cresset_pack::build;

use crate::sources::{self, Crate, Files, Role};
use crate::stage::{Stage, write_if_changed};

#[derive(clap::Args)]
pub struct Options {
    /// Built-in plugins such as neutron-net, folders under plugins/lib, or `sdk` [default: all]
    names: Vec<String>,
    /// Write nothing, and fail if a committed component differs from a fresh build
    #[arg(long)]
    check: bool,
    /// Check about one component in eight, chosen by the hash of its sources
    #[arg(long, requires = "check")]
    sample: bool,
    /// Run clippy first
    #[arg(long)]
    lint: bool,
    /// Run the unit tests and the examples in the documentation first
    #[arg(long)]
    test: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let mut crates = Crate::all()?;
    for name in &options.names {
        ensure!(crates.iter().any(|it| it.name == *name), "there is no crate named {name}");
    }
    crates.retain(|it| options.names.is_empty() || options.names.contains(&it.name));

    let stage = Stage::open()?;
    update_lock_file(&stage, options)?;
    if options.lint && options.names.is_empty() {
        lint_all_types(&stage)?;
    }
    if options.names.is_empty() && !(options.check || options.lint || options.test) {
        crates.retain(is_stale);
    }
    let mut failed = Vec::new();
    for each in &crates {
        if let Err(error) = process(&stage, each, options) {
            eprintln!("{}: {error:#}", each.name);
            failed.push(each.name.as_str());
        }
    }
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}

/// Whether its committed component was built from other sources than it has now.
fn is_stale(each: &Crate) -> bool {
    each.output().is_some_and(|output| {
        let recorded = fs::read_to_string(output.with_extension("source")).ok();
        let hash = each.files().and_then(|files| sources::hash(&files)).ok();
        !output.is_file() || hash.is_none() || recorded != hash
    })
}

fn update_lock_file(stage: &Stage, options: &Options) -> Result<()> {
    let mut cargo = stage.toolchain.cargo(&sources::root().join("plugins"));
    cargo.args(["metadata", "--quiet", "--format-version=1", "--filter-platform", build::TARGET]);
    cargo.args(options.check.then_some("--locked")).stdout(Stdio::null());
    if options.names.is_empty() {
        return execute(&mut cargo);
    }
    // A fault in a crate that was not asked for is no reason to stop.
    cargo.stderr(Stdio::null()).status()?;
    Ok(())
}

/// One run for all is many times quicker than one for each. It leaves out their tests.
fn lint_all_types(stage: &Stage) -> Result<()> {
    let mut cargo = stage.toolchain.wasm_cargo(&sources::root().join("plugins"), "clippy")?;
    cargo.env("CARGO_TARGET_DIR", sources::target().join("plugins/lint"));
    execute(cargo.args(["--quiet", "--workspace", "--bins", "--lib", "--", "--deny=warnings"]))
}

fn process(stage: &Stage, each: &Crate, options: &Options) -> Result<()> {
    let files = each.files()?;
    stage.set(each, &files)?;
    let is_tested = has_tests(each, &files);
    let is_linted = options.names.is_empty() && each.folder.starts_with("plugins") && !is_tested;
    if options.lint && !is_linted {
        execute(stage.wasm_cargo("clippy")?.args(["--all-targets", "--", "--deny=warnings"]))?;
    }
    if options.test && is_tested {
        execute(stage.native_cargo("test")?.args(each.targets()))?;
    }
    let hash = sources::hash(&files)?;
    let is_chosen = !options.sample || hash.trim_end().ends_with(['0', '1']);
    let Some(output) = each.output().filter(|_| is_chosen) else { return Ok(()) };

    let module = build::compile(stage.wasm_cargo("build")?)?;
    let bytes = match each.role {
        Role::Fixture => build::component(&module)?,
        _ => build::package(&module)?.bytes,
    };
    eprintln!("{}: {} KiB", each.name, bytes.len().div_ceil(1024));
    for (path, content) in [(output.with_extension("source"), hash.into_bytes()), (output, bytes)] {
        if options.check {
            let is_same = fs::read(&path).is_ok_and(|committed| committed == content);
            ensure!(is_same, "{} is stale: run `cargo xtask plugins`", path.display());
        } else {
            write_if_changed(&path, &content)?;
        }
    }
    Ok(())
}

/// Saves a native build of each crate that has nothing to run.
fn has_tests(each: &Crate, files: &Files) -> bool {
    let own = files.iter().filter(|(path, _)| path.starts_with(&each.folder));
    own.map(|(_, content)| String::from_utf8_lossy(content))
        .any(|text| text.contains("#[test]") || text.contains("```"))
}

fn execute(cargo: &mut Command) -> Result<()> {
    ensure!(cargo.status()?.success(), "cargo failed");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn committed_components_match_their_sources() {
        let stale = Crate::all().unwrap().into_iter().filter(is_stale);
        let names: Vec<_> = stale.map(|each| each.name).collect();
        assert!(names.is_empty(), "stale: run `cargo xtask plugins {}`", names.join(" "));
    }

    #[test]
    fn no_component_is_embedded_without_its_sources() {
        let outputs: Vec<_> = Crate::all().unwrap().iter().filter_map(Crate::output).collect();
        for entry in fs::read_dir(sources::root().join("host/builtin/components")).unwrap() {
            let path = entry.unwrap().path();
            let is_component = path.extension().is_some_and(|extension| extension == "wasm");
            assert!(!is_component || outputs.contains(&path), "{} has no crate", path.display());
        }
    }
}
