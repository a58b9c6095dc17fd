//! `OS::Heat::InstanceGroup`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::Child;
use instances::{Fleet, GroupAttributes, RollingUpdate, Tag};

/// A number of instances from one launch configuration. Failed ones leave first, then the oldest.
///
/// Without a `RollingUpdate` policy, a new launch configuration applies only to new instances.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct InstanceGroup {
    /// The launch configuration, by its reference.
    #[property(update_allowed)]
    launch_configuration_name: String,
    /// How many instances there are.
    #[property(update_allowed, range(min = 0))]
    size: usize,
    /// Tags for each of them.
    tags: Vec<Tag>,
    /// Has no effect: Nova chooses the zone.
    #[property(type = "list", required, update_allowed)]
    availability_zones: Vec<Value>,
    /// The load balancers, each by its reference, that are to spread their traffic over them.
    #[property(type = "list", update_allowed)]
    load_balancer_names: Vec<String>,
}

#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Policy {
    /// Gives the instances a new launch configuration, a few at a time.
    rolling_update: Option<RollingUpdate>,
}

impl InstanceGroup {
    fn fleet(&self) -> Result<Fleet<'_>> {
        Ok(Fleet {
            launch: instances::launch_configuration(&self.launch_configuration_name)?,
            tags: &self.tags,
            own_tags: &[],
            subnets: &[],
            balancers: &self.load_balancer_names,
            rolling_update: context::update_policy::<Policy>()?.rolling_update,
        })
    }
}

#[resource]
impl Resource for InstanceGroup {
    const NAME: &str = "OS::Heat::InstanceGroup";
    const CAPABILITIES: &[Capability] = &[instances::CAPABILITIES];
    type Attributes = GroupAttributes;
    type UpdatePolicy = Policy;

    fn validate(_: &mut Draft) -> Result<()> {
        context::update_policy::<Policy>()?
            .rolling_update
            .map_or(Ok(()), |it| it.rollout().map(drop))
    }

    fn expand(draft: &Draft) -> Result<Option<Child>> {
        let Some(group) = draft.complete::<Self>()? else { return Ok(None) };
        group.fleet().and_then(|fleet| fleet.expanded(group.size)).unless(ErrorKind::Invalid)
    }

    fn create(&self) -> Result<Outcome> {
        self.fleet()?.resize(self.size)
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        let outcome = self.create()?;
        instances::leave(&old.load_balancer_names, &self.load_balancer_names).map(|()| outcome)
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        self.fleet()?.import(existing)
    }

    fn attribute(&self, _name: &str) -> Result<Value> {
        instances::instance_list()
    }

    fn delete(&self) -> Result<()> {
        instances::delete(&self.load_balancer_names)
    }
}
