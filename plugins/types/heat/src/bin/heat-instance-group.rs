//! `OS::Heat::InstanceGroup`.

#![cfg_attr(not(test), no_main)]

use std::collections::BTreeSet;

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::Child;
use group::{Definition, MOST_MEMBERS, Members, Rollout, State, Transition, Turns};

const MEMBER: &str = "AWS::EC2::Instance";
const LONGEST_PAUSE: f64 = 3600.0;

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
    size: u64,
    /// Tags for each of them.
    tags: Vec<Tag>,
    /// Has no effect: Nova chooses the zone.
    #[property(type = "list", required, update_allowed)]
    availability_zones: Vec<Value>,
    /// The load balancers of the template that are to spread their traffic over them.
    #[property(type = "list")]
    load_balancer_names: Vec<Value>,
}

#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Tag {
    /// Its name.
    key: String,
    /// Its value.
    value: String,
}

#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Policy {
    /// Gives the instances a new launch configuration, a few at a time.
    rolling_update: Option<RollingUpdate>,
}

#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct RollingUpdate {
    /// How many instances must stay as they are at any time.
    #[property(default = 0, range(min = 0))]
    min_instances_in_service: u64,
    /// How many change at once.
    #[property(default = 1, range(min = 0))]
    max_batch_size: u64,
    /// The time between two batches, such as `PT1M30S`. At most an hour.
    #[property(default = "PT0S")]
    pause_time: String,
}

#[derive(Attributes)]
struct GroupAttributes {
    /// The public addresses of its instances, from the oldest, with commas between them.
    #[attribute(live, rename = "InstanceList")]
    instance_list: String,
}

/// The seconds in a duration of hours, minutes and seconds.
fn seconds(duration: &str) -> Option<f64> {
    let mut rest = duration.strip_prefix("PT")?;
    let mut total = 0.0;
    for (unit, length) in [('H', 3600.0), ('M', 60.0), ('S', 1.0)] {
        if let Some((number, more)) = rest.split_once(unit) {
            (total, rest) = (total + f64::from(number.parse::<u32>().ok()?) * length, more);
        }
    }
    rest.is_empty().then_some(total)
}

fn rollout() -> Result<Option<Rollout>> {
    let Some(policy) = context::update_policy::<Policy>()?.rolling_update else { return Ok(None) };
    let pause_time = seconds(&policy.pause_time).filter(|pause| *pause <= LONGEST_PAUSE);
    let pause_time = pause_time.ok_or_else(|| {
        Error::invalid("PauseTime must be a time of up to an hour, such as PT1M30S")
    })?;
    Ok(Some(Rollout {
        min_in_service: policy.min_instances_in_service,
        max_batch_size: policy.max_batch_size,
        pause_time,
    }))
}

impl InstanceGroup {
    fn member(&self) -> Result<Definition> {
        let peer = peers::read(&self.launch_configuration_name).unless(ErrorKind::NotFound)?;
        let mut entry = peer
            .map(|peer| peer.offer)
            .filter(|offer| offer["properties"].is_object())
            .ok_or_else(|| {
                Error::invalid(
                    "LaunchConfigurationName must be a reference to a launch configuration",
                )
            })?;
        let mut tags = Vec::from_iter(self.tags.iter().map(Tag::to_value));
        if !self.tags.iter().any(|tag| tag.key.starts_with("metering.")) {
            tags.push(json!({"Key": "metering.groupname", "Value": context::physical_name()}));
        }
        (entry["type"], entry["properties"]["Tags"]) = (MEMBER.into(), tags.into());
        Ok(Definition::new(entry, &[]))
    }

    /// The way that an action takes, and the members that it leaves as they are.
    fn transition(&self) -> Result<(Transition<'static>, Vec<String>)> {
        let (members, member) = (Members::read()?, self.member()?);
        let size = usize::try_from(self.size).unwrap_or(usize::MAX).min(MOST_MEMBERS);
        let returning = members.dropped.iter().filter(|slot| slot.state == State::InService);
        let mut staying =
            Vec::from_iter(members.listed.iter().skip(members.listed.len().saturating_sub(size)));
        staying.extend(returning.take(size - staying.len()));
        let taken = BTreeSet::from_iter(
            members.listed.iter().chain(&members.dropped).map(|slot| &slot.name),
        );
        let mut free =
            (0u64..).map(|number| number.to_string()).filter(|name| !taken.contains(name));
        let mut names = Vec::from_iter(staying.iter().map(|slot| slot.name.clone()));
        names.extend(free.by_ref().take(size - staying.len()));

        let transition = Transition::to(names, move |_| member.clone());
        let outdated = transition.outdated(&members)?;
        Ok(match rollout()?.filter(|_| !outdated.is_empty()) {
            Some(rollout) => {
                let turns = Turns { outdated, spare_names: &mut free, deferred: BTreeSet::new() };
                (transition.rolling(&rollout, &members, turns), Vec::new())
            }
            None => {
                let serving = BTreeSet::from_iter(members.in_service());
                (transition, outdated.into_iter().filter(|name| serving.contains(name)).collect())
            }
        })
    }
}

#[resource]
impl Resource for InstanceGroup {
    const NAME: &str = "OS::Heat::InstanceGroup";
    const CAPABILITIES: &[Capability] =
        &[Capability::STACKS, Capability::PEERS, Capability::child_type(MEMBER)];
    type Attributes = GroupAttributes;
    type UpdatePolicy = Policy;

    fn validate(draft: &mut Draft) -> Result<()> {
        if draft.is_given("LoadBalancerNames") {
            return Err(Error::invalid(
                "LoadBalancerNames is not supported; put an OS::Octavia::PoolMember in a scaling group",
            ));
        }
        rollout().map(drop)
    }

    fn expand(draft: &Draft) -> Result<Option<Child>> {
        let Some(group) = draft.complete::<Self>()? else { return Ok(None) };
        // A launch configuration that is still to be made can offer nothing.
        let planned = group.transition().unless(ErrorKind::Invalid)?;
        Ok(planned.map(|(transition, held)| transition.expanded().hold(held)))
    }

    fn create(&self) -> Result<Outcome> {
        match self.transition()? {
            (transition, held) if held.is_empty() => transition.apply()?,
            (transition, held) => drop(stacks::apply(transition.child().hold(held))?),
        }
        Ok(Outcome::new().reference(context::physical_name()))
    }

    fn update(&self, _old: &Self) -> Result<Outcome> {
        self.create()
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        if !existing.external {
            let (names, member) = (existing.template.at("resources").as_object(), self.member()?);
            let names = names
                .or(existing.template.at("Resources").as_object())
                .into_iter()
                .flat_map(Object::keys);
            Transition::to(names.cloned().collect(), move |_| member.clone()).apply()?;
        }
        Ok(Outcome::new().reference(context::physical_name()))
    }

    fn attribute(&self, _name: &str) -> Result<Value> {
        let addresses = stacks::attributes(&Members::read()?.in_service(), &["PublicIp".into()])?;
        let addresses = Vec::from_iter(addresses.iter().map(|it| it.as_str().unwrap_or("0.0.0.0")));
        Ok((!addresses.is_empty()).then(|| addresses.join(",")).into())
    }

    fn delete(&self) -> Result<()> {
        stacks::delete()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_read_in_hours_minutes_and_seconds() {
        assert_eq!(["PT0S", "PT1M30S", "PT1H"].map(seconds), [Some(0.0), Some(90.0), Some(3600.0)]);
        assert_eq!(["30", "P1D", "PT1S1M", "PT-1S"].map(seconds), [None; 4]);
    }
}
