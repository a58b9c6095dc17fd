//! Collects a template and all the files that it names, on the client's side.
//!
//! A server finds files by exact name, while authors name them relative to the
//! file that they are writing. So each name is rewritten to the file's key, in the
//! text itself, which keeps comments and line numbers.

mod address;
mod rewrite;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

pub use address::Address;

use self::rewrite::{Rewritten, with_excerpt};
use crate::diagnostic::MAX_DIAGNOSTICS;
use crate::syntax::{self, Document, Node, Source, Span};
use crate::{Diagnostic, Diagnostics, Limits, Version, names_template};

/// What diagnostics call a root template that came without a name.
pub const ROOT_NAME: &str = "template";

/// The built-in types whose properties name templates in other ways than by `type`.
const CHAIN_TYPE: &str = "OS::Heat::ResourceChain";
const URL_TYPE: &str = "AWS::CloudFormation::Stack";

/// They make the 76 characters of a line in MIME.
const BYTES_PER_BASE64_LINE: usize = 57;

/// Gives the bytes at an address. It need not read past `max_template_bytes` + 1.
pub type Reader<'a> = dyn FnMut(&Address) -> io::Result<Vec<u8>> + 'a;

/// The parts of an API request that come from files.
#[derive(Debug, Default)]
pub struct Bundle {
    /// The root template's text, if there is one and it could be parsed.
    pub template: Option<String>,
    /// Nested templates, included files and environments, by key.
    pub files: BTreeMap<String, String>,
    /// The keys of the environments, in order.
    pub environment_files: Vec<String>,
    root: Option<Rewritten>,
    parsed: HashMap<String, Rewritten>,
}

impl Bundle {
    /// Reads a template, its environments, and all that they name. It goes on past a
    /// file that is missing or malformed, and gives the errors beside what it has, with
    /// warnings of odd spaces in the environments, which no later step gives.
    pub fn gather(
        template: Option<&Address>,
        environments: &[Address],
        limits: &Limits,
        read: &mut Reader<'_>,
    ) -> (Self, Diagnostics) {
        let mut gatherer = Gatherer {
            root: template,
            limits,
            read,
            bundle: Self::default(),
            queue: VecDeque::new(),
            errors: Vec::new(),
            warnings: Vec::new(),
        };
        gatherer.run(environments);
        (gatherer.bundle, Diagnostics([gatherer.errors, gatherer.warnings].concat()))
    }

    /// Reads one file as `get_file` would include it.
    pub fn read_content(
        address: &Address,
        limits: &Limits,
        read: &mut Reader<'_>,
    ) -> Result<String, Diagnostic> {
        fetch(address, Role::Content, limits, read)
    }

    /// Points a diagnostic about what was sent at the file that the user wrote, and
    /// adds the source line. One about any other document is left as it is.
    pub fn relocate(&self, diagnostic: Diagnostic) -> Diagnostic {
        let Some(at) = diagnostic.location.clone().filter(|at| at.source.is_none()) else {
            return diagnostic;
        };
        match self.parsed.get(&at.file).or(self.root.as_ref().filter(|_| at.file == ROOT_NAME)) {
            Some(file) => file.relocate(&at, diagnostic),
            None => diagnostic,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Template,
    Environment,
    /// Included by `get_file`.
    Content,
    /// A template that a client leaves to the server, which has the credentials for it.
    ForServer,
}

/// A document whose names for other files have yet to be followed.
struct Pending {
    /// `None` for the root template.
    key: Option<String>,
    address: Address,
    role: Role,
    text: String,
}

/// A file's name in a document.
struct Mention<'a> {
    node: &'a Node,
    role: Role,
    /// The registry's `base_url`.
    base: Option<&'a str>,
}

struct Gatherer<'a, 'r> {
    root: Option<&'a Address>,
    limits: &'a Limits,
    read: &'a mut Reader<'r>,
    bundle: Bundle,
    queue: VecDeque<Pending>,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

impl Gatherer<'_, '_> {
    fn run(&mut self, environments: &[Address]) {
        if let Some(address) = self.root {
            match fetch(address, Role::Template, self.limits, self.read) {
                Ok(text) => self.queue.push_back(Pending {
                    key: None,
                    address: address.clone(),
                    role: Role::Template,
                    text,
                }),
                Err(error) => self.errors.push(error),
            }
        }
        for address in environments {
            match self.include(address, Role::Environment) {
                Ok(key) => self.bundle.environment_files.push(key),
                Err(error) => self.errors.push(error),
            }
        }
        while let Some(pending) =
            self.queue.pop_front().filter(|_| self.errors.len() < MAX_DIAGNOSTICS)
        {
            self.follow(pending);
        }
    }

    /// Adds a file unless it is there, and gives its key.
    fn include(&mut self, address: &Address, role: Role) -> Result<String, Diagnostic> {
        let key = address.key(self.root);
        if self.bundle.files.contains_key(&key) {
            return Ok(key);
        }
        // Links on a disk, or a server, could make up new names without end.
        let most = self.limits.max_nested_stacks;
        if self.bundle.files.len() > most {
            return Err(Diagnostic::over_limit(
                format!("more than {most} files are named"),
                "max_nested_stacks",
            ));
        }
        let text = fetch(address, role, self.limits, self.read)?;
        if role != Role::Content || Version::is_mentioned_in(&text) {
            self.queue.push_back(Pending {
                key: Some(key.clone()),
                address: address.clone(),
                role,
                text: text.clone(),
            });
        }
        self.bundle.files.insert(key.clone(), text);
        Ok(key)
    }

    fn follow(&mut self, Pending { key, address, role, text }: Pending) {
        let name = address.to_string();
        let Document { source, root, .. } = match Document::parse(&name, &text, self.limits) {
            Ok(document) if role != Role::Content || Version::declared(&document.root).is_ok() => {
                document
            }
            Err(errors) if role != Role::Content => {
                let source = Source::new(&name, &text);
                self.errors.extend(errors.0.into_iter().map(|error| with_excerpt(&source, error)));
                return self.keep(key, Rewritten::new(source, Vec::new()), false);
            }
            _ => return,
        };
        if role == Role::Environment {
            self.warnings.extend(syntax::odd_lines(&source).take(MAX_DIAGNOSTICS));
        }
        let mut mentions = Vec::new();
        match root.get("resource_registry") {
            _ if role != Role::Environment => in_template(&root, &mut mentions),
            Some(registry) => in_registry(registry, None, &mut mentions),
            None => {}
        }
        let mut names = Vec::new();
        for mention in mentions.into_iter().filter(|it| it.role != Role::ForServer) {
            match self.resolve(&address, &mention) {
                Ok(name) => names.extend(name),
                Err(error) if error.location.is_some() => self.errors.push(error),
                Err(error) => {
                    self.errors.push(with_excerpt(&source, source.place(mention.node.span, error)))
                }
            }
            if self.errors.len() >= MAX_DIAGNOSTICS {
                break;
            }
        }
        self.keep(key, Rewritten::new(source, names), true);
    }

    /// Includes a mentioned file, and gives its key if that is not what is written.
    fn resolve(
        &mut self,
        from: &Address,
        mention: &Mention<'_>,
    ) -> Result<Option<(Span, String)>, Diagnostic> {
        let written = mention.node.text().unwrap_or_default();
        let base = mention.base.map(|base| from.join(&format!("{}/-", base.trim_end_matches('/'))));
        let address = base.unwrap_or_else(|| Ok(from.clone())).and_then(|base| base.join(written));
        let key = self.include(&address.map_err(Diagnostic::error)?, mention.role)?;
        Ok((key != written).then_some((mention.node.span, key)))
    }

    fn keep(&mut self, key: Option<String>, file: Rewritten, parsed: bool) {
        let text = file.text().to_owned();
        match key {
            Some(key) => {
                self.bundle.files.insert(key.clone(), text);
                self.bundle.parsed.insert(key, file);
            }
            None => (self.bundle.template, self.bundle.root) = (parsed.then_some(text), Some(file)),
        }
    }
}

/// Whether a file's name is an `http` or `https` URL.
pub fn is_remote(name: &str) -> bool {
    name.starts_with("http://") || name.starts_with("https://")
}

/// The URLs by which a text names nested templates. None if it is no template.
pub fn remote_templates(text: &str, limits: &Limits) -> Vec<String> {
    if !text.contains("://") && !text.contains(r":\/\/") || !Version::is_mentioned_in(text) {
        return Vec::new();
    }
    let Ok(Document { root, .. }) = Document::parse(ROOT_NAME, text, limits) else {
        return Vec::new();
    };
    let mut mentions = Vec::new();
    in_template(&root, &mut mentions);
    let names =
        mentions.iter().filter(|it| it.role != Role::Content).filter_map(|it| it.node.text());
    names.filter(|name| is_remote(name)).map(str::to_owned).collect()
}

fn fetch(
    address: &Address,
    role: Role,
    limits: &Limits,
    read: &mut Reader<'_>,
) -> Result<String, Diagnostic> {
    let name = address.to_string();
    let bytes =
        read(address).map_err(|error| Diagnostic::error(format!("cannot read {name}: {error}")))?;
    syntax::check_size(&name, bytes.len(), limits)?;
    if role != Role::Content {
        return syntax::decode(&name, &bytes);
    }
    // Heat's client sends UTF-8 as it is, with any byte order mark, and all else as lines of Base64.
    Ok(String::from_utf8(bytes).unwrap_or_else(|error| {
        let lines = error.as_bytes().chunks(BYTES_PER_BASE64_LINE);
        lines.map(|line| BASE64_STANDARD.encode(line) + "\n").collect()
    }))
}

/// Any `type` that names a template counts, so that a group's definition does.
fn in_template<'a>(node: &'a Node, found: &mut Vec<Mention<'a>>) {
    let mut mention = |node, role| found.push(Mention { node, role, base: None });
    let kind = node.get("type").or(node.get("Type"));
    let property = |of_type: &str, name: &str| {
        let properties = node.get("properties").or(node.get("Properties"))?;
        properties.get(name).filter(|_| kind.and_then(Node::text) == Some(of_type))
    };
    let url = property(URL_TYPE, "TemplateURL");
    if let Some((url, text)) = url.and_then(|url| Some((url, url.text()?))) {
        mention(url, if is_remote(text) { Role::ForServer } else { Role::Template });
    }
    let chained = property(CHAIN_TYPE, "resources");
    for name in kind.into_iter().chain(chained.into_iter().flat_map(Node::children)) {
        if name.text().is_some_and(names_template) {
            mention(name, Role::Template);
        }
    }
    if let Some(name) =
        node.get("get_file").filter(|name| name.text().is_some() && node.entries().len() == 1)
    {
        mention(name, Role::Content);
    }
    node.children().for_each(|child| in_template(child, found));
}

fn in_registry<'a>(node: &'a Node, base: Option<&'a str>, found: &mut Vec<Mention<'a>>) {
    let base = node.get("base_url").and_then(Node::text).or(base);
    for value in node.children() {
        match value.text() {
            Some(name) if names_template(name) => {
                found.push(Mention { node: value, role: Role::Template, base })
            }
            _ => in_registry(value, base, found),
        }
    }
}
