//! `AWS::AutoScaling::AutoScalingGroup`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::signals::Message;
use cresset_sdk::stacks::Child;
use group::{Members, scaling};
use instances::{Fleet, GroupAttributes, RollingUpdate, Tag};

/// Private data: what it has taken from `InstanceId`, which may be gone by the time that it grows.
const COPY: &str = "copy";

/// A number of instances that scaling policies can change, within bounds. Failed ones leave first, then the oldest.
///
/// Without an `AutoScalingRollingUpdate` policy, a new launch configuration applies only to new instances.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct AutoScalingGroup {
    /// The launch configuration, by its reference. Give this or `InstanceId`.
    #[property(update_allowed)]
    launch_configuration_name: Option<String>,
    /// The id of an instance to take the image, flavor, key pair and security groups from.
    #[property(custom = "nova.server")]
    instance_id: Option<String>,
    /// The fewest instances that it may have.
    #[property(update_allowed)]
    min_size: i64,
    /// The most instances that it may have.
    #[property(update_allowed)]
    max_size: i64,
    /// The size that a create or an update gives it. Without it, or with 0, a create gives it `MinSize`, and an update keeps its size.
    #[property(update_allowed)]
    desired_capacity: Option<i64>,
    /// Seconds after a change of size in which it ignores signals.
    #[property(update_allowed)]
    cooldown: Option<i64>,
    /// The subnets, which the instances take by turns.
    #[property(rename = "VPCZoneIdentifier")]
    vpc_zone_identifier: Vec<String>,
    /// The load balancers, each by its reference, that are to spread their traffic over them.
    #[property(type = "list", update_allowed)]
    load_balancer_names: Vec<String>,
    /// Tags for each of them.
    tags: Vec<Tag>,
    /// Has no effect: Nova chooses the zone.
    #[property(required, type = "list", update_allowed)]
    availability_zones: Vec<Value>,
    /// Not supported.
    #[property(unimplemented)]
    health_check_grace_period: Option<i64>,
    /// Not supported.
    #[property(one_of = ["EC2", "ELB"], unimplemented)]
    health_check_type: Option<String>,
}

#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Policy {
    /// Gives the instances a new launch configuration, a few at a time.
    auto_scaling_rolling_update: Option<RollingUpdate>,
}

fn rolling_update() -> Result<Option<RollingUpdate>> {
    Ok(context::update_policy::<Policy>()?.auto_scaling_rolling_update)
}

impl AutoScalingGroup {
    fn fleet(&self, rolling_update: Option<RollingUpdate>) -> Result<Fleet<'_>> {
        let launch = match (neutron::given(&self.instance_id), context::data(COPY)?) {
            (None, _) => instances::launch_configuration(
                self.launch_configuration_name.as_deref().unwrap_or_default(),
            )?,
            (Some(instance), Value::Null) => json!({"properties": instances::copy_of(instance)?}),
            (Some(_), copy) => copy,
        };
        let (tags, subnets, balancers) =
            (&self.tags, &self.vpc_zone_identifier, &self.load_balancer_names);
        Ok(Fleet {
            launch,
            tags,
            own_tags: &["metering.AutoScalingGroupName"],
            subnets,
            balancers,
            rolling_update,
        })
    }

    fn within_bounds(&self, size: usize) -> usize {
        let bound = |bound: i64| usize::try_from(bound).unwrap_or(usize::MAX);
        size.min(bound(self.max_size)).max(bound(self.min_size))
    }

    /// The size after a create or an update.
    fn size(&self) -> Result<usize> {
        let desired = self.desired_capacity.and_then(|size| usize::try_from(size).ok());
        let present = Members::read()?.listed.len();
        Ok(self.within_bounds(desired.filter(|size| *size > 0).unwrap_or(present)))
    }
}

#[resource]
impl Resource for AutoScalingGroup {
    const NAME: &str = "AWS::AutoScaling::AutoScalingGroup";
    const CAPABILITIES: &[Capability] = &[instances::CAPABILITIES, instances::TO_COPY_AN_INSTANCE];
    type Attributes = GroupAttributes;
    type UpdatePolicy = Policy;

    fn validate(draft: &mut Draft) -> Result<()> {
        let [min, desired, max] =
            ["MinSize", "DesiredCapacity", "MaxSize"].map(|it| draft.get(it).as_i64());
        if !Vec::from_iter([Some(0), min, desired, max].into_iter().flatten()).is_sorted() {
            return Err(Error::invalid(
                "MinSize, DesiredCapacity and MaxSize must be in that order, from 0 up",
            ));
        }
        draft.exactly_one(&["LaunchConfigurationName", "InstanceId"])?;
        rolling_update()?.map_or(Ok(()), |policy| policy.rollout().map(drop))
    }

    fn expand(draft: &Draft) -> Result<Option<Child>> {
        let Some(group) = draft.complete::<Self>()? else { return Ok(None) };
        let child = group.fleet(rolling_update()?).and_then(|fleet| fleet.expanded(group.size()?));
        Ok(child.unless(ErrorKind::Invalid).unless(ErrorKind::Unavailable)?.flatten())
    }

    fn create(&self) -> Result<Outcome> {
        let fleet = self.fleet(rolling_update()?)?;
        context::set_data(COPY, neutron::given(&self.instance_id).map(|_| fleet.launch.clone()))?;
        let outcome = fleet.resize(self.size()?)?;
        scaling::cool_down(self.cooldown.unwrap_or(0) as f64).map(|()| outcome)
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        let outcome = self.create()?;
        instances::leave(&old.load_balancer_names, &self.load_balancer_names).map(|()| outcome)
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        self.fleet(None)?.import(existing)
    }

    fn signal(&self, message: &Message) -> Result<Option<String>> {
        let now = (Members::read()?.listed.len(), self.cooldown);
        scaling::scale(
            message,
            now,
            |size| self.within_bounds(size),
            |size| self.fleet(None)?.resize(size).map(drop),
        )
    }

    fn attribute(&self, _: &str) -> Result<Value> {
        instances::instance_list()
    }

    fn delete(&self) -> Result<()> {
        instances::delete(&self.load_balancer_names)
    }
}
