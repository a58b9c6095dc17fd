//! The files that the editor has open, over those on the disk.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cresset_template::{Limits, decode};
use walkdir::{DirEntry, WalkDir};

use crate::document::{Document, Purpose, is_environments_name};

/// The most names that a search of the folders looks at.
const MOST_SEARCHED: usize = 100_000;

/// Cheap to clone.
#[derive(Clone)]
pub struct Workspace {
    pub folders: Vec<PathBuf>,
    /// The environments that the user has named. Without any, they are looked for.
    pub environments: Option<Vec<PathBuf>>,
    pub open: BTreeMap<PathBuf, Arc<Document>>,
    pub limits: Limits,
}

impl Workspace {
    /// It reads one byte past the limit, which is enough to have the file refused.
    pub fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        if let Some(document) = self.open.get(path) {
            return Ok(document.text.clone().into());
        } else if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let (mut bytes, most) = (Vec::new(), self.limits.max_template_bytes as u64);
        fs::File::open(path)?.take(most.saturating_add(1)).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn document(&self, path: &Path) -> Option<Arc<Document>> {
        self.open.get(path).cloned().or_else(|| {
            let text = decode("", &self.bytes(path).ok()?).ok()?;
            Some(Arc::new(Document::new(path.to_owned(), &text, None, &self.limits)))
        })
    }

    fn folder_around(&self, file: &Path) -> Option<&PathBuf> {
        self.folders.iter().find(|folder| file.starts_with(folder))
    }

    /// The environments of a template: the named ones, or else those in the nearest folder that
    /// has any. Of these, the ones that have the template's own name win.
    pub fn environments_of(&self, template: &Path) -> Vec<Arc<Document>> {
        if let Some(named) = &self.environments {
            return named.iter().filter_map(|path| self.document(path)).collect();
        }
        let top = self.folder_around(template).map(PathBuf::as_path).or(template.parent());
        let folders = template
            .ancestors()
            .skip(1)
            .take_while(|it| top.is_some_and(|top| it.starts_with(top)));
        let mut found = folders
            .map(|folder| self.environments_in(folder))
            .find(|it| !it.is_empty())
            .unwrap_or_default();
        let stem = name_of(template).split('.').next().unwrap_or_default().to_owned();
        let is_own = |it: &Arc<Document>| {
            name_of(&it.path)
                .strip_prefix(&stem)
                .is_some_and(|rest| rest.starts_with(['.', '-', '_']))
        };
        if found.iter().any(is_own) {
            found.retain(is_own);
        }
        found
    }

    fn environments_in(&self, folder: &Path) -> Vec<Arc<Document>> {
        let mut paths = Vec::from_iter(
            fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()),
        );
        paths.retain(|path| is_environments_name(name_of(path)));
        paths.sort();
        paths
            .iter()
            .filter_map(|path| self.document(path))
            .filter(|it| it.purpose() == Purpose::Environment)
            .collect()
    }

    /// The templates and environments around a file whose text passes a test.
    pub fn search(&self, near: &Path, holds: impl Fn(&str) -> bool) -> Vec<Arc<Document>> {
        let own = near.parent().filter(|_| self.folder_around(near).is_none());
        let is_skipped = |it: &DirEntry| {
            let name = name_of(it.path());
            it.depth() > 0 && (name.starts_with('.') || ["node_modules", "target"].contains(&name))
        };
        let walks = self
            .folders
            .iter()
            .map(WalkDir::new)
            .chain(own.map(|it| WalkDir::new(it).max_depth(3)));
        let entries = walks.flat_map(|walk| walk.into_iter().filter_entry(|it| !is_skipped(it)));
        let mut paths =
            Vec::from_iter(entries.take(MOST_SEARCHED).flatten().map(DirEntry::into_path));
        paths.retain(|path| {
            path.extension().is_some_and(|it| {
                ["yaml", "yml", "template", "json"].iter().any(|known| it == *known)
            })
        });
        paths.extend(self.open.keys().chain(self.environments.iter().flatten()).cloned());
        paths.sort();
        paths.dedup();
        let documents = paths.iter().filter_map(|path| self.document(path));
        documents.filter(|it| holds(&it.text) && it.purpose() != Purpose::Other).collect()
    }
}

pub fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
