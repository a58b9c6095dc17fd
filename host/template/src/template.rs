//! A parsed template, and the files that it may name.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde_json::Value;

use crate::diagnostic::quote;
use crate::parameter::Declarations;
use crate::syntax::{Document, Entry, Node, Span};
use crate::value::NODE_BYTES;
use crate::{Diagnostic, Diagnostics, Limits, Version, meter, python};

/// A template that is well-formed and of a known version. Everything else about
/// it is checked by [`Blueprint::compile`](crate::Blueprint::compile).
#[derive(Debug)]
pub struct Template {
    document: Document,
    version: Version,
    limits: Limits,
    parameters: OnceLock<Declarations>,
    nodes: usize,
}

impl Template {
    /// Reads YAML or JSON. The name is what diagnostics call the file.
    pub fn parse(name: &str, text: &str, limits: &Limits) -> Result<Template, Diagnostics> {
        let document = Document::parse(name, text, limits)?;
        let Document { root, source, .. } = &document;
        if root.map().is_none() {
            let found = if root.is_null() { "empty" } else { root.describe() };
            let message = format!("a template must be a map of sections, but this is {found}");
            return Err(source.place(root.span, Diagnostic::error(message)).into());
        }
        let version = Version::declared(root).map_err(|(span, error)| {
            Diagnostics([&[source.place(span, error)], document.warnings.as_slice()].concat())
        })?;
        if let Some(section) = root.entry(version.words().resources)
            && section.value.entries().len() > limits.max_resources
        {
            let (count, most) = (section.value.entries().len(), limits.max_resources);
            let message = format!("{count} resources are more than the limit of {most}");
            return Err(source
                .place(section.span, Diagnostic::over_limit(message, "max_resources"))
                .into());
        }
        let (nodes, limits) = (root.count(), limits.clone());
        let template = Self { document, version, limits, parameters: OnceLock::new(), nodes };
        // They are read now, so that no template is left with declarations that were cut short.
        template.declarations();
        template.pay_for_a_pass()?;
        Ok(template)
    }

    /// About how many bytes of memory it takes.
    pub fn weight(&self) -> usize {
        self.nodes * NODE_BYTES + self.document.source.text().len() * 2
    }

    /// Spends the steps that it takes to go through all of it.
    pub(crate) fn pay_for_a_pass(&self) -> Result<(), Diagnostic> {
        const STEPS_PER_NODE: usize = 4;
        meter::spend(self.nodes * STEPS_PER_NODE)
    }

    /// The name that it was parsed under.
    pub fn name(&self) -> &str {
        self.document.source.name()
    }

    /// The text that it was parsed from.
    pub fn text(&self) -> &str {
        self.document.source.text()
    }

    /// The version that it declares.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The whole template as JSON, with aliases written out.
    pub fn to_value(&self) -> Value {
        self.root().to_value()
    }

    /// Its description, or the words that Heat shows for none.
    pub fn description(&self) -> String {
        let given = self.root().get(self.version.words().description).filter(|n| !n.is_blank());
        given.map_or_else(|| "No description".to_owned(), |node| python::text(&node.to_value()))
    }

    pub(crate) fn root(&self) -> &Node {
        &self.document.root
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    pub(crate) fn syntax_warnings(&self) -> &[Diagnostic] {
        &self.document.warnings
    }

    pub(crate) fn section(&self, name: &str) -> &[Entry] {
        self.root().get(name).map(Node::entries).unwrap_or_default()
    }

    pub(crate) fn declarations(&self) -> &Declarations {
        self.parameters.get_or_init(|| Declarations::read(self))
    }

    pub(crate) fn place(&self, span: Span, diagnostic: Diagnostic) -> Diagnostic {
        self.document.source.place(span, diagnostic)
    }

    /// Whether a diagnostic of this template lies within a span.
    pub(crate) fn covers(&self, span: Span, diagnostic: &Diagnostic) -> bool {
        let offset = |at: &crate::Location| self.document.source.offset(at.line, at.column);
        diagnostic.location.as_deref().is_some_and(|at| span.range().contains(&offset(at)))
    }
}

/// A root stack's `files`, with a cache of the nested templates parsed from them.
///
/// Names resolve here and nowhere else: never on a disk or a network.
#[derive(Debug, Default)]
pub struct Library {
    files: BTreeMap<String, String>,
    limits: Limits,
    templates: Mutex<HashMap<String, Result<Arc<Template>, Diagnostics>>>,
    /// The nodes of all those templates.
    nodes: AtomicUsize,
}

impl Library {
    /// Takes the files by the names that templates call them.
    pub fn new(files: BTreeMap<String, String>, limits: Limits) -> Self {
        Self { files, limits, templates: Mutex::default(), nodes: AtomicUsize::new(0) }
    }

    /// The files.
    pub fn files(&self) -> &BTreeMap<String, String> {
        &self.files
    }

    /// The limits that hold for every stack built from them.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// A file as a template. It is parsed once.
    pub fn template(&self, name: &str) -> Result<Arc<Template>, Diagnostics> {
        let text = self.file(name)?;
        let mut templates = self.templates.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = templates.get(name) {
            return known.clone();
        }
        let parsed = Template::parse(name, text, &self.limits).map(Arc::new);
        if !meter::has_run_out() {
            let parsed = parsed.and_then(|template| self.make_room(template));
            templates.insert(name.to_owned(), parsed.clone());
            return parsed;
        }
        parsed
    }

    /// All the templates that are kept may have as many nodes as one.
    fn make_room(&self, template: Arc<Template>) -> Result<Arc<Template>, Diagnostics> {
        let most = self.limits.max_nodes;
        if self.nodes.load(Relaxed) + template.nodes > most {
            let message = format!("the nested templates hold more than the limit of {most} values");
            return Err(Diagnostic::over_limit(message, "max_nodes").into());
        }
        self.nodes.fetch_add(template.nodes, Relaxed);
        Ok(template)
    }

    /// About how many bytes of memory it takes, with the templates that have been parsed so far.
    pub fn weight(&self) -> usize {
        let texts = self.files.iter().map(|(name, text)| name.len() + text.len() + NODE_BYTES);
        texts.sum::<usize>() + self.nodes.load(Relaxed) * NODE_BYTES
    }

    pub(crate) fn file(&self, name: &str) -> Result<&str, Diagnostic> {
        self.files.get(name).map(String::as_str).ok_or_else(|| {
            Diagnostic::error(format!("the file {} is not among the stack's files", quote(name)))
                .suggesting(name, self.files.keys())
        })
    }

    /// Every file that is a template.
    pub(crate) fn templates(&self) -> impl Iterator<Item = Arc<Template>> {
        let likely = self.files.iter().filter(|(_, text)| Version::is_mentioned_in(text));
        likely.filter_map(|(name, _)| self.template(name).ok())
    }
}

/// Whether a resource type is the name of a template file.
pub fn names_template(type_name: &str) -> bool {
    type_name.ends_with(".yaml") || type_name.ends_with(".template")
}
