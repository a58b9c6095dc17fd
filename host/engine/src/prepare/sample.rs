//! Stand-ins for unknown properties, so that validation sees a group's member though it cannot
//! tell how many there will be.

use cresset_contract::{Draft, Properties, Property, Rule, ValueType};
use serde_json::{Value, json};

use super::Prepared;
use crate::text::split_pointer;

/// The resource with a plain value for each unknown number, list and choice of its schema. None if
/// it has no such value.
pub(crate) fn sample(prepared: &Prepared) -> Option<Prepared> {
    let schema = &prepared.plugin.as_ref()?.manifest.properties;
    let draft = &prepared.wanted.draft;
    let (mut values, mut unknown) = (Value::from(draft.values.clone()), Vec::new());
    for pointer in &draft.unknown {
        if fill(&mut values, schema, pointer).is_none() {
            unknown.push(pointer.clone());
        }
    }
    let Value::Object(values) = values else { return None };
    (unknown.len() < draft.unknown.len()).then(|| {
        let mut sample = prepared.clone();
        sample.wanted.draft = Draft { values, unknown };
        sample
    })
}

/// Puts a stand-in at a pointer, or in place of the list that holds it.
fn fill(values: &mut Value, schema: &Properties, pointer: &str) -> Option<()> {
    let (name, rest) = split_pointer(pointer);
    let (property, values) = (schema.get(&name)?, values.as_object_mut()?);
    match &property.properties {
        Some(schema) if !rest.is_empty() => fill(values.get_mut(&name)?, schema, rest),
        _ => stand_in(property).map(|value| drop(values.insert(name, value))),
    }
}

/// Other texts and maps get none, since a made-up one could make a good member look wrong.
fn stand_in(property: &Property) -> Option<Value> {
    let choice = property.constraints.iter().find_map(|constraint| match &constraint.rule {
        Rule::AllowedValues(values) => values.first(),
        _ => None,
    });
    choice.cloned().or_else(|| match property.value_type {
        ValueType::Integer | ValueType::Number => Some(json!(1)),
        ValueType::List if !property.required => Some(json!([])),
        _ => None,
    })
}
