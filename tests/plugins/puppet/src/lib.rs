//! A plugin for tests, which does whatever its script says. Each test wraps it in
//! a manifest of its own. It uses the contract directly, so it can do what the SDK would not.
//!
//! The property `script` is JSON text that maps an export's name to a list of steps.
//! It is text so that no id in it counts as named by the properties. [`script`]
//! has the steps that steer, and [`deeds`] those that call the host or misbehave.

mod deeds;
mod script;

use serde_json::{Value, json};

use self::contract::cresset::plugin::types::{Draft, Error, Outcome};
use self::contract::exports::cresset::plugin as exports;
use self::exports::order::Ordering;
use self::exports::plan::Verdict;

#[allow(unsafe_code, missing_docs)]
mod contract {
    wit_bindgen::generate!({ path: "../../../wit", world: "plugin" });

    use super::Puppet;
    export!(Puppet);
}

#[allow(unsafe_code, missing_docs)]
mod system {
    wit_bindgen::generate!({ path: "wasi", world: "system", generate_all });
}

struct Puppet;

type Text = Result<String, Error>;

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

/// Runs an export's steps. They see `${properties}`, and as `${argument}` whatever else it was given.
fn run(export: &str, properties: &str, argument: Value) -> Result<Option<String>, Error> {
    script::run(export, parse(properties), argument)
}

fn done(export: &str, properties: &str) -> Result<(), Error> {
    run(export, properties, Value::Null).map(drop)
}

fn text(export: &str, properties: &str, argument: Value, otherwise: &str) -> Text {
    Ok(run(export, properties, argument)?.unwrap_or_else(|| otherwise.to_owned()))
}

fn outcome(export: &str, properties: &str, argument: &str) -> Result<Outcome, Error> {
    Ok(Outcome { reference: None, attributes: text(export, properties, parse(argument), "{}")? })
}

impl exports::lifecycle::Guest for Puppet {
    fn create(_: String, properties: String) -> Result<Outcome, Error> {
        outcome("create", &properties, "")
    }

    fn delete(_: String, properties: String) -> Result<(), Error> {
        done("delete", &properties)
    }
}

macro_rules! export_as {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {$(
        impl exports::$name::Guest for Puppet {
            fn $name(_: String, $($argument: $type),*) -> Result<$result, Error> $body
        }
    )*};
}

export_as! {
    validate(draft: Draft) -> String { text("validate", &draft.values, json!(draft.unknown), "{}") }
    plan(old: String, new: Draft, _failed: bool, proposal: Verdict) -> Verdict {
        run("plan", &new.values, parse(&old)).map(|_| proposal)
    }
    effects(old: String, new: Draft) -> String { text("effects", &new.values, parse(&old), "{}") }
    claims(draft: Draft, held: bool) -> String { text("claims", &draft.values, held.into(), "[]") }
    order(draft: Draft, references: Vec<(String, String)>) -> Ordering {
        let (provides, follows) = references.into_iter().unzip();
        done("order", &draft.values).map(|()| Ordering { provides, follows })
    }
    observe(properties: String) -> String { text("observe", &properties, Value::Null, "{}") }
    attribute(properties: String, path: String) -> String {
        text("attribute", &properties, parse(&path), "null")
    }
    expand(draft: Draft) -> String { text("expand", &draft.values, Value::Null, "null") }
    upgrade_state(from: String, state: String) -> String {
        let argument = json!({"from": from, "state": parse(&state)});
        text("upgrade-state", &parse(&state)["properties"].to_string(), argument, &state)
    }
    update(old: String, new: String) -> Outcome { outcome("update", &new, &old) }
    import_existing(properties: String, source: String) -> Outcome {
        outcome("import-existing", &properties, &source)
    }
    suspend(properties: String) -> () { done("suspend", &properties) }
    resume(properties: String) -> () { done("resume", &properties) }
    snapshot(properties: String) -> String { text("snapshot", &properties, Value::Null, "null") }
    restore(properties: String, saved: String) -> Outcome { outcome("restore", &properties, &saved) }
    delete_snapshot(properties: String, saved: String) -> () {
        run("delete-snapshot", &properties, parse(&saved)).map(drop)
    }
    prepare_replace(properties: String) -> () { done("prepare-replace", &properties) }
    undo_replace(properties: String) -> () { done("undo-replace", &properties) }
    signal(properties: String, source: String, body: String) -> Option<String> {
        run("signal", &properties, json!({"source": source, "body": parse(&body)}))
    }
}
