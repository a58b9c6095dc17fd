//! `OS::Heat::StructuredDeploymentGroup`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::Child;
use software::deployment::{Filling, Options};
use software::fleet::{self, GroupAttributes, Policy};

const MEMBER: &str = "OS::Heat::StructuredDeployment";

/// Deploys one structured config to several servers.
///
/// An attribute that the group does not have gives that output of each deployment,
/// by the server's name.
#[derive(Properties)]
struct DeploymentGroup {
    /// The servers' ids, each under a name of your choice.
    #[property(required, update_allowed)]
    servers: Object,
    #[property(flatten)]
    options: Options,
    #[property(flatten)]
    filling: Filling,
}

#[resource]
impl Resource for DeploymentGroup {
    const NAME: &str = "OS::Heat::StructuredDeploymentGroup";
    const ALIASES: &[&str] = &["OS::Heat::StructuredDeployments"];
    const CAPABILITIES: &[Capability] = &[Capability::STACKS, Capability::child_type(MEMBER)];
    const OPEN_ATTRIBUTES: bool = true;
    type Attributes = GroupAttributes;
    type UpdatePolicy = Policy;

    fn expand(draft: &Draft) -> Result<Option<Child>> {
        fleet::expand(MEMBER, draft)
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        fleet::effects(plan)
    }

    fn create(&self) -> Result<Outcome> {
        fleet::create(MEMBER, self)
    }

    fn update(&self, _old: &Self) -> Result<Outcome> {
        fleet::update(MEMBER, self)
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        fleet::attribute(&self.servers, name)
    }

    fn delete(&self) -> Result<()> {
        stacks::delete()
    }
}
