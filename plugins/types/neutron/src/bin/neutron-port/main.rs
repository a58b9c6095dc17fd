//! `OS::Neutron::Port`.

#![cfg_attr(not(test), no_main)]

mod addressing;
mod security;

use cresset_sdk::prelude::*;
use cresset_sdk::rest::{needs, object};
use neutron::ports::{self, Extras};
use neutron::{NETWORK, PORT, QOS_POLICY, SECURITY_GROUP, SUBNET};
use neutron::{addresses, order};

/// The attributes that follow from its addresses.
const ADDRESSES: &[&str] = &["fixed_ips", "subnets", "dns_assignment"];
const PROFILE: &str = "binding:profile";

/// A connection to a network, with its addresses.
#[derive(Properties)]
struct Port {
    /// The name or id of the network. Required.
    #[property(custom = "neutron.network")]
    network: Option<String>,
    /// An older name for `network`.
    #[property(custom = "neutron.network", hidden = "Use network.")]
    network_id: Option<String>,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed)]
    name: Option<String>,
    /// Its addresses. Default: those that Neutron picks.
    #[property(update_allowed)]
    fixed_ips: Vec<FixedIp>,
    /// The names or ids of its security groups. Default: the project's default group.
    #[property(type = "list", update_allowed)]
    security_groups: Option<Vec<String>>,
    /// The id of the device that uses it.
    #[property(default = "", update_allowed)]
    device_id: String,
    /// The kind of device that uses it.
    #[property(default = "", update_allowed)]
    device_owner: String,
    /// Its host name in DNS.
    #[property(custom = "dns_name", update_allowed, needs = "dns-integration")]
    dns_name: Option<String>,
    /// Its tags.
    #[property(update_allowed)]
    tags: Vec<String>,
    /// `REPLACE_ALWAYS` replaces the port at every update of the stack.
    #[property(default = "AUTO", update_allowed, hidden = "Servers hand their ports over.")]
    replacement_policy: ReplacementPolicy,
    #[property(flatten)]
    extras: Extras,
}

/// One address.
#[derive(Properties)]
struct FixedIp {
    /// The name or id of the subnet to take it from.
    #[property(custom = "neutron.subnet")]
    subnet: Option<String>,
    /// An older name for `subnet`.
    #[property(custom = "neutron.subnet", hidden = "Use subnet.")]
    subnet_id: Option<String>,
    /// The address. Default: one that Neutron picks.
    #[property(custom = "ip_addr")]
    ip_address: Option<String>,
}

#[derive(Choice)]
#[property(rename_all = "SCREAMING_SNAKE_CASE")]
enum ReplacementPolicy {
    ReplaceAlways,
    Auto,
}

#[derive(Attributes)]
struct PortAttributes {
    /// Its name.
    name: String,
    /// The id of its network.
    network_id: String,
    /// The id of the project that owns it.
    tenant_id: String,
    /// Whether it passes traffic.
    admin_state_up: bool,
    /// Its MAC address.
    mac_address: String,
    /// Its addresses, each as `subnet_id` and `ip_address`.
    fixed_ips: Vec<Value>,
    /// The further addresses that it may send from.
    allowed_address_pairs: Vec<Value>,
    /// Whether security groups and the checks against spoofing apply.
    port_security_enabled: bool,
    /// Whether its link follows the state of the physical one.
    propagate_uplink_status: bool,
    /// The id of its QoS policy.
    qos_policy_id: String,
    /// The ids of its security groups.
    #[attribute(live)]
    security_groups: Vec<Value>,
    /// Its status.
    #[attribute(live)]
    status: String,
    /// The id of the device that uses it.
    #[attribute(live)]
    device_id: String,
    /// The kind of device that uses it.
    #[attribute(live)]
    device_owner: String,
    /// The DNS names of its addresses.
    #[attribute(live)]
    dns_assignment: Vec<Value>,
    /// All that Neutron says of the subnet of each of its addresses.
    #[attribute(live)]
    subnets: Vec<Value>,
    /// All that Neutron says of its network.
    #[attribute(live)]
    network: Object,
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Resource for Port {
    const NAME: &str = "OS::Neutron::Port";
    const ALWAYS_PLAN: bool = true;
    const CAPABILITIES: &[Capability] = &[
        PORT.manage(),
        PORT.look_up(),
        PORT.allow("PUT", "/{own:port}"),
        PORT.allow("PUT", "/{own:port}/tags"),
        NETWORK.look_up(),
        ports::TRANSLATE,
        addresses::RIGHTS,
    ];
    type Attributes = PortAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        neutron::require_either_name(draft, "network")?;
        for address in draft.items("fixed_ips") {
            draft.rename(&format!("{address}/subnet_id"), &format!("{address}/subnet"))?;
        }
        if draft.get("no_fixed_ips") == true {
            draft.at_most_one(&["fixed_ips", "no_fixed_ips"])?;
        }
        needs::warn::<Self>(&PORT, draft);
        Ok(())
    }

    fn order(draft: &Draft) -> Result<Ordering> {
        let mut ordering = Ordering::new();
        order::follow_subnets(&mut ordering, draft, &["network", "network_id"]);
        addressing::order(&mut ordering, draft);
        Ok(ordering)
    }

    fn create(&self) -> Result<Outcome> {
        needs::require(&PORT, self)?;
        let mut fields = Fields::of(self);
        fields.take("replacement_policy");
        fields.omit_empty(&["device_id", "device_owner", "dns_name"]);
        fields.resolve("network", &NETWORK, "network_id")?;
        ports::translate(&mut fields)?;
        Ok(outcome(&object::create_named(&PORT, fields)?.1))
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        if plan.new.get("replacement_policy") == ReplacementPolicy::ReplaceAlways.as_str() {
            return Ok(Verdict::new(Change::Replace).property("replacement_policy"));
        }
        let (mut changes, stored) = (Changes::of::<Self>(plan), context::attributes());
        changes.strike_name("network", &NETWORK, stored.text("network_id"))?;
        changes.strike_if("mac_address", |new| {
            let mac = new.text("").replace('-', ":");
            mac.is_empty() || mac.eq_ignore_ascii_case(stored.text("mac_address"))
        });
        changes.strike_names_in("fixed_ips", "/subnet", &SUBNET)?;
        changes.strike_names_in("security_groups", "", &SECURITY_GROUP)?;
        changes.strike_names_in("qos_policy", "", &QOS_POLICY)?;
        Ok(changes.verdict::<Self>())
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let others: &[(&str, &[&str])] = &[
            ("qos_policy", &["qos_policy_id"]),
            ("admin_state_up", &["status"]),
            ("port_security_enabled", &["security_groups"]),
            ("dns_name", &["dns_assignment"]),
        ];
        let effects = rest::effects_of::<Self>(plan, others);
        let moves = plan.changes("fixed_ips")
            || plan.changes("no_fixed_ips")
            || plan.changed().is_empty()
            || must_move();
        Ok(if moves { effects.changing(ADDRESSES).spreading() } else { effects })
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        if held { addressing::held_claims() } else { addressing::wanted_claims(draft) }
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        needs::require(&PORT, self)?;
        let mut fields = Fields::changed(&PORT, old, self)?;
        fields.omit(&["network", "network_id", "replacement_policy"]);
        if !self.extras.value_specs.contains_key("mac_address") {
            fields.omit(&["mac_address"]);
        }
        addressing::note_former()?;
        let asked = ["fixed_ips", "no_fixed_ips"].map(|name| fields.take(name).is_some());
        if asked.contains(&true) || must_move() {
            self.settle_addresses(old)?;
        }
        for name in ["device_id", "device_owner", "dns_name"] {
            fields.when_removed(name, "");
        }
        fields.when_removed("propagate_uplink_status", false);
        needs::omit_unknown::<Self>(&PORT, &mut fields)?;
        self.settle_security(&mut fields)?;
        if let Some(wanted) = fields.get(PROFILE) {
            let before = old.extras.value_specs.get(PROFILE).unwrap_or(&Value::Null);
            fields.set(PROFILE, merged_profile(&PORT.physical()?.read()?[PROFILE], before, wanted));
        }
        ports::translate(&mut fields)?;
        let mut body = object::update(&PORT, fields)?;
        // Neutron takes an automatic IPv6 address away only with its subnet.
        let departing = claims::departing();
        if let Some(Value::Array(addresses)) = body.get_mut("fixed_ips") {
            addresses.retain(|ip| !departing.iter().any(|id| ip["subnet_id"] == **id));
        }
        Ok(outcome(&body))
    }

    /// The way back is an update, as the port may end up with other addresses.
    fn prepare_replace(&self) -> Result<()> {
        addressing::let_go()
    }

    fn delete(&self) -> Result<()> {
        waiting::delete_owned(&PORT)
    }

    fn observe(&self) -> Result<Observation> {
        Drift::observe(&PORT, self, |drift| {
            drift.name()?;
            drift.given(&["admin_state_up", "binding:vnic_type"]);
            // Nova sets the first three on a server's port.
            drift.given(&["device_id", "device_owner", "dns_name", "propagate_uplink_status"]);
            if !context::fact("described").is_null()
                && drift.body.text("device_owner").starts_with("compute:")
            {
                ["device_id", "device_owner", "dns_name"]
                    .iter()
                    .for_each(|it| drift.report(it, Value::Null));
            }
            drift.lists(&["allowed_address_pairs", "tags"]);
            drift.extra_fields(&["description"])?;
            drift.reference("qos_policy", &QOS_POLICY, "qos_policy_id")?;
            self.observe_security(drift)?;
            self.observe_addresses(drift)
        })
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        let body = object::show(&PORT)?;
        let network = body.text("network_id");
        match name {
            _ if body.is_null() => Ok(Value::Null),
            "network" => Ok(related(&NETWORK.list(&[("id", network)])?, &body["network_id"])),
            "subnets" => {
                let all = SUBNET.list(&[("network_id", network)])?;
                Ok(body
                    .items("fixed_ips")
                    .iter()
                    .map(|ip| related(&all, &ip["subnet_id"]))
                    .collect())
            }
            _ => Ok(PortAttributes::pick(&body, name)),
        }
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        Ok(outcome(&object::import(&PORT, existing, self)?))
    }
}

/// Whether the port has given up an address, or has one in a subnet that is to be deleted.
fn must_move() -> bool {
    !claims::yielded().is_empty() || !claims::departing().is_empty()
}

fn outcome(body: &Value) -> Outcome {
    Outcome::new().pick::<PortAttributes>(body)
}

fn related(all: &[Value], id: &Value) -> Value {
    object::unmarked(
        &neutron::NEUTRON,
        all.iter().find(|object| object["id"] == *id).cloned().unwrap_or_default(),
    )
}

/// Applies the template's change to the live profile, where Nova keeps keys of its own.
fn merged_profile(live: &Value, before: &Value, wanted: &Value) -> Value {
    let mut profile = live.as_object().cloned().unwrap_or_default();
    for (key, value) in wanted.as_object().into_iter().flatten() {
        if value.is_null() {
            profile.shift_remove(key);
        } else if before[key] != *value {
            profile.insert(key.clone(), value.clone());
        }
    }
    profile.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_profile_keeps_what_nova_put_there() {
        let live = json!({"pci_slot": "0:1", "trusted": false, "old": 1});
        let merged =
            merged_profile(&live, &json!({"old": 1}), &json!({"trusted": true, "old": null}));
        assert_eq!(merged, json!({"pci_slot": "0:1", "trusted": true}));
    }
}
