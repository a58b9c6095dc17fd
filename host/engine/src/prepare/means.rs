//! Whether a resource's plugin has the means to do its work: its services, a credential, and the
//! rights. What is lacking is found before anything is made.

use std::collections::BTreeSet;

use cresset_cloud::is_openstack;
use cresset_contract::{Fault, Object, Verb};
use cresset_sandbox::ResourceType;
use cresset_template::{Diagnostic, ErrorKind};
use serde_json::Value;

use crate::records::ResourceRecord;
use crate::state::Context;

/// Errors for what the work cannot do without, and warnings for what it may not need.
pub(super) async fn check(
    context: &Context,
    plugin: &ResourceType,
    existing: Option<&ResourceRecord>,
    properties: &Object,
) -> Vec<Diagnostic> {
    let Ok(session) = context.services.session() else { return Vec::new() };
    let (asked, mut found) = (&plugin.manifest.capabilities, Vec::new());
    let needed = plugin.manifest.needed_service();
    let services = BTreeSet::from_iter(asked.cloud.iter().map(|it| &*it.service).chain(needed));
    for service in services {
        let is_needed = needed == Some(service);
        // Types make do without many of OpenStack's services.
        if !is_needed && is_openstack(service) {
            continue;
        }
        let ask = async { Ok(session.check_reach(service).await.map(|()| Value::Null)?) };
        match context.services.remember(format!("reach {service}"), ask).await {
            Err(Fault { message, .. }) if is_needed => found.push(Diagnostic {
                kind: ErrorKind::ResourceTypeUnavailable,
                ..Diagnostic::error(message).with_help(format!("{} needs it", plugin.manifest.name))
            }),
            Err(Fault { message, .. }) => found.push(Diagnostic::warning(message)),
            Ok(_) => {}
        }
    }
    // The cloud's policy may open such a type to others, so it has the last word.
    let is_left_to_the_cloud = context.host().options.roles.admin_types.is_none();
    let is_others = plugin.manifest.for_admins && !session.identity().is_admin();
    if is_others && is_left_to_the_cloud && existing.is_none() {
        found.push(Diagnostic::warning("this type is for administrators, and you are none here"));
    }
    found.extend(rights(plugin, existing, properties));
    found
}

fn rights(
    plugin: &ResourceType,
    existing: Option<&ResourceRecord>,
    properties: &Object,
) -> Option<Diagnostic> {
    let (manifest, withheld) = (&plugin.manifest, plugin.rights.withheld());
    if withheld.is_empty() {
        return None;
    }
    let changes_in_place = |record: &ResourceRecord| {
        let mut all = manifest.properties.iter().filter(|(_, property)| property.update_allowed);
        all.any(|(name, _)| record.properties.get(name) != properties.get(name))
    };
    let needed: &[Verb] = match existing {
        None => &[Verb::Create, Verb::Read, Verb::Delete],
        Some(record) if changes_in_place(record) => &[Verb::Update],
        Some(_) => &[],
    };
    let lacks = |kind: &String| needed.iter().any(|verb| plugin.rights.withholds(kind, *verb));
    let is_needed = match &manifest.object {
        Some(kind) => lacks(kind),
        None => existing.is_none() && plugin.rights.withholds_every_create(),
    };
    let (name, rights) = (&plugin.plugin, withheld.join(", "));
    Some(match is_needed {
        true => Diagnostic::error(format!(
            "the operator's policy withholds what {name} needs: {rights}"
        )),
        false => Diagnostic::warning(format!(
            "the operator's policy withholds what {name} may need: {rights}"
        )),
    })
}
