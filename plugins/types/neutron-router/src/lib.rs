//! `OS::Neutron::Router`.

mod gateway;

use cresset_sdk::prelude::*;
use neutron::agents::L3;
use neutron::extensions::{self, Need};
use neutron::gateway::FIELD as GATEWAY;
use neutron::{Changes, Fields, NETWORK, ROUTER, SERVICE, SUBNET, delegation, object, order};

use crate::gateway::Gateway;

const NEEDS: &[Need] = &[
    ("", "router"),
    ("distributed", "dvr"),
    ("ha", "l3-ha"),
    ("l3_agent_ids", "l3_agent_scheduler"),
    ("availability_zone_hints", "router_availability_zone"),
];

/// A router between subnets, perhaps with a way out to an external network.
#[derive(Properties)]
struct Router {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed)]
    name: Option<String>,
    /// Whether it passes traffic.
    #[property(default = true, update_allowed)]
    admin_state_up: bool,
    /// Its way out.
    #[property(update_allowed)]
    external_gateway_info: Option<Gateway>,
    /// Whether it runs on every compute host. Usually for administrators only.
    distributed: Option<bool>,
    /// Whether it has standbys. Usually for administrators only.
    ha: Option<bool>,
    /// The ids of the L3 agents that run it: one, unless it is `ha`. For administrators only.
    #[property(update_allowed)]
    l3_agent_ids: Vec<String>,
    /// An older way to give one agent.
    #[property(update_allowed, hidden = "Use l3_agent_ids.")]
    l3_agent_id: Option<String>,
    /// The availability zones that may host it. Neutron cannot change them afterwards.
    #[property(type = "list", update_allowed)]
    availability_zone_hints: Vec<String>,
    /// The id of the project that is to own it. For administrators only.
    tenant_id: Option<String>,
    /// Its tags.
    #[property(update_allowed)]
    tags: Vec<String>,
    /// Further fields for Neutron, sent as they are.
    #[property(default = {}, update_allowed)]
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

#[resource]
impl Resource for Router {
    const NAME: &str = "OS::Neutron::Router";
    const CAPABILITIES: &[Capability] = &[
        ROUTER.manage(),
        ROUTER.look_up(),
        ROUTER.allow("POST", "").privileges(&["other_projects"]),
        ROUTER.allow("PUT", "/{own:router}"),
        ROUTER.allow("PUT", "/{own:router}/tags"),
        ROUTER.allow("GET", "/{own:router|ref}/l3-agents"),
        Capability::route(SERVICE, "POST", "/agents/{ref}/l3-routers"),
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
        extensions::warn(draft, NEEDS);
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

    fn create(&self) -> Result<Outcome> {
        extensions::require(self, NEEDS)?;
        let mut fields = Fields::of(self);
        fields.omit_empty(&["tenant_id", "availability_zone_hints"]);
        fields.omit(&["l3_agent_id", "l3_agent_ids"]);
        if let Some(gateway) = &self.external_gateway_info {
            fields.set(GATEWAY, gateway.fields()?);
        }
        delegation::watch("")?;
        let (router, body) = object::create_named(&ROUTER, fields)?;
        if !self.l3_agent_ids.is_empty() {
            L3.assign(&router, &self.l3_agent_ids)?;
        }
        Ok(outcome(&body))
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut changes = Changes::of::<Self>(plan);
        changes.strike_owner();
        for name in ["distributed", "ha"] {
            if changes.has(name) {
                // Only administrators see these, and leaving one out asks for no more than it is off.
                let live = object::show(&ROUTER)?[name] == true;
                changes.strike_if(name, |new| (new == true) == live);
            }
        }
        changes.strike_names_in(GATEWAY, "/network", &NETWORK)?;
        let why = "Neutron cannot change a router's availability zone hints";
        Ok(changes.refuse(changes.verdict::<Self>(), &["availability_zone_hints"], why))
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        Ok(neutron::effects::<Self>(plan, &[("admin_state_up", &["status"])]))
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        if held { gateway::held_claims(draft) } else { gateway::wanted_claims(draft) }
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        extensions::require(self, NEEDS)?;
        let (router, mut fields) = (ROUTER.physical()?, Fields::changed(old, self)?);
        fields.omit(&["l3_agent_id", "distributed", "ha", "tenant_id"]);
        if fields.take("l3_agent_ids").is_some() {
            L3.assign(&router, &self.l3_agent_ids)?;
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
        Ok(outcome(&object::update(&ROUTER, fields)?))
    }

    fn prepare_replace(&self) -> Result<()> {
        neutron::gateway::clear(&context::require_physical_id()?)
    }

    fn undo_replace(&self) -> Result<()> {
        let router = context::require_physical_id()?;
        self.external_gateway_info.as_ref().map_or(Ok(()), |gateway| gateway.set(&router, None))
    }

    fn delete(&self) -> Result<()> {
        object::delete_unless_in_use(&ROUTER, |it| object::ports_with("device_id", it.id()))
    }

    fn observe(&self) -> Result<Observation> {
        neutron::observe(&ROUTER, self, |drift| {
            drift.name()?;
            drift.given(&["admin_state_up"]);
            drift.lists(&["tags"]);
            drift.value_specs(&["description", "routes"])?;
            drift.agents("l3_agent_ids", &L3, &ROUTER)?;
            gateway::observe(self.external_gateway_info.as_ref(), drift)
        })
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        Ok(RouterAttributes::pick(&object::show(&ROUTER)?, name))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let body = object::import(&ROUTER, existing, self)?;
        let is_own = self.external_gateway_info.is_some();
        delegation::watch(if is_own { "" } else { body[GATEWAY].text("network_id") })?;
        Ok(outcome(&body))
    }
}

fn outcome(body: &Value) -> Outcome {
    Outcome::new().pick::<RouterAttributes>(body)
}
