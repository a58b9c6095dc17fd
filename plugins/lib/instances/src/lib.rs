//! A group of EC2 instances from one launch configuration, and its load balancers. Failed instances
//! leave first, then the oldest.

pub mod balancers;
mod launch;
mod policy;

use std::collections::BTreeSet;

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::Child;
use group::{Definition, MOST_MEMBERS, Members, State, Transition, Turns};

pub use self::launch::{TO_COPY_AN_INSTANCE, copy_of, launch_configuration};
pub use self::policy::RollingUpdate;

const MEMBER: &str = "AWS::EC2::Instance";

/// What a [`Fleet`] needs.
pub const CAPABILITIES: Capability =
    Capability::all(&[Capability::STACKS, Capability::PEERS, Capability::child_type(MEMBER)]);

/// A tag for each instance.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
pub struct Tag {
    /// Its name.
    pub key: String,
    /// Its value.
    pub value: String,
}

/// What `Fn::GetAtt` reads of a group.
#[derive(Attributes)]
pub struct GroupAttributes {
    /// The public addresses of its instances, from the oldest, with commas between them.
    #[attribute(live, rename = "InstanceList")]
    instance_list: String,
}

/// The value of that attribute.
pub fn instance_list() -> Result<Value> {
    let addresses = stacks::attributes(&Members::read()?.in_service(), &["PublicIp".into()])?;
    let addresses = Vec::from_iter(addresses.iter().map(|it| it.as_str().unwrap_or("0.0.0.0")));
    Ok((!addresses.is_empty()).then(|| addresses.join(",")).into())
}

/// The instances that a group is to have.
pub struct Fleet<'a> {
    /// What each is: `properties`, and perhaps `metadata`.
    pub launch: Value,
    /// The user's tags.
    pub tags: &'a [Tag],
    /// The names of further tags, each with the group's reference for its value.
    pub own_tags: &'a [&'a str],
    /// The subnets that the instances take by turns, if any.
    pub subnets: &'a [String],
    /// The references of its load balancers.
    pub balancers: &'a [String],
    /// How outdated instances change. Without it they stay as they are.
    pub rolling_update: Option<RollingUpdate>,
}

impl Fleet<'_> {
    fn to(&self, names: Vec<String>) -> Transition<'static> {
        let is_metered = self.tags.iter().any(|tag| tag.key.starts_with("metering."));
        let own = (!is_metered).then_some(&"metering.groupname").into_iter().chain(self.own_tags);
        let own = own.map(|key| json!({"Key": key, "Value": context::physical_name()}));
        let mut entry = self.launch.clone();
        entry["type"] = MEMBER.into();
        entry["properties"]["Tags"] = self.tags.iter().map(Tag::to_value).chain(own).collect();
        let in_subnet = |subnet: &String| {
            let mut entry = entry.clone();
            entry["properties"]["SubnetId"] = subnet.as_str().into();
            Definition::new(entry, &[])
        };
        let mut kinds = Vec::from_iter(self.subnets.iter().map(in_subnet));
        if kinds.is_empty() {
            kinds.push(Definition::new(entry, &[]));
        }
        Transition::to(names, move |name| {
            kinds[name.parse::<usize>().unwrap_or(0) % kinds.len()].clone()
        })
    }

    /// The way to a size, the members that it leaves as they are, and those that leave at once.
    fn transition(&self, size: usize) -> Result<(Transition<'static>, Vec<String>, Vec<String>)> {
        let (members, size) = (Members::read()?, size.min(MOST_MEMBERS));
        let (leaving, staying) = members.listed.split_at(members.listed.len().saturating_sub(size));
        let returning = members.dropped.iter().filter(|slot| slot.state == State::InService);
        let staying = staying.iter().chain(returning).take(size);
        let taken = BTreeSet::from_iter(
            members.listed.iter().chain(&members.dropped).map(|slot| &slot.name),
        );
        let mut free =
            (0u64..).map(|number| number.to_string()).filter(|name| !taken.contains(name));
        let mut names = Vec::from_iter(staying.map(|slot| slot.name.clone()));
        names.extend(free.by_ref().take(size - names.len()));

        let transition = self.to(names);
        let outdated = transition.outdated(&members)?;
        let leaving = leaving.iter().map(|slot| slot.name.clone()).collect();
        Ok(match self.rolling_update.as_ref().filter(|_| !outdated.is_empty()) {
            Some(policy) => {
                let turns = Turns { outdated, spare_names: &mut free, deferred: BTreeSet::new() };
                (transition.rolling(&policy.rollout()?, &members, turns), Vec::new(), leaving)
            }
            None => {
                let serving = BTreeSet::from_iter(members.in_service());
                (
                    transition,
                    outdated.into_iter().filter(|name| serving.contains(name)).collect(),
                    leaving,
                )
            }
        })
    }

    /// What [`resize`](Self::resize) would do, for `expand`.
    pub fn expanded(&self, size: usize) -> Result<Child> {
        let (transition, held, _) = self.transition(size)?;
        Ok(transition.expanded().hold(held))
    }

    /// Gives the group a size. An instance leaves its load balancers before it changes or goes.
    pub fn resize(&self, size: usize) -> Result<Outcome> {
        let (transition, held, leaving) = self.transition(size)?;
        balancers::announce(self.balancers, &leaving)?;
        let resized = match held.is_empty() {
            true => transition.apply_with(&|batch| balancers::announce(self.balancers, batch)),
            false => stacks::apply(transition.child().hold(held)).map(drop),
        };
        let announced = balancers::announce(self.balancers, &[]);
        resized.and(announced).map(|()| Outcome::new().reference(context::physical_name()))
    }

    /// Takes over the instances of an export.
    pub fn import(&self, existing: &Existing) -> Result<Outcome> {
        if !existing.external {
            let section = |name| existing.template.at(name).as_object();
            let names =
                section("resources").or(section("Resources")).into_iter().flat_map(Object::keys);
            self.to(names.cloned().collect()).apply()?;
            balancers::announce(self.balancers, &[])?;
        }
        Ok(Outcome::new().reference(context::physical_name()))
    }
}

/// Takes a group's instances out of the load balancers that it no longer names.
pub fn leave(old: &[String], new: &[String]) -> Result<()> {
    balancers::withdraw(&Vec::from_iter(old.iter().filter(|it| !new.contains(it)).cloned()))
}

/// Takes a group's instances out of its load balancers, and deletes them.
pub fn delete(balancers: &[String]) -> Result<()> {
    // With the whole stack, the load balancers are going too.
    if context::operation() != "DELETE" {
        balancers::withdraw(balancers)?;
    }
    stacks::delete()
}
