//! A server's ports.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::lifecycle::{self, Step};
use super::server::{Server, VmState};
use super::{ZONE, referred};
use crate::neutron::{self, Network, Port, Resource, SecurityGroup, Subnet};
use crate::state::{Db, Record, key};
use crate::wire::schema::{Field, IP, Shape, TEXT, UUID, UUID_OR_NULL, WORD, optional, required};
use crate::wire::{Answer, Call, Caller, Fields, Refusal, Reply};

pub(super) const REQUEST: Shape = Shape::Object(&[
    optional("uuid", TEXT).before(37),
    optional("uuid", UUID).since(37),
    optional("port", UUID_OR_NULL),
    optional("fixed_ip", IP),
    optional("tag", WORD).since(42),
]);
const WRAPPER: &str = "interfaceAttachment";
const ATTACH: &[Field] = &[
    optional("net_id", UUID),
    optional("port_id", UUID),
    optional("fixed_ips", Shape::List(&Shape::Object(&[required("ip_address", IP)]), 1)),
    optional("tag", WORD).since(49),
];
const STATES: &[VmState] = &[VmState::Active, VmState::Paused, VmState::Stopped];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Nic {
    port: String,
    /// If so it is deleted when it is detached.
    made_by_nova: bool,
    tag: Option<String>,
}

/// An interface that has been asked for, and found possible.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Plan {
    source: Source,
    tag: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Source {
    Port(String),
    /// The request to Neutron.
    NewPort(Value),
}

impl Server {
    /// In the order in which they were attached.
    pub(super) fn ports<'a>(&'a self, db: &'a Db) -> impl Iterator<Item = Arc<Port>> + 'a {
        self.nics
            .iter()
            .filter_map(|nic| db.get::<Port>(&nic.port))
            .filter(|port| port.device_id == self.id)
    }
}

/// The interfaces of a new server.
pub(super) fn plan(db: &mut Db, caller: &Caller, body: &Value) -> Result<Vec<Plan>, Refusal> {
    let names = body.items("security_groups").iter().filter_map(|group| group.text("name"));
    let groups: Vec<_> = names
        .map(|name| security_group(db, caller, name).map_err(referred))
        .collect::<Result<_, _>>()?;
    let requests = match (body.text("networks"), body.items("networks")) {
        (Some("none"), _) => Vec::new(),
        (automatic, []) => match only_network(db, caller)? {
            None if automatic.is_some() => {
                let unable = |_| {
                    Refusal::bad_request(format!(
                        "Unable to automatically allocate a network for project {}",
                        caller.project
                    ))
                };
                vec![json!({"uuid": neutron::auto_allocate(db, caller).map_err(unable)?})]
            }
            network => network.map(|id| json!({"uuid": id})).into_iter().collect(),
        },
        (_, listed) => listed.to_vec(),
    };
    requests
        .iter()
        .map(|request| plan_one(db, caller, request, &groups).map_err(referred))
        .collect()
}

/// The id of the group with this name or id.
pub(super) fn security_group(db: &mut Db, caller: &Caller, name: &str) -> Result<String, Refusal> {
    SecurityGroup::default_of(db, &caller.project);
    let found = db.walk::<SecurityGroup>(vec![key("id", name), key("name", name)], None, false);
    match found
        .filter(|group| group.common.project == caller.project)
        .collect::<Vec<_>>()
        .as_slice()
    {
        [group] => Ok(group.id().into()),
        [] => Err(Refusal::not_found(format!("Security group {name} not found."))),
        _ => Err(Refusal::conflict(format!(
            "Multiple security groups found matching '{name}'. Use an ID to be more specific."
        ))),
    }
}

fn only_network(db: &Db, caller: &Caller) -> Result<Option<String>, Refusal> {
    let networks =
        db.walk::<Network>(vec![key("project", &caller.project), key("project", "*")], None, false);
    let mut usable =
        networks.filter(|network| network.shared || network.common.project == caller.project);
    match (usable.next(), usable.next()) {
        (only, None) => Ok(only.map(|network| network.id().into())),
        _ => Err(Refusal::conflict(
            "Multiple possible networks found, use a Network ID to be more specific.",
        )),
    }
}

fn plan_one(
    db: &mut Db,
    caller: &Caller,
    request: &Value,
    groups: &[String],
) -> Result<Plan, Refusal> {
    let source = match (request.text("port"), request.text("uuid")) {
        (Some(_), _) if request.given("fixed_ip").is_some() => {
            return Err(Refusal::bad_request(
                "A fixed IP cannot be used with a port: the two cannot be specified together.",
            ));
        }
        (Some(id), _) => Source::Port(free_port(db, caller, id)?.common.id),
        (None, Some(id)) => {
            Source::NewPort(port_request(db, caller, id, request.text("fixed_ip"), groups)?)
        }
        (None, None) => return Err(Refusal::bad_request("Bad network format: missing 'uuid'")),
    };
    Ok(Plan { source, tag: request.read("tag") })
}

fn free_port(db: &Db, caller: &Caller, id: &str) -> Result<Port, Refusal> {
    let port =
        neutron::visible::<Port>(db, caller, id).map_err(|_| Refusal::missing("Port id", id))?;
    if !port.device_id.is_empty() {
        Err(Refusal::conflict(format!("Port {id} is still in use.")))
    } else if port.fixed_ips.is_empty() {
        Err(Refusal::bad_request(format!("Port {id} requires a FixedIP in order to be used.")))
    } else {
        Ok(Arc::unwrap_or_clone(port))
    }
}

fn port_request(
    db: &Db,
    caller: &Caller,
    id: &str,
    address: Option<&str>,
    groups: &[String],
) -> Result<Value, Refusal> {
    let network = neutron::visible::<Network>(db, caller, id)?;
    let subnets = db.find::<Subnet>("network_id", id);
    if subnets.is_empty() {
        return Err(Refusal::bad_request(format!(
            "Network {id} requires a subnet in order to boot instances on."
        )));
    }
    let mut request = json!({"network_id": id});
    if let Some(address) = address {
        if subnets
            .iter()
            .any(|subnet| db.count::<Port>("address", format!("{}/{address}", subnet.id())) > 0)
        {
            return Err(Refusal::bad_request(format!(
                "Fixed IP address {address} is already in use."
            )));
        }
        request["fixed_ips"] = json!([{"ip_address": address}]);
    }
    let is_default =
        |group: &String| db.get::<SecurityGroup>(group).is_some_and(|group| group.is_default);
    if !groups.is_empty() && (network.port_security_enabled || !groups.iter().all(is_default)) {
        request["security_groups"] = json!(groups);
    }
    Ok(request)
}

/// Binds the port, making it first if need be.
pub(super) fn plug(db: &mut Db, server: &mut Server, plan: &Plan) -> Result<Arc<Port>, Refusal> {
    let (mut port, made_by_nova) = match &plan.source {
        Source::Port(id) => (free_port(db, &server.owner(), id)?, false),
        Source::NewPort(request) => {
            (Arc::unwrap_or_clone(neutron::make(db, &server.owner(), request)?), true)
        }
    };
    (port.device_id, port.device_owner, port.bound) =
        (server.id.clone(), format!("compute:{ZONE}"), true);
    server.nics.push(Nic { port: port.id().into(), made_by_nova, tag: plan.tag.clone() });
    Ok(port.save(db))
}

/// Lets go of one port, or of all.
pub(super) fn unplug(db: &mut Db, server: &mut Server, only: Option<&str>) {
    for nic in server.nics.extract_if(.., |nic| only.is_none_or(|id| nic.port == id)) {
        let Some(mut port) = db.copy::<Port>(&nic.port).filter(|port| port.device_id == server.id)
        else {
            continue;
        };
        if nic.made_by_nova {
            port.discard(db);
        } else {
            (port.device_id, port.device_owner, port.bound) = (String::new(), String::new(), false);
            port.save(db);
        }
    }
}

pub(super) fn route(db: &mut Db, call: &Call, server: Server, path: &[&str]) -> Answer {
    let find = |id: &str| {
        server
            .ports(db)
            .find(|port| port.id() == id)
            .ok_or_else(|| Refusal::not_found(format!("Port {id} is not attached")))
    };
    match (call.method.as_str(), path) {
        ("GET", []) => Ok(Reply::wrapped(
            200,
            "interfaceAttachments",
            Value::from_iter(server.ports(db).map(|port| view(call, &server, &port))),
        )),
        ("GET", [id]) => Ok(Reply::wrapped(200, WRAPPER, view(call, &server, &*find(id)?))),
        ("POST", []) => attach(db, call, server),
        ("DELETE", [id]) => {
            server.require(call, "detach_interface", STATES)?;
            // Nova leaves it to the compute host to find out that a port is not attached.
            lifecycle::start(db, call, &server.id, Step::Unplugged((*id).into()));
            Ok(Reply::empty(202))
        }
        _ => Err(Refusal::no_route()),
    }
}

fn attach(db: &mut Db, call: &Call, mut server: Server) -> Answer {
    let body = &call.checked(&[optional(WRAPPER, Shape::Object(ATTACH))])?[WRAPPER];
    let address = &body["fixed_ips"][0]["ip_address"];
    let network = match (body.text("net_id"), body.text("port_id")) {
        (Some(_), Some(_)) => {
            return Err(Refusal::bad_request("Must not input both network_id and port_id"));
        }
        (None, _) if !address.is_null() => {
            return Err(Refusal::bad_request("Must input network_id when request IP address"));
        }
        (None, None) => {
            only_network(db, &call.caller).map_err(|refusal| refusal.with_status(400))?
        }
        (network, _) => network.map(str::to_owned),
    };
    server.require(call, "attach_interface", STATES)?;
    let request =
        json!({"uuid": network, "port": body["port_id"], "fixed_ip": address, "tag": body["tag"]});
    let plan = plan_one(db, &call.caller, &request, &[])?;
    let port = plug(db, &mut server, &plan)?;
    let reply = Reply::wrapped(200, WRAPPER, view(call, &server, &port));
    server.save(db);
    Ok(reply)
}

fn view(call: &Call, server: &Server, port: &Port) -> Value {
    let mut view = json!({
        "net_id": port.network_id,
        "port_id": port.id(),
        "mac_addr": port.mac_address,
        "port_state": port.status(),
        "fixed_ips": port.fixed_ips,
    });
    if call.version >= 70 {
        view["tag"] = json!(
            server.nics.iter().find(|nic| nic.port == port.id()).and_then(|nic| nic.tag.as_ref())
        );
    }
    view
}
