//! `OS::Cinder::QoSSpecs`.

#![cfg_attr(not(test), no_main)]

use cinder::QOS;
use cresset_sdk::prelude::*;

/// Limits on the speed of volumes, for volume types to take.
#[derive(Properties)]
struct QosSpecs {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(generated)]
    name: Option<String>,
    /// The limits, such as `total_iops_sec`. `consumer` says who enforces them.
    #[property(required, update_allowed, local)]
    specs: Object,
}

#[derive(Attributes)]
struct QosSpecsAttributes {
    /// All that Cinder says of it.
    #[attribute(live, from = "")]
    show: Object,
}

fn live(body: &Value) -> Result<Object> {
    let mut specs: Object = body.read("specs")?;
    specs.insert("consumer".into(), body["consumer"].clone());
    Ok(specs)
}

impl QosSpecs {
    fn wanted(&self) -> Object {
        let mut specs = python::as_texts(&self.specs);
        specs.entry("consumer").or_insert("back-end".into());
        specs
    }
}

#[resource]
impl Rest for QosSpecs {
    const NAME: &str = "OS::Cinder::QoSSpecs";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = QOS;
    const CAPABILITIES: &[Capability] =
        &[QOS.allow("PUT", "/{own:qos_specs}"), QOS.allow("PUT", "/{own:qos_specs}/delete_keys")];
    type Attributes = QosSpecsAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        match draft.is_given("/specs/name") {
            true => Err(Error::invalid("specs: give \"name\" as a property")),
            false => Ok(()),
        }
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        self.wanted().into_iter().for_each(|(key, value)| fields.send(&key, value));
        Ok(())
    }

    fn updating(&self, _: &Self, _: &mut Fields) -> Result<()> {
        let (object, wanted) = (QOS.physical()?, self.wanted());
        let surplus = || {
            let keys = live(&object.read()?)?.into_iter().map(|(key, _)| key);
            Ok(Vec::from_iter(keys.filter(|key| !wanted.contains_key(key))))
        };
        object.update(wanted.clone().into())?;
        let keys: Result<Vec<String>> = surplus();
        match keys? {
            keys if keys.is_empty() => Ok(()),
            keys => (object.request(Method::Put, "/delete_keys").json(&json!({"keys": keys})))
                .ensure(|| Ok(surplus()?.is_empty())),
        }
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        let live = live(&drift.body)?;
        if drift.is_own() && live != self.wanted() {
            drift.report("specs", live);
        }
        Ok(())
    }
}
