//! The service catalog. What an administrator adds to it is listed, and is in no token.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{forbidden, listing};
use crate::dispatch::Site;
use crate::plain::keystone::added;
use crate::state::Db;
use crate::wire::{Answer, Call, Fields};
use crate::{REGION, ids};

/// Type, name and path. Those without a path are there once they are given a URL.
const SERVICES: [(&str, &str, Option<&str>); 22] = [
    ("identity", "keystone", Some("/identity/v3")),
    ("compute", "nova", Some("/compute/v2.1")),
    ("network", "neutron", Some("/network")),
    ("image", "glance", Some("/image")),
    ("block-storage", "cinder", Some("/volume/v3")),
    ("volumev3", "cinderv3", Some("/volume/v3/{project_id}")),
    ("object-store", "swift", Some("/object-store/v1/AUTH_{project_id}")),
    ("messaging", "zaqar", Some("/messaging")),
    ("load-balancer", "octavia", Some("/load-balancer")),
    ("dns", "designate", Some("/dns")),
    ("alarming", "aodh", Some("/alarming")),
    ("key-manager", "barbican", Some("/key-manager")),
    ("sharev2", "manilav2", Some("/shared-file-system/v2")),
    ("workflowv2", "mistral", Some("/workflow/v2")),
    ("reservation", "blazar", Some("/reservation/v1")),
    ("baremetal", "ironic", Some("/baremetal")),
    ("container-infra", "magnum", Some("/container-infra/v1")),
    ("database", "trove", Some("/database/v1.0/{project_id}")),
    ("container", "zun", Some("/container/v1")),
    ("example", "example", Some("/example/v1")),
    ("orchestration", "heat", None),
    ("cloudformation", "heat-cfn", None),
];

pub(super) fn catalog(site: &Site, project: &str) -> Vec<Value> {
    let own = SERVICES
        .iter()
        .filter_map(|(kind, _, path)| Some((*kind, format!("{}{}", site.origin, (*path)?))));
    let added = site.endpoints.iter().map(|(kind, url)| (kind.as_str(), url.clone()));
    let urls: BTreeMap<_, _> = own.chain(added).collect();
    urls.into_iter()
        .map(|(kind, url)| service(kind, &url.replace("{project_id}", project)))
        .collect()
}

fn service(kind: &str, url: &str) -> Value {
    let (kind, region) = kind.split_once('@').unwrap_or((kind, REGION));
    let name = SERVICES.iter().find(|(known, ..)| *known == kind).map_or(kind, |(_, name, _)| name);
    let endpoints = ["public", "internal", "admin"].map(|interface| {
        let id = ids::stable_hex(interface, kind);
        json!({"id": id, "interface": interface, "region": region, "region_id": region, "url": url})
    });
    json!({"id": ids::stable_hex("service", kind), "type": kind, "name": name, "endpoints": endpoints})
}

fn registered(site: &Site, call: &Call) -> Result<Vec<Value>, crate::wire::Refusal> {
    if call.caller.is_admin() {
        Ok(catalog(site, "$(project_id)s"))
    } else {
        Err(forbidden("list_services"))
    }
}

pub(super) fn list_services(db: &Db, site: &Site, call: &Call) -> Answer {
    let mut services = registered(site, call)?;
    for service in &mut services {
        service.keep(|field| field != "endpoints");
        service["enabled"] = true.into();
    }
    Ok(listing(call, "services", [services, added(db, "services")].concat()))
}

pub(super) fn list_endpoints(db: &Db, site: &Site, call: &Call) -> Answer {
    let mut endpoints = Vec::new();
    for service in registered(site, call)? {
        for mut endpoint in service.items("endpoints").iter().cloned() {
            endpoint.merge(json!({"service_id": service["id"], "enabled": true}));
            endpoints.push(endpoint);
        }
    }
    Ok(listing(call, "endpoints", [endpoints, added(db, "endpoints")].concat()))
}
