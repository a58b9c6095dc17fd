//! Has the cloud and the plugin check a resource's properties.

use cresset_contract::{Export, Fault, Invocation, Object};
use cresset_sandbox::ResourceType;
use cresset_template::{CloudCheck, Diagnostic};
use serde::Deserialize;
use serde_json::Value;

use super::texts::foreign;
use crate::error::{Stop, Work};
use crate::plan::Wanted;
use crate::records::ResourceRecord;
use crate::state::Context;
use crate::task::{outlasting, parse, query};
use crate::text::{at_pointer, digest, digest_bytes, shorten, strings};

/// The error, if the cloud knows no such value. Without a cloud nothing is checked.
pub(crate) async fn check_in_cloud(
    context: &Context,
    check: &CloudCheck,
) -> Work<Option<Diagnostic>> {
    let services = &context.services;
    let Ok(session) = services.session() else { return Ok(None) };
    let CloudCheck { constraint, value, description, .. } = check;
    let catalog = context.catalog();
    let Some(provided) = catalog.constraint(constraint, &session.identity().project_id) else {
        return Ok(None);
    };
    let ask = || {
        let ask = async { session.check_constraint(provided, value).await.map(|()| Value::Null) };
        services.remember(digest(&(constraint, value)), ask)
    };
    let Err(fault) = outlasting(context, ask).await? else {
        return Ok(None);
    };
    match fault.code.as_str() {
        Fault::UNAVAILABLE => Ok(None),
        Fault::NOT_FOUND | Fault::AMBIGUOUS | Fault::INVALID => {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let cause = || format!("Error validating value '{value}': {}", fault.message);
            Ok(Some(Diagnostic::error(description.clone().unwrap_or_else(cause))))
        }
        _ => Err(fault.into()),
    }
}

/// What a plugin's `validate` gives.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Validated {
    properties: Option<Object>,
    /// Where the unknown values are in those.
    unknown: Option<Vec<String>>,
    warnings: Vec<String>,
}

impl Validated {
    fn is_silent(&self) -> bool {
        self.properties.is_none() && self.warnings.is_empty()
    }
}

/// Has the plugin check and translate the properties, and gives what it has to say.
pub(super) async fn validate(
    context: &Context,
    plugin: &ResourceType,
    existing: Option<&ResourceRecord>,
    wanted: &mut Wanted,
) -> Work<Vec<Diagnostic>> {
    if !plugin.manifest.has(Export::Validate) {
        return Ok(Vec::new());
    }
    let vetted = &context.services.account.vetted;
    let call = digest_bytes(&(&plugin.digest, &plugin.manifest.name, &wanted.draft));
    if vetted.contains(&call) && !plugin.is_revoked() {
        return Ok(Vec::new());
    }
    let mut record = existing.cloned().unwrap_or_else(|| wanted.incarnate());
    record.spec.renew(&wanted.spec);
    let invocation = Invocation::Validate { properties: wanted.draft.clone() };
    let validated: Option<Validated> = match query(context, &record, plugin, invocation).await {
        Ok(reply) => match reply.result {
            Ok(value) => {
                let validated: Option<Validated> = parse(value, "validate")?;
                if reply.is_pure && validated.as_ref().is_none_or(Validated::is_silent) {
                    vetted.insert(call);
                }
                validated
            }
            Err(fault) if fault.is(Fault::UNAVAILABLE) && context.services.session().is_err() => {
                None
            }
            Err(fault) if fault.is(Fault::NOT_FOUND) && existing.is_some() => None,
            Err(fault) => {
                let sentence = fault.is(Fault::VERBATIM).then_some("");
                return Ok(vec![Diagnostic::error(shorten(fault.message)).quoted_in(sentence)]);
            }
        },
        Err(Stop::Failed(failure)) => return Ok(vec![Diagnostic::error(failure.message)]),
        Err(stop) => return Err(stop),
    };
    let Validated { properties, unknown, warnings } = validated.unwrap_or_default();
    if let Some(translated) = properties {
        let given = std::mem::replace(&mut wanted.draft.values, translated);
        wanted.spec.plugin_texts.extend(foreign(strings(wanted.draft.values.values()), &given));
        match unknown.filter(|_| !wanted.draft.unknown.is_empty()) {
            Some(unknown) => wanted.draft.unknown = unknown,
            None => follow(&mut wanted.draft.unknown, &given, &wanted.draft.values),
        }
        follow(&mut wanted.spec.sensitive, &given, &wanted.draft.values);
    }
    Ok(warnings.into_iter().map(Diagnostic::warning).collect())
}

/// Keeps pointers true through a translation. If one has lost its value, the value
/// may be in any property that the translation changed.
fn follow(pointers: &mut Vec<String>, given: &Object, translated: &Object) {
    let count = pointers.len();
    pointers.retain(|pointer| at_pointer(given, pointer) == at_pointer(translated, pointer));
    if pointers.len() < count {
        let changed = translated.iter().filter(|(name, value)| given.get(*name) != Some(value));
        pointers.extend(
            changed.map(|(name, _)| format!("/{}", name.replace('~', "~0").replace('/', "~1"))),
        );
    }
}
