//! `OS::Octavia::Listener`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use octavia_types::{LISTENER, LOAD_BALANCER, POOL, Protocol};

/// A port on which a load balancer takes connections.
#[derive(Properties)]
struct Listener {
    /// The name or id of the load balancer.
    #[property(refers = LOAD_BALANCER, field = "loadbalancer_id")]
    loadbalancer: String,
    /// What clients speak.
    protocol: Protocol,
    /// The port.
    #[property(range(min = 1, max = 65535))]
    protocol_port: u32,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// What it is for.
    #[property(default = "", update_allowed)]
    description: String,
    /// Whether it passes traffic.
    #[property(default = true, update_allowed)]
    admin_state_up: bool,
    /// The name or id of the pool that gets its traffic. A pool can also name its listener.
    #[property(refers = POOL, field = "default_pool_id", update_allowed, unwatched)]
    default_pool: Option<String>,
    /// The most connections at once. With -1 there is no limit.
    #[property(default = -1, range(min = -1), update_allowed)]
    connection_limit: i64,
    /// The ranges that may connect. Default: any.
    #[property(items(custom = "net_cidr"), default = [], update_allowed)]
    allowed_cidrs: Vec<String>,
    /// The URL of the secret with its certificate. `TERMINATED_HTTPS` needs it.
    #[property(update_allowed)]
    default_tls_container_ref: Option<String>,
    /// The URLs of further certificates, which are chosen by the host name.
    #[property(type = "list", update_allowed)]
    sni_container_refs: Vec<String>,
    /// The id of the project that owns the load balancer.
    #[property(owner, field = "project_id")]
    tenant_id: Option<String>,
}

#[derive(Attributes)]
struct ListenerAttributes {
    /// Its load balancer, as a list of one map with an `id`.
    loadbalancers: Vec<Value>,
    /// The id of the pool that gets its traffic.
    #[attribute(live)]
    default_pool_id: String,
    /// All that Octavia says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Listener {
    const NAME: &str = "OS::Octavia::Listener";
    const KIND: Kind = LISTENER;
    type Attributes = ListenerAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        if draft.get("protocol") == "TERMINATED_HTTPS"
            && !draft.is_given("default_tls_container_ref")
        {
            return Err(Error::invalid("TERMINATED_HTTPS needs \"default_tls_container_ref\""));
        }
        Ok(())
    }

    fn planning(&self, changes: &mut Changes) -> Result<()> {
        changes.strike_name(
            "loadbalancer",
            &LOAD_BALANCER,
            context::attributes().text("/loadbalancers/0/id"),
        )
    }

    /// All the protocols over TCP need the same port.
    fn claims(draft: &Draft, _: bool) -> Result<Vec<Claim>> {
        let balancer = rest::references::at(&LOAD_BALANCER, draft, "loadbalancer")?;
        let is_udp = draft.get("protocol") == "UDP";
        let claim = |(id, port): (String, u32)| {
            Claim::new(format!("octavia:port:{id}:{port}:{is_udp}"), "").on(&id).whole().fixed()
        };
        Ok(Vec::from_iter(balancer.zip(draft.known("protocol_port")?).map(claim)))
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        match self.default_pool.as_deref() {
            None | Some("") => Ok(()),
            Some(_) => drift.reference("default_pool", &POOL, "default_pool_id"),
        }
    }
}
