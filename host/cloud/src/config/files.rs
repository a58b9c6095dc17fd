//! Finds and reads `clouds.yaml` and its companions.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use cresset_template::{Diagnostic, Limits, parse_value};
use serde_json::Value;

use crate::Error;

/// Environment variables, by name.
pub(super) type Variables = BTreeMap<String, String>;

/// A variable's value. An empty one counts as unset.
pub(super) fn variable<'a>(variables: &'a Variables, name: &str) -> Option<&'a str> {
    variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
}

/// Where openstacksdk looks, in its order.
pub(super) fn standard_folders(variables: &Variables) -> Vec<PathBuf> {
    let home = variable(variables, "SNAP_REAL_HOME").map(PathBuf::from).or_else(dirs::home_dir);
    let user = [dirs::config_dir(), home.map(|home| home.join(".config"))].into_iter().flatten();
    let site = std::env::split_paths(variable(variables, "XDG_CONFIG_DIRS").unwrap_or("/etc/xdg"));
    let mut folders = vec![PathBuf::from(".")];
    folders.extend(user.chain(site).chain(["/etc".into()]).map(|folder| folder.join("openstack")));
    folders.dedup();
    folders
}

/// The paths at which a file of this name may be, in order.
pub(super) fn candidates(stem: &str, folders: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    folders.iter().flat_map(move |folder| {
        ["yaml", "yml", "json"].map(|suffix| folder.join(format!("{stem}.{suffix}")))
    })
}

/// The first file of a name that could be opened.
#[derive(Default)]
pub(super) struct Found {
    pub path: Option<PathBuf>,
    /// Null if there is none.
    pub content: Value,
    /// Why each earlier one was passed over, as openstacksdk passes over another user's.
    pub skipped: Vec<String>,
}

/// `chosen` comes before the usual places.
pub(super) fn load(stem: &str, chosen: Option<&str>, folders: &[PathBuf]) -> Result<Found, Error> {
    let mut skipped = Vec::new();
    for path in chosen.map(PathBuf::from).into_iter().chain(candidates(stem, folders)) {
        let error = match cresset_text::read(&path, cresset_text::SETTINGS_BYTES) {
            Ok(text) => {
                return Ok(Found { content: parse(&path, &text)?, path: Some(path), skipped });
            }
            Err(error) => error,
        };
        let problem = format!("{}: {error}", path.display());
        if matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::FileTooLarge) {
            return Err(Error::Config(problem));
        } else if path.exists() || chosen.is_some_and(|chosen| path == Path::new(chosen)) {
            skipped.push(problem);
        }
    }
    Ok(Found { skipped, ..Found::default() })
}

/// Templates are read as PyYAML reads them, and so are these files.
fn parse(path: &Path, text: &str) -> Result<Value, Error> {
    parse_value(&path.to_string_lossy(), text, &Limits::default()).map_err(|errors| {
        let first = errors.0.into_iter().find(Diagnostic::is_error);
        Error::Config(first.map(|error| without_quotations(error).to_string()).unwrap_or_default())
    })
}

/// What a message quotes may be a password, such as one that begins with `!` and is taken for a tag.
fn without_quotations(mut error: Diagnostic) -> Diagnostic {
    if let Some((start, end)) = error.message.find('"').zip(error.message.rfind('"')) {
        error.message.replace_range(start..=end, "******");
        error.help = Some("put quotes around a value that starts with ! or *".to_owned());
    }
    error
}
