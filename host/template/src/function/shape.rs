//! Recognises calls, and checks the form in which their arguments are written.
//! Heat does that as it reads a template, before any value is computed.

use super::Function;
use crate::syntax::{Kind, Node, Span};
use crate::{Diagnostic, ErrorKind, Version};

/// A map with one key that names a function.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub function: Function,
    pub name: &'a str,
    /// The place of the name.
    pub span: Span,
    pub args: &'a Node,
}

impl Call<'_> {
    /// Says which function an error comes from.
    pub fn blame(&self, mut error: Diagnostic) -> Diagnostic {
        error.message = format!("{}: {}", self.name, error.message);
        error
    }
}

/// The set of functions that is in force at some place in a template.
#[derive(Clone, Copy)]
pub(crate) struct Grammar {
    pub version: Version,
    pub in_condition: bool,
}

const HOT_FACADE: [&str; 3] = ["metadata", "deletion_policy", "update_policy"];
const CFN_FACADE: [&str; 3] = ["Metadata", "DeletionPolicy", "UpdatePolicy"];

impl Grammar {
    pub fn for_values(version: Version) -> Self {
        Self { version, in_condition: false }
    }

    pub fn for_conditions(version: Version) -> Self {
        Self { version, in_condition: true }
    }

    pub fn call(self, node: &Node) -> Option<Call<'_>> {
        let [entry] = node.map()? else { return None };
        let function = Function::find(&entry.key, self.version, self.in_condition)?;
        Some(Call { function, name: &entry.key, span: entry.span, args: &entry.value })
    }

    /// Whether a node is a map as written, and not a call.
    pub fn is_plain_map(self, node: &Node) -> bool {
        node.map().is_some() && self.call(node).is_none()
    }

    pub fn check_shape(self, call: &Call<'_>) -> Result<(), Diagnostic> {
        if call.function == Function::NotInConditions {
            return Err(Diagnostic::error(format!("{} cannot be used in a condition", call.name)));
        }
        let Some(form) = self.unmet_form(call) else { return Ok(()) };
        let error = Diagnostic::error(format!("{} takes {form}", call.name));
        let fits = |version| Self { version, ..self }.unmet_form(call).is_none();
        let keeps_name = |version| Function::find(call.name, version, false) == Some(call.function);
        Err(match self.version.upgrade_help(|later| keeps_name(later) && fits(later)) {
            Some(help) => error.with_help(help),
            None => error,
        })
    }

    /// The error for a function that this version no longer has.
    pub fn removed(self, call: &Call<'_>) -> Diagnostic {
        let message = format!("{} is not available in version {}", call.name, self.version.date());
        let error = Diagnostic::error(message).of_kind(ErrorKind::InvalidTemplateVersion);
        match call.name {
            "Ref" => error.with_help("use get_param or get_resource"),
            "Fn::Join" => error.with_help("use list_join"),
            "Fn::Replace" => error.with_help("use str_replace"),
            "Fn::Split" => error.with_help("use str_split"),
            "Fn::Select" => error.with_help("give get_param or get_attr a path"),
            "Fn::ResourceFacade" => error.with_help("use resource_facade"),
            "Fn::Base64" => error.with_help("give the string itself"),
            _ => error,
        }
    }

    /// The form that the arguments should have, if they do not.
    fn unmet_form(self, call: &Call<'_>) -> Option<&'static str> {
        use Function::*;
        let (args, version) = (call.args, self.version);
        let items = args.list().unwrap_or_default();
        let count = items.len();
        let key = |name| args.get(name).filter(|_| self.is_plain_map(args));
        let (fits, form) = match call.function {
            Ref if !self.in_condition => (args.list().is_none() && args.map().is_none(), "a name"),
            GetAttr if !version.is_hot() => (count == 2, "[resource, attribute]"),
            GetAttr if version < Version::Liberty => (count >= 2, "[resource, attribute, path...]"),
            GetAttr => (count >= 1, "[resource] or [resource, attribute, path...]"),
            Facade => self.facade_form(call),
            FindInMap => (count == 3, "[mapping, key, inner key]"),
            If if version < Version::Wallaby => (count == 3, "[condition, if true, if false]"),
            If => (matches!(count, 2 | 3), "[condition, if true, if false], or only the first two"),
            StrReplace(_) => (
                key("template").is_some() && key("params").and_then(Node::map).is_some(),
                "{template: text, params: {placeholder: value}}",
            ),
            CfnReplace => (
                matches!(items, [params, _] if params.map().is_some()),
                "[{placeholder: value}, text]",
            ),
            Join if version < Version::Liberty => (count == 2, "[delimiter, list]"),
            Join => (count >= 2, "[delimiter, list, more lists...]"),
            StrSplit => (
                args.text().is_none() && !self.is_plain_map(args),
                "[delimiter, text] or [delimiter, text, index]",
            ),
            CfnSplit => (count == 2, "[delimiter, text]"),
            Repeat => self.repeat_form(args),
            Filter => (count == 2, "[values to leave out, list]"),
            Contains => (count == 2, "[value, list]"),
            Select => (count == 2, "[index, list or map]"),
            MemberListToMap => (
                matches!(items, [key, value, _] if key.text().and(value.text()).is_some()),
                "[key name, value name, list]",
            ),
            Yaql => (
                key("expression").is_some()
                    && args.entries().iter().all(|e| matches!(&*e.key, "expression" | "data")),
                "{expression: text, data: value}",
            ),
            Equals => (count == 2, "[value, value]"),
            Not if version.is_hot() => (!args.is_null(), "a condition"),
            Not => (count == 1, "[condition]"),
            And | Or => (count >= 2, "a list of at least two conditions"),
            _ => return None,
        };
        (!fits).then_some(form)
    }

    fn facade_form(self, call: &Call<'_>) -> (bool, &'static str) {
        let (parts, form) = match call.name {
            "resource_facade" => (HOT_FACADE, "metadata, deletion_policy or update_policy"),
            _ => (CFN_FACADE, "Metadata, DeletionPolicy or UpdatePolicy"),
        };
        let named = call.args.text().is_some_and(|part| parts.contains(&part));
        (named || self.call(call.args).is_some(), form)
    }

    fn repeat_form(self, args: &Node) -> (bool, &'static str) {
        let flag = args.get("permutations").filter(|_| self.version >= Version::Pike);
        if flag.is_some_and(|flag| !matches!(flag.kind, Kind::Bool(_))) {
            return (false, "true or false for permutations");
        }
        let complete = args.get("for_each").and(args.get("template")).is_some();
        (complete, "{for_each: {placeholder: list}, template: value}")
    }
}
