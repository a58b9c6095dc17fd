//! `AWS::EC2::SecurityGroup`, as a Neutron security group.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::object;
use neutron::group::{self, Difference};
use neutron::rules::{Rule, Traffic};
use neutron::{SECURITY_GROUP, given};

const DESCRIPTION: &str = "GroupDescription";
const INGRESS: &str = "SecurityGroupIngress";
const EGRESS: &str = "SecurityGroupEgress";

/// A firewall for instances. `Ref` gives its id.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct SecurityGroup {
    /// What the group is for.
    group_description: String,
    /// Has no effect: a Neutron group can be used on any network.
    vpc_id: Option<String>,
    /// What may come in.
    #[property(update_allowed)]
    security_group_ingress: Vec<Permission>,
    /// What may go out. Default: everything.
    #[property(update_allowed)]
    security_group_egress: Vec<Permission>,
}

/// Traffic that is let through.
#[derive(Default, Properties)]
#[property(rename_all = "PascalCase")]
struct Permission {
    /// A protocol's name or number. Default, or `-1`: all.
    ip_protocol: Option<String>,
    /// The first port, or for ICMP the type. Default, or `-1`: all.
    from_port: Option<String>,
    /// The last port, or for ICMP the code. Default, or `-1`: all.
    to_port: Option<String>,
    /// The addresses at the other end, in CIDR form.
    cidr_ip: Option<String>,
    /// The id of the group at the other end.
    source_security_group_id: Option<String>,
    /// The name of the group at the other end.
    source_security_group_name: Option<String>,
    /// The account that owns that group.
    #[property(unimplemented)]
    source_security_group_owner_id: Option<String>,
}

#[derive(Attributes)]
struct GroupAttributes {
    /// All that Neutron says of the group.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Resource for SecurityGroup {
    const NAME: &str = "AWS::EC2::SecurityGroup";
    const CAPABILITIES: &[Capability] = &[group::RIGHTS];
    type Attributes = GroupAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        for item in [INGRESS, EGRESS].into_iter().flat_map(|list| draft.items(list)) {
            for name in ["FromPort", "ToPort"] {
                let path = format!("{item}/{name}");
                let place = path.trim_start_matches('/').replace('/', ".");
                port(&draft.known(&path)?).map_err(|error| error.context(&place))?;
            }
        }
        Ok(())
    }

    fn create(&self) -> Result<Outcome> {
        let rules = self.rules(neutron::own_group)?;
        let fields = Fields::of(&json!({"description": self.group_description}));
        let (_, body) = object::create_named(&SECURITY_GROUP, fields)?;
        group::fill(&body, &rules)?;
        Ok(Outcome::new())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut changes = Changes::of::<Self>(plan);
        changes.strike_if("VpcId", |_| true);
        for list in [INGRESS, EGRESS] {
            changes.strike_names_in(list, "/SourceSecurityGroupName", &SECURITY_GROUP)?;
        }
        // A new description replaces the group, but one that was changed by hand is put back.
        let recorded = context::fact("properties");
        let has_drifted =
            changes.has(DESCRIPTION) && *plan.new.get(DESCRIPTION) == recorded[DESCRIPTION];
        changes.strike_if(DESCRIPTION, |_| has_drifted);
        let repair = if has_drifted { Change::InPlace } else { Change::Unchanged };
        Ok(changes.verdict::<Self>().or_worse(plan.if_changed(&[DESCRIPTION], repair)))
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained().changing(&["show"]))
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let Some(id) = context::physical_id() else { return Ok(Vec::new()) };
        let mut rules = Vec::new();
        for (list, direction) in [(INGRESS, "ingress"), (EGRESS, "egress")] {
            for item in draft.items(list) {
                if let Some(permission) = draft.known::<Permission>(&item)? {
                    rules.push(permission.rule(direction, group::peer_if_found)?);
                }
            }
        }
        group::claims(&id, &rules, held)
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        let own = SECURITY_GROUP.physical()?;
        group::replace(
            own.id(),
            &old.rules(group::peer_if_found)?,
            &self.rules(neutron::own_group)?,
        )?;
        if old.group_description != self.group_description {
            own.update(json!({"description": self.group_description}))?;
        }
        Ok(Outcome::new())
    }

    fn prepare_replace(&self) -> Result<()> {
        group::let_go()
    }

    fn undo_replace(&self) -> Result<()> {
        let id = context::require_physical_id()?;
        group::take_back(&id, &self.rules(neutron::own_group)?)
    }

    fn upgrade_state(_: &str, state: &mut State) -> Result<()> {
        group::upgrade(state)
    }

    fn delete(&self) -> Result<()> {
        group::delete()
    }

    fn observe(&self) -> Result<Observation> {
        Drift::observe(&SECURITY_GROUP, self, |drift| {
            let description = drift.body["description"].clone();
            if !SECURITY_GROUP.owned().is_empty() && description.text("") != self.group_description
            {
                drift.report(DESCRIPTION, description);
            }
            let wanted = self.rules(group::peer_if_found)?;
            let difference = Difference::of(drift.body.text("id"), &wanted)?;
            let unlisted = difference.unlisted();
            for (property, direction, written) in self.lists() {
                let mut live = Vec::new();
                for permission in written {
                    if difference.has(&permission.rule(direction, group::peer_if_found)?) {
                        live.push(permission.to_value());
                    }
                }
                let kept = live.len();
                let unlisted = unlisted.iter().filter(|it| it.traffic.direction == direction);
                live.extend(unlisted.map(|rule| Permission::from(rule).to_value()));
                if kept < written.len() || live.len() > kept {
                    drift.report(property, live);
                }
            }
            Ok(())
        })
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        Ok(GroupAttributes::pick(&object::show(&SECURITY_GROUP)?, name))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        group::import(existing, self).map(|()| Outcome::new())
    }
}

impl SecurityGroup {
    fn lists(&self) -> [(&str, &str, &[Permission]); 2] {
        [
            (INGRESS, "ingress", &self.security_group_ingress),
            (EGRESS, "egress", &self.security_group_egress),
        ]
    }

    fn rules(&self, peer: group::Peer) -> Result<Vec<Rule>> {
        let lists = self.lists().into_iter();
        lists.flat_map(|(_, way, list)| list.iter().map(move |it| it.rule(way, peer))).collect()
    }
}

impl Permission {
    fn rule(&self, direction: &str, peer: group::Peer) -> Result<Rule> {
        let group =
            given(&self.source_security_group_id).or(given(&self.source_security_group_name));
        let is_v6 = given(&self.cidr_ip).is_some_and(|cidr| cidr.contains(':'));
        let protocol = self.ip_protocol.clone().filter(|name| !matches!(&**name, "" | "-1"));
        let traffic = Traffic {
            direction: direction.to_owned(),
            ethertype: if is_v6 { "IPv6" } else { "IPv4" }.to_owned(),
            port_range_min: port(&self.from_port)?,
            port_range_max: port(&self.to_port)?,
            remote_ip_prefix: self.cidr_ip.clone(),
            description: None,
        };
        let remote_group_id = group.map(peer).transpose()?;
        Ok(Rule { traffic, protocol, remote_group_id, ..Rule::default() }.with_whole_range_as_all())
    }
}

impl From<&Rule> for Permission {
    fn from(rule: &Rule) -> Self {
        // Only its addresses can say that a permission is for IPv6.
        let is_open_v6 = rule.traffic.ethertype == "IPv6" && rule.remote_group_id.is_none();
        let anywhere = is_open_v6.then(|| "::/0".to_owned());
        Self {
            ip_protocol: rule.protocol.clone(),
            from_port: rule.traffic.port_range_min.map(|port| port.to_string()),
            to_port: rule.traffic.port_range_max.map(|port| port.to_string()),
            cidr_ip: rule.traffic.remote_ip_prefix.clone().or(anywhere),
            source_security_group_id: rule.remote_group_id.clone(),
            ..Self::default()
        }
    }
}

/// A port as EC2 writes it, where a negative number stands for all.
fn port(text: &Option<String>) -> Result<Option<u16>> {
    match given(text).map(|text| text.trim().parse::<i32>()) {
        None | Some(Ok(..0)) => Ok(None),
        Some(Ok(port @ ..=65535)) => Ok(u16::try_from(port).ok()),
        Some(_) => Err(Error::invalid("expected -1 or a number from 0 to 65535")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(permission: Value) -> Value {
        let rule = Permission::from_value(&permission).unwrap().rule("ingress", |id| Ok(id.into()));
        rule.unwrap().fields("g")
    }

    #[test]
    fn a_rule_without_ports_keeps_its_addresses() {
        let rule = fields(json!({"IpProtocol": "-1", "CidrIp": "fd00::/8"}));
        assert_eq!((rule.text("remote_ip_prefix"), rule.text("ethertype")), ("fd00::/8", "IPv6"));
        assert!(rule["protocol"].is_null());
    }

    #[test]
    fn minus_one_and_the_whole_range_mean_all_ports() {
        let ping = fields(json!({"IpProtocol": "icmp", "FromPort": "8", "ToPort": "-1"}));
        assert_eq!((&ping["port_range_min"], &ping["port_range_max"]), (&json!(8), &Value::Null));
        let all = fields(json!({"IpProtocol": "tcp", "FromPort": "0", "ToPort": "65535"}));
        assert!(all["port_range_min"].is_null() && all["port_range_max"].is_null());
        assert!(port(&Some("65536".into())).is_err() && port(&Some("ssh".into())).is_err());
    }
}
