//! Volume types.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Volume;
use crate::ids;
use crate::state::{Db, Record, key};
use crate::wire::schema::{Field, METADATA, Shape, TEXT_OR_NULL, WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Paging, Refusal, Reply};

const WRAPPER: &str = "volume_type";
const FIELDS: &[Field] = &[
    required("name", WORD),
    optional("description", TEXT_OR_NULL),
    optional("extra_specs", METADATA),
    optional("os-volume-type-access:is_public", Shape::Flag),
];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct VolumeType {
    pub id: String,
    pub name: String,
    description: Option<String>,
    extra_specs: BTreeMap<String, String>,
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

    fn view(&self) -> Value {
        json!({
            "id": self.id,
            "name": self.name,
            "description": self.description,
            "extra_specs": self.extra_specs,
            "is_public": true,
            "os-volume-type-access:is_public": true,
        })
    }
}

pub(crate) fn seed(db: &mut Db) {
    let (name, description) = (VolumeType::DEFAULT.into(), Some("Default Volume Type".into()));
    db.put(VolumeType { id: ids::uuid(), name, description, extra_specs: BTreeMap::new() });
}

pub(super) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    if !call.is_read() {
        call.caller.require_admin("volume_extension:type_create")?;
    }
    let by_id = |id| db.get::<VolumeType>(id).ok_or_else(|| Refusal::missing("Volume type", id));
    match (call.method.as_str(), path) {
        ("GET", []) => {
            let page = Paging::new(db, call, true)?.page(
                db,
                vec![String::new()],
                |one: &VolumeType| Some(one.view()),
            )?;
            Ok(page.reply(call, "volume_types"))
        }
        ("GET", ["default"]) => {
            Ok(Reply::wrapped(200, WRAPPER, VolumeType::named(db, VolumeType::DEFAULT)?.view()))
        }
        ("GET", [id]) => Ok(Reply::wrapped(200, WRAPPER, by_id(id)?.view())),
        ("POST", []) => {
            let body = call.unwrap(WRAPPER, FIELDS)?;
            let (name, extra_specs) =
                (body.string("name"), body.read("extra_specs").unwrap_or_default());
            if db.count::<VolumeType>("name", &name) > 0 {
                return Err(Refusal::conflict(format!("Volume Type {name} already exists.")));
            }
            let made = db.put(VolumeType {
                id: ids::uuid(),
                name,
                description: body.read("description"),
                extra_specs,
            });
            Ok(Reply::wrapped(200, WRAPPER, made.view()))
        }
        ("DELETE", [id]) => {
            let name = &by_id(id)?.name;
            if name == VolumeType::DEFAULT
                || db.all::<Volume>().any(|volume| volume.volume_type == *name)
            {
                return Err(Refusal::bad_request("Target volume type is still in use."));
            }
            db.remove::<VolumeType>(id);
            Ok(Reply::empty(202))
        }
        _ => Err(Refusal::no_route()),
    }
}
