//! Parameters as Heat's `validate` API describes them.

use std::collections::HashMap;

use cresset_contract::{Object, Rule};
use serde_json::Value;

use super::Declaration;
use super::declare::type_name;
use crate::value::MASK;
use crate::{Environment, Library, Template, python};

impl Template {
    /// The names of its parameters, in order.
    pub fn parameter_names(&self) -> impl Iterator<Item = &str> {
        self.declarations().by_name.keys().map(|name| &**name)
    }

    /// The names of the parameters whose default is an empty text, which often only holds a place.
    pub fn blank_parameters(&self) -> impl Iterator<Item = &str> {
        let all = self.declarations().by_name.iter();
        all.filter(|(_, it)| it.default.as_ref().is_some_and(|default| default == ""))
            .map(|(name, _)| &**name)
    }

    /// The names of its hidden parameters.
    pub fn hidden_parameters(&self) -> impl Iterator<Item = &str> {
        self.declarations().by_name.iter().filter(|(_, d)| d.hidden).map(|(name, _)| &**name)
    }

    /// The body of Heat's answer to `validate`, without its `Environment`:
    /// `Description`, `Parameters` and any `ParameterGroups`. What the environment
    /// gives to a hidden parameter is masked.
    pub fn describe(&self, environment: &Environment) -> Object {
        let describe = |(name, declaration): (&std::sync::Arc<str>, _)| {
            (name.to_string(), Value::from(describe_parameter(name, declaration, environment)))
        };
        let mut body = Object::new();
        body.insert("Description".into(), self.description().into());
        body.insert(
            "Parameters".into(),
            self.declarations().by_name.iter().map(describe).collect(),
        );
        if let Some(groups) = self.root().get("parameter_groups").filter(|node| !node.is_blank()) {
            body.insert("ParameterGroups".into(), groups.to_value());
        }
        body
    }

    /// Each parameter's name, with that of a custom constraint on it which a plugin must provide.
    pub fn provided_constraints(&self) -> impl Iterator<Item = (&str, &str)> {
        self.declarations().by_name.iter().flat_map(|(parameter, declaration)| {
            declaration.constraints.iter().filter_map(|constraint| match &constraint.rule {
                Rule::CustomConstraint(name) if name.contains('.') => Some((&**parameter, &**name)),
                _ => None,
            })
        })
    }
}

fn describe_parameter(name: &str, declaration: &Declaration, environment: &Environment) -> Object {
    let masked = |value: &Value| if declaration.hidden { MASK.into() } else { value.clone() };
    let default = environment.parameter_defaults.get(name).filter(|value| !value.is_null());
    let descriptions: Vec<_> =
        declaration.constraints.iter().filter_map(|c| c.description.as_deref()).collect();
    let mut fields: Vec<(&str, Value)> = vec![
        ("Type", type_name(declaration.value_type, false).into()),
        ("Description", declaration.description.as_deref().unwrap_or_default().into()),
        ("NoEcho", declaration.hidden.to_string().into()),
        ("Label", declaration.label.as_deref().unwrap_or(name).into()),
        ("Default", default.map(masked).or(declaration.default.clone()).into()),
        (
            "Value",
            environment.parameters.get(name).filter(|v| python::truthy(v)).map(masked).into(),
        ),
        ("Tags", Some(declaration.tags.clone()).filter(|tags| !tags.is_empty()).into()),
        (
            "ConstraintDescription",
            Some(descriptions.join(" ")).filter(|all| !all.is_empty()).into(),
        ),
    ];
    for constraint in &declaration.constraints {
        match constraint.rule.clone() {
            Rule::Range { min, max } => {
                fields.extend([("MinValue", min.into()), ("MaxValue", max.into())])
            }
            Rule::Length { min, max } => {
                fields.extend([("MinLength", min.into()), ("MaxLength", max.into())])
            }
            Rule::Modulo { step, offset } => {
                fields.extend([("Step", step.into()), ("Offset", offset.into())])
            }
            Rule::AllowedValues(values) => fields.push(("AllowedValues", values.into())),
            Rule::AllowedPattern(pattern) => fields.push(("AllowedPattern", pattern.into())),
            Rule::CustomConstraint(name) => fields.push(("CustomConstraint", name.into())),
        }
    }
    fields
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(k, v)| (k.to_owned(), v))
        .collect()
}

/// The parameters of a template and of every template among its files. The root's
/// declaration of a name wins, but the name is hidden if any of them hides it.
pub(crate) fn declared_anywhere(
    root: &Template,
    library: &Library,
) -> HashMap<String, Declaration> {
    let nested: Vec<_> = library.templates().collect();
    let mut all: HashMap<String, Declaration> = HashMap::new();
    for template in nested.iter().map(|template| &**template).chain([root]) {
        for (name, declaration) in &template.declarations().by_name {
            let hidden = declaration.hidden || all.get(&**name).is_some_and(|other| other.hidden);
            all.insert(name.to_string(), Declaration { hidden, ..declaration.clone() });
        }
    }
    all
}
