//! `OS::Heat::SoftwareDeploymentGroup`.

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::Child;
use group::{Batches, Definition, Members, Named};
use software::deployment::Options;

const MEMBER: &str = "OS::Heat::SoftwareDeployment";

/// Deploys one config to several servers.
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
}

#[derive(Properties)]
struct Policy {
    /// Updates the deployments a few at a time.
    rolling_update: Option<Batches>,
    /// Creates the deployments a few at a time.
    batch_create: Option<Batches>,
}

#[derive(Attributes)]
struct GroupAttributes {
    /// What the config wrote to standard output on each server.
    #[attribute(live)]
    deploy_stdouts: Object,
    /// What it wrote to standard error on each server.
    #[attribute(live)]
    deploy_stderrs: Object,
    /// Its exit status on each server.
    #[attribute(live)]
    deploy_status_codes: Object,
}

/// The deployment to one server, of a group with these properties.
fn define(properties: &Value, name: &str) -> Definition {
    let shared = properties.as_object().into_iter().flatten().filter(|it| it.0 != "servers");
    let mut member: Object = shared.map(|(key, value)| (key.clone(), value.clone())).collect();
    let server = properties.at("servers").get(name).cloned();
    member.insert("server".to_owned(), server.unwrap_or_default());
    Definition::new(&json!({"type": MEMBER, "properties": Value::Object(member).without_nulls()}))
}

impl DeploymentGroup {
    fn names(&self, count: usize) -> Vec<String> {
        self.servers.keys().take(count).cloned().collect()
    }

    fn apply(&self, batches: Option<Batches>) -> Result<Outcome> {
        let properties = self.to_value();
        let group = Named {
            size: self.servers.len(),
            names: &|count| self.names(count),
            define: &|name| define(&properties, name),
        };
        match batches.filter(|_| context::operation() != "ADOPT") {
            Some(batches) => {
                let mut members = Members::read()?;
                members.0.retain(|slot| self.servers.contains_key(&slot.name));
                group.roll(members, &batches.into())?;
            }
            None => group.members().apply()?,
        }
        Ok(Outcome::new())
    }
}

#[resource]
impl Resource for DeploymentGroup {
    const NAME: &str = "OS::Heat::SoftwareDeploymentGroup";
    const ALIASES: &[&str] = &["OS::Heat::SoftwareDeployments"];
    const CAPABILITIES: &[Capability] = &[Capability::STACKS, Capability::child_type(MEMBER)];
    const OPEN_ATTRIBUTES: bool = true;
    type Attributes = GroupAttributes;
    type UpdatePolicy = Policy;

    fn expand(draft: &Draft) -> Result<Option<Child>> {
        let Some(servers) = draft.get("servers").as_object() else { return Ok(None) };
        let shared = draft.unknown().iter().filter(|pointer| !pointer.starts_with("/servers/"));
        let shared: Vec<String> = shared.map(|pointer| format!("/properties{pointer}")).collect();
        let unknown = |name: &str| {
            let server = servers
                .get(name)
                .is_some_and(Value::is_null)
                .then(|| "/properties/server".to_owned());
            shared.iter().cloned().chain(server).collect()
        };
        let members = Members::of(servers.keys().cloned(), &|name| define(draft.get(""), name));
        Ok(Some(members.expanded(&unknown)))
    }

    fn create(&self) -> Result<Outcome> {
        self.apply(context::update_policy::<Policy>()?.batch_create)
    }

    fn update(&self, _old: &Self) -> Result<Outcome> {
        self.apply(context::update_policy::<Policy>()?.rolling_update)
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        let of_one = match name {
            "deploy_stdouts" | "deploy_stderrs" | "deploy_status_codes" => {
                name.trim_end_matches('s')
            }
            output => output,
        };
        let names = self.names(usize::MAX);
        let values = stacks::attributes(&names, &[of_one.into()])?;
        Ok(Value::Object(names.into_iter().zip(values).collect()))
    }

    fn delete(&self) -> Result<()> {
        stacks::delete()
    }
}
