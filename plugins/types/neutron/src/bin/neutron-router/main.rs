//! `OS::Neutron::Router`.

#![cfg_attr(not(test), no_main)]

mod gateway;

use cresset_sdk::prelude::*;
use neutron::agents::L3;
use neutron::gateway::FIELD as GATEWAY;
use neutron::{NETWORK, ROUTER, SERVICE, SUBNET, blockers, delegation, order};
use neutron_types::routes::Route;

use crate::gateway::Gateway;

/// A router between subnets, perhaps with a way out to an external network.
#[derive(Properties)]
struct Router {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// Whether it passes traffic.
    #[property(default = true, update_allowed)]
    admin_state_up: bool,
    /// Its way out.
    #[property(update_allowed, unwatched)]
    external_gateway_info: Option<Gateway>,
    /// Whether it runs on every compute host. Usually for administrators only.
    #[property(needs = "dvr")]
    distributed: Option<bool>,
    /// Whether it has standbys. Usually for administrators only.
    #[property(needs = "l3-ha")]
    ha: Option<bool>,
    /// The ids of the L3 agents that run it: one, unless it is `ha`. For administrators only.
    #[property(update_allowed, local, needs = "l3_agent_scheduler")]
    l3_agent_ids: Vec<String>,
    /// An older way to give one agent.
    #[property(update_allowed, hidden = "Use l3_agent_ids.", local)]
    l3_agent_id: Option<String>,
    /// The availability zones that may host it. Neutron cannot change them afterwards.
    #[property(type = "list", update_allowed, needs = "router_availability_zone")]
    #[property(fixed = "Neutron cannot change a router's availability zone hints")]
    availability_zone_hints: Vec<String>,
    /// The id of the project that is to own it. For administrators only.
    #[property(owner)]
    tenant_id: Option<String>,
    /// Its tags.
    #[property(update_allowed)]
    tags: Vec<String>,
    /// Further fields for Neutron, sent as they are.
    #[property(default = {}, update_allowed, extra)]
    value_specs: Object,
}

#[derive(Attributes)]
struct RouterAttributes {
    /// Its name.
    name: String,
    /// Whether it passes traffic.
    admin_state_up: bool,
    /// The id of the project that owns it.
    tenant_id: String,
    /// Its status.
    #[attribute(live)]
    status: String,
    /// Its gateway, as `network_id`, `enable_snat` and `external_fixed_ips`.
    #[attribute(live)]
    external_gateway_info: Object,
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

impl Router {
    fn own_routes(&self) -> &[Value] {
        self.value_specs.get("routes").map_or(&[], |routes| routes.items(""))
    }
}

#[resource]
impl Rest for Router {
    const NAME: &str = "OS::Neutron::Router";
    const KIND: Kind = ROUTER;
    const CAPABILITIES: &[Capability] = &[
        ROUTER.allow("GET", "/{own:router|ref}/l3-agents"),
        Capability::route(SERVICE, "POST", "/agents/{ref}/l3-routers").undone_by_delete(),
        Capability::route(SERVICE, "DELETE", "/agents/*/l3-routers/{own:router}"),
        NETWORK.look_up(),
        SUBNET.look_up(),
        neutron::claims::RIGHTS,
    ];
    type Attributes = RouterAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        draft.at_most_one(&["l3_agent_id", "l3_agent_ids"])?;
        if let Some(agent) = draft.known::<String>("l3_agent_id")?.filter(|id| !id.is_empty()) {
            draft.set("l3_agent_ids", json!([agent]));
            draft.set("l3_agent_id", Value::Null);
        }
        if draft.get("distributed") == true {
            draft.at_most_one(&["distributed", "l3_agent_ids"])?;
            if draft.get("ha") == true {
                return Err(Error::invalid("a router cannot be both \"distributed\" and \"ha\""));
            }
        }
        if draft.is_known("ha") && draft.get("ha") != true && draft.items("l3_agent_ids").len() > 1
        {
            return Err(Error::invalid("l3_agent_ids: only an \"ha\" router can have several"));
        }
        Ok(())
    }

    fn order(draft: &Draft) -> Result<Ordering> {
        let mut ordering = Ordering::new();
        if draft.is_given(GATEWAY) {
            ordering.provide(order::ROUTER_GATEWAY);
            order::follow_subnets(&mut ordering, draft, &["/external_gateway_info/network"]);
        }
        Ok(ordering)
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        if let Some(gateway) = &self.external_gateway_info {
            fields.set(GATEWAY, gateway.fields()?);
        }
        delegation::watch("")
    }

    fn created(&self, router: &Handle) -> Result<()> {
        if self.l3_agent_ids.is_empty() { Ok(()) } else { L3.assign(router, &self.l3_agent_ids) }
    }

    fn planning(&self, changes: &mut Changes) -> Result<()> {
        for name in ["distributed", "ha"] {
            if changes.has(name) {
                // Only administrators see these, and leaving one out asks for no more than it is off.
                let live = rest::object::show(&ROUTER)?[name] == true;
                changes.strike_if(name, |new| (new == true) == live);
            }
        }
        changes.strike_names_in(GATEWAY, "/network", &NETWORK)
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        if held { gateway::held_claims(draft) } else { gateway::wanted_claims(draft) }
    }

    fn updating(&self, old: &Self, fields: &mut Fields) -> Result<()> {
        let router = ROUTER.physical()?;
        if fields.take("l3_agent_ids").is_some() {
            L3.assign(&router, &self.l3_agent_ids)?;
        }
        if let Some(routes) = fields.get("routes").and_then(Value::as_array) {
            let mut theirs = Route::of_others(&router.read()?);
            theirs.retain(|it| !routes.contains(it));
            fields.send("routes", [routes.clone(), theirs].concat());
        }
        let (changed, yielded) = (fields.take(GATEWAY).is_some(), claims::yielded());
        match &self.external_gateway_info {
            Some(gateway) if changed || !yielded.is_empty() => {
                gateway.set(router.id(), old.external_gateway_info.as_ref())?;
            }
            None if changed && !yielded.contains(&neutron::gateway::key(router.id())) => {
                neutron::gateway::clear(router.id())?;
            }
            _ => {}
        }
        Ok(())
    }

    fn prepare_replace(&self) -> Result<()> {
        neutron::gateway::clear(&context::require_physical_id()?)
    }

    fn undo_replace(&self) -> Result<()> {
        let router = context::require_physical_id()?;
        self.external_gateway_info.as_ref().map_or(Ok(()), |gateway| gateway.set(&router, None))
    }

    fn delete(&self) -> Result<()> {
        blockers::delete_unless_in_use(&ROUTER, |it| blockers::ports_with("device_id", it.id()))
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        let (mut routes, theirs) =
            (drift.body.items("routes").to_vec(), Route::of_others(&drift.body));
        routes.retain(|it| !theirs.contains(it) || self.own_routes().contains(it));
        if drift.body["routes"].is_array() {
            drift.body["routes"] = routes.into();
        }
        drift.extra_fields(&["description", "routes"])?;
        L3.observe("l3_agent_ids", &ROUTER, drift)?;
        gateway::observe(self.external_gateway_info.as_ref(), drift)
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let outcome = rest::import(self, existing)?;
        let live = neutron::gateway::live(&context::require_physical_id()?)?;
        let is_own = self.external_gateway_info.is_some();
        delegation::watch(if is_own { "" } else { live.text("network_id") }).map(|()| outcome)
    }
}
