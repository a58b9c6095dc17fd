//! What a new cloud holds, and additions to it. Both go through the services' own routes.

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::dispatch::Service;
use crate::glance::Image;
use crate::neutron::Network;
use crate::nova::{Flavor, Keypair};
use crate::state::{Db, Record};
use crate::wire::{Call, Caller, Fields, Request};
use crate::{ADMIN, ALT, Account, DEMO, Error, cinder, ids, keystone};

/// Name, vCPUs, RAM in MiB and disk in GiB. Their ids count from 1.
const FLAVORS: [(&str, u32, u32, u32); 5] = [
    ("m1.tiny", 1, 512, 1),
    ("m1.small", 1, 2048, 20),
    ("m1.medium", 2, 4096, 40),
    ("m1.large", 4, 8192, 80),
    ("m1.xlarge", 8, 16384, 160),
];

/// Something that templates refer to by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Addition {
    /// A public image.
    Image,
    /// A flavor of the size of `m1.small`.
    Flavor,
    /// A key pair, for each of `demo`, `alt` and `admin`.
    Keypair,
    /// A network of the project `demo`, with a routed /16 subnet named `NAME-subnet`.
    Network,
    /// A network for gateways and floating IPs, with a /16 subnet named `NAME-subnet`.
    ExternalNetwork,
}

/// What sets this cloud apart from other simulated ones.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Cloud {
    id: String,
    secret: String,
}

impl Record for Cloud {
    const TABLE: &'static str = "cloud";

    fn id(&self) -> &str {
        Self::TABLE
    }
}

impl Cloud {
    pub fn sign(db: &Db, text: &str) -> String {
        hmac_hex::<Hmac<Sha256>>(&db.copy::<Self>(Self::TABLE).unwrap_or_default().secret, text)
    }
}

pub(crate) fn hmac_hex<M: Mac + KeyInit>(key: &str, text: &str) -> String {
    let mac = M::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length");
    hex::encode(mac.chain_update(text).finalize().into_bytes())
}

/// Seeds the cloud if it is new. Returns its id.
pub(crate) fn ensure(db: &mut Db) -> Result<String, Error> {
    crate::plain::manila::seed(db);
    if let Some(cloud) = db.get::<Cloud>(Cloud::TABLE) {
        return Ok(cloud.id.clone());
    }
    db.attempt(seed)?;
    Ok(db.put(Cloud { id: ids::uuid(), secret: ids::hex() }).id.clone())
}

fn seed(db: &mut Db) -> Result<(), Error> {
    keystone::seed(db);
    crate::neutron::SecurityGroup::default_of(db, &ADMIN.project_id());
    cinder::seed(db);
    for name in ["cirros", "fedora"] {
        image(db, name)?;
    }
    for (id, (name, vcpus, ram, disk)) in (1..).zip(FLAVORS) {
        let fields =
            json!({"id": id.to_string(), "name": name, "vcpus": vcpus, "ram": ram, "disk": disk});
        create(db, &ADMIN, Service::Compute, "flavor", fields)?;
    }
    keypair(db, "key")?;
    external_network(db, "public")?;
    routed_network(db, &DEMO, "private", "10.0.0.0/24")?;
    routed_network(db, &ALT, "alt-private", "10.1.0.0/24")?;
    Ok(())
}

pub(crate) fn add(db: &mut Db, what: Addition, name: &str) -> Result<String, Error> {
    fn existing<T: Record>(
        db: &Db,
        name: &str,
        fits: impl Fn(&T) -> bool,
    ) -> Option<Result<String, Error>> {
        db.find::<T>("name", name)
            .iter()
            .find(|found| fits(found))
            .map(|found| Ok(found.id().to_owned()))
    }
    if name.trim().is_empty() {
        return Err(Error::Refused("the name is empty".into()));
    }
    match what {
        Addition::Image => existing(db, name, |image: &Image| image.visibility == "public")
            .unwrap_or_else(|| image(db, name)),
        Addition::Flavor => existing(db, name, |_: &Flavor| true).unwrap_or_else(|| {
            create(
                db,
                &ADMIN,
                Service::Compute,
                "flavor",
                json!({"name": name, "vcpus": 1, "ram": 2048, "disk": 20}),
            )
        }),
        Addition::Keypair => keypair(db, name),
        Addition::Network => {
            let demo = DEMO.project_id();
            let cidr = format!("10.{}.0.0/16", 100 + db.count::<Network>("project", &demo) % 150);
            existing(db, name, |network: &Network| {
                network.external || network.common.project == demo
            })
            .unwrap_or_else(|| routed_network(db, &DEMO, name, &cidr))
        }
        Addition::ExternalNetwork => existing(db, name, |network: &Network| network.external)
            .unwrap_or_else(|| external_network(db, name)),
    }
}

fn image(db: &mut Db, name: &str) -> Result<String, Error> {
    let fields = json!({"name": name, "os_distro": name, "visibility": "public", "disk_format": "raw", "container_format": "bare"});
    let id = send(db, &ADMIN, Service::Image, "POST", &["images"], &fields)?.string("id");
    db.edit(&id, |image: &mut Image| image.store(name.as_bytes()));
    Ok(id)
}

fn keypair(db: &mut Db, name: &str) -> Result<String, Error> {
    let body = json!({"keypair": {"name": name, "public_key": Keypair::orphan_public_key()}});
    for account in [DEMO, ALT, ADMIN] {
        if Keypair::named(db, &account.user_id(), name).is_none() {
            send(db, &account, Service::Compute, "POST", &["os-keypairs"], &body)?;
        }
    }
    Ok(name.into())
}

fn external_network(db: &mut Db, name: &str) -> Result<String, Error> {
    let others = db.count::<Network>("project", &ADMIN.project_id());
    let cidr = format!("172.{}.0.0/16", 24 + others % 8);
    let mut make = |kind, fields| create(db, &ADMIN, Service::Network, kind, fields);
    let network = make(
        "network",
        json!({"name": name, "router:external": true, "provider:network_type": "flat", "provider:physical_network": name}),
    )?;
    make(
        "subnet",
        json!({"name": format!("{name}-subnet"), "network_id": network, "ip_version": 4, "cidr": cidr, "enable_dhcp": false}),
    )?;
    Ok(network)
}

fn routed_network(db: &mut Db, account: &Account, name: &str, cidr: &str) -> Result<String, Error> {
    let public = db.find::<Network>("project", "*").into_iter().find(|network| network.external);
    let gateway = public.map(|public| json!({"network_id": public.id()}));
    let mut make = |kind, fields| create(db, account, Service::Network, kind, fields);
    let network = make("network", json!({"name": name}))?;
    let subnet = make(
        "subnet",
        json!({"name": format!("{name}-subnet"), "network_id": network, "ip_version": 4, "cidr": cidr}),
    )?;
    let router = make(
        "router",
        json!({"name": format!("{name}-router"), "external_gateway_info": gateway}),
    )?;
    send(
        db,
        account,
        Service::Network,
        "PUT",
        &["routers", &router, "add_router_interface"],
        &json!({"subnet_id": subnet}),
    )?;
    // Made now, so that its first use does not look like a leak.
    send(db, account, Service::Network, "GET", &["security-groups"], &Value::Null)?;
    Ok(network)
}

fn create(
    db: &mut Db,
    account: &Account,
    service: Service,
    kind: &str,
    fields: Value,
) -> Result<String, Error> {
    Ok(send(db, account, service, "POST", &[&format!("{kind}s")], &json!({kind: fields}))?[kind]
        .string("id"))
}

fn send(
    db: &mut Db,
    account: &Account,
    service: Service,
    method: &str,
    path: &[&str],
    body: &Value,
) -> Result<Value, Error> {
    let request =
        Request { method: method.into(), body: body.to_string().into(), ..Request::default() };
    let roles =
        account.roles.iter().chain(&["member", "reader"]).map(|role| (*role).to_owned()).collect();
    let caller =
        Caller { is_trusted: false, user: account.user_id(), project: account.project_id(), roles };
    let call = Call { request: &request, caller, version: 92, origin: "", doom: None };
    let reply =
        service.route(db, &call, path).map_err(|refusal| Error::Refused(refusal.message))?;
    Ok(serde_json::from_slice(&reply.body).unwrap_or_default())
}
