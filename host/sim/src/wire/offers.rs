//! What a flavor and a volume type both have: extra specs, and the projects that may use a private one.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::schema::{METADATA, required};
use super::{Answer, Call, Caller, Fields, Refusal, Reply};

/// Reads, sets or deletes extra specs. `key` is the rest of the path.
pub(crate) fn specify(specs: &mut BTreeMap<String, String>, call: &Call, key: &[&str]) -> Answer {
    match (call.method.as_str(), key) {
        ("GET", []) => {}
        ("POST", []) => {
            let body = call.checked(&[required("extra_specs", METADATA)])?;
            specs.extend(body.read::<BTreeMap<_, _>>("extra_specs").unwrap_or_default());
        }
        ("DELETE", [key]) => {
            drop(specs.remove(*key).ok_or_else(|| Refusal::missing("Extra spec", key))?)
        }
        _ => return Err(Refusal::no_route()),
    }
    Ok(Reply::wrapped(200, "extra_specs", json!(specs)))
}

/// Who may use an object.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Access {
    pub is_private: bool,
    projects: BTreeSet<String>,
}

impl Access {
    pub fn of(is_public: Option<bool>) -> Self {
        Self { is_private: is_public == Some(false), ..Self::default() }
    }

    pub fn admits(&self, caller: &Caller) -> bool {
        !self.is_private || caller.is_admin() || self.projects.contains(&caller.project)
    }

    /// An administrator's list has the private ones only if it asks for all.
    pub fn is_listed(&self, call: &Call) -> bool {
        let wants_all = call.param("is_public").is_some_and(|it| it.eq_ignore_ascii_case("none"));
        !self.is_private
            || self.projects.contains(&call.caller.project)
            || (wants_all && call.caller.is_admin())
    }

    pub fn list(&self, key: &str, field: &str) -> Answer {
        let all = Value::from_iter(self.projects.iter().map(|id| json!({field: id})));
        match self.is_private {
            true => Ok(Reply::wrapped(200, key, all)),
            false => Err(Refusal::not_found("Access list not available for public ones.")),
        }
    }

    /// Takes an action that adds or removes the project in one argument.
    pub fn act(&mut self, call: &Call, [add, remove, argument]: [&str; 3]) -> Answer {
        let action = call.action()?;
        let project = call.json()?[&action].string(argument);
        match (action == add, action == remove) {
            (true, _) if !self.is_private || !self.projects.insert(project.clone()) => {
                Err(Refusal::conflict("The object is public, or the access already exists."))
            }
            (_, true) if !self.projects.remove(&project) => {
                Err(Refusal::missing("Access for", &project))
            }
            (false, false) => {
                Err(Refusal::bad_request(format!("There is no such action: {action}")))
            }
            _ => Ok(Reply::empty(202)),
        }
    }
}
