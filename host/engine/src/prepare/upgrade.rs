//! Moves a resource's stored state to the newest version of its plugin.

use cresset_contract::{Export, Invocation, Object};
use cresset_template::apply_defaults;
use serde::Deserialize;
use serde_json::json;

use super::texts::foreign;
use crate::error::Work;
use crate::records::{Driver, ResourceRecord};
use crate::state::{Context, Incarnation};
use crate::task::{parse, query};
use crate::text::strings;

/// What `upgrade-state` takes and gives.
#[derive(Deserialize)]
struct Upgraded {
    properties: Object,
    attributes: Object,
    data: Object,
}

/// The record as the newest version of its plugin would have stored it, or none if
/// that is how it is stored.
pub(crate) async fn upgraded(
    context: &Context,
    record: &ResourceRecord,
) -> Work<Option<ResourceRecord>> {
    let Driver::Plugin(pin) = &record.driver else { return Ok(None) };
    let newest = context.services.catalog.get(&pin.type_name);
    let Some(newest) = newest.filter(|it| it.digest != pin.digest && it.version >= pin.version)
    else {
        return Ok(None);
    };
    let (given, mut record) = (&record.properties, record.clone());
    if newest.version != pin.version && newest.manifest.has(Export::UpgradeState) {
        let state = json!({"properties": record.properties, "attributes": record.kept.attributes, "data": record.kept.data});
        let invocation = Invocation::UpgradeState { from_version: pin.version.to_string(), state };
        let state = query(context, &record, &newest, invocation).await?.result?;
        let Upgraded { properties, attributes, data } = parse(state, "upgrade-state")?;
        (record.properties, record.kept.attributes, record.kept.data) =
            (properties, attributes, data);
    }
    // A default that the new version adds is no change.
    apply_defaults(&newest.manifest.properties, &mut record.properties);
    record.spec.plugin_texts.extend(foreign(strings(record.properties.values()), given));
    record.driver = Driver::of(Some(&newest));
    (record.history.fingerprint, record.claims.held) = (None, None);
    Ok(Some(record))
}

/// Stores an incarnation that is at rest as the newest version of its plugin would have.
pub(crate) async fn upgrade(context: &Context, incarnation: &Incarnation) -> Work {
    if let Some(new) = upgraded(context, &incarnation.record()).await? {
        if let Some(newest) = context.newest_of(&new) {
            context.host().registry.retain(&newest).await?;
        }
        context.edit(incarnation, |record| {
            (record.driver, record.properties) = (new.driver, new.properties);
            (record.kept.attributes, record.kept.data) = (new.kept.attributes, new.kept.data);
            record.spec.plugin_texts = new.spec.plugin_texts;
            (record.history.fingerprint, record.claims.held) = (None, None);
        });
    }
    Ok(())
}
