//! The steps that steer a script. A step is an array: a verb, then its arguments.
//!
//! | Step | |
//! |---|---|
//! | `["let", NAME, STEP]` | keeps the step's value, which later strings read as `${NAME/pointer}` |
//! | `["try", STEP]` | gives `{"ok": value}` or `{"error": code}` |
//! | `["if", VALUE, STEP, STEP]` | the second step, if any, is for null and false |
//! | `["all", STEP...]`, `["repeat", COUNT, STEP]` | |
//! | `["return", VALUE]`, `["return-text", TEXT]` | sets the export's result |

use serde_json::{Value, json};

use crate::{Error, deeds, parse};

struct Script {
    variables: Value,
    result: Option<String>,
}

pub fn run(export: &str, properties: Value, argument: Value) -> Result<Option<String>, Error> {
    let steps = parse(properties["script"].as_str().unwrap_or_default());
    let variables = json!({"properties": properties, "argument": argument});
    let mut script = Script { variables, result: None };
    script.all(items(&steps[export]))?;
    Ok(script.result)
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string as it is, and anything else as JSON.
pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Script {
    fn all(&mut self, steps: &[Value]) -> Result<Value, Error> {
        steps.iter().try_fold(Value::Null, |_, step| self.step(step))
    }

    fn step(&mut self, step: &Value) -> Result<Value, Error> {
        match step[0].as_str() {
            None => {}
            Some("let") => self.variables[text(&step[1])] = self.step(&step[2])?,
            Some("try") => {
                let tried = self.step(&step[1]);
                return Ok(tried.map_or_else(|e| json!({"error": e.code}), |ok| json!({"ok": ok})));
            }
            Some("if") => {
                let fails = matches!(self.fill(&step[1]), Value::Null | Value::Bool(false));
                return self.step(&step[2 + usize::from(fails)]);
            }
            Some("all") => return self.all(&items(step)[1..]),
            Some("repeat") => {
                for round in 0..step[1].as_u64().unwrap_or_default() {
                    self.variables["round"] = round.into();
                    self.step(&step[2])?;
                }
            }
            Some("return") => self.result = Some(self.fill(&step[1]).to_string()),
            Some("return-text") => self.result = Some(text(&self.fill(&step[1]))),
            Some(verb) => return deeds::perform(verb, &self.fill(step)),
        }
        Ok(Value::Null)
    }

    fn fill(&self, value: &Value) -> Value {
        match value {
            Value::String(template) => self.expand(template),
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(k, v)| (k.clone(), self.fill(v))).collect()
            }
            other => other.clone(),
        }
    }

    /// A string that is one variable becomes its value, whatever its type.
    fn expand(&self, template: &str) -> Value {
        let parts =
            template.split_once("${").and_then(|(a, rest)| Some((a, rest.split_once('}')?)));
        let Some((before, (pointer, after))) = parts else { return template.into() };
        let value = self.variables.pointer(&format!("/{pointer}")).cloned().unwrap_or_default();
        if before.is_empty() && after.is_empty() {
            return value;
        }
        format!("{before}{}{}", text(&value), text(&self.expand(after))).into()
    }
}
