//! Reads a template's parameter declarations.

use std::sync::Arc;

use cresset_contract::{Constraint, Rule, ValueType};
use indexmap::IndexMap;
use serde_json::{Number, Value};

use super::{Declaration, list_items};
use crate::constraint::{Subject, pattern};
use crate::diagnostic::{MAX_DIAGNOSTICS, quote};
use crate::syntax::{Entry, Node, Span};
use crate::{Diagnostic, ErrorKind, Template, Version, python};

const TYPES: [ValueType; 5] =
    [ValueType::String, ValueType::Number, ValueType::List, ValueType::Map, ValueType::Boolean];
const HOT_TYPES: [&str; 5] = ["string", "number", "comma_delimited_list", "json", "boolean"];
const CFN_TYPES: [&str; 5] = ["String", "Number", "CommaDelimitedList", "Json", "Boolean"];

const HOT_KEYS: &str = "type description default schema constraints hidden label immutable";
const CFN_KEYS: &str = "Type Default NoEcho AllowedValues AllowedPattern MaxLength MinLength \
    MaxValue MinValue Description ConstraintDescription Label";

/// The kinds of constraint, in the order in which Heat looks for them: it takes only one from each item.
pub const CONSTRAINT_KINDS: [&str; 6] =
    ["modulo", "range", "length", "allowed_values", "allowed_pattern", "custom_constraint"];

/// The name of a parameter type in HOT, or in CloudFormation's format.
pub(super) fn type_name(value_type: ValueType, hot: bool) -> &'static str {
    let names = if hot { HOT_TYPES } else { CFN_TYPES };
    TYPES.into_iter().zip(names).find(|(t, _)| *t == value_type).map_or("", |(_, name)| name)
}

impl Version {
    /// The keys of a parameter's declaration.
    pub fn parameter_keys(self) -> Vec<&'static str> {
        let keys = if self.is_hot() { HOT_KEYS } else { CFN_KEYS };
        keys.split(' ').chain((self >= Self::Queens).then_some("tags")).collect()
    }

    /// The types that a parameter can have.
    pub fn parameter_types(self) -> [&'static str; 5] {
        if self.is_hot() { HOT_TYPES } else { CFN_TYPES }
    }
}

/// All of a template's parameters, and what is wrong with their declarations.
#[derive(Debug, Default)]
pub(crate) struct Declarations {
    pub by_name: IndexMap<Arc<str>, Declaration>,
    pub findings: Vec<Diagnostic>,
}

impl Declarations {
    pub fn read(template: &Template) -> Self {
        let mut all = Self::default();
        for entry in template.section(template.version().words().parameters) {
            let mut reader = Reader { template, name: &entry.key, findings: &mut all.findings };
            all.by_name.insert(entry.key.clone(), reader.declaration(entry));
        }
        all
    }
}

struct Reader<'a> {
    template: &'a Template,
    name: &'a str,
    findings: &'a mut Vec<Diagnostic>,
}

impl Reader<'_> {
    fn report(&mut self, span: Span, finding: Diagnostic) {
        if self.findings.len() < MAX_DIAGNOSTICS {
            let finding =
                finding.about("parameter", self.name).of_kind(ErrorKind::InvalidSchemaError);
            self.findings.push(self.template.place(span, finding));
        }
    }

    fn declaration(&mut self, entry: &Entry) -> Declaration {
        let (node, version) = (&entry.value, self.template.version());
        let (words, hot) = (version.words(), version.is_hot());
        if node.map().is_none() {
            let message =
                format!("it must be a map with a {}, not {}", words.type_name, node.describe());
            self.report(entry.span, Diagnostic::error(message));
            return Declaration { span: entry.span, ..Declaration::default() };
        }
        let known = version.parameter_keys();
        for unknown in node.entries().iter().filter(|entry| !known.contains(&&*entry.key)) {
            self.report(
                unknown.span,
                version.unknown_key("key", &unknown.key, Version::parameter_keys),
            );
        }
        let flag = |key| node.get(key).is_some_and(|flag| !flag.is_blank());
        let value_type = self.value_type(entry);
        let rules = if hot { self.hot_rules(node) } else { cfn_rules(node) };
        let mut declaration = Declaration {
            value_type,
            default: node.given(words.default).map(Node::to_value),
            constraints: self.constraints(rules, value_type),
            description: text(node, words.description),
            label: text(node, if hot { "label" } else { "Label" }),
            tags: self.list(node.get("tags"), "tags").iter().map(Node::to_value).collect(),
            hidden: flag("hidden")
                || text(node, "NoEcho").is_some_and(|t| t.eq_ignore_ascii_case("true")),
            immutable: flag("immutable"),
            span: entry.span,
        };
        if let Some(default) = node.given(words.default)
            && let Err(error) = self.check_default(&declaration, default)
        {
            self.report(default.span, error);
            declaration.value_type = ValueType::Any;
        }
        declaration
    }

    fn value_type(&mut self, entry: &Entry) -> ValueType {
        let version = self.template.version();
        let key = version.words().type_name;
        let names = if version.is_hot() { HOT_TYPES } else { CFN_TYPES };
        let Some(node) = entry.value.get(key) else {
            self.report(
                entry.span,
                Diagnostic::error(format!("it has no {key}")).offering("", &names),
            );
            return ValueType::Any;
        };
        let name = python::text(&node.to_value());
        names
            .into_iter()
            .zip(TYPES)
            .find(|(known, _)| *known == name)
            .map(|(_, t)| t)
            .unwrap_or_else(|| {
                let error = Diagnostic::error(format!("unknown type {}", quote(&name)));
                self.report(node.span, error.offering(&name, &names));
                ValueType::Any
            })
    }

    fn list<'n>(&mut self, node: Option<&'n Node>, what: &str) -> &'n [Node] {
        let Some(node) = node else { return &[] };
        node.list().unwrap_or_else(|| {
            let message = format!("{what} must be a list, not {}", node.describe());
            self.report(node.span, Diagnostic::error(message));
            &[]
        })
    }

    fn hot_rules(&mut self, node: &Node) -> Vec<Written> {
        let version = self.template.version();
        let available = |rule: &&str| *rule != "modulo" || version >= Version::Ocata;
        let mut rules = Vec::new();
        for item in self.list(node.given("constraints"), "constraints") {
            let chosen =
                CONSTRAINT_KINDS.into_iter().filter(available).find_map(|rule| item.entry(rule));
            let earlier = self.findings.len();
            for entry in item.entries().iter().filter(|entry| &*entry.key != "description") {
                if !CONSTRAINT_KINDS.contains(&&*entry.key) {
                    let error =
                        Diagnostic::error(format!("unknown constraint {}", quote(&entry.key)));
                    self.report(entry.span, error.offering(&entry.key, &CONSTRAINT_KINDS));
                } else if chosen.is_some_and(|chosen| chosen.key != entry.key) {
                    let warning = Diagnostic::warning(format!("{} is ignored", entry.key));
                    self.report(
                        entry.span,
                        warning.with_help("give each constraint a list item of its own"),
                    );
                }
            }
            match (chosen, version.upgrade_help(|later| later >= Version::Ocata)) {
                (Some(entry), _) => {
                    rules.push((entry.span, hot_rule(entry), text(item, "description")))
                }
                (None, Some(help)) if item.get("modulo").is_some() => {
                    self.report(
                        item.span,
                        Diagnostic::error("modulo is not in this version").with_help(help),
                    );
                }
                (None, _) if self.findings.len() > earlier => {}
                (None, _) => self.report(
                    item.span,
                    Diagnostic::error("this is not a constraint").offering("", &CONSTRAINT_KINDS),
                ),
            }
        }
        rules
    }

    fn constraints(&mut self, rules: Vec<Written>, value_type: ValueType) -> Vec<Constraint> {
        let mut constraints = Vec::new();
        for (span, rule, description) in rules {
            match rule.and_then(|rule| self.check_rule(rule, value_type)) {
                Ok(rule) => constraints.push(Constraint { rule, description }),
                Err(error) => self.report(span, error),
            }
        }
        constraints
    }

    fn check_rule(&self, rule: Rule, value_type: ValueType) -> Result<Rule, Diagnostic> {
        use ValueType::{Any, List, Map, Number, String};
        let applies = match &rule {
            Rule::Range { .. } | Rule::Modulo { .. } => value_type == Number,
            Rule::Length { .. } => matches!(value_type, String | List | Map),
            Rule::AllowedValues(_) | Rule::CustomConstraint(_) => value_type != Map,
            Rule::AllowedPattern(text) => {
                pattern::compile(text, pattern::Use::Whole)?;
                value_type == String
            }
        };
        if applies || value_type == Any {
            return Ok(rule);
        }
        let name = type_name(value_type, self.template.version().is_hot());
        Err(Diagnostic::error(format!("this constraint does not apply to the type {name}")))
    }

    /// Heat holds a default to its constraints even when a value is given.
    fn check_default(&self, declaration: &Declaration, node: &Node) -> Result<(), Diagnostic> {
        let mut value = node.to_value();
        if declaration.value_type == ValueType::List {
            let Some(items) = list_items(&value) else {
                let message =
                    format!("the default must be a list or a string, not {}", node.describe());
                return Err(Diagnostic::error(message));
            };
            // Here, and only here, Heat takes the empty string as one empty item.
            value = if value == "" { vec![""].into() } else { items };
        }
        let Declaration { value_type, hidden: secret, .. } = *declaration;
        let subject = Subject { value: &value, value_type, secret, limits: self.template.limits() };
        let checked = |c: &&Constraint| !matches!(c.rule, Rule::CustomConstraint(_));
        let mut constraints = declaration.constraints.iter().filter(checked);
        constraints.try_for_each(|constraint| subject.check(constraint)).map_err(|mut error| {
            error.message = format!("invalid default: {}", error.message);
            error
        })
    }
}

/// A constraint's place, its rule if that is well-formed, and its description.
type Written = (Span, Result<Rule, Diagnostic>, Option<String>);

fn text(node: &Node, key: &str) -> Option<String> {
    node.given(key).map(|value| python::text(&value.to_value()))
}

fn hot_rule(entry: &Entry) -> Result<Rule, Diagnostic> {
    let node = &entry.value;
    let pair = |first: &'static str, second: &'static str| {
        let expected = |e: &Entry| &*e.key == first || &*e.key == second;
        if !node.map().is_some_and(|entries| entries.iter().all(expected)) {
            return Err(Diagnostic::error(format!(
                "{} takes a map of {first} and {second}",
                entry.key
            )));
        }
        numbers(node, first, second)
    };
    let name = || {
        node.text()
            .map(str::to_owned)
            .ok_or_else(|| Diagnostic::error(format!("{} takes a string", entry.key)))
    };
    match &*entry.key {
        "range" => range(pair("min", "max")?),
        "length" => length(pair("min", "max")?),
        "modulo" => modulo(pair("step", "offset")?),
        "allowed_values" | "AllowedValues" => match node.to_value() {
            Value::Array(values) => Ok(Rule::AllowedValues(values)),
            _ => Err(Diagnostic::error(format!("{} takes a list", entry.key))),
        },
        "allowed_pattern" | "AllowedPattern" => name().map(Rule::AllowedPattern),
        _ => name().map(Rule::CustomConstraint),
    }
}

fn cfn_rules(node: &Node) -> Vec<Written> {
    let bounded = |min, max, build: fn(Pair) -> Result<Rule, Diagnostic>| {
        let entry = node.entry(min).or(node.entry(max))?;
        Some((entry.span, numbers(node, min, max).and_then(build)))
    };
    let single = |key| node.entry(key).map(|entry| (entry.span, hot_rule(entry)));
    let rules = [
        bounded("MinValue", "MaxValue", range),
        bounded("MinLength", "MaxLength", length),
        single("AllowedValues"),
        single("AllowedPattern"),
    ];
    let described = |(span, rule)| (span, rule, text(node, "ConstraintDescription"));
    rules.into_iter().flatten().map(described).collect()
}

type Pair = (Option<Number>, Option<Number>);

fn numbers(node: &Node, first: &str, second: &str) -> Result<Pair, Diagnostic> {
    let number = |key| {
        let not_number = || Diagnostic::error(format!("{key} must be a number"));
        node.given(key).map(|n| python::to_number(&n.to_value()).ok_or_else(not_number)).transpose()
    };
    Ok((number(first)?, number(second)?))
}

fn range(bounds: Pair) -> Result<Rule, Diagnostic> {
    match bounds {
        (None, None) => Err(Diagnostic::error("it needs a minimum, a maximum or both")),
        (min, max) => Ok(Rule::Range { min, max }),
    }
}

fn length(bounds: Pair) -> Result<Rule, Diagnostic> {
    range(bounds.clone())?;
    let count = |bound: Option<Number>| match bound {
        Some(number) if number.is_f64() => {
            Err(Diagnostic::error("a length must be a whole number"))
        }
        other => Ok(other.map(|number| number.as_u64().unwrap_or(0))),
    };
    Ok(Rule::Length { min: count(bounds.0)?, max: count(bounds.1)? })
}

fn modulo(pair: Pair) -> Result<Rule, Diagnostic> {
    let (Some(step), Some(offset)) = pair else {
        return Err(Diagnostic::error("modulo needs both a step and an offset"));
    };
    let (s, o) = (step.as_f64().unwrap_or_default(), offset.as_f64().unwrap_or_default());
    let problem = if s.fract() != 0.0 || o.fract() != 0.0 {
        "the step and the offset must be whole numbers"
    } else if o.abs() >= s.abs() {
        "the offset must be nearer to zero than the step"
    } else if s * o < 0.0 {
        "the step and the offset must have the same sign"
    } else {
        return Ok(Rule::Modulo { step, offset });
    };
    Err(Diagnostic::error(problem))
}
