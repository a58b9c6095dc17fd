//! Functions that read from the stack: its parameters, resources, files and parent.

use std::borrow::Cow;

use serde_json::Value;

use super::{Evaluator, Lookup, Partial};
use crate::diagnostic::shorten;
use crate::function::{Call, Function, as_text};
use crate::value::{below, child_pointer, descend, select_path, show};
use crate::{Diagnostic, ErrorKind, Parameter, Version, python, syntax};

type Found = Result<Partial, Diagnostic>;

impl Evaluator<'_> {
    /// Computes a call whose arguments are all known.
    pub(super) fn look_up(&mut self, call: &Call<'_>, args: &Partial) -> Found {
        let name = || as_text("the name", &args.value).map_err(|error| call.blame(error));
        let found = match call.function {
            Function::GetParam => self.get_param(call, &args.value),
            Function::GetResource => self.get_resource(name()?),
            Function::GetAttr => self.get_attr(call, &args.value),
            Function::Ref => self.reference(name()?),
            Function::GetFile => self.get_file(name()?),
            Function::Facade => self.facade(name()?).map_err(|error| call.blame(error)),
            Function::FindInMap => self.find_in_map(&args.value).map_err(|error| call.blame(error)),
            Function::GetAzs => from_scope(self.scope.availability_zones()),
            _ => Err(Diagnostic::error(format!("{} cannot be used here", call.name))),
        };
        found.map_err(|error| match args.is_sensitive() {
            true => call.blame(Diagnostic::error("nothing was found under the hidden value")),
            false => error,
        })
    }

    /// A path that leads nowhere gives the empty string.
    fn get_param(&self, call: &Call<'_>, args: &Value) -> Found {
        let Some((Value::String(name), path)) =
            args.as_array().map_or(Some((args, &[][..])), |items| items.split_first())
        else {
            return Err(Diagnostic::error(format!(
                "{} takes a name, or [name, path...]",
                call.name
            )));
        };
        let parameter = self.blueprint.parameter(name).ok_or_else(|| {
            // Clients of Heat look for this sentence.
            Diagnostic::error(format!(
                "The Parameter ({}) was not provided.",
                shorten(name).escape_debug()
            ))
            .of_kind(ErrorKind::UserParameterMissing)
            .suggesting(name, self.blueprint.parameter_names())
        })?;
        Ok(select_parameter(parameter, path))
    }

    fn reference(&mut self, name: &str) -> Found {
        if !self.grammar.in_condition && self.blueprint.declares(name) {
            return self.get_resource(name);
        }
        let parameter = self.blueprint.parameter(name);
        parameter
            .map(|found| select_parameter(found, &[]))
            .ok_or_else(|| self.blueprint.no_such_name(name))
    }

    fn get_resource(&mut self, name: &str) -> Found {
        self.blueprint.resource(name)?;
        let mut result = from_scope(self.scope.reference(name))?;
        if let Value::String(id) = &result.value {
            self.ids.insert(id.clone(), name.to_owned());
        }
        result.marks.references.push((String::new(), name.to_owned()));
        Ok(result)
    }

    fn get_attr(&self, call: &Call<'_>, args: &Value) -> Found {
        let text = |what, value| as_text(what, value).map_err(|error| call.blame(error));
        let name = text("the resource's name", &args[0])?;
        let resource = self.blueprint.resource(name)?;
        let path = args.as_array().and_then(|items| items.get(1..)).unwrap_or_default();
        let Some((attribute, inner)) = path.split_first().filter(|(name, _)| !name.is_null())
        else {
            return from_scope(self.scope.attribute(name, &[]));
        };
        let attribute_name = text("the attribute's name", attribute)?;
        // Before this version the path was applied to the attribute, not passed to the resource.
        let whole_first = self.grammar.version < Version::Juno;
        let asked = if whole_first { std::slice::from_ref(attribute) } else { path };
        resource.check_attribute(attribute_name)?;
        let mut result = from_scope(self.scope.attribute(name, asked))?;
        if result.is_known() {
            resource.check_output(attribute_name)?;
        }
        if whole_first {
            result.value = select_path(&result.value, inner);
        }
        let marked = resource.schema.attributes.get(attribute_name).is_some_and(|a| a.sensitive);
        Ok(result.sensitive_if(marked))
    }

    fn get_file(&self, name: &str) -> Found {
        let text = self.blueprint.library().file(name)?;
        syntax::check_size(name, text.len(), self.blueprint.limits())?;
        Ok(Partial::known(text.into()))
    }

    fn facade(&self, part: &str) -> Found {
        let Some(facade) = self.blueprint.facade() else {
            return match self.blueprint.lacks_values() {
                true => Ok(Partial::unknown()),
                false => Err(Diagnostic::error("this stack is not nested in a resource")),
            };
        };
        let map = |value: &Value| value.as_object().cloned().unwrap_or_default().into();
        Ok(Partial::known(match part {
            "metadata" | "Metadata" => map(&facade.metadata),
            "update_policy" | "UpdatePolicy" => map(&facade.update_policy),
            "deletion_policy" | "DeletionPolicy" => facade.deletion_policy.to_string().into(),
            _ => return Err(Diagnostic::error("a facade has no such part")),
        }))
    }

    fn find_in_map(&self, args: &Value) -> Found {
        let nothing = syntax::Node::default();
        let mut node = self.blueprint.template().root().get("Mappings").unwrap_or(&nothing);
        for key in args.as_array().into_iter().flatten() {
            let item = || {
                let items = node.list()?;
                items.get(python::position(key.as_i64()?.into(), items.len())?)
            };
            node = key.as_str().and_then(|key| node.get(key)).or_else(item).ok_or_else(|| {
                Diagnostic::error(format!("Mappings has no entry {}", show(key, false)))
                    .suggesting(&python::text(key), node.entries().iter().map(|entry| &*entry.key))
            })?;
        }
        Ok(Partial::known(node.to_value()))
    }
}

fn from_scope(lookup: Lookup) -> Found {
    match lookup {
        Lookup::Known { value, sensitive } => Ok(Partial::known(value).sensitive_if(sensitive)),
        Lookup::Unknown => Ok(Partial::unknown()),
        Lookup::Failed(reason) => Err(Diagnostic::error(reason)),
    }
}

/// Unlike an attribute's path, this one may give a list's index as a string.
pub(super) fn select_parameter(parameter: &Parameter, path: &[Value]) -> Partial {
    let unknown = || Partial::unknown().sensitive_if(parameter.hidden);
    let Some(value) = parameter.known_part() else { return unknown() };
    let (mut value, mut pointer) = (Cow::Borrowed(value), String::new());
    for key in path {
        if parameter.unknown.contains(&pointer) {
            return unknown();
        }
        let index = match (&*value, key) {
            (Value::Object(_), _) => None,
            (_, Value::String(text)) => python::parse_int(text),
            _ => key.as_i64().map(i128::from),
        };
        let index = index.and_then(|at| match value.as_array() {
            Some(items) => python::position(at, items.len()).map(Value::from),
            None => i64::try_from(at).ok().map(Value::from),
        });
        let key = index.as_ref().unwrap_or(key);
        pointer = child_pointer(&pointer, &python::text(key));
        let Some(inner) = descend(value, key) else { return Partial::known("".into()) };
        value = inner;
    }
    let mut result = Partial::known(value.into_owned()).sensitive_if(parameter.hidden);
    let inside = parameter.unknown.iter().filter_map(|unknown| below(unknown, &pointer));
    result.marks.unknown = inside.map(str::to_owned).collect();
    result
}
