//! `OS::Cinder::EncryptedVolumeType`.

#![cfg_attr(not(test), no_main)]

use cinder::TYPE;
use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;

const FIELDS: [&str; 4] = ["provider", "cipher", "key_size", "control_location"];

/// Has the volumes of a type encrypted. Cinder makes, changes or removes it only while there are none.
#[derive(Properties)]
struct Encryption {
    /// The name or id of the type.
    #[property(custom = "cinder.vtype")]
    volume_type: String,
    /// The format, such as `luks`.
    #[property(update_allowed)]
    provider: String,
    /// The cipher.
    #[property(one_of = ["aes-xts-plain64", "aes-cbc-essiv"], update_allowed)]
    cipher: Option<String>,
    /// The length of the key, in bits.
    #[property(update_allowed)]
    key_size: Option<i64>,
    /// Whether Nova encrypts, at the front end, or the storage does.
    #[property(default = "front-end", one_of = ["front-end", "back-end"], update_allowed)]
    control_location: String,
}

#[derive(Attributes)]
struct EncryptionAttributes {
    /// All that Cinder says of it.
    #[attribute(live)]
    show: Object,
}

/// For a type without encryption, Cinder gives an empty object.
fn read(volume_type: &str) -> Result<Option<Value>> {
    let body = TYPE.at(volume_type).request(Method::Get, "/encryption").fetch()?;
    Ok(body.filter(|body| body.get("provider").is_some()))
}

impl Encryption {
    fn body(&self) -> Value {
        let given = self.to_value();
        json!({"encryption": Value::from_iter(FIELDS.map(|field| (field, given[field].clone())))})
    }
}

#[resource]
impl Resource for Encryption {
    const NAME: &str = "OS::Cinder::EncryptedVolumeType";
    const FOR_ADMINS: bool = true;
    const CAPABILITIES: &[Capability] = &[
        TYPE.allow_list(),
        TYPE.allow("GET POST", "/{ref}/encryption").undone_by_delete(),
        TYPE.allow("PUT DELETE", "/{ref}/encryption/provider"),
    ];
    type Attributes = EncryptionAttributes;

    fn create(&self) -> Result<Outcome> {
        let id = references::find(&TYPE, &self.volume_type)?;
        // Otherwise a lost refusal would pass someone else's encryption for this one.
        if read(&id)?.is_some() {
            return Err(Error::failed(format!("the volume type {id} is encrypted already")));
        }
        context::set_physical_id(&id)?;
        let request = TYPE.at(&id).request(Method::Post, "/encryption").json(&self.body());
        request.ensure(|| Ok(read(&id)?.is_some())).map(|()| Outcome::new())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut changes = Changes::of::<Self>(plan);
        changes.strike_name("volume_type", &TYPE, &context::physical_id().unwrap_or_default())?;
        Ok(changes.verdict::<Self>())
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained().changing(&["show"]))
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let id = if held {
            context::physical_id()
        } else {
            references::at(&TYPE, draft, "volume_type")?
        };
        let claim = |id: String| Claim::new(format!("cinder:encryption:{id}"), "").on(&id);
        Ok(Vec::from_iter(id.map(|id| claim(id).whole().fixed())))
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        let request = TYPE.physical()?.request(Method::Put, "/encryption/provider");
        request.json(&self.body()).repeatable().map(|_| Outcome::new())
    }

    fn observe(&self) -> Result<Observation> {
        let Some(live) = read(&context::require_physical_id()?)? else {
            return Ok(Observation::gone());
        };
        Ok(FIELDS
            .iter()
            .fold(Observation::present(), |seen, it| seen.property(it, live[it].clone())))
    }

    fn attribute(&self, _: &str) -> Result<Value> {
        Ok(context::physical_id().map(|id| read(&id)).transpose()?.flatten().into())
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let missing =
            || Error::not_found(format!("the volume type {} is not encrypted", existing.id));
        read(&existing.id)?.ok_or_else(missing)?;
        context::set_physical_id(&existing.id).map(|()| Outcome::new())
    }

    fn delete(&self) -> Result<()> {
        let Some(id) = context::physical_id() else { return Ok(()) };
        TYPE.at(&id).request(Method::Delete, "/encryption/provider").remove()
    }
}
