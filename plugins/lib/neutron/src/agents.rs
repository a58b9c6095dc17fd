//! Which DHCP or L3 agents serve an object. Only administrators may choose.

use cresset_sdk::cloud::Path;
use cresset_sdk::prelude::*;

use crate::SERVICE;

/// One of Neutron's two schedulers.
pub struct Scheduler {
    /// Below the object: the agents that serve it.
    agents: &'static str,
    /// Below an agent: the objects that it serves.
    served: &'static str,
    id_field: &'static str,
}

/// The DHCP agents of networks.
pub const DHCP: Scheduler =
    Scheduler { agents: "/dhcp-agents", served: "dhcp-networks", id_field: "network_id" };
/// The L3 agents of routers.
pub const L3: Scheduler =
    Scheduler { agents: "/l3-agents", served: "l3-routers", id_field: "router_id" };

impl Scheduler {
    /// Makes these the object's agents, and no others.
    pub fn assign(&self, object: &Handle, wanted: &[String]) -> Result<()> {
        let current = self.serving(object)?;
        // A router that is not highly available can be on one agent only, so removals go first.
        for agent in current.iter().filter(|agent| !wanted.contains(agent)) {
            let request = Request::new(SERVICE, Method::Delete, self.path(agent).join(object.id()));
            let is_removed = || Ok(!self.serving(object)?.contains(agent));
            request
                .retry_conflicts(Duration::ZERO)
                .ensure(is_removed)
                .unless(ErrorKind::NotFound)?;
        }
        for agent in wanted.iter().filter(|agent| !current.contains(agent)) {
            let body = json!({self.id_field: object.id()});
            let is_added = || Ok(self.serving(object)?.contains(agent));
            match Request::new(SERVICE, Method::Post, self.path(agent)).json(&body).ensure(is_added)
            {
                // Neutron's own scheduler may have made the same choice meanwhile.
                Err(error) if error.status() == Some(409) && is_added()? => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// Compares a list of agents, if the template gives one, with those of the resource's object.
    pub fn observe(&self, property: &str, kind: &Kind, drift: &mut Drift) -> Result<()> {
        let wanted = drift.written(property).clone();
        if !wanted.items("").is_empty() {
            drift.compare_with(property, &self.serving(&kind.physical()?)?.into(), &wanted);
        }
        Ok(())
    }

    /// The ids of the object's agents.
    fn serving(&self, object: &Handle) -> Result<Vec<String>> {
        let answer = object.request(Method::Get, self.agents).call()?;
        Ok(answer.items("agents").iter().map(|agent| agent.text("id").to_owned()).collect())
    }

    fn path(&self, agent: &str) -> Path {
        path!("/agents/{}/{}", agent, self.served)
    }
}
