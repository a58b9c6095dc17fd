//! Changes to an instance that exists: planning them, making them, and noticing drift.

use cresset_sdk::prelude::*;
use ec2_types::Pair;
use nova::catalog::{IMAGE, image_id, observed_flavor};
use nova::nics::{self, Plugged};
use nova::{Changes, Server, given, volumes};
use planning::{Edits, id_of};

use crate::properties::{self, Instance};

const INTERFACES: [&str; 2] = ["SubnetId", "NetworkInterfaces"];
const GROUPS: [&str; 2] = ["SecurityGroups", "SecurityGroupIds"];

pub fn plan(plan: &Plan) -> Result<Verdict> {
    let mut edits = Edits::of(plan);
    edits.ignore_if("ImageId", |old, new| runs(old.text(""), new.text("")))?;
    edits.ignore_if("AvailabilityZone", |_, new| {
        let is_there = |server: Server| server.body().at(nova::ZONE) == new;
        Ok(new.text("").is_empty() || Server::find()?.is_some_and(is_there))
    })?;
    edits.ignore_if("Volumes", |old, new| {
        let (old, new) = (old.items(""), new.items(""));
        Ok(old.len() == new.len() && new.iter().all(|volume| old.contains(volume)))
    })?;
    // The two lists are one to Nova, so a group can move from either to the other.
    if GROUPS.iter().any(|it| edits.has(it)) && GROUPS.iter().all(|it| plan.new.is_known(it)) {
        let names = |lists: [&Value; 2]| -> Result<Vec<String>> {
            lists.iter().flat_map(|list| list.items("")).map(String::from_value).collect()
        };
        let (old, new) = (GROUPS.map(|it| edits.old(it)), GROUPS.map(|it| plan.new.get(it)));
        if nics::has_groups(&names(old)?, &names(new)?)? {
            GROUPS.iter().for_each(|it| edits.ignore(it));
        }
    }
    nova::clear_the_way(edits.verdict_or_update::<Instance>())
}

/// Whether `new` names the image that the instance was made from, which `old` named then.
fn runs(old: &str, new: &str) -> Result<bool> {
    let (Some(wanted), Some(server)) = (id_of(&IMAGE, new)?, Server::find()?) else {
        return Ok(false);
    };
    Ok(match image_id(server.body()) {
        "" => id_of(&IMAGE, old)? == Some(wanted),
        image => image == wanted,
    })
}

pub fn effects(plan: &Plan) -> Result<Effects> {
    let unfinished = Changes::unfinished()?;
    let is_unfinished = INTERFACES.iter().any(|name| unfinished.iter().any(|it| it == name));
    let keeps_its_ports = || {
        let entries: Option<Vec<_>> = properties::known_nics(&plan.new).into_iter().collect();
        entries.map_or(Ok(false), |it| nics::kept_by(&it).map(|kept| kept >= nics::Kept::Ports))
    };
    let is_replugged = INTERFACES.iter().any(|name| plan.changes(name)) && !keeps_its_ports()?;
    let effects = Effects::contained().changing(&["show"]);
    Ok(match is_unfinished || is_replugged || nics::are_disturbed() {
        true => effects.changing(&["Private*", "Public*"]),
        false => effects,
    })
}

pub fn update(new: &Instance, old: &Instance) -> Result<Server> {
    let mut changes = Changes::between(old, new)?;
    let mut server = Server::idle()?;
    changes.apply("InstanceType", || server.resize(&new.instance_type))?;
    changes.apply("Tags", || server.set_metadata(&new.metadata()))?;
    let cause = if changes.has("SubnetId") { "SubnetId" } else { "NetworkInterfaces" };
    if nics::are_disturbed() {
        changes.note(cause)?;
    }
    changes
        .apply(cause, || nics::update(&mut server, &new.nics()?, &old.nics()?, &new.groups()))?;
    if let Some(cause) = GROUPS.iter().find(|name| changes.has(name)) {
        changes.apply(cause, || nics::secure(&server, &new.groups()))?;
    }
    if changes.has("Volumes") || !claims::yielded().is_empty() {
        volumes::attach(&server, &new.data_volumes())?;
    }
    changes.finish()?;
    Ok(server)
}

pub fn observe(wanted: &Instance, server: &Server) -> Result<Observation> {
    let flavor = observed_flavor(server.body(), &wanted.instance_type)?;
    let mut seen = nova::observe(server).property("InstanceType", flavor);
    let metadata: Object = server.body().read("metadata")?;
    if metadata != wanted.metadata() {
        let tag = |(key, value): (String, Value)| Pair { key, value: value.text("").into() };
        seen = seen.property("Tags", Vec::from_iter(metadata.into_iter().map(tag)).to_value());
    }
    let mut attached = wanted.volumes.clone();
    attached.retain(|volume| server.volume_ids().contains(&volume.volume_id.as_str()));
    if attached.len() != wanted.volumes.len() {
        seen = seen.property("Volumes", attached.to_value());
    }
    // An instance that another stack made has whatever ports its owner gave it.
    if wanted.instance_type.is_empty() {
        return Ok(seen);
    }
    let plugged = nics::observe(server, &wanted.nics()?, &wanted.groups())?;
    if let Some(groups) = plugged.security_groups.clone() {
        seen = seen.property(GROUPS[usize::from(wanted.security_groups.is_empty())], groups);
    }
    with_interfaces(seen, wanted, &plugged)
}

fn with_interfaces(seen: Observation, wanted: &Instance, plugged: &Plugged) -> Result<Observation> {
    let has_subnet = given(&wanted.subnet_id).is_some();
    let has_ports = !wanted.network_interfaces.is_empty();
    let has_others = !plugged.others.is_empty() && (has_subnet || has_ports);
    if has_others || (has_ports && !plugged.is_complete()) {
        let pairs = wanted.nics()?.into_iter().zip(&plugged.entries);
        let present = pairs.filter_map(|(nic, port)| port.as_ref().and(nic.port));
        let ports = Vec::from_iter(present.chain(plugged.others.iter().cloned()));
        return Ok(seen.property("NetworkInterfaces", ports));
    }
    // An empty subnet, in place of one or of none, says that the port is missing.
    Ok(if plugged.is_complete() { seen } else { seen.property("SubnetId", "") })
}
