//! The findings of `cresset validate` for one open file, at their places in it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cresset_contract::Object;
use cresset_template::{
    Address, Bundle, Diagnostic, Diagnostics, Environment, Library, Limits, ROOT_NAME, Template,
};
use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity, Location, Range, Url};
use serde_json::Value;

use crate::document::{Document, Purpose, Section};
use crate::fixes;
use crate::lines::Lines;
use crate::meaning::Meaning;
use crate::scope::{Scope, Types, sibling};
use crate::slot::{Slot, walk};
use crate::workspace::Workspace;

/// A template that is being written, with all that it names.
#[allow(missing_docs)]
pub struct Draft {
    pub template: String,
    pub files: BTreeMap<String, String>,
    pub environment: Environment,
}

/// What the server needs of the program that it runs in.
pub trait Checker: Sync {
    /// The limits on templates.
    fn limits(&self) -> &Limits;
    /// The types as they were last known. It must not wait.
    fn types(&self) -> Arc<Types>;
    /// Every error and warning. The template's own file is called [`ROOT_NAME`].
    fn check(&self, draft: Draft) -> Vec<Diagnostic>;
}

/// Stands for the template while an environment is checked by itself.
const NO_TEMPLATE: &str = "heat_template_version: wallaby";

const NOT_FETCHED: &str = "an editor fetches nothing, so it is not checked here";

pub struct Report {
    pub found: Vec<lsp_types::Diagnostic>,
    /// The files that it depends on.
    pub read: BTreeSet<PathBuf>,
}

struct Run<'a> {
    scope: Scope<'a>,
    checker: &'a dyn Checker,
    read: BTreeSet<PathBuf>,
}

pub fn report(workspace: &Workspace, document: &Arc<Document>, checker: &dyn Checker) -> Report {
    let types = checker.types();
    let mut run =
        Run { scope: Scope::new(workspace, &types, document), checker, read: BTreeSet::new() };
    let found = match document.purpose() {
        Purpose::Template => run.check_template(),
        Purpose::Environment => run.check_environment(),
        Purpose::Other => return Report { found: Vec::new(), read: run.read },
    };
    let (tree, written) = (document.tree(), Lines::new(document.text.clone()));
    let mut shown =
        Vec::from_iter(tree.errors.iter().map(|it| convert(it, range_of(it, &written))));
    let doubtful = Doubtful::of(document, &written);
    let found = Diagnostics(found).tidied().0.into_iter();
    shown.extend(found.filter_map(|it| run.place(&it)).filter(|it| !doubtful.may_have_caused(it)));
    Report { found: shown, read: run.read }
}

fn address(path: &Path) -> Address {
    Address::File { path: path.to_owned(), shown: path.to_owned() }
}

impl Run<'_> {
    fn gather(
        &mut self,
        template: Option<&Path>,
        environments: &[&Path],
    ) -> (Bundle, Vec<Diagnostic>) {
        let Scope { workspace, document, .. } = self.scope;
        let mut read = |address: &Address| match address {
            Address::File { path, .. } if *path == document.path => {
                Ok(document.tree().lines.text.clone().into())
            }
            Address::File { path, .. } => {
                self.read.insert(path.clone());
                workspace.bytes(path)
            }
            Address::Remote(_) => Err(io::Error::other(NOT_FETCHED)),
        };
        let environments = Vec::from_iter(environments.iter().map(|path| address(path)));
        let (bundle, found) = Bundle::gather(
            template.map(address).as_ref(),
            &environments,
            &workspace.limits,
            &mut read,
        );
        (bundle, found.0)
    }

    fn merged(&self, bundle: &Bundle, template: &str) -> Result<Environment, Diagnostics> {
        let limits = &self.scope.workspace.limits;
        let (template, library) = (
            Template::parse(ROOT_NAME, template, limits)?,
            Library::new(bundle.files.clone(), limits.clone()),
        );
        Environment::for_request(
            &Value::Null,
            &bundle.environment_files,
            Object::new(),
            &template,
            &library,
        )
    }

    fn check_template(&mut self) -> Vec<Diagnostic> {
        let (own, environments) = (&self.scope.document.path, self.scope.environments().to_vec());
        let (bundle, mut found) =
            self.gather(Some(own), &Vec::from_iter(environments.iter().map(|it| &*it.path)));
        let Some(template) = bundle.template.clone() else { return found };
        let checked = match self.merged(&bundle, &template) {
            Err(errors) => errors.0,
            Ok(mut environment) => {
                // The values may be for another template, and a type that this one stands for is the real one inside it.
                environment.parameters.clear();
                environment.resource_registry.retain(|_, to| {
                    to.as_str().and_then(|to| sibling(own, to)).as_ref() != Some(own)
                });
                self.checker.check(Draft { template, files: bundle.files.clone(), environment })
            }
        };
        // A file that could not be read is missing for the engine too, which need not be said again.
        let line = |it: &Diagnostic| it.location.as_ref().map(|at| (at.file.clone(), at.line));
        let unread = BTreeSet::from_iter(found.iter().filter(|it| it.is_error()).map(line));
        found.extend(
            checked
                .into_iter()
                .map(|it| bundle.relocate(it))
                .filter(|it| !unread.contains(&line(it))),
        );
        found
    }

    fn check_environment(&mut self) -> Vec<Diagnostic> {
        let document = self.scope.document;
        let (bundle, mut found) = self.gather(None, &[&document.path]);
        found.extend(
            self.merged(&bundle, NO_TEMPLATE)
                .err()
                .into_iter()
                .flat_map(|it| it.0)
                .map(|it| bundle.relocate(it)),
        );
        let templates = Vec::from_iter(self.scope.templates(false));
        self.read.extend(templates.iter().map(|it| it.path.clone()));
        let declared = Vec::from_iter(
            templates.iter().flat_map(|it| it.declarations(Section::Parameter)).map(|it| &*it.key),
        );
        let given = document.root().get("parameters").into_iter().flat_map(|it| it.entries());
        for entry in given.filter(|it| !templates.is_empty() && !declared.contains(&&*it.key)) {
            let error = Diagnostic::error(format!("the template has no parameter {:?}", entry.key));
            let lines = &document.tree().lines;
            let (span, line) = (entry.span.range(), lines.line_of(entry.span.range().start));
            let count = |range| lines.text.get(range).map_or(0, |it: &str| it.chars().count());
            let (column, length) = (count(lines.span(line).start..span.start) + 1, count(span));
            let file = document.path.display().to_string();
            let location =
                cresset_template::Location { file, line: line + 1, column, length, source: None };
            found.push(Diagnostic {
                location: Some(location.into()),
                ..error.suggesting(&entry.key, &declared)
            });
        }
        found
    }

    /// An error in another file is shown where this one names that. Its warnings are its own affair.
    fn place(&self, found: &Diagnostic) -> Option<lsp_types::Diagnostic> {
        let own = self.scope.document;
        let Some(at) = found.location.as_ref().filter(|at| Path::new(&at.file) != own.path) else {
            let mut shown = convert(found, range_of(found, &own.tree().lines));
            shown.data =
                found.suggestion.as_ref().and_then(|meant| fixes::edit(own, shown.range, meant));
            return Some(shown);
        };
        let file = Some(Path::new(&at.file)).filter(|_| found.is_error())?;
        let mut mention = None;
        walk(&self.scope, Slot::top(own), &|_| true, &mut |word| {
            if matches!(word.slot, Slot::TypeName(_))
                && matches!(word.meaning(&self.scope), Some(Meaning::File(path)) if path == file)
            {
                mention = Some(own.range(word.span));
            }
        });
        let mut shown = convert(
            found,
            mention.unwrap_or_else(|| own.tree().lines.range(own.tree().lines.span(0))),
        );
        let name =
            own.path.parent().and_then(|folder| file.strip_prefix(folder).ok()).unwrap_or(file);
        shown.message = format!("{}:{}: {}", name.display(), at.line, shown.message);
        shown.related_information = self.scope.workspace.document(file).and_then(|other| {
            let location = Location::new(
                Url::from_file_path(file).ok()?,
                range_of(found, &Lines::new(other.text.clone())),
            );
            Some(vec![DiagnosticRelatedInformation { location, message: found.message.clone() }])
        });
        Some(shown)
    }
}

fn range_of(found: &Diagnostic, lines: &Lines) -> Range {
    lines.range(match &found.location {
        Some(at) => {
            let offset = |column| lines.offset_of_column(at.line, column);
            offset(at.column)..offset(at.column.saturating_add(at.length))
        }
        None => lines.span(0),
    })
}

fn convert(found: &Diagnostic, range: Range) -> lsp_types::Diagnostic {
    let severity = match found.is_error() {
        _ if found.message.ends_with(NOT_FETCHED) => DiagnosticSeverity::INFORMATION,
        true => DiagnosticSeverity::ERROR,
        false => DiagnosticSeverity::WARNING,
    };
    let message = Diagnostic { location: None, ..found.clone() }.to_string();
    lsp_types::Diagnostic {
        range,
        severity: Some(severity),
        source: Some("cresset".to_owned()),
        message,
        ..Default::default()
    }
}

/// Where a repair may have changed what a file means, so that a finding could be false.
struct Doubtful {
    /// The lines of each declaration that has a mended line.
    lines: Vec<std::ops::Range<usize>>,
    /// The names that those lines may declare.
    names: BTreeSet<String>,
}

impl Doubtful {
    fn of(document: &Document, written: &Lines) -> Self {
        let tree = document.tree();
        let sections = document.root().entries().iter();
        let keys =
            sections.flat_map(|section| [section].into_iter().chain(section.value.entries()));
        let starts =
            BTreeSet::from_iter(keys.map(|entry| tree.lines.line_of(entry.span.range().start)));
        let around = |&line: &usize| {
            let start = starts.range(..=line).next_back().copied().unwrap_or(0);
            start..starts.range(line + 1..).next().copied().unwrap_or(usize::MAX)
        };
        let name = |line: &usize| {
            Some(written.line(*line).split(':').next()?.trim().trim_matches(['"', '\'']).to_owned())
        };
        Self {
            lines: tree.mended.iter().map(around).collect(),
            names: tree.mended.iter().filter_map(name).collect(),
        }
    }

    fn may_have_caused(&self, found: &lsp_types::Diagnostic) -> bool {
        self.lines.iter().any(|lines| lines.contains(&(found.range.start.line as usize)))
            || found.message.split('"').skip(1).step_by(2).any(|quoted| self.names.contains(quoted))
    }
}
