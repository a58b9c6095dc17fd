//! A new plugin project, with its own copy of the SDK and the contract.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Language;

macro_rules! files {
    ($($name:literal from $template:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../template/", $template)))),*]
    };
}

/// A project's own files. `{{name}}` and `{{type}}` are filled in.
type Template = &'static [(&'static str, &'static str)];

const COMMON: Template = files!["fixture.yaml" from "fixture.yaml", "stack.yaml" from "stack.yaml"];
const RUST: Template =
    files!["Cargo.toml" from "rust/Cargo.toml.in", "src/lib.rs" from "rust/lib.rs"];
const NOT_RUST: Template =
    files!["manifest.yaml" from "manifest.yaml", "wit/app.wit" from "app.wit"];
const PYTHON: Template = files![
    "app.py" from "python/app.py",
    "cresset_sdk.py" from "python/cresset_sdk.py",
    "requirements.txt" from "python/requirements.txt",
];
const JAVASCRIPT: Template = files![
    "app.js" from "javascript/app.js",
    "cresset-sdk.js" from "javascript/cresset-sdk.js",
    "package.json" from "javascript/package.json",
];

/// The SDK and the contract, by their paths in the repository.
const SUPPLIED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/supplied.rs"));

/// Cargo's limit on a published crate's name.
const LONGEST_NAME: usize = 64;

/// What may stand between the words of a name.
const JOINERS: [char; 2] = ['-', '_'];

/// Names that would clash with the SDK, or with a folder that Cargo makes.
const TAKEN: [&str; 6] =
    ["cresset-sdk", "cresset-sdk-macros", "build", "deps", "examples", "incremental"];

/// Why no project was made.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The name cannot be a plugin's.
    #[error(
        "{0:?} is not a plugin name: use up to {LONGEST_NAME} lower-case letters, digits and \
         single hyphens or underscores, starting with a letter, as in \"acme-disk\""
    )]
    Name(String),
    /// Cargo or the SDK uses the name.
    #[error("the name {0:?} is taken by Cargo or the SDK; choose another")]
    Taken(String),
    /// Something is in the way.
    #[error("{} exists already, and is not an empty folder", .0.display())]
    Exists(PathBuf),
    /// A file could not be written.
    #[error("cannot write {}: {error}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        error: io::Error,
    },
}

/// Writes a project for the named plugin into a folder that is new or empty.
pub fn create(folder: &Path, name: &str, language: Language) -> Result<(), Error> {
    let type_name = type_name(name)?;
    if folder.exists() && !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Error::Exists(folder.to_owned()));
    }
    let (own, built) = match language {
        Language::Rust => ([RUST, &[]], "/target\n"),
        Language::Python => ([PYTHON, NOT_RUST], "/.venv\n/__pycache__\n"),
        Language::Javascript => ([JAVASCRIPT, NOT_RUST], "/node_modules\n"),
    };
    write(folder.join(".gitignore"), &format!("{built}/*.wasm\n/*.key\n"))?;
    for (path, text) in own.into_iter().chain([COMMON]).flatten() {
        write(folder.join(path), &text.replace("{{name}}", name).replace("{{type}}", &type_name))?;
    }
    for (path, text) in SUPPLIED {
        match (language, path.strip_prefix("wit/")) {
            (Language::Rust, _) => write(folder.join("cresset").join(path), text)?,
            (_, Some(file)) => write(folder.join("wit/deps/cresset").join(file), text)?,
            (_, None) => {}
        }
    }
    Ok(())
}

/// `Acme::Disk` for `acme-disk`, and `My::Disk` for `disk`.
fn type_name(name: &str) -> Result<String, Error> {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
    };
    let starts_well = name.starts_with(|first: char| first.is_ascii_lowercase());
    if name.len() > LONGEST_NAME || !starts_well || !name.split(JOINERS).all(is_word) {
        return Err(Error::Name(name.to_owned()));
    }
    if TAKEN.contains(&name.replace('_', "-").as_str()) {
        return Err(Error::Taken(name.to_owned()));
    }
    let owner = (!name.contains(JOINERS)).then_some("my");
    let words = owner.into_iter().chain(name.split(JOINERS)).map(|word| {
        let (first, rest) = word.split_at(1);
        first.to_ascii_uppercase() + rest
    });
    Ok(words.collect::<Vec<_>>().join("::"))
}

fn write(path: PathBuf, text: &str) -> Result<(), Error> {
    (path.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| fs::write(&path, text))
        .map_err(|error| Error::Io { path, error })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_has_its_name_and_the_sdk() {
        let folder = tempfile::tempdir().unwrap();
        create(folder.path(), "acme-disk2", Language::Rust).unwrap();
        let read = |path| fs::read_to_string(folder.path().join(path)).unwrap();
        assert!(read("Cargo.toml").contains("name = \"acme-disk2\""));
        assert!(read("src/lib.rs").contains("\"Acme::Disk2\""));
        assert!(read("cresset/sdk/macros/Cargo.toml").contains("proc-macro"));
        assert!(read("cresset/wit/world.wit").contains("package cresset:plugin"));
    }

    #[test]
    fn nothing_is_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("Cargo.toml"), "mine").unwrap();
        assert!(matches!(create(folder.path(), "disk", Language::Rust), Err(Error::Exists(_))));
        assert_eq!(fs::read_to_string(folder.path().join("Cargo.toml")).unwrap(), "mine");
    }

    #[test]
    fn a_name_is_plain_words() {
        assert_eq!(type_name("disk").unwrap(), "My::Disk");
        assert_eq!(type_name("acme_dns-zone").unwrap(), "Acme::Dns::Zone");
        for name in ["", "Disk", "1disk", "a--b", "a-", "../a", "a\"b", "é", "cresset_sdk"] {
            assert!(type_name(name).is_err(), "{name}");
        }
    }
}
