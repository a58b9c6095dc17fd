//! Asks again for the stored attributes that another resource can change.

use cresset_contract::{Export, Invocation, Object};
use cresset_sandbox::ResourceType;

use crate::error::Work;
use crate::records::ResourceRecord;
use crate::state::{Context, Placed};
use crate::task::query;
use crate::text::strings;

fn names(plugin: &ResourceType) -> impl Iterator<Item = &String> {
    let attributes = plugin.manifest.attributes.iter().filter(|(_, it)| it.refreshed);
    attributes.map(|(name, _)| name).filter(|_| plugin.manifest.has(Export::Attribute))
}

/// Whether a resource has such attributes, and one of their [`sources`] has changed since the
/// last commit. The records tell, so a crash or a failure in between loses nothing.
pub(crate) async fn is_stale(
    context: &Context,
    record: &ResourceRecord,
    plugin: &ResourceType,
) -> Work<bool> {
    if names(plugin).next().is_none() {
        return Ok(false);
    }
    context.tree.build_index().await?;
    let epoch = Some(context.tree.epoch());
    let has_changed = |other: &Placed| other.incarnation.record().history.changed == epoch;
    let mut ids = sources(record, plugin);
    Ok(ids.any(|id| context.tree.index().with_physical_id(id).iter().any(has_changed)))
}

/// The texts that may be the ids of what such attributes are made from: those in the
/// properties, and the attributes' own keys, as a server lists its addresses by network.
pub(crate) fn sources<'a>(
    record: &'a ResourceRecord,
    plugin: &'a ResourceType,
) -> impl Iterator<Item = &'a str> {
    let maps = names(plugin).filter_map(|name| record.kept.attributes.get(name)?.as_object());
    strings(record.properties.values()).chain(maps.flat_map(Object::keys).map(String::as_str))
}

/// A resource's stored attributes, with those that can be refreshed as they are now.
pub(crate) async fn refreshed(
    context: &Context,
    record: &ResourceRecord,
    plugin: &ResourceType,
) -> Work<Object> {
    let mut attributes = record.kept.attributes.clone();
    for name in names(plugin) {
        let (properties, path) = (record.properties.clone(), vec![name.as_str().into()]);
        let reply =
            query(context, record, plugin, Invocation::Attribute { properties, path }).await?;
        attributes.insert(name.clone(), reply.result?);
    }
    Ok(attributes)
}
