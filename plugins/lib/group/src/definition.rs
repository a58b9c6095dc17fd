//! What a member is to be, and the child template that holds the members.

use std::collections::BTreeMap;
use std::rc::Rc;

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::Child;

/// A shorter text is always written out. So is each that could name a type.
const SHORTEST_SHARED: usize = 1_025;

/// A text is given once, as a parameter, if its copies would take more bytes than this.
const MOST_REPEATED: usize = 256 << 10;

/// A member's entry in the child template. Clones share the entry.
#[derive(Debug, Clone)]
pub struct Definition {
    entry: Rc<Value>,
    unknown: Rc<[String]>,
    variable: Option<Rc<str>>,
}

impl Definition {
    /// From an object with `type`, `properties` and so on, and the pointers into it of
    /// the values that are not known yet.
    pub fn new(entry: Value, unknown: &[String]) -> Self {
        Self { entry: entry.into(), unknown: unknown.into(), variable: None }
    }

    /// Has the member's name stand for this in each text of its properties, but not in their keys.
    pub fn naming(self, variable: &str) -> Self {
        Self { variable: Some(variable.into()), ..self }
    }

    fn entry_of(&self, name: &str, texts: &mut SharedTexts) -> Value {
        if !Rc::ptr_eq(&texts.entry, &self.entry) {
            (texts.entry, texts.seen) = (self.entry.clone(), BTreeMap::new());
        }
        let Value::Object(entry) = &*self.entry else { return Value::clone(&self.entry) };
        let section = |(key, value): (&String, &Value)| {
            let value = match key.as_str() {
                "properties" => texts.write(value, self.variable.as_deref().map(|it| (it, name))),
                "metadata" => texts.write(value, None),
                _ => value.clone(),
            };
            (key.clone(), value)
        };
        Value::Object(entry.iter().map(section).collect())
    }
}

/// The long texts of a child's members, such as their user data.
struct SharedTexts {
    members: usize,
    /// Each with the name of its parameter.
    parameters: BTreeMap<String, String>,
    /// The entry that is being written, which most members share.
    entry: Rc<Value>,
    /// By their addresses, its long texts that have been read: each with its parameter, and
    /// whether it has the variable. Reading one again for each member would take minutes.
    seen: BTreeMap<*const u8, (String, bool)>,
}

impl SharedTexts {
    /// A value as the template writes it. The host has limited its depth.
    fn write(&mut self, value: &Value, naming: Option<(&str, &str)>) -> Value {
        match value {
            Value::String(text) => self.write_text(text, naming),
            Value::Array(items) => items.iter().map(|item| self.write(item, naming)).collect(),
            Value::Object(map) => {
                let entries = map.iter().map(|(key, item)| (key.clone(), self.write(item, naming)));
                Value::Object(entries.collect())
            }
            other => other.clone(),
        }
    }

    fn write_text(&mut self, text: &str, naming: Option<(&str, &str)>) -> Value {
        if text.len() < SHORTEST_SHARED || text.len().saturating_mul(self.members) <= MOST_REPEATED
        {
            return naming.map_or(text.to_owned(), |(it, name)| text.replace(it, name)).into();
        }
        let (parameter, has_variable) = self.seen.entry(text.as_ptr()).or_insert_with(|| {
            let next = format!("text {}", self.parameters.len() + 1);
            let parameter = self.parameters.entry(text.to_owned()).or_insert(next).clone();
            (parameter, naming.is_some_and(|(variable, _)| text.contains(variable)))
        });
        let shared = json!({"get_param": parameter});
        match naming.filter(|_| *has_variable) {
            Some((variable, name)) => {
                json!({"str_replace": {"template": shared, "params": {variable: name}}})
            }
            None => shared,
        }
    }
}

/// Gives the definition of the member that has a name.
pub(crate) type Define<'a> = Box<dyn Fn(&str) -> Definition + 'a>;

/// The child stack that holds these members. Its template is text, in which a large group takes a
/// tenth of the memory.
pub(crate) fn child<'a>(names: impl IntoIterator<Item = &'a String>, define: &Define<'_>) -> Child {
    let names = Vec::from_iter(names);
    let (parameters, entry, seen) = Default::default();
    let mut texts = SharedTexts { members: names.len(), parameters, entry, seen };
    let mut text = String::from(r#"{"heat_template_version":"2015-04-30","resources":{"#);
    let mut pointers = Vec::new();
    for (position, name) in names.into_iter().enumerate() {
        let definition = define(name);
        let (entry, unknown) = (definition.entry_of(name, &mut texts), definition.unknown.iter());
        let separator = if position == 0 { "" } else { "," };
        text.push_str(&format!("{separator}{}:{entry}", Value::from(name.as_str())));
        let key = name.replace('~', "~0").replace('/', "~1");
        pointers.extend(unknown.map(|rest| format!("/template/resources/{key}{rest}")));
    }
    text.push('}');
    if !texts.parameters.is_empty() {
        let declare = |name: &String| (name.clone(), json!({"type": "string"}));
        let declared = Value::Object(texts.parameters.values().map(declare).collect());
        text.push_str(&format!(r#","parameters":{declared}"#));
    }
    let values = texts.parameters.into_iter().map(|(text, name)| (name, text.into())).collect();
    Child::new((text + "}").into()).parameters(values).unknown(pointers)
}
