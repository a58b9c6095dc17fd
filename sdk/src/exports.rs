//! The component's exports: each parses its arguments and calls the type's handler.

use serde_json::Value;

use crate::bindings::exports::cresset::plugin as wit;
use crate::bindings::host::types;
use crate::handlers::Handlers;
use crate::signals::Message;
use crate::{Draft, Error, Existing, Plan, Result, State, ValueExt, context, parse_json};

type Reply<T> = Result<T, types::Error>;

// `bundle!` defines it, with this signature, in the plugin's own crate.
#[allow(unsafe_code)]
unsafe extern "Rust" {
    safe fn cresset_handlers() -> &'static [Handlers];
}

/// Readies the instance, and finds the type that the host means.
fn start(type_name: &str) -> Result<&'static Handlers> {
    // The host sees only a trap, so say where the panic was.
    std::panic::set_hook(Box::new(|panic| context::log(context::Level::Error, &panic.to_string())));
    match cresset_handlers() {
        [only] => Ok(only),
        several => several
            .iter()
            .find(|handlers| handlers.name == type_name || handlers.aliases.contains(&type_name))
            .ok_or_else(|| Error::invalid(format!("the plugin has no type {type_name}"))),
    }
}

fn draft(draft: types::Draft) -> Result<Draft> {
    Ok(Draft::of(parse_json(&draft.values)?, draft.unknown))
}

struct Plugin;

// The canonical ABI passes raw pointers.
#[allow(unsafe_code)]
const _: () = {
    crate::bindings::export!(Plugin with_types_in crate::bindings);
};

impl wit::lifecycle::Guest for Plugin {
    fn create(name: String, properties: String) -> Reply<types::Outcome> {
        Ok((start(&name)?.create)(&parse_json(&properties)?)?.into())
    }

    fn delete(name: String, properties: String) -> Reply<()> {
        Ok((start(&name)?.delete)(&parse_json(&properties)?)?)
    }
}

impl wit::validate::Guest for Plugin {
    fn validate(name: String, properties: types::Draft) -> Reply<String> {
        let mut draft = draft(properties)?;
        (start(&name)?.validate)(&mut draft)?;
        Ok(draft.into_report().to_string())
    }
}

impl wit::plan::Guest for Plugin {
    fn plan(
        name: String,
        old: String,
        new: types::Draft,
        failed: bool,
        proposal: wit::plan::Verdict,
    ) -> Reply<wit::plan::Verdict> {
        let plan = Plan::new(parse_json(&old)?, draft(new)?, failed, proposal.into());
        Ok((start(&name)?.plan)(&plan)?.into())
    }
}

impl wit::order::Guest for Plugin {
    fn order(
        name: String,
        properties: types::Draft,
        references: Vec<(String, String)>,
    ) -> Reply<wit::order::Ordering> {
        let mut draft = draft(properties)?;
        draft.references = references;
        Ok((start(&name)?.order)(&draft)?.into())
    }
}

impl wit::observe::Guest for Plugin {
    fn observe(name: String, properties: String) -> Reply<String> {
        Ok(Value::from((start(&name)?.observe)(&parse_json(&properties)?)?).to_string())
    }
}

impl wit::attribute::Guest for Plugin {
    fn attribute(name: String, properties: String, path: String) -> Reply<String> {
        let path = parse_json(&path)?;
        let (attribute, rest) = (path.text("/0"), path.items("").get(1..).unwrap_or_default());
        Ok((start(&name)?.attribute)(&parse_json(&properties)?, attribute, rest)?.to_string())
    }
}

impl wit::expand::Guest for Plugin {
    fn expand(name: String, properties: types::Draft) -> Reply<String> {
        let child = (start(&name)?.expand)(&draft(properties)?)?;
        Ok(child.map(Value::from).unwrap_or_default().to_string())
    }
}

impl wit::upgrade_state::Guest for Plugin {
    fn upgrade_state(name: String, from_version: String, state: String) -> Reply<String> {
        let mut state = State::from(&parse_json(&state)?);
        (start(&name)?.upgrade_state)(&from_version, &mut state)?;
        Ok(Value::from(state).to_string())
    }
}

impl wit::update::Guest for Plugin {
    fn update(name: String, old: String, new: String) -> Reply<types::Outcome> {
        Ok((start(&name)?.update)(&parse_json(&old)?, &parse_json(&new)?)?.into())
    }
}

impl wit::import_existing::Guest for Plugin {
    fn import_existing(name: String, properties: String, source: String) -> Reply<types::Outcome> {
        let existing = Existing::from(&parse_json(&source)?);
        Ok((start(&name)?.import_existing)(&parse_json(&properties)?, &existing)?.into())
    }
}

/// The exports that take only the properties and give nothing.
macro_rules! plain {
    ($($export:ident),*) => {$(
        impl wit::$export::Guest for Plugin {
            fn $export(name: String, properties: String) -> Reply<()> {
                Ok((start(&name)?.$export)(&parse_json(&properties)?)?)
            }
        }
    )*};
}

plain!(suspend, resume, prepare_replace, undo_replace);

impl wit::snapshot::Guest for Plugin {
    fn snapshot(name: String, properties: String) -> Reply<String> {
        Ok((start(&name)?.snapshot)(&parse_json(&properties)?)?.to_string())
    }
}

impl wit::restore::Guest for Plugin {
    fn restore(name: String, properties: String, saved: String) -> Reply<types::Outcome> {
        Ok((start(&name)?.restore)(&parse_json(&properties)?, &parse_json(&saved)?)?.into())
    }
}

impl wit::delete_snapshot::Guest for Plugin {
    fn delete_snapshot(name: String, properties: String, saved: String) -> Reply<()> {
        Ok((start(&name)?.delete_snapshot)(&parse_json(&properties)?, &parse_json(&saved)?)?)
    }
}

impl wit::signal::Guest for Plugin {
    fn signal(
        name: String,
        properties: String,
        source: String,
        body: String,
    ) -> Reply<Option<String>> {
        let message = Message::of(&source, &body)?;
        Ok((start(&name)?.signal)(&parse_json(&properties)?, &message)?)
    }
}
