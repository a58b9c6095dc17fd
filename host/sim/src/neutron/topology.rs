//! "Get me a network": a network, subnet and router made on demand. As in Neutron it needs an
//! external network marked `is_default`, which the seeded cloud does not have.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::resource::{Resource, make};
use super::{Network, Router, Subnet, conflict};
use crate::state::{Db, Record};
use crate::wire::{Answer, Call, Caller, Refusal, Reply};

const WRAPPER: &str = "auto_allocated_topology";

#[derive(Clone, Serialize, Deserialize)]
struct Topology {
    project: String,
    network: String,
    router: String,
}

impl Record for Topology {
    const TABLE: &'static str = "topologies";

    fn id(&self) -> &str {
        &self.project
    }
}

fn default_external(db: &Db) -> Result<String, Refusal> {
    let found = db
        .find::<Network>("project", "*")
        .into_iter()
        .find(|network| network.external && network.is_default);
    let missing = || {
        conflict("AutoAllocationFailure", "Deployment error: No default router:external network.")
    };
    Ok(found.ok_or_else(missing)?.id().into())
}

/// The id of the caller's automatic network.
pub(crate) fn auto_allocate(db: &mut Db, caller: &Caller) -> Result<String, Refusal> {
    if let Some(topology) = db
        .get::<Topology>(&caller.project)
        .filter(|made| db.get::<Network>(&made.network).is_some())
    {
        return Ok(topology.network.clone());
    }
    let gateway = json!({"network_id": default_external(db)?});
    let network = make::<Network>(db, caller, &json!({"name": "auto_allocated_network"}))?;
    let subnet = json!({"name": "auto_allocated_subnet_v4", "network_id": network.id(), "ip_version": 4, "cidr": "10.255.0.0/24"});
    let subnet = make::<Subnet>(db, caller, &subnet)?;
    let router = make::<Router>(
        db,
        caller,
        &json!({"name": "auto_allocated_router", "external_gateway_info": gateway}),
    )?;
    router.plug_subnet(db, &subnet)?;
    db.put(Topology {
        project: caller.project.clone(),
        network: network.id().into(),
        router: router.id().into(),
    });
    Ok(network.id().into())
}

fn owner(call: &Call, project: &str) -> Result<Caller, Refusal> {
    if !call.caller.owns(project) {
        return Err(Refusal::policy("get_auto_allocated_topology"));
    }
    Ok(Caller { project: project.into(), ..call.caller.clone() })
}

pub(super) fn show(db: &mut Db, call: &Call, project: &str) -> Answer {
    let owner = owner(call, project)?;
    let id = if call.param("fields") == Some("dry-run") {
        default_external(db).map(|_| "dry-run=pass".into())?
    } else {
        auto_allocate(db, &owner)?
    };
    Ok(Reply::wrapped(200, WRAPPER, json!({"id": id, "project_id": project, "tenant_id": project})))
}

pub(super) fn delete(db: &mut Db, call: &Call, project: &str) -> Answer {
    let owner = owner(call, project)?;
    let Some(topology) = db.get::<Topology>(project) else { return Ok(Reply::empty(204)) };
    if let Some(router) = db.get::<Router>(&topology.router) {
        router.interfaces(db).iter().try_for_each(|port| router.unplug(db, port))?;
        router.delete(db, &owner)?;
    }
    if let Some(network) = db.get::<Network>(&topology.network) {
        network.delete(db, &owner)?;
    }
    db.remove::<Topology>(project);
    Ok(Reply::empty(204))
}
