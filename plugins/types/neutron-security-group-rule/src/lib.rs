//! `OS::Neutron::SecurityGroupRule`.

use cresset_sdk::prelude::*;
use neutron::extensions::{self, Need};
use neutron::object::{self, given};
use neutron::rules::{self, Rule, Traffic};
use neutron::{RULE, SECURITY_GROUP, attempt, ports};

const NEEDS: &[Need] = &[("", "security-group")];
/// What Neutron tells rules apart by.
const KEY: &[&str] = &[
    "security_group",
    "direction",
    "ethertype",
    "protocol",
    "port_range_min",
    "port_range_max",
    "remote_group",
    "remote_ip_prefix",
];

/// One rule of a security group. Two groups that refer to each other need it.
#[derive(Properties)]
struct SecurityGroupRule {
    /// The name or id of the group.
    #[property(custom = "neutron.security_group")]
    security_group: String,
    /// A protocol's name, such as `udp`, or its number from 0 to 255.
    #[property(default = "tcp")]
    protocol: String,
    /// The name or id of the group at the other end, in place of `remote_ip_prefix`.
    #[property(custom = "neutron.security_group")]
    remote_group: Option<String>,
    #[property(flatten)]
    traffic: Traffic,
}

#[derive(Attributes)]
struct RuleAttributes {
    /// All that Neutron says of the rule.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Resource for SecurityGroupRule {
    const NAME: &str = "OS::Neutron::SecurityGroupRule";
    const CAPABILITIES: &[Capability] = &[
        RULE.allow("GET POST", ""),
        RULE.allow("GET", "/{own:security_group_rule|ref}"),
        RULE.allow("DELETE", "/{own:security_group_rule|related:security_group_rule}"),
        SECURITY_GROUP.look_up(),
    ];
    type Attributes = RuleAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        draft.at_most_one(&["remote_group", "remote_ip_prefix"])?;
        rules::check_protocol(draft, "protocol")?;
        let protocol = draft.get("protocol").as_str().and_then(rules::protocol_number);
        // For ICMP the two are a type and a code.
        if protocol.is_some_and(|number| !matches!(number, 1 | 58))
            && let Some(min) = draft.known::<u16>("port_range_min")?
            && draft.known::<u16>("port_range_max")?.is_some_and(|max| max < min)
        {
            return Err(Error::invalid("port_range_min is above port_range_max"));
        }
        extensions::warn(draft, NEEDS);
        Ok(())
    }

    fn create(&self) -> Result<Outcome> {
        extensions::require(self, NEEDS)?;
        let group = find_group(&self.security_group)?;
        let rule = self.rule()?;
        // Otherwise a lost refusal would pass someone else's rule for this one.
        if let Some((id, _)) = rules::live(&group)?.iter().find(|(_, it)| it.clashes_with(&rule)) {
            return Err(Error::failed(format!(
                "security group {group} has this rule already: {id}"
            )));
        }
        let request = RULE.request(Method::Post).json(&RULE.wrap(rule.fields(&group)));
        let mut look = || {
            // One that has the marker must enter the ledger, or it would pass for a late twin.
            let marked = RULE.find_marked(&object::marker())?.map(|it| it.id().to_owned());
            let found = if marked.is_some() { marked } else { made(&group, &rule)? };
            Ok(found.map(|id| RULE.wrap(json!({"id": id}))))
        };
        let answer = attempt::make(&*group, || request.ensure_with(&mut look))?;
        context::set_physical_id(RULE.of(&RULE.open(answer))?.id())?;
        Ok(Outcome::new())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let body = show()?;
        let uses = [
            ("security_group", SECURITY_GROUP, body.text("security_group_id")),
            ("remote_group", SECURITY_GROUP, body.text("remote_group_id")),
        ];
        Ok(object::plan_exclusive(&object::without_respellings::<Self>(plan, &uses)?, KEY))
    }

    fn delete(&self) -> Result<()> {
        match self.stray()? {
            Some(id) => RULE.at(&id).request(Method::Delete, "").remove(),
            None => RULE.delete_owned(),
        }
    }

    fn observe(&self) -> Result<Observation> {
        Ok(if show()?.is_null() { Observation::gone() } else { Observation::present() })
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        Ok(RuleAttributes::pick(&show()?, name))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        RULE.import(existing).map(|_| Outcome::new())
    }
}

impl SecurityGroupRule {
    fn rule(&self) -> Result<Rule> {
        let mut traffic = self.traffic.clone();
        // A group leaves alone the rules that have a description.
        traffic.description =
            Some(given(&traffic.description).map_or_else(object::marker, Into::into));
        let remote_group_id = given(&self.remote_group).map(find_group).transpose()?;
        let protocol = Some(self.protocol.clone());
        Ok(Rule { traffic, protocol, remote_group_id, ..Rule::default() }.with_whole_range_as_all())
    }

    /// The rule, if it was made by a request whose answer was lost, and so is not in the ledger.
    fn stray(&self) -> Result<Option<String>> {
        let Some(group) = attempt::aim::<String>()?.filter(|_| RULE.owned().is_empty()) else {
            return Ok(None);
        };
        if !object::is_within_reach(&SECURITY_GROUP, &group, Some(&self.security_group))? {
            return Ok(None);
        }
        // A rule goes with the group at its other end.
        self.rule().unless(ErrorKind::NotFound)?.map_or(Ok(None), |rule| made(&group, &rule))
    }
}

/// Prefers the project's own group to another of that name.
fn find_group(name_or_id: &str) -> Result<String> {
    match SECURITY_GROUP.find(name_or_id).unless(ErrorKind::Ambiguous)? {
        Some(id) => Ok(id),
        None => ports::security_group_id(name_or_id),
    }
}

fn made(group: &str, rule: &Rule) -> Result<Option<String>> {
    Ok(rules::live(group)?.into_iter().find(|(_, live)| rule.is_met_by(live)).map(|(id, _)| id))
}

/// By a list, which needs no right over the one rule.
fn show() -> Result<Value> {
    let found = RULE.list(&[("id", &context::require_physical_id()?)])?;
    Ok(object::unmarked(found.into_iter().next().unwrap_or_default()))
}
