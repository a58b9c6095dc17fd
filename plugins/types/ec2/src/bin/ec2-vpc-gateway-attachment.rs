//! `AWS::EC2::VPCGatewayAttachment`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use ec2_types::vpc::{self, ROUTER, Routers};
use neutron::{NETWORK, gateway};

/// Leads all of a VPC's route tables out to the external network. Its main router stays closed.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Attachment {
    /// The VPC.
    vpc_id: String,
    /// The gateway. They are all alike.
    internet_gateway_id: Option<String>,
    /// Not supported.
    #[property(unimplemented)]
    vpn_gateway_id: Option<String>,
}

impl Attachment {
    /// The ids of the route tables that lead out, or of those that do not.
    fn tables(&self, leading_out: bool) -> Result<Vec<String>> {
        let Some(network) = references::id(&NETWORK, &self.vpc_id)? else { return Ok(Vec::new()) };
        let mut tables = Routers::of(&network)?.tables;
        tables.retain(|table| table[gateway::FIELD].is_object() == leading_out);
        Ok(tables.iter().map(|table| table.text("id").to_owned()).collect())
    }
}

#[resource]
impl Resource for Attachment {
    const NAME: &str = "AWS::EC2::VPCGatewayAttachment";
    const CAPABILITIES: &[Capability] =
        &[NETWORK.allow_list(), ROUTER.allow_list(), ROUTER.allow("PUT", "/{related:router}")];
    const ALWAYS_PLAN: bool = true;

    fn order(_: &Draft) -> Result<Ordering> {
        let mut ordering = Ordering::new();
        ordering.provide(neutron::order::ROUTER_GATEWAY);
        ordering.follow(vpc::ROUTE_TABLE);
        Ok(ordering)
    }

    fn create(&self) -> Result<Outcome> {
        for table in self.tables(false)? {
            let outside = json!({"network_id": neutron::external::network()?});
            gateway::request(&table, outside).repeatable()?;
        }
        Ok(Outcome::new())
    }

    /// A VPC's first route table has no other to learn its way out from.
    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut changes = Changes::of::<Self>(plan);
        changes.strike_if("InternetGatewayId", |_| true);
        let own = if self.tables(false)?.is_empty() { Change::Unchanged } else { Change::InPlace };
        Ok(changes
            .verdict::<Self>()
            .or_worse(Verdict::new(own).reason("a route table has no way out")))
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.create()
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn claims(draft: &Draft, _: bool) -> Result<Vec<Claim>> {
        let claim = |vpc: String| Claim::new(format!("ec2:gateway-of:{vpc}"), "").whole().on(&vpc);
        Ok(Vec::from_iter(references::at(&NETWORK, draft, "VpcId")?.map(claim)))
    }

    fn observe(&self) -> Result<Observation> {
        let closed = self
            .tables(false)?
            .into_iter()
            .map(|id| format!("the route table {id} has no way out"));
        Ok(closed.fold(Observation::present(), Observation::outage))
    }

    fn import_existing(&self, _: &Existing) -> Result<Outcome> {
        Ok(Outcome::new())
    }

    fn prepare_replace(&self) -> Result<()> {
        self.tables(true)?.iter().try_for_each(|table| gateway::clear(table))
    }

    fn undo_replace(&self) -> Result<()> {
        self.create().map(drop)
    }

    fn delete(&self) -> Result<()> {
        if claims::yielded().is_empty() { self.prepare_replace() } else { Ok(()) }
    }
}
