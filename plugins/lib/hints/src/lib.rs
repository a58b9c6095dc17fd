//! Scheduler hints that say which stack an object belongs to.

use cresset_sdk::prelude::*;

/// The user's hints, and if the operator has set `stack_scheduler_hints` in the
/// plugin's settings, those that Heat's option of that name adds.
pub fn with_stack(hints: &Object) -> Object {
    let mut hints = hints.clone();
    if context::fact("settings")["stack_scheduler_hints"] == true {
        let facts = [
            ("heat_root_stack_id", context::root_stack_id().into()),
            ("heat_stack_id", context::stack_id().into()),
            ("heat_stack_name", context::stack_name().into()),
            ("heat_path_in_stack", path_in_stack(context::stack_path().items("")).into()),
            ("heat_resource_name", context::resource_name().into()),
            ("heat_resource_uuid", context::resource_id().into()),
        ];
        hints.extend(facts.map(|(name, value)| (name.to_owned(), value)));
    }
    hints
}

/// The root stack's name, then `RESOURCE,STACK` for each stack below it.
fn path_in_stack(path: &[Value]) -> Vec<String> {
    let root = path.first().map(|level| level.text("/0").to_owned());
    let steps = path.iter().zip(path.iter().skip(1));
    let below = steps.map(|(outer, inner)| format!("{},{}", outer.text("/1"), inner.text("/0")));
    root.into_iter().chain(below).collect()
}
