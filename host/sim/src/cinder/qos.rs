//! QoS specs, and the volume types that have them. They limit nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::VolumeType;
use crate::ids;
use crate::state::{Db, Record};
use crate::wire::schema::{METADATA, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const WRAPPER: &str = "qos_specs";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct QosSpecs {
    id: String,
    pub name: String,
    consumer: String,
    specs: BTreeMap<String, String>,
}

impl Record for QosSpecs {
    const TABLE: &'static str = "qos specs";

    fn id(&self) -> &str {
        &self.id
    }
}

impl QosSpecs {
    fn take(&mut self, call: &Call) -> Result<(), Refusal> {
        let mut given: BTreeMap<_, _> =
            call.checked(&[required(WRAPPER, METADATA)])?.read(WRAPPER).unwrap_or_default();
        self.name = given.remove("name").unwrap_or(self.name.clone());
        self.consumer = given.remove("consumer").unwrap_or(self.consumer.clone());
        self.specs.extend(given);
        Ok(())
    }
}

pub(super) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    call.caller.require_admin("volume_extension:qos_specs_manage")?;
    let Some((id, rest)) = path.split_first() else {
        if call.is_read() {
            return Ok(Reply::wrapped(
                200,
                WRAPPER,
                Value::from_iter(db.all::<QosSpecs>().map(|it| json!(*it))),
            ));
        }
        let mut new = QosSpecs {
            id: ids::uuid(),
            name: String::new(),
            consumer: "back-end".into(),
            specs: BTreeMap::new(),
        };
        new.take(call)?;
        if db.all::<QosSpecs>().any(|other| other.name == new.name) {
            return Err(Refusal::conflict(format!("QoS Specs {} already exists.", new.name)));
        }
        return Ok(Reply::wrapped(200, WRAPPER, json!(*db.put(new))));
    };
    let mut qos = db.copy::<QosSpecs>(id).ok_or_else(|| Refusal::missing("QoS spec", id))?;
    let users = Vec::from_iter(db.all::<VolumeType>().filter(|it| it.qos.as_deref() == Some(id)));
    let named = || VolumeType::named(db, call.param("vol_type_id").unwrap_or_default());
    match (call.method.as_str(), rest) {
        ("GET", []) => return Ok(Reply::wrapped(200, WRAPPER, json!(qos))),
        ("GET", ["associations"]) => {
            let all = users
                .iter()
                .map(|it| json!({"association_type": "volume_type", "id": it.id, "name": it.name}));
            return Ok(Reply::wrapped(200, "qos_associations", Value::from_iter(all)));
        }
        ("GET", ["associate"]) if named()?.qos.as_ref().is_some_and(|other| other != id) => {
            return Err(Refusal::bad_request(
                "The type is already associated with another qos specs.",
            ));
        }
        ("GET", [action @ ("associate" | "disassociate")]) => {
            let volume_type = named()?;
            db.edit::<VolumeType>(&volume_type.id, |it| {
                it.qos = (*action == "associate").then_some(qos.id)
            });
        }
        ("PUT", []) => {
            qos.take(call)?;
            db.put(qos);
            return Ok(Reply::json(200, &call.json()?));
        }
        ("PUT", ["delete_keys"]) => {
            for key in call.json()?.read::<Vec<String>>("keys").unwrap_or_default() {
                qos.specs.remove(&key).ok_or_else(|| Refusal::missing("The spec", &key))?;
            }
            db.put(qos);
        }
        ("DELETE", []) if users.is_empty() || call.flag("force") => {
            users.iter().for_each(|user| db.edit::<VolumeType>(&user.id, |it| it.qos = None));
            db.remove::<QosSpecs>(id);
        }
        ("DELETE", []) => return Err(Refusal::bad_request("Qos specs still in use.")),
        _ => return Err(Refusal::no_route()),
    }
    Ok(Reply::empty(202))
}
