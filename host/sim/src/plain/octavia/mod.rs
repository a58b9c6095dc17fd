//! Octavia v2: load balancers, with their listeners, pools and members.

pub(super) mod offers;
mod parts;
pub(super) mod traffic;

use serde_json::json;

use self::parts::{DESCRIPTION, NAME, OCTAVIA, PROJECT, TAGS, UP, invalid};
use super::row::Link;
use super::{Plain, Row};
use crate::dispatch::Service;
use crate::neutron::{self, Port, Subnet};
use crate::state::{Db, Record};
use crate::wire::schema::Shape::{Choice, Flag, Int, List, Object};
use crate::wire::schema::{CIDR, IP, MANY, Shape, TEXT, TEXT_OR_NULL, UUID, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal};

const PORT: Shape = Int(1, 65_535);
const IN_BALANCER: Link = Link { field: "loadbalancer_id", to: "loadbalancers", holds: true };

pub(super) const ROWS: &[Row] = &[
    Row {
        fields: &[
            NAME,
            DESCRIPTION,
            UP,
            TAGS,
            PROJECT,
            required("vip_subnet_id", UUID).fixed(),
            optional("vip_address", IP).fixed(),
            optional("provider", Choice(&["amphora", "octavia"])).fixed(),
            optional("flavor_id", UUID).fixed(),
            optional("availability_zone", TEXT).fixed(),
        ],
        defaults: r#"{"name": "", "description": "", "admin_state_up": true, "tags": [],
            "provider": "amphora", "operating_status": "ONLINE"}"#,
        links: &[Link { field: "availability_zone", to: "load_balancer_zones", holds: false }],
        creating: plug,
        deleting: |db, call, it| match db.count::<Plain>("holder", &it.id) {
            1.. if !call.flag("cascade") => {
                Err(invalid(&format!("Cannot delete Load Balancer {} - it has children", it.id)))
            }
            _ => Ok(()),
        },
        gone: |db, it| {
            db.get::<Port>(&it.fields.string("vip_port_id"))
                .iter()
                .for_each(|port| port.discard(db))
        },
        ..Row::new(
            OCTAVIA,
            ("loadbalancer", "loadbalancers"),
            "Load Balancer",
            "/lbaas/loadbalancers",
        )
    },
    Row {
        fields: &[
            NAME,
            DESCRIPTION,
            UP,
            TAGS,
            PROJECT,
            required("loadbalancer_id", UUID).fixed(),
            required(
                "protocol",
                Choice(&["TCP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "UDP", "SCTP", "PROMETHEUS"]),
            )
            .fixed(),
            required("protocol_port", PORT).fixed(),
            optional("connection_limit", Int(-1, i32::MAX as i64)),
            optional("default_pool_id", UUID),
            optional("allowed_cidrs", List(&CIDR, MANY)),
            optional("default_tls_container_ref", TEXT),
            optional("sni_container_refs", List(&TEXT, MANY)),
        ],
        defaults: r#"{"name": "", "description": "", "admin_state_up": true, "tags": [],
            "connection_limit": -1, "sni_container_refs": [], "operating_status": "ONLINE"}"#,
        links: &[IN_BALANCER, Link { field: "default_pool_id", to: "pools", holds: false }],
        creating: |db, _, new| {
            let port =
                |it: &Plain| (it.fields["protocol_port"].clone(), it.fields["protocol"] == "UDP");
            let siblings = db.find::<Plain>("holder", &new.fields.string("loadbalancer_id"));
            match siblings.iter().any(|it| it.kind == new.kind && port(it) == port(new)) {
                true => Err(Refusal::conflict(
                    "Another Listener on this Load Balancer is already using this protocol_port",
                )),
                false => Ok(()),
            }
        },
        saving: require_certificates,
        showing: |_, it, view| {
            if it.fields.items("allowed_cidrs").is_empty() {
                view["allowed_cidrs"].take();
            }
        },
        ..Row::new(OCTAVIA, ("listener", "listeners"), "Listener", "/lbaas/listeners")
    },
    Row {
        fields: &[
            NAME,
            DESCRIPTION,
            UP,
            TAGS,
            PROJECT,
            optional("loadbalancer_id", UUID).fixed(),
            optional("listener_id", UUID).fixed(),
            required(
                "protocol",
                Choice(&["TCP", "HTTP", "HTTPS", "PROXY", "PROXYV2", "UDP", "SCTP"]),
            )
            .fixed(),
            required(
                "lb_algorithm",
                Choice(&["ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"]),
            ),
            optional(
                "session_persistence",
                Object(&[
                    required("type", Choice(&["SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"])),
                    optional("cookie_name", TEXT_OR_NULL),
                ]),
            ),
            optional("tls_enabled", Flag),
        ],
        defaults: r#"{"name": "", "description": "", "admin_state_up": true, "tags": [],
            "tls_enabled": false, "operating_status": "ONLINE"}"#,
        links: &[IN_BALANCER],
        creating: take_listener,
        saving: |_, _, pool| {
            let persistence = &pool.fields["session_persistence"];
            match (persistence["type"] == "APP_COOKIE") == persistence["cookie_name"].is_string() {
                true => Ok(()),
                false => Err(invalid("\"cookie_name\" goes with APP_COOKIE, and only with that.")),
            }
        },
        deleting: traffic::require_no_redirect,
        gone: |db, pool| {
            for listener in listeners_of(db, pool) {
                db.edit::<Plain>(&listener, |it| it.fields["default_pool_id"] = json!(null));
            }
        },
        showing: |db, pool, view| {
            view.keep(|field| !["listener_id", "healthmonitors"].contains(&field));
            if let Some(monitor) = pool.held(db, "healthmonitors").first() {
                view["healthmonitor_id"] = json!(monitor.id);
            }
            view["listeners"] = listeners_of(db, pool).iter().map(|id| json!({"id": id})).collect();
        },
        ..Row::new(OCTAVIA, ("pool", "pools"), "Pool", "/lbaas/pools")
    },
    Row {
        parent: "pools",
        fields: &[
            NAME,
            UP,
            TAGS,
            PROJECT,
            required("address", IP).fixed(),
            required("protocol_port", PORT).fixed(),
            optional("subnet_id", UUID).fixed(),
            optional("weight", Int(0, 256)),
            optional("backup", Flag),
            optional("monitor_address", IP),
            optional("monitor_port", PORT),
        ],
        defaults: r#"{"name": "", "admin_state_up": true, "tags": [], "weight": 1, "backup": false,
            "operating_status": "NO_MONITOR"}"#,
        unique: (
            &["address", "protocol_port"],
            "Another member on this pool is already using this ip on this protocol_port",
        ),
        creating: |db, call, it| {
            it.fields
                .text("subnet_id")
                .map_or(Ok(()), |id| neutron::visible::<Subnet>(db, &call.caller, id).map(drop))
                .map_err(|refusal| Refusal::bad_request(refusal.message))
        },
        ..Row::new(OCTAVIA, ("member", "members"), "Member", "/members")
    },
];

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    match path {
        ["lbaas", "quotas", rest @ ..] if !rest.is_empty() => {
            super::quotas::route(db, call, "load_balancer_quotas", rest)
        }
        _ => super::route(db, call, Service::LoadBalancer, path),
    }
}

/// Gives a load balancer the port with its address.
fn plug(db: &mut Db, call: &Call, balancer: &mut Plain) -> Result<(), Refusal> {
    if let Some(id) = balancer.fields.text("flavor_id") {
        let flavor = Plain::visible(db, &call.caller, Row::named("load_balancer_flavors"), id);
        flavor.map_err(|_| invalid("Invalid flavor_id."))?;
    }
    let subnet =
        neutron::visible::<Subnet>(db, &call.caller, &balancer.fields.string("vip_subnet_id"));
    let subnet = subnet.map_err(|refusal| invalid(&refusal.message))?;
    let mut address =
        json!({"subnet_id": subnet.id(), "ip_address": balancer.fields["vip_address"]});
    address.keep(|field| field == "subnet_id" || balancer.fields.given("vip_address").is_some());
    let device = ("Octavia", &*format!("lb-{}", balancer.id));
    let port = Port::internal(db, &balancer.project, &subnet.network_id, device, Some(&[address]))?;
    balancer.fields.merge(json!({
        "vip_port_id": port.id(),
        "vip_network_id": port.network_id,
        "vip_address": port.fixed_ips.first().map(|it| it.ip_address),
    }));
    Ok(())
}

/// Octavia fetches a listener's certificates from Barbican.
fn require_certificates(db: &mut Db, call: &Call, listener: &mut Plain) -> Result<(), Refusal> {
    let is_bare = listener.fields.given("default_tls_container_ref").is_none()
        && listener.fields.items("sni_container_refs").is_empty();
    if is_bare && listener.fields["protocol"] == "TERMINATED_HTTPS" {
        return Err(invalid("A TERMINATED_HTTPS listener needs a certificate."));
    }
    let more = listener.fields.items("sni_container_refs").iter().filter_map(|it| it.as_str());
    for url in more.chain(listener.fields.text("default_tls_container_ref")) {
        let find =
            |kind| Plain::visible(db, &call.caller, Row::named(kind), super::barbican::id_in(url));
        if find("secrets").or_else(|_| find("secret_containers")).is_err() {
            return Err(Refusal::bad_request(format!("Could not retrieve certificate: ['{url}']")));
        }
    }
    Ok(())
}

/// Makes a new pool the default one of the listener that it names.
fn take_listener(db: &mut Db, call: &Call, pool: &mut Plain) -> Result<(), Refusal> {
    let Some(id) = pool.fields.text("listener_id") else {
        let has_balancer = pool.fields.given("loadbalancer_id").is_some();
        return if has_balancer {
            Ok(())
        } else {
            Err(invalid("Must provide at least one of: loadbalancer_id, listener_id"))
        };
    };
    let listener = Plain::visible(db, &call.caller, Row::named("listeners"), id)?;
    if listener.fields.given("default_pool_id").is_some() {
        return Err(Refusal::conflict("This listener already has a default pool"));
    }
    pool.fields["loadbalancer_id"] = json!(listener.holder);
    db.edit::<Plain>(&listener.id, |it| it.fields["default_pool_id"] = json!(pool.id));
    Ok(())
}

fn listeners_of(db: &Db, pool: &Plain) -> Vec<String> {
    let siblings = db.find::<Plain>("holder", &pool.holder).into_iter();
    siblings.filter(|it| it.fields["default_pool_id"] == *pool.id).map(|it| it.id.clone()).collect()
}
