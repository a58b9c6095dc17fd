//! The custom constraints that ask the cloud whether something exists.

use cresset_contract::{Fault, Method, ObjectKind};
use serde_json::Value;

use crate::message::refusal;
use crate::objects::{is_addressable, not_found};
use crate::{Session, object_request};

/// How a value may name its object.
#[derive(Clone, Copy)]
enum By {
    Id,
    /// By id, or by a name that the service can filter on.
    Name,
    /// By id, or by a name that is looked for in the whole list.
    ListedName,
}

/// Where the objects of one constraint are.
struct Collection {
    service: &'static str,
    path: &'static str,
    envelope: &'static str,
    list_key: &'static str,
    by: By,
    /// The Neutron extension without which there are none.
    extension: Option<&'static str>,
}

fn collection(constraint: &str) -> Option<Collection> {
    let (prefix, name) = constraint.split_once('.')?;
    let (service, (path, envelope, list_key, by), extension) = match prefix {
        "nova" => ("compute", compute(name)?, None),
        "glance" if name == "image" => ("image", ("/images", "", "images", By::Name), None),
        "cinder" => ("block-storage", block_storage(name)?, None),
        "neutron" => {
            let (path, envelope, list_key, extension) = network(name)?;
            let extension = Some(extension).filter(|alias| !alias.is_empty());
            ("network", (path, envelope, list_key, By::Name), extension)
        }
        _ => return None,
    };
    Some(Collection { service, path, envelope, list_key, by, extension })
}

/// Path, envelope, list key, and one more fact.
type Row<T> = (&'static str, &'static str, &'static str, T);

fn compute(name: &str) -> Option<Row<By>> {
    Some(match name {
        "flavor" => ("/flavors", "flavor", "flavors", By::ListedName),
        "keypair" => ("/os-keypairs", "keypair", "keypairs", By::Id),
        "server" => ("/servers", "server", "servers", By::Id),
        _ => return None,
    })
}

fn block_storage(name: &str) -> Option<Row<By>> {
    Some(match name {
        "volume" => ("/volumes", "volume", "volumes", By::Id),
        "snapshot" => ("/snapshots", "snapshot", "snapshots", By::Id),
        "backup" => ("/backups", "backup", "backups", By::Id),
        "vtype" => ("/types", "volume_type", "volume_types", By::ListedName),
        "qos_specs" => ("/qos-specs", "qos_specs", "qos_specs", By::ListedName),
        _ => return None,
    })
}

fn network(name: &str) -> Option<Row<&'static str>> {
    Some(match name {
        "network" => ("/networks", "network", "networks", ""),
        "subnet" => ("/subnets", "subnet", "subnets", ""),
        "port" => ("/ports", "port", "ports", ""),
        "router" => ("/routers", "router", "routers", ""),
        "subnetpool" => ("/subnetpools", "subnetpool", "subnetpools", ""),
        "security_group" => ("/security-groups", "security_group", "security_groups", ""),
        "address_scope" => ("/address-scopes", "address_scope", "address_scopes", "address-scope"),
        "qos_policy" => ("/qos/policies", "policy", "policies", "qos"),
        "segment" => ("/segments", "segment", "segments", "segment"),
        "port_pair" => ("/sfc/port_pairs", "port_pair", "port_pairs", "sfc"),
        "port_pair_group" => {
            ("/sfc/port_pair_groups", "port_pair_group", "port_pair_groups", "sfc")
        }
        "flow_classifier" => {
            ("/sfc/flow_classifiers", "flow_classifier", "flow_classifiers", "flow_classifier")
        }
        "taas.tap_flow" => ("/taas/tap_flows", "tap_flow", "tap_flows", "taas"),
        "taas.tap_service" => ("/taas/tap_services", "tap_service", "tap_services", "taas"),
        "lbaas.listener" => ("/lbaas/listeners", "listener", "listeners", "lbaasv2"),
        "lbaas.loadbalancer" => {
            ("/lbaas/loadbalancers", "loadbalancer", "loadbalancers", "lbaasv2")
        }
        "lbaas.pool" => ("/lbaas/pools", "pool", "pools", "lbaasv2"),
        _ => return None,
    })
}

impl Collection {
    fn kind(&self) -> ObjectKind {
        ObjectKind {
            service: self.service.to_owned(),
            path: self.path.to_owned(),
            envelope: Some(self.envelope.to_owned()).filter(|key| !key.is_empty()),
            list_key: Some(self.list_key.to_owned()),
            name_filter: matches!(self.by, By::Name).then(|| "name".to_owned()),
            ..ObjectKind::default()
        }
    }
}

impl Session {
    /// Checks a value against a custom constraint such as `nova.flavor`. The
    /// faults `not-found`, `ambiguous` and `invalid` mean that the value is bad.
    /// Any other means that it could not be checked: `unavailable`, for one, if
    /// the constraint is for a service that the client does not know.
    pub async fn check_constraint(&self, name: &str, value: &Value) -> Result<(), Fault> {
        let text = match value {
            Value::String(text) => Ok(text.clone()),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(Fault::new(Fault::INVALID, format!("{name} takes a name or an id"))),
        };
        match (name, collection(name)) {
            // Nova's own networks are gone, and Heat accepts any value.
            ("nova.network", _) => Ok(()),
            // The reference of a key pair that is not made yet is empty.
            ("nova.keypair", _) if value == "" => Ok(()),
            ("nova.host", _) => self.check_host(&text?).await,
            ("neutron.lbaas.provider", _) => self.check_provider(&text?).await,
            (_, Some(collection)) => self.check_exists(name, &collection, &text?).await,
            (_, None) => {
                Err(Fault::new(Fault::UNAVAILABLE, format!("the constraint {name} is not checked")))
            }
        }
    }

    async fn check_exists(&self, name: &str, at: &Collection, value: &str) -> Result<(), Fault> {
        let what = match name.rsplit('.').next() {
            Some("vtype") => "volume type",
            Some("keypair") => "key pair",
            other => other.unwrap_or(name),
        };
        if let Some(alias) = at.extension {
            let offered = self.service(at.service).await?;
            if !offered["extensions"].as_array().is_some_and(|all| all.iter().any(|a| a == alias)) {
                let missing = not_found(what, value);
                let message = format!("{missing}: the cloud lacks Neutron's {alias:?} extension");
                return Err(Fault { message, ..missing });
            }
        }
        let mut kind = at.kind();
        if name == "nova.keypair" {
            kind.id_field = Some("name".to_owned());
        }
        match at.by {
            By::Id => self.id_if_exists(&kind, value).await?.ok_or_else(|| not_found(what, value)),
            By::Name | By::ListedName => self.find(what, &kind, value).await,
        }
        .map(drop)
    }

    async fn check_host(&self, host: &str) -> Result<(), Fault> {
        if !is_addressable(host) || host.contains('/') {
            return Err(not_found("host", host));
        }
        let (service, path) = ("compute".to_owned(), "/os-hypervisors".to_owned());
        let kind = ObjectKind { service, path, ..ObjectKind::default() };
        let mut request = object_request(&kind, Method::Get, host);
        request.path.push_str("/search");
        match self.send(&request).await? {
            response if response.is_success() => Ok(()),
            response if response.status == 404 => Err(not_found("host", host)),
            response => Err(refusal(&request, &response)),
        }
    }

    async fn check_provider(&self, provider: &str) -> Result<(), Fault> {
        let kind = ObjectKind {
            service: "network".to_owned(),
            path: "/service-providers".to_owned(),
            list_key: Some("service_providers".to_owned()),
            ..ObjectKind::default()
        };
        let all = self.list(&kind, &[("service_type".into(), "LOADBALANCERV2".into())]).await?;
        let found = all.iter().any(|one| one["name"] == provider);
        if found { Ok(()) } else { Err(not_found("load balancer provider", provider)) }
    }
}
