//! What may stand at each place of a template or an environment.

use std::sync::Arc;

use cresset_contract::{Properties, Property, ValueType};
use cresset_template::{Entry, Node, Span};

use crate::document::{Document, Purpose, Section};
use crate::scope::{Provider, Scope};

#[derive(Clone)]
pub enum Slot<'a> {
    /// Nothing is known of it.
    Free,
    Template,
    /// The value of the key that declares the version.
    Version(Arc<str>),
    Declarations(Section),
    Parameter,
    ParameterType,
    Constraints,
    CustomConstraint,
    ParameterGroups,
    /// A resource's definition, with its name unless it is that of a group's members.
    Resource(Option<Arc<str>>),
    TypeName(Option<Arc<str>>),
    DeletionPolicy,
    Output,
    /// The name of something that this template declares, or a list of them.
    Name(Section),
    /// A parameter or a resource.
    Ref,
    File,
    /// A condition's name, or a function that gives one's value.
    Condition,
    /// A map of the properties of a type, or of the keys of one property.
    Fields(&'a Properties),
    /// The properties of a resource that is a nested template.
    Parameters(Arc<Document>),
    Value(Option<&'a Property>),
    /// The arguments of `get_param`, `get_attr` and `if`.
    ParameterPath,
    AttributePath,
    Branches,
    /// An attribute of the resource of this name. A later one is a key below an attribute.
    Attribute {
        resource: Arc<str>,
        is_first: bool,
    },
    Environment,
    /// The keys name parameters, of the root template alone or of any.
    Values {
        with_nested: bool,
    },
    Registry,
    /// The keys name resources of the root template.
    PerResource,
}

impl<'a> Slot<'a> {
    pub fn top(document: &Document) -> Self {
        match document.purpose() {
            Purpose::Template => Self::Template,
            Purpose::Environment => Self::Environment,
            Purpose::Other => Self::Free,
        }
    }

    /// Whether a function may stand here.
    pub fn takes_functions(&self) -> bool {
        use Slot::*;
        match self {
            Value(_)
            | Fields(_)
            | Parameters(_)
            | Condition
            | Attribute { .. }
            | DeletionPolicy => true,
            Name(section) => matches!(section, Section::Parameter | Section::Resource),
            other => {
                matches!(other, Resource(None) | TypeName(None) | ParameterPath | AttributePath)
            }
        }
    }

    /// Whether a map here is a call of a function.
    pub fn is_call(&self, map: &Node, scope: &Scope<'_>) -> bool {
        let [Entry { key, .. }] = map.entries() else { return false };
        self.takes_functions() && scope.version.functions(true).iter().any(|it| it.name == &**key)
    }

    /// The schemas of the keys of a map here.
    pub fn fields(&self) -> Option<&'a Properties> {
        match self {
            Self::Fields(fields) => Some(fields),
            Self::Value(property) => (*property)?.properties.as_ref(),
            _ => None,
        }
    }

    /// The place of an entry's value, in a map that stands here.
    pub fn below(&self, map: &Node, entry: &Entry, scope: &Scope<'a>) -> Self {
        let (key, words) = (&*entry.key, scope.version.words());
        if self.is_call(map, scope) {
            return Self::arguments(key);
        }
        match self {
            Self::Template => match Section::ALL.into_iter().find(|it| it.key(words) == key) {
                Some(section) => Self::Declarations(section),
                None if key == "parameter_groups" => Self::ParameterGroups,
                None if key.ends_with("ersion") => Self::Version(entry.key.clone()),
                None => Self::Free,
            },
            Self::Declarations(Section::Parameter) => Self::Parameter,
            Self::Declarations(Section::Resource) => Self::Resource(Some(entry.key.clone())),
            Self::Declarations(Section::Output) => Self::Output,
            Self::Declarations(Section::Condition) => Self::Condition,
            Self::Parameter if key == words.type_name => Self::ParameterType,
            Self::Parameter if key == "constraints" => Self::Constraints,
            Self::Constraints if key == "custom_constraint" => Self::CustomConstraint,
            Self::ParameterGroups if key == "parameters" => Self::Name(Section::Parameter),
            Self::Resource(name) => Self::in_resource(name, map, key, scope),
            Self::Output | Self::Condition if key == words.condition => Self::Condition,
            Self::Output if key == words.value => Self::Value(None),
            Self::Fields(fields) if is_definition(key, fields.get(key)) => Self::Resource(None),
            Self::Fields(_) | Self::Value(_) | Self::Parameters(_) | Self::Condition => {
                Self::Value(self.fields().and_then(|fields| fields.get(key)))
            }
            Self::Environment => match key {
                "parameters" => Self::Values { with_nested: false },
                "parameter_defaults" | "parameter_merge_strategies" => {
                    Self::Values { with_nested: true }
                }
                "resource_registry" => Self::Registry,
                _ => Self::Free,
            },
            Self::Registry if key == "resources" => Self::PerResource,
            Self::Registry
                if entry.value.map().is_none()
                    && !["hooks", "restricted_actions", "base_url"].contains(&key) =>
            {
                Self::TypeName(None)
            }
            Self::PerResource => Self::Registry,
            Self::Registry if entry.value.map().is_some() => Self::Registry,
            _ => Self::Free,
        }
    }

    fn in_resource(
        name: &Option<Arc<str>>,
        definition: &Node,
        key: &str,
        scope: &Scope<'a>,
    ) -> Self {
        let words = scope.version.words();
        let provider = || scope.provider_of(definition, name.as_deref());
        match key {
            _ if key == words.type_name || key == "type" => Self::TypeName(name.clone()),
            _ if key == words.properties || key == "properties" => match provider() {
                Some(Provider::Plugin(manifest)) => Self::Fields(&manifest.properties),
                Some(Provider::Template(nested)) => Self::Parameters(nested),
                None => Self::Value(None),
            },
            _ if key == words.update_policy => match provider() {
                Some(Provider::Plugin(manifest)) => Self::Fields(&manifest.update_policy),
                _ => Self::Value(None),
            },
            _ if key == words.depends_on => Self::Name(Section::Resource),
            _ if key == words.condition => Self::Condition,
            _ if key == words.deletion_policy => Self::DeletionPolicy,
            _ if key == words.description => Self::Free,
            _ => Self::Value(None),
        }
    }

    fn arguments(function: &str) -> Self {
        match function {
            "get_param" => Self::ParameterPath,
            "get_resource" => Self::Name(Section::Resource),
            "get_attr" | "Fn::GetAtt" => Self::AttributePath,
            "get_file" => Self::File,
            "Ref" => Self::Ref,
            "if" | "Fn::If" => Self::Branches,
            "not" | "and" | "or" | "Fn::Not" | "Fn::And" | "Fn::Or" => Self::Condition,
            _ => Self::Value(None),
        }
    }

    /// The place of an item, in a list that stands here.
    pub fn item(&self, items: &[Node], index: usize) -> Self {
        match (self, index) {
            (Self::ParameterPath, 0) => Self::Name(Section::Parameter),
            (Self::AttributePath, 0) => Self::Name(Section::Resource),
            (Self::AttributePath, 2) if !items[1].text().is_some_and(leads_to_members) => {
                Self::Value(None)
            }
            (Self::AttributePath, 1 | 2) => match items.first().and_then(Node::text) {
                Some(name) => Self::Attribute { resource: name.into(), is_first: index == 1 },
                None => Self::Value(None),
            },
            (Self::Branches, 0) => Self::Condition,
            (Self::Value(property), _) => Self::Value(property.and_then(|it| it.items.as_deref())),
            (Self::ParameterPath | Self::AttributePath | Self::Branches, _) => Self::Value(None),
            (Self::Name(_) | Self::Condition | Self::Constraints | Self::ParameterGroups, _) => {
                self.clone()
            }
            _ => Self::Free,
        }
    }

    /// The place of what stands here if that is no list or map.
    fn of_scalar(&self) -> Self {
        match self {
            Self::ParameterPath => Self::Name(Section::Parameter),
            Self::Condition => Self::Name(Section::Condition),
            other => other.clone(),
        }
    }
}

/// Whether what follows an attribute of a group names one of its members' attributes.
fn leads_to_members(attribute: &str) -> bool {
    ["attributes", "outputs", "outputs_list"].contains(&attribute)
        || attribute.strip_prefix("resource.").is_some_and(|member| !member.contains('.'))
}

/// Whether a property is a group's definition of its members.
fn is_definition(name: &str, property: Option<&Property>) -> bool {
    property.is_some_and(|property| match &property.properties {
        Some(keys) => keys.contains_key("type") && keys.contains_key("properties"),
        None => name == "resource" && property.value_type == ValueType::Map,
    })
}

/// A key or a scalar, with the place where it stands.
pub struct Word<'a> {
    pub text: &'a str,
    pub span: Span,
    /// For a key, that of its map.
    pub slot: Slot<'a>,
    /// For a key: its map.
    pub map: Option<&'a Node>,
    /// It is an item of a list.
    pub is_item: bool,
}

/// Calls `visit` with each word of the scope's file, or only with those of the entries and items
/// that `enters` takes.
pub fn walk<'a>(
    scope: &Scope<'a>,
    top: Slot<'a>,
    enters: &dyn Fn(&Node) -> bool,
    visit: &mut dyn FnMut(Word<'a>),
) {
    // A stack of its own, so that no depth of nesting is too much.
    let mut pending = vec![(top, scope.document.root(), false)];
    while let Some((slot, node, is_item)) = pending.pop() {
        if let Some(text) = node.text() {
            visit(Word { text, span: node.span, slot: slot.of_scalar(), map: None, is_item });
        }
        for entry in node.entries() {
            visit(Word {
                text: &entry.key,
                span: entry.span,
                slot: slot.clone(),
                map: Some(node),
                is_item,
            });
            if enters(&entry.value) {
                pending.push((slot.below(node, entry, scope), &entry.value, false));
            }
        }
        let items = node.list().unwrap_or_default();
        let entered = items.iter().enumerate().filter(|(_, item)| enters(item));
        pending.extend(entered.map(|(index, item)| (slot.item(items, index), item, true)));
    }
}

/// The word at an offset.
pub fn word_at<'a>(scope: &Scope<'a>, top: Slot<'a>, offset: usize) -> Option<Word<'a>> {
    let holds = |span: Span| span.range().start <= offset && offset <= span.range().end;
    let mut found = None;
    walk(scope, top, &|node| holds(node.span), &mut |word| {
        if holds(word.span) {
            found = Some(word);
        }
    });
    found
}
