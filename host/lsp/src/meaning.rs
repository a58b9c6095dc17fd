//! What a word of a file names.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use cresset_contract::{Attribute, Property, TypeManifest};
use cresset_template::{Entry, names_template};

use crate::document::{Document, Section};
use crate::scope::{Provider, Scope, sibling};
use crate::slot::{Slot, Word};

/// What a nested template's attribute starts with, to name one of its resources.
const MEMBER: &str = "resource.";

/// Something that a template declares.
#[derive(Clone)]
pub struct Symbol {
    pub document: Arc<Document>,
    pub section: Section,
    pub name: String,
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Self) -> bool {
        (&self.document.path, self.section, &self.name)
            == (&other.document.path, other.section, &other.name)
    }
}

impl Symbol {
    fn find(document: &Arc<Document>, section: Section, name: &str) -> Option<Self> {
        document.declaration(section, name)?;
        Some(Self { document: document.clone(), section, name: name.to_owned() })
    }

    pub fn declaration(&self) -> Option<&Entry> {
        self.document.declaration(self.section, &self.name)
    }
}

pub enum Meaning<'a> {
    /// Several, where an environment gives a value to the parameters of several templates.
    Symbols(Vec<Symbol>),
    File(PathBuf),
    Type(&'a TypeManifest),
    /// With whether it is one of the type's own, and not a key of one.
    Property(&'a Property, bool),
    Attribute(&'a Attribute),
    Function(&'static str),
}

impl<'a> Word<'a> {
    pub fn meaning(&self, scope: &Scope<'a>) -> Option<Meaning<'a>> {
        let (own, text) = (scope.document, self.text);
        let one = |symbol: Option<Symbol>| Some(Meaning::Symbols(vec![symbol?]));
        let in_templates = |with_nested, section| {
            let all = scope.templates(with_nested).filter_map(|it| Symbol::find(it, section, text));
            Some(Vec::from_iter(all)).filter(|all| !all.is_empty()).map(Meaning::Symbols)
        };
        let Some(map) = self.map else {
            return match &self.slot {
                Slot::Name(section) => one(Symbol::find(own, *section, text)),
                Slot::Ref => one(Symbol::find(own, Section::Parameter, text).or(Symbol::find(
                    own,
                    Section::Resource,
                    text,
                ))),
                Slot::File => sibling(&own.path, text).map(Meaning::File),
                Slot::TypeName(resource) => {
                    Some(match scope.provider(text, resource.as_deref())? {
                        Provider::Plugin(manifest) => Meaning::Type(manifest),
                        Provider::Template(nested) => Meaning::File(nested.path.clone()),
                    })
                }
                Slot::Attribute { resource, is_first } => {
                    attribute(scope, resource, text, *is_first)
                }
                Slot::Value(_) if names_template(text) => {
                    sibling(&own.path, text).map(Meaning::File)
                }
                _ => None,
            };
        };
        match &self.slot {
            slot if slot.is_call(map, scope) => {
                let functions = scope.version.functions(true);
                Some(Meaning::Function(functions.iter().find(|it| it.name == text)?.description))
            }
            Slot::Declarations(section) => one(Symbol::find(own, *section, text)),
            Slot::Parameters(nested) => one(Symbol::find(nested, Section::Parameter, text)),
            Slot::Values { with_nested } => in_templates(*with_nested, Section::Parameter),
            Slot::PerResource => in_templates(false, Section::Resource),
            Slot::Registry if map.get(text)?.map().is_some() && text != "resources" => {
                in_templates(true, Section::Resource)
            }
            slot => {
                Some(Meaning::Property(slot.fields()?.get(text)?, matches!(slot, Slot::Fields(_))))
            }
        }
    }

    /// Where a name stands in the word, without quotes or an anchor. None for an alias.
    pub fn place_of(&self, name: &str, document: &Document) -> Option<Range<usize>> {
        let span = self.span.range();
        let written =
            document.tree().lines.text.get(span.clone()).filter(|it| !it.starts_with('*'))?;
        // Otherwise it is one part of a path such as `resource.0.name`.
        let within = match self.text == name {
            true => 0,
            false => format!("{}.", self.text).find(&format!(".{name}."))? + 1,
        };
        let start = span.start + written.rfind(self.text)? + within;
        Some(start..start + name.len())
    }
}

/// What gives a resource's attributes, and for a group what gives those of its members.
pub fn providers<'a>(
    scope: &Scope<'a>,
    resource: &str,
) -> (Option<Provider<'a>>, Option<Provider<'a>>) {
    let Some(Entry { value, .. }) = scope.document.declaration(Section::Resource, resource) else {
        return (None, None);
    };
    let own = scope.provider_of(value, Some(resource));
    let members = match (&own, value.get(scope.version.words().properties)) {
        (Some(Provider::Plugin(manifest)), Some(given)) => {
            given.entries().iter().find_map(|entry| {
                let slot = Slot::Fields(&manifest.properties).below(given, entry, scope);
                matches!(slot, Slot::Resource(_)).then(|| scope.provider_of(&entry.value, None))?
            })
        }
        _ => None,
    };
    (own, members)
}

fn attribute<'a>(
    scope: &Scope<'a>,
    resource: &str,
    name: &str,
    is_first: bool,
) -> Option<Meaning<'a>> {
    let of = |provider, name: &str| match provider {
        Provider::Plugin(manifest) => manifest.attributes.get(name).map(Meaning::Attribute),
        Provider::Template(nested) => {
            let member = || {
                Symbol::find(
                    &nested,
                    Section::Resource,
                    name.strip_prefix(MEMBER)?.split('.').next()?,
                )
            };
            Some(Meaning::Symbols(vec![
                Symbol::find(&nested, Section::Output, name).or_else(member)?,
            ]))
        }
    };
    let (own, members) = providers(scope, resource);
    let of_member = name.strip_prefix(MEMBER).and_then(|it| Some(it.split_once('.')?.1));
    let of_own = own.filter(|_| is_first).and_then(|it| of(it, name));
    of_own.or_else(|| of(members?, of_member.unwrap_or(name)))
}
