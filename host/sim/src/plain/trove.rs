//! Trove's instances and clusters. Each server is a port, and holds the names of its databases and users.

use std::sync::Arc;

use serde_json::{Value, json};

use super::life::Step;
use super::row::{Link, Manner};
use super::{Plain, Row};
use crate::dispatch::Service;
use crate::neutron::Port;
use crate::nova::Flavor;
use crate::state::{Db, Record};
use crate::wire::schema::Shape::{self, Any, List, Object};
use crate::wire::schema::{IP, MANY, POSITIVE, UUID, WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const INSTANCES: &Manner = &Manner {
    wraps: true,
    status: "status",
    pending: Some(["BUILD", "RESIZE", "SHUTDOWN"]),
    answers: [200, 202, 202],
    ..Manner::of(Service::Database)
};
const CLUSTERS: &Manner =
    &Manner { ready: "NONE", pending: Some(["BUILDING", "", "DELETING"]), ..*INSTANCES };

/// Each with its one version. The first is the default.
const DATASTORES: [(&str, &str); 2] = [("mysql", "8.0"), ("mariadb", "11.4")];
const VOLUME: Shape = Object(&[required("size", POSITIVE)]);
const NICS: Shape = List(
    &Object(&[
        required("network_id", UUID),
        optional("subnet_id", UUID),
        optional("ip_address", IP),
    ]),
    1,
);
const DATASTORE: Shape = Object(&[optional("type", WORD), optional("version", WORD)]);

pub(super) const ROWS: &[Row] = &[
    Row {
        kind: "database_instances",
        fields: &[
            required("name", WORD),
            optional("flavorRef", WORD),
            optional("volume", VOLUME),
            optional("datastore", DATASTORE),
            optional("nics", NICS),
            optional("availability_zone", WORD),
            optional("replica_of", UUID),
            optional("restorePoint", Any),
        ],
        defaults: r#"{"databases": [], "users": []}"#,
        links: &[Link { field: "replica_of", to: "database_instances", holds: false }],
        creating: |db, _, it| {
            if let Some(source) = db.get::<Plain>(&it.fields.string("replica_of")) {
                if it.fields.given("flavorRef").is_some() {
                    return Err(Refusal::bad_request(
                        "Cannot specify flavor when creating replicas.",
                    ));
                }
                ["flavorRef", "volume", "datastore"]
                    .iter()
                    .for_each(|name| it.fields[name] = source.fields[name].clone());
            }
            let server = it.fields.clone();
            boot(db, it, &[server])
        },
        deleting: refuse_while_building,
        gone: unplug,
        showing: |_, it, view| {
            view.keep(|field| !["databases", "users", "flavorRef", "ports"].contains(&field));
            view["flavor"] = json!({"id": it.fields["flavorRef"]});
            view["links"] = json!([{"rel": "self", "href": format!("https://trove.invalid/instances/{}", it.id)}]);
        },
        ..Row::new(INSTANCES, ("instance", "instances"), "Instance", "/instances")
    },
    Row {
        kind: "database_clusters",
        fields: &[
            required("name", WORD),
            required("datastore", DATASTORE),
            required("instances", List(&Any, MANY)),
        ],
        creating: |db, _, it| boot(db, it, it.fields.clone().items("instances")),
        deleting: refuse_while_building,
        gone: unplug,
        showing: |_, it, view| {
            let server = |number| json!({"id": crate::ids::stable_hex(&it.id, &format!("{number}")), "status": "ACTIVE"});
            view["instances"] = (0..it.fields.items("instances").len()).map(server).collect();
            view["task"] = json!({"name": it.status});
            view.keep(|field| field != "status" && field != "ports");
        },
        ..Row::new(CLUSTERS, ("cluster", "clusters"), "Cluster", "/clusters")
    },
];

fn boot(db: &mut Db, object: &mut Plain, servers: &[Value]) -> Result<(), Refusal> {
    let wanted = object.fields["datastore"].text("type").unwrap_or(DATASTORES[0].0).to_owned();
    let (name, version) = DATASTORES
        .into_iter()
        .find(|it| it.0 == wanted)
        .ok_or_else(|| Refusal::bad_request("Datastore cannot be found."))?;
    let mut ports = Vec::new();
    for server in servers {
        db.get::<Flavor>(&server.string("flavorRef"))
            .ok_or_else(|| Refusal::missing("Flavor", &server.string("flavorRef")))?;
        for nic in server.items("nics") {
            let mut address = nic.clone();
            address.keep(|field| field != "network_id");
            let addresses = nic.given("subnet_id").map(|_| [address]);
            let (network, device) = (nic.string("network_id"), ("trove", &*object.id));
            ports.push(Port::internal(
                db,
                &object.project,
                &network,
                device,
                addresses.as_ref().map(|it| &it[..]),
            )?);
        }
    }
    object.fields.merge(json!({
        "datastore": {"type": name, "version": version},
        "ip": Value::from_iter(ports.iter().flat_map(|it| &it.fixed_ips).map(|it| it.ip_address.to_string())),
        "ports": Value::from_iter(ports.iter().map(|port| port.id())),
    }));
    Ok(())
}

fn unplug(db: &mut Db, object: &Plain) {
    for id in object.fields.items("ports").iter().filter_map(Value::as_str) {
        db.get::<Port>(id).iter().for_each(|port| port.discard(db));
    }
}

fn refuse_while_building(_: &mut Db, _: &Call, object: &mut Plain) -> Result<(), Refusal> {
    match object.status.starts_with("BUILD") {
        true => Err(Refusal::new(422, format!("Instance {} is not ready.", object.id))),
        false => Ok(()),
    }
}

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    let flavor = |it: Arc<Flavor>| json!({"str_id": it.id, "name": it.name});
    match (call.method.as_str(), path) {
        ("GET", ["flavors"]) => {
            Ok(Reply::wrapped(200, "flavors", Value::from_iter(db.all().map(flavor))))
        }
        ("GET", ["flavors", id]) => {
            Ok(Reply::wrapped(200, "flavor", flavor(db.get(id).ok_or_else(Refusal::no_route)?)))
        }
        ("GET", ["datastores"]) => {
            let all = DATASTORES.map(|(name, version)| json!({"id": name, "name": name, "versions": [{"name": version}]}));
            Ok(Reply::wrapped(200, "datastores", all.to_vec()))
        }
        (method, ["instances", id, rest @ ..]) if method == "PUT" || !rest.is_empty() => {
            let mut instance =
                Arc::unwrap_or_clone(Plain::visible(db, &call.caller, &ROWS[0], id)?);
            if instance.status != INSTANCES.ready {
                return Err(Refusal::new(422, format!("Instance {id} is not ready.")));
            }
            if let ("GET", [list @ ("databases" | "users")]) = (method, rest) {
                return Ok(Reply::wrapped(200, list, instance.fields[list].clone()));
            }
            edit(&mut instance.fields, method, rest, &call.json().unwrap_or_default())?;
            if rest == ["action"] {
                instance.begin(db, call, Step::Update)?
            } else {
                db.put(instance)
            };
            Ok(Reply::empty(202))
        }
        _ => super::route(db, call, Service::Database, path),
    }
}

fn edit(fields: &mut Value, method: &str, path: &[&str], body: &Value) -> Result<(), Refusal> {
    let address = |it: &Value| format!("{}@{}", it.string("name"), it.text("host").unwrap_or("%"));
    let (mut databases, mut users) =
        (fields.items("databases").to_vec(), fields.items("users").to_vec());
    let named =
        Vec::from_iter(body.items("databases").iter().map(|it| json!({"name": it["name"]})));
    match (method, path) {
        ("PUT", []) => fields["name"] = body["instance"]["name"].clone(),
        ("POST", ["action"])
            if body["resize"]["volume"]["size"].as_u64() > fields["volume"]["size"].as_u64() =>
        {
            fields.merge(body["resize"].clone())
        }
        ("POST", ["action"])
            if body["resize"].given("flavorRef").is_some_and(|it| *it != fields["flavorRef"]) =>
        {
            fields.merge(body["resize"].clone())
        }
        ("POST", ["databases"]) if !named.iter().any(|it| databases.contains(it)) => {
            databases.extend(named)
        }
        ("DELETE", ["databases", name]) => databases.retain(|it| it["name"] != *name),
        ("POST", ["users"])
            if body
                .items("users")
                .iter()
                .all(|new| users.iter().all(|it| address(it) != address(new))) =>
        {
            let plain = |it: &Value| json!({"name": it["name"], "host": it["host"], "databases": it.items("databases")});
            users.extend(body.items("users").iter().map(plain));
        }
        ("PUT", ["users"]) => {}
        ("DELETE", ["users", user]) => users.retain(|it| address(it) != *user),
        (_, ["users", user, "databases", revoked @ ..]) => {
            let user = users
                .iter_mut()
                .find(|it| address(it) == *user)
                .ok_or_else(|| Refusal::missing("User", user))?;
            let kept = user
                .items("databases")
                .iter()
                .filter(|it| !named.contains(it) && !revoked.contains(&&*it.string("name")));
            user["databases"] = kept.chain(&named).cloned().collect();
        }
        _ => {
            return Err(Refusal::bad_request(
                "The request would change nothing, or names what is there already.",
            ));
        }
    }
    fields.merge(json!({"databases": databases, "users": users}));
    Ok(())
}
