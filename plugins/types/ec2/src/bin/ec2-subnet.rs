//! `AWS::EC2::Subnet`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use ec2_types::Pair;
use ec2_types::vpc::{self, Routers};
use neutron::{NETWORK, SUBNET, order};

/// A subnet of a VPC, joined to the VPC's main router.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Subnet {
    /// The VPC.
    #[property(refers = NETWORK, field = "network_id")]
    vpc_id: String,
    /// Its range of IPv4 addresses.
    #[property(field = "cidr")]
    cidr_block: String,
    /// Has no effect, but on the attribute.
    #[property(local)]
    availability_zone: Option<String>,
    /// Its tags, which Neutron shows as `KEY=VALUE`.
    #[property(update_allowed, local)]
    tags: Vec<Pair>,
}

#[derive(Attributes)]
struct SubnetAttributes {
    /// The property of that name.
    #[attribute(live, rename = "AvailabilityZone")]
    availability_zone: String,
}

#[resource]
impl Rest for Subnet {
    const NAME: &str = "AWS::EC2::Subnet";
    const KIND: Kind = SUBNET;
    const CAPABILITIES: &[Capability] = &[vpc::TO_ROUTE];
    type Attributes = SubnetAttributes;

    fn order(draft: &Draft) -> Result<Ordering> {
        let mut ordering = order::subnet(draft, &["VpcId"]);
        ordering.provide(order::ROUTER_INTERFACE);
        Ok(ordering)
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.send("name", context::physical_name());
        fields.send("ip_version", 4);
        self.updating(self, fields)
    }

    fn created(&self, subnet: &Handle) -> Result<()> {
        let routers = Routers::of(&references::find(&NETWORK, &self.vpc_id)?)?;
        routers.route(subnet.id(), routers.main.as_deref())
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        vpc::send_tags(&self.tags, fields);
        Ok(())
    }

    fn claims(draft: &Draft, _: bool) -> Result<Vec<Claim>> {
        let (network, range) =
            (references::at(&NETWORK, draft, "VpcId")?, draft.get("CidrBlock").text(""));
        Ok(Vec::from_iter(network.and_then(|network| neutron::claims::range(&network, range))))
    }

    fn attribute(&self, _: &str) -> Result<Value> {
        Ok(self.availability_zone.clone().into())
    }

    fn delete(&self) -> Result<()> {
        if let Some(network) = references::id(&NETWORK, &self.vpc_id)? {
            let routers = Routers::of(&network)?;
            SUBNET.owned().iter().try_for_each(|subnet| routers.route(subnet.id(), None))?;
        }
        neutron::blockers::delete_subnets()
    }
}
