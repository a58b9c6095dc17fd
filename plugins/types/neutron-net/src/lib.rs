//! `OS::Neutron::Net`.

use cresset_sdk::prelude::*;
use neutron::agents::DHCP;
use neutron::extensions::{self, Need};
use neutron::{Changes, Fields, NETWORK, PORT, QOS_POLICY, SEGMENT, SERVICE, object};

const NEEDS: &[Need] = &[
    ("dns_domain", "dns-integration"),
    ("qos_policy", "qos"),
    ("dhcp_agent_ids", "dhcp_agent_scheduler"),
    ("availability_zone_hints", "network_availability_zone"),
];

/// What `value_specs` may not hold.
const PROPERTIES: &[&str] = &[
    "name",
    "admin_state_up",
    "shared",
    "tenant_id",
    "dhcp_agent_ids",
    "port_security_enabled",
    "qos_policy",
    "dns_domain",
    "availability_zone_hints",
    "tags",
];

/// A virtual layer 2 network.
#[derive(Properties)]
struct Net {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed)]
    name: Option<String>,
    /// Whether it passes traffic.
    #[property(default = true, update_allowed)]
    admin_state_up: bool,
    /// Whether every project may use it. Usually for administrators only.
    #[property(default = false, update_allowed)]
    shared: bool,
    /// The id of the project that is to own it. For administrators only.
    tenant_id: Option<String>,
    /// The ids of the DHCP agents that serve it. For administrators only.
    #[property(type = "list", update_allowed)]
    dhcp_agent_ids: Vec<String>,
    /// The default for port security on its ports.
    #[property(update_allowed)]
    port_security_enabled: Option<bool>,
    /// The name or id of a QoS policy.
    #[property(custom = "neutron.qos_policy", update_allowed)]
    qos_policy: Option<String>,
    /// The DNS zone of its ports, with a dot at the end.
    #[property(custom = "dns_domain", update_allowed)]
    dns_domain: Option<String>,
    /// The availability zones that may host its DHCP service.
    #[property(type = "list")]
    availability_zone_hints: Vec<String>,
    /// Its tags.
    #[property(update_allowed)]
    tags: Vec<String>,
    /// Further fields for Neutron, such as `mtu`, sent as they are.
    #[property(default = {}, update_allowed)]
    value_specs: Object,
}

#[derive(Attributes)]
struct NetAttributes {
    /// Its name.
    name: String,
    /// Whether it passes traffic.
    admin_state_up: bool,
    /// The id of the project that owns it.
    tenant_id: String,
    /// The largest packet that it carries, in bytes.
    mtu: u32,
    /// The default for port security on its ports.
    port_security_enabled: bool,
    /// The id of its QoS policy.
    qos_policy_id: String,
    /// Its status.
    #[attribute(live)]
    status: String,
    /// The ids of its subnets.
    #[attribute(live)]
    subnets: Vec<Value>,
    /// Whether all its ports share one broadcast domain.
    #[attribute(live)]
    l2_adjacency: bool,
    /// Its segments, the unnamed ones first.
    #[attribute(live)]
    segments: Vec<Value>,
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Resource for Net {
    const NAME: &str = "OS::Neutron::Net";
    const CAPABILITIES: &[Capability] = &[
        NETWORK.manage(),
        NETWORK.look_up(),
        NETWORK.allow("POST", "").privileges(&["other_projects"]),
        NETWORK.allow("PUT", "/{own:network}"),
        NETWORK.allow("PUT", "/{own:network}/tags"),
        NETWORK.allow("GET", "/{own:network|ref}/dhcp-agents"),
        Capability::route(SERVICE, "POST", "/agents/{ref}/dhcp-networks"),
        Capability::route(SERVICE, "DELETE", "/agents/*/dhcp-networks/{own:network}"),
        QOS_POLICY.look_up(),
        SEGMENT.allow_list(),
        PORT.allow_list(),
    ];
    type Attributes = NetAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        if let Some(name) =
            PROPERTIES.iter().find(|name| draft.get("value_specs").get(name).is_some())
        {
            return Err(Error::invalid(format!("value_specs: give {name:?} as a property")));
        }
        extensions::warn(draft, NEEDS);
        Ok(())
    }

    fn create(&self) -> Result<Outcome> {
        extensions::require(self, NEEDS)?;
        let mut fields = Fields::of(self);
        fields.take("dhcp_agent_ids");
        fields.omit_empty(&["tenant_id", "dns_domain", "availability_zone_hints"]);
        fields.resolve("qos_policy", &QOS_POLICY, "qos_policy_id")?;
        let (network, body) = object::create_named(&NETWORK, fields)?;
        if !self.dhcp_agent_ids.is_empty() {
            DHCP.assign(&network, &self.dhcp_agent_ids)?;
        }
        Ok(outcome(&body))
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut changes = Changes::of::<Self>(plan);
        changes.strike_owner();
        changes.strike_names_in("qos_policy", "", &QOS_POLICY)?;
        Ok(changes.verdict::<Self>())
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let effects = neutron::effects::<Self>(plan, &[("qos_policy", &["qos_policy_id"])]);
        // A server lists its addresses by the names of their networks.
        Ok(if plan.changes("name") { effects.spreading() } else { effects })
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        extensions::require(self, NEEDS)?;
        let mut fields = Fields::changed(old, self)?;
        fields.omit(&["tenant_id", "availability_zone_hints"]);
        if fields.take("dhcp_agent_ids").is_some() {
            DHCP.assign(&NETWORK.physical()?, &self.dhcp_agent_ids)?;
        }
        fields.when_removed("port_security_enabled", true);
        fields.when_removed("dns_domain", "");
        extensions::omit_unknown(&mut fields, NEEDS)?;
        fields.resolve("qos_policy", &QOS_POLICY, "qos_policy_id")?;
        Ok(outcome(&object::update(&NETWORK, fields)?))
    }

    fn delete(&self) -> Result<()> {
        object::delete_unless_in_use(&NETWORK, |it| object::ports_with("network_id", it.id()))
    }

    fn observe(&self) -> Result<Observation> {
        neutron::observe(&NETWORK, self, |drift| {
            drift.name()?;
            drift.given(&["admin_state_up"]);
            drift.own("shared");
            drift.or_default("port_security_enabled", true);
            drift.or_default("dns_domain", "");
            drift.lists(&["tags"]);
            drift.value_specs(&["description", "mtu"])?;
            drift.agents("dhcp_agent_ids", &DHCP, &NETWORK)?;
            drift.reference("qos_policy", &QOS_POLICY, "qos_policy_id")
        })
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        if name != "segments" {
            return Ok(NetAttributes::pick(&object::show(&NETWORK)?, name));
        }
        if !extensions::has("segment")? {
            return Ok(Value::Null);
        }
        let mut segments = SEGMENT.list(&[("network_id", NETWORK.physical()?.id())])?;
        segments.sort_by_key(|segment| !segment["name"].is_null());
        Ok(segments.into())
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        Ok(outcome(&object::import(&NETWORK, existing, self)?))
    }
}

fn outcome(body: &Value) -> Outcome {
    Outcome::new().pick::<NetAttributes>(body)
}
