//! `AWS::EC2::VPC`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use ec2_types::Pair;
use ec2_types::vpc::{self, ROUTER};
use neutron::{NETWORK, PORT, blockers};

/// A network with a router of its own.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Vpc {
    /// Has no effect: in Neutron only subnets have ranges.
    #[property(local)]
    cidr_block: Option<String>,
    /// Only `default` is supported.
    #[property(default = "default", one_of = ["default", "dedicated"], local)]
    instance_tenancy: String,
    /// Its tags, which Neutron shows as `KEY=VALUE`.
    #[property(update_allowed, local)]
    tags: Vec<Pair>,
}

#[resource]
impl Rest for Vpc {
    const NAME: &str = "AWS::EC2::VPC";
    const KIND: Kind = NETWORK;
    const CAPABILITIES: &[Capability] =
        &[ROUTER.manage(), ROUTER.allow_update(), ROUTER.allow("PUT", "/*"), PORT.allow_list()];

    fn validate(draft: &mut Draft) -> Result<()> {
        match draft.get("InstanceTenancy") == "dedicated" {
            true => Err(Error::invalid("InstanceTenancy: dedicated is not supported")),
            false => Ok(()),
        }
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.send("name", context::physical_name());
        self.updating(self, fields)
    }

    fn created(&self, network: &Handle) -> Result<()> {
        let mut fields = Fields::default();
        fields.set("name", context::physical_name());
        fields.set("description", network.id());
        rest::object::make(&ROUTER, "router", fields).map(drop)
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        vpc::send_tags(&self.tags, fields);
        Ok(())
    }

    fn observe(&self) -> Result<Observation> {
        let is_there = |router: Handle| router.get().map(|body| body.is_some());
        let has_router = ROUTER.owned().pop().map_or(Ok(NETWORK.owned().is_empty()), is_there)?;
        let seen = rest::observe(self)?;
        Ok(if has_router { seen } else { seen.problem("its router is gone") })
    }

    /// Heat ties the router to the network only by their name.
    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let outcome = rest::import(self, existing)?;
        if !existing.external {
            let network = NETWORK.physical()?;
            let router = ROUTER.at(&ROUTER.find(network.read()?.text("name"))?);
            router.update(json!({"description": network.id()}))?;
            ROUTER.list(&[("description", network.id())])?;
            router.claim()?;
        }
        Ok(outcome)
    }

    fn delete(&self) -> Result<()> {
        blockers::delete_unless_in_use(&ROUTER, |it| blockers::ports_with("device_id", it.id()))?;
        blockers::delete_unless_in_use(&NETWORK, |it| blockers::ports_with("network_id", it.id()))
    }
}
