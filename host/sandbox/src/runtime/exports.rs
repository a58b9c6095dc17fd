//! The contract's exports: found by name, called with an [`Invocation`]'s
//! arguments, and their results checked.

use std::collections::HashMap;
use std::sync::Arc;

use cresset_contract::{Answer, Export, Invocation, Object, TypeManifest, ValueType};
use serde_json::{Value, json, to_string};
use wasmtime::component::{
    Component, ComponentExportIndex, ComponentNamedList, Instance, InstancePre, Lift, Lower,
};
use wasmtime::{Result, Store};

use super::abi::{self, Draft, parse};
use super::imports::qualified;
use super::state::{State, stop};
use crate::error::excerpt;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Function {
    Create,
    Delete,
    Optional(Export),
}

impl Function {
    fn of(invocation: &Invocation) -> Self {
        match invocation.export() {
            Some(export) => Self::Optional(export),
            None if matches!(invocation, Invocation::Create { .. }) => Self::Create,
            None => Self::Delete,
        }
    }

    /// An optional export's interface and function have the name that the manifest gives it.
    fn name(self) -> String {
        match self {
            Self::Create => "create".into(),
            Self::Delete => "delete".into(),
            Self::Optional(export) => json!(export).as_str().unwrap_or_default().into(),
        }
    }

    fn find(self, component: &Component) -> Option<ComponentExportIndex> {
        let name = self.name();
        let interface = if matches!(self, Self::Optional(_)) { &name } else { "lifecycle" };
        let interface = component.get_export_index(None, qualified(interface))?;
        component.get_export_index(Some(&interface), name)
    }
}

/// A component that is linked for one engine, and ready to be instantiated.
pub(super) struct Exports {
    template: InstancePre<State>,
    functions: HashMap<Function, ComponentExportIndex>,
}

impl Exports {
    /// Fails if the component lacks an export that one of its types lists.
    pub(super) fn new(template: InstancePre<State>, types: &[Arc<TypeManifest>]) -> Result<Self> {
        let optional = types.iter().flat_map(|of| &of.exports).copied().map(Function::Optional);
        let mut functions = HashMap::new();
        for function in [Function::Create, Function::Delete].into_iter().chain(optional) {
            let Some(index) = function.find(template.component()) else {
                wasmtime::bail!("it does not export `{}`", function.name());
            };
            functions.insert(function, index);
        }
        Ok(Self { template, functions })
    }

    pub(super) fn component(&self) -> &Component {
        self.template.component()
    }

    /// Makes a fresh instance and calls one export.
    pub(super) async fn run(
        self: Arc<Self>,
        mut store: Store<State>,
        of: Arc<TypeManifest>,
        invocation: Invocation,
    ) -> Result<Answer> {
        let function = Function::of(&invocation);
        let Some(index) = self.functions.get(&function) else {
            return Err(stop(format!("does not export `{}`", function.name())));
        };
        let instance = self.template.instantiate_async(&mut store).await?;
        Callee { store, instance, function, index: *index, of: &of }.invoke(invocation).await
    }
}

struct Callee<'a> {
    store: Store<State>,
    instance: Instance,
    function: Function,
    index: ComponentExportIndex,
    of: &'a TypeManifest,
}

impl Callee<'_> {
    async fn invoke(mut self, invocation: Invocation) -> Result<Answer> {
        use Invocation as I;
        let name = self.of.name.clone();
        match invocation {
            I::Create { properties } => self.call((name, to_string(&properties)?), outcome).await,
            I::Delete { properties }
            | I::Suspend { properties }
            | I::Resume { properties }
            | I::PrepareReplace { properties }
            | I::UndoReplace { properties } => {
                self.call((name, to_string(&properties)?), same::<()>).await
            }
            I::Validate { properties } | I::Expand { properties } => {
                self.call((name, Draft::lower(&properties)?), text).await
            }
            I::Plan { old, new, failed, proposal } => {
                let proposal = abi::Verdict::from(proposal);
                let arguments = (name, to_string(&old)?, Draft::lower(&new)?, failed, proposal);
                self.call(arguments, same::<abi::Verdict>).await
            }
            I::Effects { old, new } => {
                self.call((name, to_string(&old)?, Draft::lower(&new)?), text).await
            }
            I::Claims { properties, held } => {
                self.call((name, Draft::lower(&properties)?, held), text).await
            }
            I::Order { properties, references } => {
                let arguments = (name, Draft::lower(&properties)?, references);
                self.call(arguments, same::<abi::Ordering>).await
            }
            I::Observe { properties } | I::Snapshot { properties } => {
                self.call((name, to_string(&properties)?), text).await
            }
            I::Attribute { properties, path } => {
                self.call((name, to_string(&properties)?, to_string(&path)?), text).await
            }
            I::UpgradeState { from_version, state } => {
                self.call((name, from_version, state.to_string()), text).await
            }
            I::Update { old, new } => {
                self.call((name, to_string(&old)?, to_string(&new)?), outcome).await
            }
            I::ImportExisting { properties, source: extra }
            | I::Restore { properties, saved: extra } => {
                self.call((name, to_string(&properties)?, extra.to_string()), outcome).await
            }
            I::DeleteSnapshot { properties, saved } => {
                self.call((name, to_string(&properties)?, saved.to_string()), same::<()>).await
            }
            I::Signal { properties, message } => {
                let body = message.body.to_string();
                let arguments = (name, to_string(&properties)?, message.source, body);
                self.call(arguments, same::<Option<String>>).await
            }
        }
    }

    async fn call<P, R>(
        &mut self,
        arguments: P,
        convert: fn(R, &TypeManifest) -> Result<Value>,
    ) -> Result<Answer>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: Lift + Send + Sync + 'static,
    {
        let function = (self.instance)
            .get_typed_func::<P, (std::result::Result<R, abi::Error>,)>(&mut self.store, self.index)
            .map_err(|error| {
                stop(format!("exports `{}` with the wrong type: {error:#}", self.function.name()))
            })?;
        Ok(match function.call_async(&mut self.store, arguments).await?.0 {
            Ok(result) => Ok(convert(result, self.of)?),
            Err(error) => Err(error.into()),
        })
    }
}

fn same<T: serde::Serialize>(result: T, _: &TypeManifest) -> Result<Value> {
    Ok(serde_json::to_value(result)?)
}

fn text(result: String, _: &TypeManifest) -> Result<Value> {
    parse("a result", &result)
}

fn outcome(result: abi::Outcome, of: &TypeManifest) -> Result<Value> {
    let attributes: Object = parse("a set of attributes", &result.attributes)?;
    for (name, value) in &attributes {
        let fault = match of.attributes.get(name) {
            Some(schema) if has_type(value, schema.value_type) => continue,
            None if of.open_attributes || name == "show" => continue,
            Some(schema) => format!("is not of the type {}", json!(schema.value_type)),
            None => "is not in its schema".to_owned(),
        };
        return Err(stop(format!("gave the attribute \"{}\", which {fault}", excerpt(name))));
    }
    let fields = [("reference", result.reference.into()), ("attributes", attributes.into())];
    Ok(Value::Object(fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()))
}

/// Heat's schemas call many a number or boolean a string, so that takes any scalar.
fn has_type(value: &Value, expected: ValueType) -> bool {
    value.is_null()
        || match expected {
            ValueType::Any => true,
            ValueType::String => !value.is_array() && !value.is_object(),
            ValueType::Integer => value.is_i64() || value.is_u64(),
            ValueType::Number => value.is_number(),
            ValueType::Boolean => value.is_boolean(),
            ValueType::List => value.is_array(),
            ValueType::Map => value.is_object(),
        }
}
