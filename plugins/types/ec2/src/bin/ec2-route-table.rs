//! `AWS::EC2::RouteTable`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use ec2_types::{Pair, vpc};
use neutron::{NETWORK, ROUTER, gateway};

/// A further router for a VPC. It leads out if the VPC has an internet gateway.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct RouteTable {
    /// The VPC.
    #[property(refers = NETWORK, field = "description")]
    vpc_id: String,
    /// Its tags, which Neutron shows as `KEY=VALUE`.
    #[property(update_allowed, local)]
    tags: Vec<Pair>,
}

#[resource]
impl Rest for RouteTable {
    const NAME: &str = "AWS::EC2::RouteTable";
    const KIND: Kind = ROUTER;

    fn order(_: &Draft) -> Result<Ordering> {
        let mut ordering = Ordering::new();
        ordering.provide(vpc::ROUTE_TABLE);
        Ok(ordering)
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        let others = ROUTER.list(&[("description", &references::find(&NETWORK, &self.vpc_id)?)])?;
        if let Some(outside) = others.iter().find_map(|it| it[gateway::FIELD].get("network_id")) {
            fields.send(gateway::FIELD, json!({"network_id": outside}));
        }
        fields.send("name", context::physical_name());
        self.updating(self, fields)
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        vpc::send_tags(&self.tags, fields);
        Ok(())
    }

    /// One of Heat's does not say which VPC it is for.
    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let outcome = rest::import(self, existing)?;
        for router in ROUTER.owned() {
            router.update(json!({"description": references::find(&NETWORK, &self.vpc_id)?}))?;
        }
        Ok(outcome)
    }
}
