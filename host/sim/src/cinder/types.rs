//! Volume types, with their encryption.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Volume;
use crate::ids;
use crate::state::{Db, Record, key};
use crate::wire::offers::{self, Access};
use crate::wire::schema::{COUNT, Field, METADATA, Shape, TEXT_OR_NULL, WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Paging, Refusal, Reply};

const WRAPPER: &str = "volume_type";
const FIELDS: &[Field] = &[
    required("name", WORD),
    optional("description", TEXT_OR_NULL),
    optional("extra_specs", METADATA),
    optional("os-volume-type-access:is_public", Shape::Flag),
];

const CHANGES: &[Field] = &[
    optional("name", WORD),
    optional("description", TEXT_OR_NULL),
    optional("is_public", Shape::Flag),
];
const ENCRYPTION: &[Field] = &[
    required("provider", WORD),
    required("control_location", Shape::Choice(&["front-end", "back-end"])),
    optional("cipher", TEXT_OR_NULL),
    optional("key_size", Shape::Nullable(&COUNT)),
];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct VolumeType {
    pub id: String,
    pub name: String,
    description: Option<String>,
    extra_specs: BTreeMap<String, String>,
    access: Access,
    encryption: Option<Value>,
    pub(super) qos: Option<String>,
}

impl Record for VolumeType {
    const TABLE: &'static str = "volume types";

    fn id(&self) -> &str {
        &self.id
    }

    fn keys(&self) -> Vec<String> {
        vec![key("name", &self.name)]
    }
}

impl VolumeType {
    pub(super) const DEFAULT: &str = "__DEFAULT__";

    /// By id or by name.
    pub fn named(db: &Db, reference: &str) -> Result<Arc<Self>, Refusal> {
        db.get(reference)
            .or_else(|| db.first("name", reference))
            .ok_or_else(|| Refusal::missing("Volume type", reference))
    }

    pub(super) fn is_multiattach(&self) -> bool {
        self.extra_specs.get("multiattach").is_some_and(|value| value == "<is> True")
    }

    fn require_unused(&self, db: &Db) -> Result<(), Refusal> {
        match self.name == Self::DEFAULT || db.all::<Volume>().any(|it| it.volume_type == self.name)
        {
            true => Err(Refusal::bad_request("Target volume type is still in use.")),
            false => Ok(()),
        }
    }

    fn require_free_name(&self, db: &Db) -> Result<(), Refusal> {
        match db.first::<Self>("name", &self.name).filter(|other| other.id != self.id) {
            Some(_) => Err(Refusal::conflict(format!("Volume Type {} already exists.", self.name))),
            None => Ok(()),
        }
    }

    fn view(&self) -> Value {
        json!({
            "id": self.id,
            "name": self.name,
            "description": self.description,
            "extra_specs": self.extra_specs,
            "qos_specs_id": self.qos,
            "is_public": !self.access.is_private,
            "os-volume-type-access:is_public": !self.access.is_private,
        })
    }
}

pub(crate) fn seed(db: &mut Db) {
    let (name, description) = (VolumeType::DEFAULT.into(), Some("Default Volume Type".into()));
    db.put(VolumeType { id: ids::uuid(), name, description, ..VolumeType::default() });
}

pub(super) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    if !call.is_read() {
        call.caller.require_admin("volume_extension:type_create")?;
    }
    let by_id = |id| {
        let found = db.copy::<VolumeType>(id).filter(|it| it.access.admits(&call.caller));
        found.ok_or_else(|| Refusal::missing("Volume type", id))
    };
    match (call.method.as_str(), path) {
        ("GET", []) => {
            let page = Paging::new(db, call, true)?.page(
                db,
                vec![String::new()],
                |one: &VolumeType| one.access.is_listed(call).then(|| one.view()),
            )?;
            Ok(page.reply(call, "volume_types"))
        }
        ("GET", ["default"]) => {
            Ok(Reply::wrapped(200, WRAPPER, VolumeType::named(db, VolumeType::DEFAULT)?.view()))
        }
        ("GET", [id]) => Ok(Reply::wrapped(200, WRAPPER, by_id(id)?.view())),
        ("POST", []) => {
            let body = call.unwrap(WRAPPER, FIELDS)?;
            let made = VolumeType {
                id: ids::uuid(),
                name: body.string("name"),
                description: body.read("description"),
                extra_specs: body.read("extra_specs").unwrap_or_default(),
                access: Access::of(body.flag("os-volume-type-access:is_public")),
                ..VolumeType::default()
            };
            made.require_free_name(db)?;
            Ok(Reply::wrapped(200, WRAPPER, db.put(made).view()))
        }
        ("DELETE", [id]) => {
            by_id(id)?.require_unused(db)?;
            db.remove::<VolumeType>(id);
            Ok(Reply::empty(202))
        }
        (_, [id, rest @ ..]) => {
            let mut volume_type = by_id(id)?;
            let reply = route_part(db, call, &mut volume_type, rest)?;
            if !call.is_read() {
                db.put(volume_type);
            }
            Ok(reply)
        }
        _ => Err(Refusal::no_route()),
    }
}

fn route_part(db: &mut Db, call: &Call, it: &mut VolumeType, path: &[&str]) -> Answer {
    match (call.method.as_str(), path) {
        ("PUT", []) => {
            let (body, old) = (call.unwrap(WRAPPER, CHANGES)?, it.name.clone());
            body.assign("name", &mut it.name);
            body.assign("description", &mut it.description);
            it.access.is_private =
                body.flag("is_public").map_or(it.access.is_private, |public| !public);
            it.require_free_name(db)?;
            for volume in
                Vec::from_iter(db.all::<Volume>().filter(|volume| volume.volume_type == old))
            {
                db.edit::<Volume>(volume.id(), |volume| volume.volume_type.clone_from(&it.name));
            }
            Ok(Reply::wrapped(200, WRAPPER, it.view()))
        }
        (_, ["extra_specs", key @ ..]) => offers::specify(&mut it.extra_specs, call, key),
        ("GET", ["os-volume-type-access"]) => it.access.list("volume_type_access", "project_id"),
        ("POST", ["action"]) => {
            it.access.act(call, ["addProjectAccess", "removeProjectAccess", "project"])
        }
        ("GET", ["encryption"]) => {
            Ok(Reply::json(200, &it.encryption.clone().unwrap_or(json!({}))))
        }
        ("POST", ["encryption"]) if it.encryption.is_some() => {
            Err(Refusal::bad_request("Volume type encryption already exists."))
        }
        (method, ["encryption", rest @ ..]) if rest.is_empty() == it.encryption.is_none() => {
            it.require_unused(db)?;
            it.encryption =
                (method != "DELETE").then(|| call.unwrap("encryption", ENCRYPTION)).transpose()?;
            Ok(Reply::wrapped(200, "encryption", it.encryption.clone()))
        }
        _ => Err(Refusal::no_route()),
    }
}
