//! `OS::Neutron::Router`.

use cresset_sdk::prelude::*;
use neutron::agents::L3;
use neutron::extensions::{self, Need};
use neutron::{Drift, Fields, NETWORK, PORT, ROUTER, SERVICE, SUBNET, object, order, ports};

const GATEWAY: &str = "external_gateway_info";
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

/// A router's connection to an external network.
#[derive(Properties)]
#[property(update_allowed)]
struct Gateway {
    /// The name or id of the network.
    network: String,
    /// Whether outgoing packets get the router's address. Usually for administrators only.
    enable_snat: Option<bool>,
    /// The router's addresses there. Usually for administrators only.
    external_fixed_ips: Vec<FixedIp>,
}

/// One address.
#[derive(Properties)]
struct FixedIp {
    /// The name or id of the subnet to take it from.
    #[property(custom = "neutron.subnet")]
    subnet: Option<String>,
    /// The address. Default: one that Neutron picks.
    #[property(custom = "ip_addr")]
    ip_address: Option<String>,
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
        PORT.allow_list(),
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
        self.translate(&mut fields)?;
        let (router, body) = object::create_named(&ROUTER, fields)?;
        if !self.l3_agent_ids.is_empty() {
            L3.assign(&router, &self.l3_agent_ids)?;
        }
        Ok(outcome(&body))
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let verdict = object::plan::<Self>(&ROUTER, plan)?;
        let why = "Neutron cannot change a router's availability zone hints";
        Ok(object::refuse_in_place(verdict, plan, &["availability_zone_hints"], why))
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        extensions::require(self, NEEDS)?;
        let mut fields = Fields::changed(old, self)?;
        if fields.get("l3_agent_ids").is_some() {
            L3.assign(&ROUTER.physical()?, &self.l3_agent_ids)?;
        }
        fields.when_removed(GATEWAY, json!({}));
        self.translate(&mut fields)?;
        Ok(outcome(&object::update(&ROUTER, fields)?))
    }

    fn delete(&self) -> Result<()> {
        object::delete_unless_in_use(&ROUTER, |it| object::ports_with("device_id", it.id()))
    }

    fn observe(&self) -> Result<Observation> {
        neutron::observe(&ROUTER, self, |drift| {
            drift.given(&["name", "admin_state_up"]);
            drift.lists(&["tags"]);
            drift.value_specs();
            drift.agents("l3_agent_ids", &L3, &ROUTER)?;
            // Without a gateway of its own, it may have one from a resource for that.
            self.external_gateway_info.as_ref().map_or(Ok(()), |gateway| gateway.observe(drift))
        })
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        Ok(RouterAttributes::pick(&object::show(&ROUTER)?, name))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        Ok(outcome(&ROUTER.import(existing)?.1))
    }
}

impl Router {
    fn translate(&self, fields: &mut Fields) -> Result<()> {
        fields.take("l3_agent_id");
        fields.take("l3_agent_ids");
        if let Some(gateway) = &self.external_gateway_info
            && fields.get(GATEWAY).is_some()
        {
            fields.set(GATEWAY, gateway.fields()?);
        }
        Ok(())
    }
}

impl Gateway {
    fn fields(&self) -> Result<Value> {
        let mut fields = Fields::of(self);
        fields.resolve("network", &NETWORK, "network_id")?;
        let addresses = ports::fixed_ips(self.external_fixed_ips.to_value().items(""))?;
        fields.set("external_fixed_ips", addresses);
        fields.omit_empty(&["external_fixed_ips"]);
        Ok(fields.into())
    }

    fn observe(&self, drift: &mut Drift) -> Result<()> {
        let live = drift.body[GATEWAY].clone();
        let wanted = self.fields().unless(ErrorKind::NotFound)?;
        if live.text("network_id").is_empty() {
            drift.report(GATEWAY, Value::Null);
        } else if !wanted.is_some_and(|wanted| neutron::satisfies(&live, &wanted)) {
            let written = json!({
                "network": live["network_id"],
                "enable_snat": live["enable_snat"],
                "external_fixed_ips": ports::written_fixed_ips(live.items("external_fixed_ips")),
            });
            drift.report(GATEWAY, written);
        }
        Ok(())
    }
}

fn outcome(body: &Value) -> Outcome {
    Outcome::new().pick::<RouterAttributes>(body)
}
