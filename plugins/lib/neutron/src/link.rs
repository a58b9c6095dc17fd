//! A router's interface: its port on a subnet.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;

use crate::range::Range;
use crate::{PORT, ROUTER, SUBNET, blockers, gateway};

/// What a router is joined to.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum End {
    /// A subnet, whose gateway address the router takes.
    Subnet,
    /// A port that exists already.
    Port,
}

impl End {
    /// The word for it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Subnet => "subnet",
            Self::Port => "port",
        }
    }
}

/// An interface, as its physical id has it: `ROUTER:subnet_id=SUBNET`.
#[derive(Debug, PartialEq)]
pub struct Link {
    /// The router's id.
    pub router: String,
    /// What it is joined to.
    pub end: End,
    /// The id of that.
    pub target: String,
}

impl std::fmt::Display for Link {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}_id={}", self.router, self.end.noun(), self.target)
    }
}

impl Link {
    /// Stacks from early releases of Heat have `ROUTER:SUBNET`.
    pub fn parse(id: &str) -> Result<Self> {
        let (router, end, target) = match id.split([':', '=']).collect::<Vec<_>>()[..] {
            [router, target] | [router, "subnet_id", target] => (router, End::Subnet, target),
            [router, "port_id", target] => (router, End::Port, target),
            _ => {
                return Err(Error::invalid(format!(
                    "{id:?} is not of the form ROUTER:subnet_id=SUBNET"
                )));
            }
        };
        Ok(Self { router: router.to_owned(), end, target: target.to_owned() })
    }

    fn request(&self, action: &'static str) -> Request {
        let body = json!({format!("{}_id", self.end.noun()): self.target});
        ROUTER.at(&self.router).request(Method::Put, action).json(&body)
    }

    /// Joins the two.
    pub fn add(&self) -> Result<()> {
        self.request("/add_router_interface").ensure(|| self.exists())
    }

    /// Parts the two.
    pub fn remove(&self) -> Result<()> {
        waiting::remove(self.request("/remove_router_interface"), gateway::PATIENCE)
    }

    /// Whether the two are joined.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.ports()?.iter().any(|port| self.is_through(port)))
    }

    /// The router's ports, but for that of its gateway.
    fn ports(&self) -> Result<Vec<Value>> {
        blockers::ports_with("device_id", &self.router)
    }

    fn is_through(&self, port: &Value) -> bool {
        match self.end {
            End::Port => port["id"] == self.target,
            End::Subnet => port.items("fixed_ips").iter().any(|ip| ip["subnet_id"] == self.target),
        }
    }

    /// The bodies of the subnets that it joins the router to.
    fn subnets(&self) -> Result<Vec<Value>> {
        match self.end {
            End::Subnet => Ok(vec![references::listed(&SUBNET, &self.target)?]),
            End::Port => subnets_of(&references::listed(&PORT, &self.target)?),
        }
    }

    /// A router cannot be on two ranges that overlap, even in different networks.
    fn range_claim(&self, subnet: &Value) -> Option<Claim> {
        let key = format!("neutron:router-range:{}:{}*", self.router, range_of(subnet)?.bits());
        Some(self.placed(Claim::new(key, &*self.target).whole(), subnet))
    }

    fn placed(&self, claim: Claim, subnet: &Value) -> Claim {
        let claim = claim.on(&self.router).on(subnet.text("id"));
        if self.end == End::Port { claim.on(&self.target) } else { claim }
    }

    /// The claims that it holds.
    pub fn held_claims(&self) -> Result<Vec<Claim>> {
        let Some(port) = self.ports()?.into_iter().find(|port| self.is_through(port)) else {
            return Ok(Vec::new());
        };
        let mut claims =
            Vec::from_iter(self.subnets()?.iter().filter_map(|it| self.range_claim(it)));
        for ip in port.items("fixed_ips").iter().filter(|ip| ip["subnet_id"] == self.target) {
            let (network, address) = (port.text("network_id"), ip.text("ip_address"));
            claims.push(crate::claims::address(network, address, &self.router).on(&self.target));
        }
        Ok(claims)
    }

    /// The claims that it needs, after those that get floating IPs off the interfaces in its way.
    pub fn wanted_claims(&self) -> Result<Vec<Claim>> {
        let (subnets, mut claims) = (self.subnets()?, Vec::new());
        let overlaps =
            |other: &Range| subnets.iter().filter_map(range_of).any(|it| it.overlaps(other));
        // One that is replaced for its health is taken off first, like any other in the way.
        let is_renewed = context::health() != Health::Sound;
        for port in self.ports()?.iter().filter(|port| is_renewed || !self.is_through(port)) {
            for range in subnets_of(port)?.iter().filter_map(range_of).filter(overlaps) {
                claims.extend(crate::claims::unrouted(&self.router, Some(range))?);
            }
        }
        for subnet in &subnets {
            if let (End::Subnet, Some(address)) = (self.end, subnet["gateway_ip"].as_str()) {
                let network = subnet.text("network_id");
                claims.extend(crate::claims::wanted_address(network, address, &self.router)?);
            }
            claims.extend(self.range_claim(subnet));
        }
        Ok(claims)
    }
}

fn subnets_of(port: &Value) -> Result<Vec<Value>> {
    port.items("fixed_ips")
        .iter()
        .map(|ip| references::listed(&SUBNET, ip.text("subnet_id")))
        .collect()
}

fn range_of(subnet: &Value) -> Option<Range> {
    Range::parse(subnet.text("cidr"))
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
