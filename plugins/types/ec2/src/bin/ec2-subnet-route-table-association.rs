//! `AWS::EC2::SubnetRouteTableAssociation`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use ec2_types::vpc::{self, Routers};
use neutron::range::Range;
use neutron::{FLOATING_IP, SUBNET};

/// Moves a subnet from its VPC's main router to a route table, for as long as this exists.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Association {
    /// The route table.
    route_table_id: String,
    /// The subnet.
    #[property(custom = "neutron.subnet")]
    subnet_id: String,
}

fn routers_of(subnet: &str) -> Result<Routers> {
    Routers::of(references::listed(&SUBNET, subnet)?.text("network_id"))
}

impl Association {
    fn is_in_effect(&self) -> Result<bool> {
        let Some(subnet) = references::id(&SUBNET, &self.subnet_id)? else { return Ok(false) };
        Ok(routers_of(&subnet)?.serving(&subnet)?.as_ref() == Some(&self.route_table_id))
    }
}

#[resource]
impl Resource for Association {
    const NAME: &str = "AWS::EC2::SubnetRouteTableAssociation";
    const CAPABILITIES: &[Capability] =
        &[vpc::TO_ROUTE, vpc::NETWORK.allow_list(), SUBNET.allow_list(), FLOATING_IP.allow_list()];

    fn order(_: &Draft) -> Result<Ordering> {
        let mut ordering = Ordering::new();
        ordering.provide(neutron::order::ROUTER_INTERFACE);
        Ok(ordering)
    }

    fn create(&self) -> Result<Outcome> {
        let subnet = references::find(&SUBNET, &self.subnet_id)?;
        let routers = routers_of(&subnet)?;
        if !routers.tables.iter().any(|table| table["id"] == self.route_table_id) {
            return Err(Error::invalid("RouteTableId: the subnet's VPC has no such route table"));
        }
        routers.route(&subnet, Some(&self.route_table_id)).map(|()| Outcome::new())
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.create()
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    /// Neutron parts no router from a subnet that a floating IP leads into.
    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let Some(subnet) = references::at(&SUBNET, draft, "SubnetId")? else {
            return Ok(Vec::new());
        };
        let table = draft.known("RouteTableId")?.unwrap_or_else(context::resource_id);
        let own =
            Claim::new(format!("ec2:routes-of:{subnet}"), &*table).whole().on(&subnet).on(&table);
        let range = Range::parse(references::listed(&SUBNET, &subnet)?.text("cidr"));
        Ok(match routers_of(&subnet)?.serving(&subnet)? {
            Some(present) if present == table => vec![own],
            _ if held => Vec::new(),
            Some(present) => [neutron::claims::unrouted(&present, range)?, vec![own]].concat(),
            None => vec![own],
        })
    }

    fn observe(&self) -> Result<Observation> {
        Ok(if self.is_in_effect()? { Observation::present() } else { Observation::gone() })
    }

    fn import_existing(&self, _: &Existing) -> Result<Outcome> {
        Ok(Outcome::new())
    }

    fn prepare_replace(&self) -> Result<()> {
        let Some(subnet) = references::id(&SUBNET, &self.subnet_id)? else { return Ok(()) };
        let routers = routers_of(&subnet)?;
        match routers.serving(&subnet)? {
            Some(other) if other != self.route_table_id => Ok(()),
            _ => routers.route(&subnet, routers.main.as_deref()),
        }
    }

    fn undo_replace(&self) -> Result<()> {
        self.create().map(drop)
    }

    fn delete(&self) -> Result<()> {
        if claims::yielded().is_empty() { self.prepare_replace() } else { Ok(()) }
    }
}
