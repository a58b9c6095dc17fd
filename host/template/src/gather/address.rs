//! Where a file is, and how one file's name for another leads to it.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;
use url::Url;

/// A file for the reader to fetch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Address {
    /// On this machine.
    File {
        /// The absolute path.
        path: PathBuf,
        /// The path as the user would write it.
        shown: PathBuf,
    },
    /// At an `http` or `https` URL.
    Remote(Url),
}

impl Address {
    /// A path or URL as given on a command line, in an absolute working directory.
    pub fn new(name: &str, directory: &Path) -> Self {
        Self::from_url(name)
            .unwrap_or_else(|| Self::File { path: directory.join(name), shown: name.into() })
    }

    fn from_url(name: &str) -> Option<Self> {
        let url = Url::parse(name).ok()?;
        match url.scheme() {
            "http" | "https" => Some(Self::Remote(url)),
            "file" => url.to_file_path().ok().map(|path| Self::File { shown: path.clone(), path }),
            _ => None,
        }
    }

    /// What a name from the command line means if it is relative to this file.
    pub fn sibling(&self, name: &str) -> Result<Self, &'static str> {
        Self::from_url(name).map_or_else(|| self.join(name), Ok)
    }

    /// What this file means by a name. As in Heat's client, that is a relative URL, in which `%20`
    /// is a space. A remote file may not reach into this machine.
    pub(super) fn join(&self, name: &str) -> Result<Self, &'static str> {
        match self {
            Self::Remote(base) => match base.join(name) {
                Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Self::Remote(url)),
                _ => Err("a remote file can only name other http or https URLs"),
            },
            Self::File { path, shown } => Ok(Self::from_url(name).unwrap_or_else(|| {
                let name = percent_decode_str(name).decode_utf8().unwrap_or(name.into());
                let beside = |file: &Path| normal(&file.parent().unwrap_or(file).join(&*name));
                Self::File { path: beside(path), shown: beside(shown) }
            })),
        }
    }

    /// Its name among a stack's files. That is relative to the root template, so a
    /// stack does not change when its files are moved together.
    pub(super) fn key(&self, root: Option<&Address>) -> String {
        let (Self::File { path, .. }, Some(Self::File { path: root, .. })) = (self, root) else {
            return match self {
                Self::File { path, .. } => normal(path).to_string_lossy().into_owned(),
                Self::Remote(url) => url.to_string(),
            };
        };
        let (path, root) = (normal(path), normal(root));
        let folder = root.parent().unwrap_or(&root);
        let shared = path.iter().zip(folder).take_while(|(a, b)| a == b).count();
        let up = folder.iter().skip(shared).map(|_| "..".into());
        up.chain(path.iter().skip(shared).map(|part| part.to_string_lossy()))
            .collect::<Vec<_>>()
            .join("/")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { shown, .. } => shown.display().fmt(f),
            Self::Remote(url) => url.fmt(f),
        }
    }
}

/// Resolves `.` and `..` in the text, as a URL does, whatever links the disk has.
fn normal(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.components() {
        match (part, result.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(result.pop()),
            _ => result.push(part),
        }
    }
    result
}
