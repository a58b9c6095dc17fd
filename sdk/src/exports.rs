//! The component's exports: each parses its arguments and calls the type's handler.

use crate::bindings::exports::cresset::plugin as wit;
use crate::bindings::host::types;
use crate::handlers::Handlers;
use crate::signals::Message;
use crate::stacks::Child;
use crate::{
    Change, Claim, Draft, Error, Existing, Plan, Result, State, Value, ValueExt, Verdict, context,
    parse_json,
};

type Reply<T> = Result<T, types::Error>;

// `bundle!` defines it, with this signature, in the plugin's own crate.
#[allow(unsafe_code)]
unsafe extern "Rust" {
    safe fn cresset_handlers() -> &'static [Handlers];
}

/// Readies the instance, and finds the type that the host means. Inlined, it lets
/// the optimiser see which handlers a plugin of one type lacks.
#[inline(always)]
fn start(type_name: &str) -> Result<&'static Handlers> {
    report_panics();
    match cresset_handlers() {
        [only] => Ok(only),
        several => several
            .iter()
            .find(|handlers| handlers.name == type_name || handlers.aliases.contains(&type_name))
            .ok_or_else(|| Error::invalid(format!("the plugin has no type {type_name}"))),
    }
}

/// The host sees only a trap, so this tells it where the panic was.
#[inline(never)]
fn report_panics() {
    std::panic::set_hook(Box::new(|panic| context::log(context::Level::Error, &panic.to_string())));
}

#[inline(never)]
fn not_exported() -> Error {
    Error::invalid("the type does not have this export")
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
        let handler = start(&name)?.validate.ok_or_else(not_exported)?;
        let mut draft = draft(properties)?;
        handler(&mut draft)?;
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
        let handler = start(&name)?.plan.ok_or_else(not_exported)?;
        let plan = Plan::new(parse_json(&old)?, draft(new)?, failed, proposal.into());
        Ok(handler(&plan)?.into())
    }
}

impl wit::effects::Guest for Plugin {
    fn effects(name: String, old: String, new: types::Draft) -> Reply<String> {
        let handler = start(&name)?.effects.ok_or_else(not_exported)?;
        let plan = Plan::new(parse_json(&old)?, draft(new)?, false, Verdict::new(Change::InPlace));
        Ok(handler(&plan)?.into_json().to_string())
    }
}

impl wit::claims::Guest for Plugin {
    fn claims(name: String, properties: types::Draft, held: bool) -> Reply<String> {
        let handler = start(&name)?.claims.ok_or_else(not_exported)?;
        let claims = handler(&draft(properties)?, held)?;
        Ok(claims.into_iter().map(Claim::into_json).collect::<Value>().to_string())
    }
}

impl wit::order::Guest for Plugin {
    fn order(
        name: String,
        properties: types::Draft,
        references: Vec<(String, String)>,
    ) -> Reply<wit::order::Ordering> {
        let handler = start(&name)?.order.ok_or_else(not_exported)?;
        let mut draft = draft(properties)?;
        draft.references = references;
        Ok(handler(&draft)?.into())
    }
}

impl wit::observe::Guest for Plugin {
    fn observe(name: String, properties: String) -> Reply<String> {
        let handler = start(&name)?.observe.ok_or_else(not_exported)?;
        Ok(handler(&parse_json(&properties)?)?.into_json().to_string())
    }
}

impl wit::attribute::Guest for Plugin {
    fn attribute(name: String, properties: String, path: String) -> Reply<String> {
        let handler = start(&name)?.attribute.ok_or_else(not_exported)?;
        let path = parse_json(&path)?;
        let (attribute, rest) = (path.text("/0"), path.items("").get(1..).unwrap_or_default());
        Ok(handler(&parse_json(&properties)?, attribute, rest)?.to_string())
    }
}

impl wit::expand::Guest for Plugin {
    fn expand(name: String, properties: types::Draft) -> Reply<String> {
        let handler = start(&name)?.expand.ok_or_else(not_exported)?;
        let child = handler(&draft(properties)?)?;
        Ok(child.map(Child::into_json).unwrap_or_default().to_string())
    }
}

impl wit::upgrade_state::Guest for Plugin {
    fn upgrade_state(name: String, from_version: String, state: String) -> Reply<String> {
        let handler = start(&name)?.upgrade_state.ok_or_else(not_exported)?;
        let mut state = State::from_json(&parse_json(&state)?);
        handler(&from_version, &mut state)?;
        Ok(state.into_json().to_string())
    }
}

impl wit::update::Guest for Plugin {
    fn update(name: String, old: String, new: String) -> Reply<types::Outcome> {
        let handler = start(&name)?.update.ok_or_else(not_exported)?;
        Ok(handler(&parse_json(&old)?, &parse_json(&new)?)?.into())
    }
}

impl wit::import_existing::Guest for Plugin {
    fn import_existing(name: String, properties: String, source: String) -> Reply<types::Outcome> {
        let handler = start(&name)?.import_existing.ok_or_else(not_exported)?;
        let existing = Existing::from_json(&parse_json(&source)?);
        Ok(handler(&parse_json(&properties)?, &existing)?.into())
    }
}

/// The exports that take only the properties and give nothing.
macro_rules! plain {
    ($($export:ident),*) => {$(
        impl wit::$export::Guest for Plugin {
            fn $export(name: String, properties: String) -> Reply<()> {
                let handler = start(&name)?.$export.ok_or_else(not_exported)?;
                Ok(handler(&parse_json(&properties)?)?)
            }
        }
    )*};
}

plain!(suspend, resume, prepare_replace, undo_replace);

impl wit::snapshot::Guest for Plugin {
    fn snapshot(name: String, properties: String) -> Reply<String> {
        let handler = start(&name)?.snapshot.ok_or_else(not_exported)?;
        Ok(handler(&parse_json(&properties)?)?.to_string())
    }
}

impl wit::restore::Guest for Plugin {
    fn restore(name: String, properties: String, saved: String) -> Reply<types::Outcome> {
        let handler = start(&name)?.restore.ok_or_else(not_exported)?;
        Ok(handler(&parse_json(&properties)?, &parse_json(&saved)?)?.into())
    }
}

impl wit::delete_snapshot::Guest for Plugin {
    fn delete_snapshot(name: String, properties: String, saved: String) -> Reply<()> {
        let handler = start(&name)?.delete_snapshot.ok_or_else(not_exported)?;
        Ok(handler(&parse_json(&properties)?, &parse_json(&saved)?)?)
    }
}

impl wit::signal::Guest for Plugin {
    fn signal(
        name: String,
        properties: String,
        source: String,
        body: String,
    ) -> Reply<Option<String>> {
        let handler = start(&name)?.signal.ok_or_else(not_exported)?;
        let message = Message::of(&source, &body)?;
        Ok(handler(&parse_json(&properties)?, &message)?)
    }
}
