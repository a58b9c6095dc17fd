//! Gives each parameter its value.

use std::collections::HashMap;

use cresset_contract::{Rule, ValueType};
use serde_json::{Number, Value};

use super::{Declaration, Parameter, list_items};
use crate::constraint::{self, Custom, Subject, unknown_constraint};
use crate::diagnostic::{MAX_DIAGNOSTICS, quote};
use crate::value::{self, MASK, below, child_pointer, pointer_keys, show};
use crate::{Diagnostic, ErrorKind, Inputs, Limits, meter, python, syntax};

/// Heat gives this for `AWS::Region` on every cloud, and templates key their mappings by it.
const AWS_REGION: &str = "ap-southeast-1";

/// The declared parameters, in the template's order. One that is wrong is left unknown.
pub(crate) fn bind(inputs: &Inputs, findings: &mut Vec<Diagnostic>) -> Vec<Parameter> {
    let declared = &inputs.template.declarations().by_name;
    let undeclared =
        inputs.environment.parameters.keys().filter(|name| !declared.contains_key(name.as_str()));
    for name in undeclared.take(MAX_DIAGNOSTICS) {
        let error = Diagnostic::error(format!("the template has no parameter {}", quote(name)));
        findings
            .push(error.of_kind(ErrorKind::UnknownUserParameter).suggesting(name, declared.keys()));
    }
    let mut unknown: HashMap<String, Vec<String>> = HashMap::new();
    for pointer in &inputs.unknown_parameters {
        let Some(name) = pointer_keys(pointer).next() else { continue };
        let rest = below(pointer, &child_pointer("", &name)).map(str::to_owned);
        unknown.entry(name).or_default().extend(rest);
    }
    let mut parameters = Vec::with_capacity(declared.len());
    for (name, declaration) in declared {
        let mut parameter = Parameter {
            name: name.to_string(),
            hidden: declaration.hidden || inputs.sensitive_parameters.contains(&**name),
            immutable: declaration.immutable,
            unknown: unknown.remove(&**name).unwrap_or_default(),
            ..Parameter::default()
        };
        if let Err(error) = fill(&mut parameter, declaration, inputs)
            && findings.len() < MAX_DIAGNOSTICS
        {
            findings.push(inputs.template.place(declaration.span, error.about("parameter", name)));
        }
        if parameter.hidden {
            parameter.shown = MASK.to_owned();
        }
        parameters.push(parameter);
    }
    parameters
}

fn fill(
    parameter: &mut Parameter,
    declaration: &Declaration,
    inputs: &Inputs,
) -> Result<(), Diagnostic> {
    for constraint in &declaration.constraints {
        if let Rule::CustomConstraint(name) = &constraint.rule {
            Custom::find(name).ok_or_else(|| unknown_constraint(name, &[]))?;
        }
    }
    let (value_type, limits) = (declaration.value_type, inputs.library.limits());
    let given = inputs.environment.value_of(&parameter.name).or(declaration.default.as_ref());
    let pointer = child_pointer("", &parameter.name);
    let passes = 3 + declaration.constraints.len();
    meter::spend(given.map_or(0, value::weight) / meter::BYTES_PER_STEP * passes)?;
    if !parameter.unknown.is_empty() || value_type == ValueType::Any {
        let structured = |value: &&Value| value_type == ValueType::Map && !value.is_string();
        let whole = parameter.unknown.iter().any(String::is_empty);
        parameter.partial = given.filter(|_| !whole).filter(structured).cloned();
        return Ok(());
    }
    let Some(given) = given else {
        let error = Diagnostic::error("it has no value and no default").with_help(format!(
            "give it one, as with --parameter {}=VALUE",
            parameter.name.escape_debug()
        ));
        return if inputs.allow_missing_parameters {
            Ok(())
        } else {
            Err(error.of_kind(ErrorKind::UserParameterMissing))
        };
    };
    let value = parse(given, value_type, parameter.hidden, limits)?;
    // Scalars are checked as they were given, so a pattern refuses a number.
    let structured = matches!(value_type, ValueType::List | ValueType::Map);
    let checked = if structured { &value } else { given };
    let subject = Subject { value: checked, value_type, secret: parameter.hidden, limits };
    let is_guarded = inputs.guards_secrets && parameter.hidden;
    for constraint in declaration.constraints.iter().filter(|_| !is_guarded) {
        subject.check(constraint)?;
        parameter
            .cloud_checks
            .extend(Subject { value: &value, ..subject }.cloud_checks(constraint, &pointer));
    }
    parameter.shown = match (&value, value_type) {
        (_, ValueType::Map) => python::json_text(&value, false),
        (Value::Array(items), _) => items.iter().map(python::text).collect::<Vec<_>>().join(","),
        _ => python::text(&value),
    };
    parameter.value = Some(value);
    Ok(())
}

fn parse(
    given: &Value,
    value_type: ValueType,
    secret: bool,
    limits: &Limits,
) -> Result<Value, Diagnostic> {
    let not =
        |expected: &str| Diagnostic::error(format!("{} is not {expected}", show(given, secret)));
    match (value_type, given) {
        (ValueType::Map, Value::String(text)) if !text.is_empty() => {
            syntax::parse_json(text, limits).map_err(Diagnostic::error)
        }
        (ValueType::Map, _) if value::depth(given) > limits.depth() => {
            let message =
                format!("the value is nested deeper than the limit of {}", limits.depth());
            Err(Diagnostic::over_limit(message, "max_depth"))
        }
        (ValueType::List, Value::String(text))
            if text.matches(',').count() > limits.max_value_bytes / value::NODE_BYTES =>
        {
            Err(crate::function::too_large(limits))
        }
        (ValueType::List, _) => list_items(given).ok_or_else(|| not("a list or a string")),
        // As a float it would lose digits.
        (ValueType::Number, Value::String(text))
            if python::parse_int(text).is_some_and(|it| Number::from_i128(it).is_none()) =>
        {
            Ok(text.trim().into())
        }
        (ValueType::Boolean, _) => constraint::convert(given, value_type)
            .ok_or_else(|| not("a boolean").with_help("use true or false")),
        _ => constraint::convert(given, value_type).ok_or_else(|| not("a number")),
    }
}

/// The parameters that every template has. `parameter_defaults` can override them.
pub(crate) fn pseudo_parameters(inputs: &Inputs) -> Vec<Parameter> {
    let crate::Pseudo { stack_name, stack_id, project_id, .. } = &inputs.pseudo;
    let arn = format!("arn:openstack:heat::{project_id}:stacks/{stack_name}/{stack_id}");
    let version = inputs.template.version();
    let values: [&str; 3] = match version.is_hot() {
        true => [stack_id, project_id, stack_name],
        false => [&arn, stack_name, AWS_REGION],
    };
    let parameter = |(name, value): (&str, &str)| {
        let shown =
            inputs.environment.value_of(name).map_or_else(|| value.to_owned(), python::text);
        let unknown = inputs.allow_missing_parameters && shown.is_empty();
        let value = (!unknown).then(|| shown.as_str().into());
        Parameter { name: name.to_owned(), value, shown, ..Parameter::default() }
    };
    version.pseudo_parameters().into_iter().zip(values).map(parameter).collect()
}
