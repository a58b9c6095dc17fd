//! A group of deployments of one config, each to a server in the property `servers`. The
//! group's other properties are those of each member, which has the type `member_type`.

use std::collections::{BTreeMap, BTreeSet};

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::Child;
use group::{Batches, Definition, Members, Transition, Turns};

/// A group's `update_policy`.
#[derive(Properties)]
pub struct Policy {
    /// Updates the deployments a few at a time.
    rolling_update: Option<Batches>,
    /// Creates the deployments a few at a time.
    batch_create: Option<Batches>,
}

/// The attributes that every group has.
#[derive(Attributes)]
pub struct GroupAttributes {
    /// What the config wrote to standard output on each server.
    #[attribute(live)]
    pub deploy_stdouts: Object,
    /// What it wrote to standard error on each server.
    #[attribute(live)]
    pub deploy_stderrs: Object,
    /// Its exit status on each server.
    #[attribute(live)]
    pub deploy_status_codes: Object,
}

/// The member for the server with this key.
fn define(member_type: &str, draft: &Draft, name: &str) -> Definition {
    let shared = draft.get("").as_object().into_iter().flatten().filter(|it| it.0 != "servers");
    let mut member: Object = shared.map(|(key, value)| (key.clone(), value.clone())).collect();
    let server = draft.get("servers").get(name).cloned();
    member.insert("server".to_owned(), server.unwrap_or_default());

    let own = format!("/servers/{}", name.replace('~', "~0").replace('/', "~1"));
    let in_member = |pointer: &String| match pointer.starts_with("/servers/") {
        true => (*pointer == own).then(|| "/properties/server".to_owned()),
        false => Some(format!("/properties{pointer}")),
    };
    let unknown: Vec<_> = draft.unknown().iter().filter_map(in_member).collect();
    let entry = json!({"type": member_type, "properties": Value::Object(member).without_nulls()});
    Definition::new(entry, &unknown)
}

fn names(servers: &Value) -> Vec<String> {
    servers.as_object().into_iter().flat_map(Object::keys).cloned().collect()
}

/// Private data: the names of the members whose keys are secret, since a name shows in events.
const ALIASES: &str = "aliases";

/// The aliases so far, and one for each secret key that is new.
fn aliases(draft: &Draft) -> Result<Object> {
    let (mut aliases, servers): (Object, _) = (context::data(ALIASES)?, draft.get("servers"));
    if !context::fact("sensitive").items("").iter().any(|it| it == "" || it == "/servers") {
        return Ok(aliases);
    }
    let named = BTreeSet::from_iter(Members::read()?.listed.into_iter().map(|slot| slot.name));
    let spare = (aliases.len()..).map(|number| format!("hidden-{number}"));
    let taken = BTreeSet::from_iter(aliases.values().map(|it| it.text("").to_owned()));
    let spare = spare.filter(|name| servers.get(name).is_none() && !taken.contains(name));
    let mut new = names(servers);
    new.retain(|key| !aliases.contains_key(key) && !named.contains(key));
    aliases.extend(new.into_iter().zip(spare.map(Value::from)));
    Ok(aliases)
}

fn member_names(servers: &Value, aliases: &Object) -> Vec<String> {
    let name = |key: String| aliases.get(&key).and_then(Value::as_str).map_or(key, str::to_owned);
    names(servers).into_iter().map(name).collect()
}

fn at_once<'a>(member_type: &'a str, draft: &'a Draft) -> Result<Transition<'a>> {
    let members = member_names(draft.get("servers"), &aliases(draft)?);
    let keys = BTreeMap::from_iter(members.iter().cloned().zip(names(draft.get("servers"))));
    Ok(Transition::to(members, move |name| {
        define(member_type, draft, keys.get(name).map_or(name, String::as_str))
    }))
}

/// The way that an update takes. In a rolling update the last servers go first.
fn transition<'a>(member_type: &'a str, draft: &'a Draft) -> Result<Transition<'a>> {
    let transition = at_once(member_type, draft)?;
    let Some(batches) = context::update_policy::<Policy>()?.rolling_update else {
        return Ok(transition);
    };
    let members = Members::read()?;
    let mut outdated = transition.outdated(&members)?;
    outdated.reverse();
    let turns = Turns { outdated, spare_names: &mut std::iter::empty(), deferred: BTreeSet::new() };
    Ok(transition.rolling(&batches.into(), &members, turns))
}

/// The properties, once the aliases that they need are stored.
fn with_aliases(group: &impl Property) -> Result<Draft> {
    let draft = Draft::new(group.to_value(), &[]);
    let aliases = aliases(&draft)?;
    if !aliases.is_empty() {
        context::set_data(ALIASES, aliases)?;
    }
    Ok(draft)
}

/// The child stack, if the servers' names are known.
pub fn expand(member_type: &str, draft: &Draft) -> Result<Option<Child>> {
    if !draft.get("servers").is_object() {
        return Ok(None);
    }
    Ok(Some(transition(member_type, draft)?.expanded()))
}

/// With the same names, the members answer for the attributes.
pub fn effects(plan: &Plan) -> Result<Effects> {
    let servers = plan.new.get("servers");
    let is_same = servers.is_object() && names(plan.old.at("servers")) == names(servers);
    Ok(if is_same { Effects::contained() } else { Effects::unknown() })
}

/// Makes the members.
pub fn create(member_type: &str, group: &impl Property) -> Result<Outcome> {
    let draft = with_aliases(group)?;
    // An adoption takes over all the members at once.
    match context::update_policy::<Policy>()?.batch_create {
        Some(batches) if context::operation() != "ADOPT" => {
            at_once(member_type, &draft)?.in_batches(&batches.into()).apply()?;
        }
        _ => at_once(member_type, &draft)?.apply()?,
    }
    Ok(Outcome::new())
}

/// Changes them.
pub fn update(member_type: &str, group: &impl Property) -> Result<Outcome> {
    transition(member_type, &with_aliases(group)?)?.apply()?;
    Ok(Outcome::new())
}

/// One output of each deployment, by its server's name.
pub fn attribute(servers: &Object, name: &str) -> Result<Value> {
    let of_one = match name {
        "deploy_stdouts" | "deploy_stderrs" | "deploy_status_codes" => name.trim_end_matches('s'),
        output => output,
    };
    let members = member_names(&servers.to_value(), &context::data(ALIASES)?);
    let values = stacks::attributes(&members, &[of_one.into()])?;
    Ok(Value::Object(servers.keys().cloned().zip(values).collect()))
}
