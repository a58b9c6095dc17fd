//! What the config types share. A config never changes, so any change replaces it.

use cresset_sdk::prelude::*;

/// The rights that a config takes.
pub const CAPABILITIES: Capability = Capability::CONFIGS;

/// The group of a config that names none.
pub const UNGROUPED: &str = "Heat::Ungrouped";

/// What a config says beside its text.
#[derive(Properties)]
pub struct Header {
    /// Which of the guest's tools the config is for, such as `script`.
    #[property(default = "Heat::Ungrouped")]
    group: String,
    #[property(flatten)]
    interface: Interface,
}

/// What a config takes and gives.
#[derive(Default, Properties)]
pub struct Interface {
    /// Options for the guest's tool.
    options: Option<Object>,
    /// The values that a deployment gives it.
    inputs: Option<Vec<Input>>,
    /// The values that it gives back.
    outputs: Option<Vec<Output>>,
}

#[derive(Choice, Clone, Copy)]
#[property(rename_all = "PascalCase")]
enum Type {
    String,
    Number,
    CommaDelimitedList,
    Json,
    Boolean,
}

#[derive(Properties)]
struct Input {
    /// Its name.
    name: String,
    /// What it is for.
    description: Option<String>,
    /// What kind of value it takes.
    #[property(rename = "type", default = "String")]
    kind: Type,
    /// Its value when a deployment gives none.
    default: Option<Value>,
    /// A change of its value replaces the deployment.
    #[property(default = false)]
    replace_on_change: bool,
}

#[derive(Properties)]
struct Output {
    /// Its name.
    name: String,
    /// What it tells.
    description: Option<String>,
    /// What kind of value it has.
    #[property(rename = "type", default = "String")]
    kind: Type,
    /// A value for it fails the deployment.
    #[property(default = false)]
    error_output: bool,
}

/// The attributes of a config.
#[derive(Attributes)]
pub struct ConfigAttributes {
    /// The config as a guest is given it.
    #[attribute(live, type = "string")]
    pub config: Value,
    /// All that is stored of it.
    #[attribute(live)]
    pub show: Object,
}

impl Input {
    /// As it is stored, with its default in its own type.
    fn stored(&self) -> Result<Value> {
        let default = self.default.as_ref().map(|default| self.kind.convert(default));
        let default = default
            .transpose()
            .map_err(|error| error.context(&format!("the default of input {}", self.name)))?;
        let input = json!({
            "name": self.name,
            "description": self.description,
            "type": self.kind.as_str(),
            "default": default,
            "replace_on_change": self.replace_on_change.then_some(true),
        });
        Ok(input.without_nulls())
    }
}

impl Type {
    fn convert(self, value: &Value) -> Result<Value> {
        let parsed = |text: &str| cresset_sdk::parse_json(text.trim()).ok();
        let converted = match (self, value) {
            (_, Value::String(text)) if text.is_empty() => Some(value.clone()),
            (Self::String, Value::Array(_) | Value::Object(_)) => None,
            (Self::String, _) => Some(python::str(value).into()),
            (Self::Number, Value::String(text)) => parsed(text).filter(Value::is_number),
            (Self::Boolean, Value::String(text)) => {
                parsed(&text.to_lowercase()).filter(Value::is_boolean)
            }
            (Self::Json, Value::String(text)) => parsed(text),
            (Self::CommaDelimitedList, Value::String(text)) => Some(text.split(',').collect()),
            (Self::Number, Value::Number(_))
            | (Self::Boolean, Value::Bool(_))
            | (Self::CommaDelimitedList, Value::Array(_))
            | (Self::Json, Value::Array(_) | Value::Object(_)) => Some(value.clone()),
            _ => None,
        };
        converted.ok_or_else(|| Error::invalid(format!("{value} is not of type {}", self.as_str())))
    }
}

impl Header {
    /// The header of a config that has only a group.
    pub fn of_group(group: &str) -> Self {
        Self { group: group.to_owned(), interface: Interface::default() }
    }

    /// Stores the config, whose id becomes the resource's physical id.
    pub fn store(&self, config: Value) -> Result<Outcome> {
        self.interface.store(&self.group, config)
    }
}

impl Interface {
    /// Stores a config of a group, whose id becomes the resource's physical id.
    pub fn store(&self, group: &str, config: Value) -> Result<Outcome> {
        let inputs: Vec<Value> =
            self.inputs.iter().flatten().map(Input::stored).collect::<Result<_>>()?;
        let outputs: Vec<Value> = self.outputs.iter().flatten().map(Output::to_value).collect();
        let id = configs::create_config(&json!({
            "name": context::physical_name(),
            "group": group,
            "config": config,
            "inputs": inputs,
            "outputs": outputs,
            "options": self.options.clone().unwrap_or_default(),
        }))?;
        context::set_physical_id(&id)?;
        Ok(Outcome::new())
    }
}

fn stored() -> Result<Option<Value>> {
    let Some(id) = context::physical_id() else { return Ok(None) };
    configs::config(&id).unless(ErrorKind::NotFound)
}

/// Whether the resource's config is still stored. The API can delete it, and not change it.
pub fn observe() -> Result<Observation> {
    Ok(stored()?.map_or_else(Observation::gone, |_| Observation::present()))
}

/// An attribute of the resource's config.
pub fn attribute(name: &str) -> Result<Value> {
    let stored = stored()?.unwrap_or_default();
    Ok(if name == "show" { stored } else { stored.at("config").clone() })
}
