//! Moves a resource's stored state to the version of its plugin that its stack is to have.

use cresset_contract::{Export, Invocation, Object, TypeManifest};
use cresset_template::apply_defaults;
use serde::Deserialize;
use serde_json::json;

use super::texts::foreign;
use crate::error::Work;
use crate::records::{BeforeUpgrade, Driver, ResourceRecord};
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

/// The record as the stack's version of its plugin would have stored it, or none if that is how it
/// is stored, or there is no way to that version.
pub(crate) async fn upgraded(
    context: &Context,
    record: &ResourceRecord,
) -> Work<Option<ResourceRecord>> {
    let Driver::Plugin(pin) = &record.driver else { return Ok(None) };
    let Some(wanted) = context.type_of(record).filter(|it| it.digest != pin.digest) else {
        return Ok(None);
    };
    let epoch = context.tree.epoch();
    let former = record.history.before_upgrade.clone().filter(|it| it.epoch == epoch);
    let (given, mut record) = (&record.properties, record.clone());
    if wanted.version < pin.version {
        let Some(former) = former.filter(|it| it.pin.version == wanted.version) else {
            return Ok(None);
        };
        // The later version may have changed the object, so that is read again, and put right.
        if record.history.changed == Some(epoch) {
            record.history.attempted.get_or_insert_with(|| Box::new(given.clone()));
        }
        (record.properties, record.kept.attributes) = (former.properties, former.attributes);
        (record.kept.data, record.history.before_upgrade) = (former.data, None);
    } else if wanted.version != pin.version {
        let (properties, attributes) = (given.clone(), record.kept.attributes.clone());
        let data = record.kept.data.clone();
        let state = json!({"properties": properties, "attributes": attributes, "data": data});
        let now = BeforeUpgrade { epoch, pin: pin.clone(), properties, attributes, data };
        if wanted.manifest.has(Export::UpgradeState) {
            let invocation =
                Invocation::UpgradeState { from_version: pin.version.to_string(), state };
            let state = query(context, &record, &wanted, invocation).await?.result?;
            let Upgraded { properties, attributes, data } = parse(state, "upgrade-state")?;
            (record.properties, record.kept.attributes, record.kept.data) =
                (properties, attributes, data);
        }
        record.history.before_upgrade = former.or(Some(Box::new(now)));
    }
    // A property that the new version drops, or a default that it adds, is no change.
    let TypeManifest { properties, open_properties, .. } = &*wanted.manifest;
    record.properties.retain(|name, _| *open_properties || properties.contains_key(name));
    apply_defaults(&wanted.manifest.properties, &mut record.properties);
    record.spec.plugin_texts.extend(foreign(strings(record.properties.values()), given));
    record.driver = Driver::of(Some(&wanted));
    (record.history.fingerprint, record.claims.held) = (None, None);
    Ok(Some(record))
}

/// Stores an incarnation that is at rest as the stack's version of its plugin would have.
pub(crate) async fn upgrade(context: &Context, incarnation: &Incarnation) -> Work {
    let record = incarnation.record();
    if let Some(new) = upgraded(context, &record).await? {
        if let Some(wanted) = context.type_of(&new) {
            context.host().registry.retain(&wanted).await?;
        }
        context.edit(incarnation, |record| {
            (record.driver, record.properties) = (new.driver, new.properties);
            (record.kept.attributes, record.kept.data) = (new.kept.attributes, new.kept.data);
            record.spec.plugin_texts = new.spec.plugin_texts;
            (record.history.fingerprint, record.claims.held) = (None, None);
            record.history.attempted = new.history.attempted;
            record.history.before_upgrade = new.history.before_upgrade;
        });
    } else if record
        .history
        .before_upgrade
        .as_ref()
        .is_some_and(|it| it.epoch != context.tree.epoch())
    {
        context.edit(incarnation, |record| record.history.before_upgrade = None);
    }
    Ok(())
}
