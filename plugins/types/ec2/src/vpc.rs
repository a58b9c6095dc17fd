//! A VPC is a network with routers, each of which has the network's id for its description. The main
//! one has the network's name too, and the others are route tables.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use neutron::link::{End, Link};
use neutron::{PORT, blockers};

use crate::Pair;

/// A VPC's network. Naming one of its subnets leads to it.
pub const NETWORK: Kind = neutron::NETWORK.belongs_to(&["/subnets"]);
/// A VPC's routers.
pub const ROUTER: Kind = neutron::ROUTER.belongs_to(&["/description"]);

/// Each route table provides it.
pub const ROUTE_TABLE: &str = "ec2:route-table";

/// What [`Routers::route`] needs, beside the right to list networks.
pub const TO_ROUTE: Capability = Capability::all(&[
    ROUTER.allow_list(),
    ROUTER.allow("PUT", "/{related:router}/add_router_interface"),
    ROUTER.allow("PUT", "/{related:router}/remove_router_interface"),
    PORT.allow_list(),
]);

/// Has the `Tags` sent as Neutron's tags, each as `KEY=VALUE`.
pub fn send_tags(tags: &[Pair], fields: &mut Fields) {
    if fields.get("Tags").is_some() {
        fields.send(
            "tags",
            Value::from_iter(tags.iter().map(|it| format!("{}={}", it.key, it.value))),
        );
    }
}

/// The routers of one VPC.
pub struct Routers {
    /// The one for the subnets that have no route table. A plain network has none.
    pub main: Option<String>,
    /// The route tables, whole.
    pub tables: Vec<Value>,
}

impl Routers {
    /// Those of the network with this id.
    pub fn of(network: &str) -> Result<Self> {
        let name = references::listed(&NETWORK, network)?["name"].take();
        let all =
            if name.is_null() { Vec::new() } else { ROUTER.list(&[("description", network)])? };
        let (main, tables): (Vec<_>, _) =
            all.into_iter().partition(|router| router["name"] == name);
        Ok(Self { main: main.first().map(|router| router.text("id").to_owned()), tables })
    }

    /// The one that a subnet is joined to.
    pub fn serving(&self, subnet: &str) -> Result<Option<String>> {
        let ports = blockers::ports_with("fixed_ips", &format!("subnet_id={subnet}"))?;
        let mut ids = self.tables.iter().map(|it| it.text("id")).chain(self.main.as_deref());
        Ok(ids.find(|id| ports.iter().any(|port| port["device_id"] == *id)).map(str::to_owned))
    }

    /// Joins a subnet to one of them, or to none, in place of the one that it has.
    pub fn route(&self, subnet: &str, wanted: Option<&str>) -> Result<()> {
        let link =
            |router: &str| Link { router: router.into(), end: End::Subnet, target: subnet.into() };
        let present = self.serving(subnet)?;
        if present.as_deref() == wanted {
            return Ok(());
        }
        present.map_or(Ok(()), |router| link(&router).remove())?;
        wanted.map_or(Ok(()), |router| link(router).add())
    }
}
