//! Flavors.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::links;
use crate::ids;
use crate::state::{Db, Record, key};
use crate::wire::offers::{self, Access};
use crate::wire::schema::{COUNT, Field, POSITIVE, Shape, TEXT_OR_NULL, WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Paging, Refusal, Reply};

const EPHEMERAL: &str = "OS-FLV-EXT-DATA:ephemeral";
const FIELDS: &[Field] = &[
    required("name", WORD),
    required("ram", POSITIVE),
    required("vcpus", POSITIVE),
    required("disk", COUNT),
    optional("id", TEXT_OR_NULL),
    optional("swap", COUNT),
    optional(EPHEMERAL, COUNT),
    optional("rxtx_factor", Shape::Any).before(102),
    optional("os-flavor-access:is_public", Shape::Flag),
    optional("description", TEXT_OR_NULL).since(55),
];

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Flavor {
    pub id: String,
    pub name: String,
    pub description: Option<String>,
    pub vcpus: u64,
    /// In MiB, as is `swap`.
    pub ram: u64,
    pub swap: u64,
    /// In GiB, as is `ephemeral`.
    pub disk: u64,
    pub ephemeral: u64,
    #[serde(default)]
    extra_specs: BTreeMap<String, String>,
    #[serde(default)]
    access: Access,
}

impl Record for Flavor {
    const TABLE: &'static str = "flavors";

    fn id(&self) -> &str {
        &self.id
    }

    fn keys(&self) -> Vec<String> {
        vec![key("name", &self.name)]
    }
}

impl Flavor {
    /// The flavor whose id, or URL, is a body's `flavorRef`.
    pub(super) fn referred(db: &Db, body: &Value) -> Result<Self, Refusal> {
        let reference = body.read("flavorRef").unwrap_or_else(|| body["flavorRef"].to_string());
        let id = reference.rsplit('/').next().unwrap_or_default();
        db.copy(id).ok_or_else(|| Refusal::missing("Flavor", id).with_status(400))
    }

    /// As a server shows it from 2.47.
    pub(super) fn embedded(&self) -> Value {
        json!({
            "vcpus": self.vcpus,
            "ram": self.ram,
            "disk": self.disk,
            "ephemeral": self.ephemeral,
            "swap": self.swap,
            "original_name": self.name,
            "extra_specs": self.extra_specs,
        })
    }

    fn view(&self, call: &Call, detailed: bool) -> Value {
        let mut view =
            json!({"id": self.id, "name": self.name, "links": links(call, "flavors", &self.id)});
        if call.version >= 55 {
            view["description"] = json!(self.description);
        }
        if !detailed {
            return view;
        }
        view.merge(json!({
            "ram": self.ram,
            "disk": self.disk,
            "vcpus": self.vcpus,
            "swap": if self.swap == 0 && call.version < 75 { json!("") } else { json!(self.swap) },
            EPHEMERAL: self.ephemeral,
            "os-flavor-access:is_public": !self.access.is_private,
        }));
        if call.version >= 61 {
            view["extra_specs"] = json!(self.extra_specs);
        }
        if call.version < 102 {
            view.merge(json!({"OS-FLV-DISABLED:disabled": false, "rxtx_factor": 1.0}));
        }
        view
    }
}

pub(super) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    if !call.is_read() {
        call.caller.require_admin("os_compute_api:os-flavor-manage")?;
    }
    let find = |id| {
        let flavor = db.copy::<Flavor>(id).filter(|it| it.access.admits(&call.caller));
        flavor.ok_or_else(|| Refusal::missing("Flavor", id))
    };
    match (call.method.as_str(), path) {
        ("GET", [] | ["detail"]) => {
            let least = |name| call.param(name).and_then(|text| text.parse().ok()).unwrap_or(0);
            let fits = |it: &Flavor| {
                it.ram >= least("minRam")
                    && it.disk >= least("minDisk")
                    && it.access.is_listed(call)
            };
            let view = |flavor: &Flavor| fits(flavor).then(|| flavor.view(call, !path.is_empty()));
            Ok(Paging::new(db, call, false)?
                .page(db, vec![String::new()], view)?
                .reply(call, "flavors"))
        }
        ("GET", [id]) => Ok(Reply::wrapped(200, "flavor", find(id)?.view(call, true))),
        ("GET", [id, "os-flavor-access"]) => find(id)?.access.list("flavor_access", "tenant_id"),
        (_, [id, part @ ("os-extra_specs" | "action"), key @ ..]) => {
            let mut flavor = find(id)?;
            let reply = match *part {
                "action" => {
                    flavor.access.act(call, ["addTenantAccess", "removeTenantAccess", "tenant"])?
                }
                _ => offers::specify(&mut flavor.extra_specs, call, key)?,
            };
            if !call.is_read() {
                db.put(flavor);
            }
            Ok(reply)
        }
        ("POST", []) => create(db, call),
        ("DELETE", [id]) => {
            find(id)?;
            db.remove::<Flavor>(id);
            Ok(Reply::empty(202))
        }
        _ => Err(Refusal::no_route()),
    }
}

fn create(db: &mut Db, call: &Call) -> Answer {
    let body = call.unwrap("flavor", FIELDS)?;
    let number = |name| body.read(name).unwrap_or(0);
    let flavor = Flavor {
        id: body.read("id").unwrap_or_else(ids::uuid),
        name: body.string("name"),
        description: body.read("description"),
        vcpus: number("vcpus"),
        ram: number("ram"),
        swap: number("swap"),
        disk: number("disk"),
        ephemeral: number(EPHEMERAL),
        extra_specs: BTreeMap::new(),
        access: Access::of(body.flag("os-flavor-access:is_public")),
    };
    if db.get::<Flavor>(&flavor.id).or(db.first("name", &flavor.name)).is_some() {
        return Err(Refusal::conflict(format!(
            "Flavor with name {} or ID {} already exists.",
            flavor.name, flavor.id
        )));
    }
    Ok(Reply::wrapped(200, "flavor", db.put(flavor).view(call, true)))
}
