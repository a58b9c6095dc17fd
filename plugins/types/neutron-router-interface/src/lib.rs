//! `OS::Neutron::RouterInterface`.

use cresset_sdk::prelude::*;
use neutron::extensions::{self, Need};
use neutron::object::{self, given};
use neutron::{PORT, ROUTER, SUBNET, attempt, order};

const NEEDS: &[Need] = &[("", "router")];

/// Joins a router to a subnet.
#[derive(Properties)]
struct RouterInterface {
    /// The name or id of the router. Required.
    #[property(custom = "neutron.router")]
    router: Option<String>,
    /// The name or id of a subnet, whose gateway address the router takes. Give this or `port`.
    #[property(custom = "neutron.subnet")]
    subnet: Option<String>,
    /// The name or id of a port for the router to use. Neutron deletes it with the interface.
    #[property(custom = "neutron.port")]
    port: Option<String>,
    /// An older name for `router`.
    #[property(custom = "neutron.router", hidden = "Use router.")]
    router_id: Option<String>,
    /// An older name for `subnet`.
    #[property(custom = "neutron.subnet", hidden = "Use subnet.")]
    subnet_id: Option<String>,
    /// An older name for `port`.
    #[property(custom = "neutron.port", hidden = "Use port.")]
    port_id: Option<String>,
}

#[resource]
impl Resource for RouterInterface {
    const NAME: &str = "OS::Neutron::RouterInterface";
    const CAPABILITIES: &[Capability] = &[
        ROUTER.look_up(),
        ROUTER.allow("PUT", "/{ref}/add_router_interface"),
        ROUTER.allow("PUT", "/{ref}/remove_router_interface"),
        SUBNET.look_up(),
        PORT.look_up(),
    ];

    fn validate(draft: &mut Draft) -> Result<()> {
        object::require_either_name(draft, "router")?;
        draft.rename("subnet_id", "subnet")?;
        draft.rename("port_id", "port")?;
        extensions::warn(draft, NEEDS);
        draft.exactly_one(&["subnet", "port"])
    }

    fn order(_: &Draft) -> Result<Ordering> {
        let mut ordering = Ordering::new();
        ordering.provide(order::ROUTER_INTERFACE);
        Ok(ordering)
    }

    fn create(&self) -> Result<Outcome> {
        extensions::require(self, NEEDS)?;
        let router = ROUTER.find(given(&self.router).unwrap_or_default())?;
        let (field, target) = match given(&self.subnet) {
            Some(subnet) => ("subnet_id", SUBNET.find(subnet)?),
            None => ("port_id", PORT.find(given(&self.port).unwrap_or_default())?),
        };
        let link = Link { router: &router, field, target: &target };
        // Otherwise a lost refusal would pass someone else's interface for this one.
        if link.exists()? {
            let what = field.trim_end_matches("_id");
            return Err(Error::failed(format!("router {router} has {what} {target} already")));
        }
        let id = link.to_string();
        attempt::make(&*id, || link.request("/add_router_interface").ensure(|| link.exists()))?;
        context::set_physical_id(&id)?;
        Ok(Outcome::new())
    }

    /// A subnet's gateway address, or a port, can serve one router only.
    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let id = context::physical_id().unwrap_or_default();
        let Link { router, target, .. } = Link::parse(&id).unwrap_or_default();
        let uses = [("router", ROUTER, router), ("subnet", SUBNET, target), ("port", PORT, target)];
        let plan = &object::without_respellings::<Self>(plan, &uses)?;
        Ok(match given(&self.subnet) {
            Some(_) => object::plan_exclusive(plan, &["subnet", "port"]),
            // Deleting first would take the port with it.
            None => plan.proposal.clone(),
        })
    }

    fn delete(&self) -> Result<()> {
        let Some(id) = attempt::physical_id()? else { return Ok(()) };
        let link = Link::parse(&id)?;
        if object::is_within_reach(&ROUTER, link.router, given(&self.router))? {
            // Floating IPs that are on their way out keep it busy.
            link.request("/remove_router_interface")
                .retry_conflicts(Duration::from_secs(30))
                .remove()?;
        }
        Ok(())
    }

    fn observe(&self) -> Result<Observation> {
        let exists = Link::parse(&context::require_physical_id()?)?.exists()?;
        Ok(if exists { Observation::present() } else { Observation::gone() })
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        if !Link::parse(&existing.id)?.exists()? {
            return Err(Error::not_found(format!("the interface {} does not exist", existing.id)));
        }
        context::set_physical_id(&existing.id)?;
        Ok(Outcome::new())
    }
}

/// An interface, as its physical id has it: `ROUTER:subnet_id=SUBNET`.
#[derive(Debug, Default, PartialEq)]
struct Link<'a> {
    router: &'a str,
    field: &'a str,
    target: &'a str,
}

impl std::fmt::Display for Link<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}={}", self.router, self.field, self.target)
    }
}

impl<'a> Link<'a> {
    /// Stacks from early releases of Heat have `ROUTER:SUBNET`.
    fn parse(id: &'a str) -> Result<Self> {
        match id.split([':', '=']).collect::<Vec<_>>()[..] {
            [router, target] => Ok(Self { router, field: "subnet_id", target }),
            [router, field @ ("subnet_id" | "port_id"), target] => {
                Ok(Self { router, field, target })
            }
            _ => Err(Error::invalid(format!("{id:?} is not of the form ROUTER:subnet_id=SUBNET"))),
        }
    }

    fn request(&self, action: &'static str) -> Request {
        ROUTER.at(self.router).request(Method::Put, action).json(&json!({self.field: self.target}))
    }

    fn exists(&self) -> Result<bool> {
        let is_it = |port: &Value| match self.field {
            "port_id" => port["id"] == self.target,
            _ => port.items("fixed_ips").iter().any(|ip| ip["subnet_id"] == self.target),
        };
        Ok(object::ports_with("device_id", self.router)?.iter().any(is_it))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_id_are_read() {
        assert_eq!(Link::parse("r:s").unwrap().to_string(), "r:subnet_id=s");
        assert_eq!(Link::parse("r:port_id=p").unwrap().to_string(), "r:port_id=p");
        assert!(Link::parse("r").is_err() && Link::parse("r:name=p").is_err());
    }
}
