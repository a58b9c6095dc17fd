//! The languages that a project can be written in, and the tools for those other than Rust.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::build::Error;

/// What a plugin's project is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Language {
    Rust,
    Python,
    Javascript,
}

impl Language {
    /// That of the project in a folder, by its main file.
    pub fn of(folder: &Path) -> Result<Self, Error> {
        let signs =
            [("Cargo.toml", Self::Rust), ("app.py", Self::Python), ("app.js", Self::Javascript)];
        let found = signs.into_iter().find(|(file, _)| folder.join(file).is_file());
        found.map(|(_, language)| language).ok_or_else(|| Error::NoProject(folder.to_owned()))
    }
}

/// Builds the component of a Python project. Its tools are installed in the folder first.
pub fn python(folder: &Path) -> Result<Vec<u8>, Error> {
    let tools = std::path::absolute(folder).map_err(Error::io(folder))?.join(".venv/bin");
    if !tools.join("pip").is_file() {
        run(folder, Command::new("python3").args(["-m", "venv", ".venv"]))?;
    }
    run(
        folder,
        Command::new(tools.join("pip")).args(["install", "--quiet", "-r", "requirements.txt"]),
    )?;
    let arguments =
        ["--quiet", "--wit-path", "wit", "--world", "app", "componentize", "app", "--output"];
    output_of(folder, Command::new(tools.join("componentize-py")).args(arguments))
}

/// The same for JavaScript.
pub fn javascript(folder: &Path) -> Result<Vec<u8>, Error> {
    const SCRIPT: &str = "
        import { writeFileSync } from 'node:fs';
        import { componentize } from '@bytecodealliance/componentize-js';
        const options = { sourcePath: 'app.js', witPath: 'wit', worldName: 'app' };
        const built = await componentize({ ...options, disableFeatures: ['http', 'fetch-event'] });
        writeFileSync(process.argv[1], built.component);";
    run(
        folder,
        Command::new("npm").args(["install", "--no-audit", "--no-fund", "--loglevel=error"]),
    )?;
    output_of(folder, Command::new("node").args(["--input-type=module", "--eval", SCRIPT]))
}

/// Runs a command whose last argument is to be the file that it writes.
fn output_of(folder: &Path, command: &mut Command) -> Result<Vec<u8>, Error> {
    let scratch = tempfile::tempdir().map_err(Error::io(std::env::temp_dir()))?;
    let file = scratch.path().join("app.wasm");
    run(folder, command.arg(&file))?;
    let component = fs::read(&file).map_err(Error::io(&file))?;
    Ok(crate::file::with_source(component, sources(folder).map_err(Error::io(folder))?))
}

/// A project's code and its lists of dependencies, without what is installed or built.
fn sources(folder: &Path) -> std::io::Result<Vec<Vec<u8>>> {
    let mut all = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type()?.is_dir() && !name.starts_with('.') && name != "node_modules" {
            all.extend(sources(&entry.path())?);
        } else if [".py", ".js", ".mjs", ".wit", ".txt", ".json"]
            .iter()
            .any(|it| name.ends_with(it))
        {
            all.push(fs::read(entry.path())?);
        }
    }
    Ok(all)
}

fn run(folder: &Path, command: &mut Command) -> Result<(), Error> {
    let program = command.get_program().to_owned();
    // Standard output is for the result.
    let status = command.current_dir(folder).stdout(std::io::stderr()).status();
    match status.map_err(Error::io(&program))?.success() {
        true => Ok(()),
        false => Err(Error::Tool(program.into())),
    }
}
