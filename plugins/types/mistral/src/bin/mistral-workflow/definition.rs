//! A workflow in Mistral's own language.

use cresset_sdk::prelude::*;

/// One step.
#[derive(Properties)]
pub struct Task {
    /// Its name.
    name: String,
    /// What it is for.
    description: Option<String>,
    /// The action to run. Give this or `workflow`.
    action: Option<String>,
    /// The workflow to run.
    #[property(custom = "mistral.workflow")]
    workflow: Option<String>,
    /// The input for that.
    input: Object,
    /// What it adds to the context of later tasks.
    publish: Object,
    /// In a reverse workflow, the tasks that must run first.
    #[property(type = "list")]
    requires: Vec<Value>,
    /// What runs after a success.
    #[property(type = "list")]
    on_success: Vec<Value>,
    /// What runs after a failure.
    #[property(type = "list")]
    on_error: Vec<Value>,
    /// What runs after either.
    #[property(type = "list")]
    on_complete: Vec<Value>,
    /// How many of the tasks that lead to it must have ended: `all`, `one` or a number.
    join: Option<String>,
    /// Runs it for each item of a list.
    with_items: Option<String>,
    /// How many of those run at once.
    concurrency: Option<i64>,
    /// How it is tried again.
    retry: Object,
    /// The seconds that it may take.
    timeout: Option<i64>,
    /// The seconds to wait before it.
    wait_before: Option<i64>,
    /// The seconds to wait after it.
    wait_after: Option<i64>,
    /// Pauses the workflow before it.
    pause_before: Option<bool>,
    /// Whether its result is stored.
    keep_result: Option<bool>,
    /// The executor that is to run it.
    target: Option<String>,
    /// An older place for the settings above.
    #[property(hidden)]
    policies: Object,
}

/// What a task has unless it says otherwise.
#[derive(Properties)]
pub struct TaskDefaults {
    /// In a reverse workflow, the tasks that must run first.
    #[property(type = "list")]
    requires: Vec<Value>,
    /// What runs after a success.
    #[property(type = "list")]
    on_success: Vec<Value>,
    /// What runs after a failure.
    #[property(type = "list")]
    on_error: Vec<Value>,
    /// What runs after either.
    #[property(type = "list")]
    on_complete: Vec<Value>,
    /// How many of those run at once.
    concurrency: Option<i64>,
    /// How it is tried again.
    retry: Object,
    /// The seconds that it may take.
    timeout: Option<i64>,
    /// The seconds to wait before it.
    wait_before: Option<i64>,
    /// The seconds to wait after it.
    wait_after: Option<i64>,
    /// Pauses the workflow before it.
    pause_before: Option<bool>,
}

/// Refuses what Mistral would refuse only once other things have been made.
pub fn validate(draft: &mut Draft) -> Result<()> {
    let kind = draft.get("type").text("").to_owned();
    if kind == "reverse" && draft.is_known("params") {
        draft.at_least_one(&["/params/task_name"])?;
    }
    for task in draft.items("tasks") {
        let at = |name: &str| format!("{task}/{name}");
        if draft.get(&task).is_null() {
            continue;
        }
        for name in draft.known::<Object>(&at("policies"))?.unwrap_or_default().keys() {
            draft.rename(&at(&format!("policies/{name}")), &at(name))?;
        }
        draft.exactly_one(&[&at("action"), &at("workflow")])?;
        if draft.is_given(&at("concurrency")) {
            draft.at_least_one(&[&at("with_items")])?;
        }
        if kind == "direct" && draft.is_given(&at("requires")) {
            return Err(Error::invalid(
                "only the tasks of a reverse workflow can have \"requires\"",
            ));
        }
    }
    Ok(())
}

/// The settings that are given, with hyphens in their names.
fn settings(map: &Value, others: &[&str]) -> Value {
    let is_empty = |value: &Value| value.is_null() || *value == json!([]) || *value == json!({});
    let all = map.as_object().into_iter().flatten();
    let given = all.filter(|(name, value)| !is_empty(value) && !others.contains(&name.as_str()));
    given.map(|(name, value)| (name.replace('_', "-"), value.clone())).collect()
}

/// The definition that some properties make, perhaps with a marker among its tags.
pub fn of(name: &str, properties: &Value, marker: Option<&str>) -> Value {
    let task = |task: &Value| (task.text("name").to_owned(), settings(task, &["name", "policies"]));
    let inputs = properties["input"].as_object().into_iter().flat_map(Object::keys).cloned();
    let tags = properties.items("tags").iter().cloned().chain(marker.map(Value::from));
    let workflow = json!({
        "type": properties["type"],
        "description": properties["description"].as_str().filter(|text| !text.is_empty()),
        "tags": Value::from_iter(tags),
        "input": Value::from_iter(inputs),
        "output": properties["output"],
        "task_defaults": settings(&properties["task_defaults"], &[]),
        "tasks": Value::from_iter(properties.items("tasks").iter().map(task)),
    });
    json!({"version": "2.0", name: settings(&workflow, &[])})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_get_hyphens_and_the_names_of_tasks_and_inputs_do_not() {
        let task = json!({"name": "a_b", "action": "x", "on_error": ["c_d"], "keep_result": false});
        let properties =
            json!({"type": "direct", "input": {"my_word": 1}, "tasks": [task], "output": {}});
        let tasks = json!({"a_b": {"action": "x", "on-error": ["c_d"], "keep-result": false}});
        let workflow = json!({"type": "direct", "input": ["my_word"], "tasks": tasks});
        assert_eq!(of("w", &properties, None), json!({"version": "2.0", "w": workflow}));
    }
}
