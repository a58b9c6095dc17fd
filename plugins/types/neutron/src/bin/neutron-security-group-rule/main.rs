//! `OS::Neutron::SecurityGroupRule`.

#![cfg_attr(not(test), no_main)]

mod tag;

use cresset_sdk::prelude::*;
use cresset_sdk::rest::{needs, object, references};
use neutron::rules::{self, Live, Rule, Traffic};
use neutron::{RULE, SECURITY_GROUP, attempt, given, marks};

/// The most characters that Neutron takes in a description.
const LONGEST_DESCRIPTION: usize = 255;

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
        tag::RIGHTS,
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
        needs::warn::<Self>(&RULE, draft);
        Ok(())
    }

    fn create(&self) -> Result<Outcome> {
        needs::require(&RULE, self)?;
        self.establish().map(|()| Outcome::new())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let (mut changes, body) = (Changes::of::<Self>(plan), show()?);
        changes.strike_name("security_group", &SECURITY_GROUP, body.text("security_group_id"))?;
        changes.strike_name("remote_group", &SECURITY_GROUP, body.text("remote_group_id"))?;
        Ok(changes.verdict::<Self>())
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let claim = |group: &str, rule: &Rule| rule.claim(group).whole();
        if held && context::physical_id().is_some() {
            let body = show()?;
            let live = (!body.is_null()).then(|| Live::read(&body)).transpose()?;
            return Ok(Vec::from_iter(
                live.map(|it| claim(body.text("security_group_id"), &it.rule)),
            ));
        }
        let Some(it) = draft.complete::<Self>()? else { return Ok(Vec::new()) };
        let group = if held {
            attempt::aim()?
        } else {
            references::id(&SECURITY_GROUP, &it.security_group)?
        };
        let rule = it.rule().unless(ErrorKind::NotFound).unless(ErrorKind::Ambiguous)?.flatten();
        Ok(Vec::from_iter(group.zip(rule).map(|(group, rule)| claim(&group, &rule))))
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.establish().map(|()| Outcome::new())
    }

    fn prepare_replace(&self) -> Result<()> {
        self.remove()
    }

    fn undo_replace(&self) -> Result<()> {
        self.establish()
    }

    fn delete(&self) -> Result<()> {
        if claims::yielded().is_empty() {
            self.remove()?;
        }
        RULE.owned().iter().try_for_each(Handle::release)?;
        tag::remove(&self.security_group)
    }

    fn observe(&self) -> Result<Observation> {
        Ok(if show()?.is_null() { Observation::gone() } else { Observation::present() })
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        Ok(RuleAttributes::pick(&show()?, name))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let (_, body) = RULE.import(existing)?;
        let live = Live::read(&body)?;
        if !existing.external && !live.is_marked {
            let group = references::id(&SECURITY_GROUP, &self.security_group)?;
            if let Some(group) = group.filter(|group| body["security_group_id"] == **group) {
                tag::adopt(&group, &live.rule)?;
            }
        }
        Ok(Outcome::new())
    }
}

impl SecurityGroupRule {
    fn rule(&self) -> Result<Rule> {
        let find = |group| references::find(&SECURITY_GROUP, group);
        let remote_group_id = given(&self.remote_group).map(find).transpose()?;
        let (traffic, protocol) = (self.traffic.clone(), Some(self.protocol.clone()));
        Ok(Rule { traffic, protocol, remote_group_id, ..Rule::default() }.with_whole_range_as_all())
    }

    /// Makes the rule, unless the resource has it or was handed it.
    fn establish(&self) -> Result<()> {
        let group = references::find(&SECURITY_GROUP, &self.security_group)?;
        let rule = self.rule()?;
        let present = rules::live(&group)?.into_iter().find(|live| live.rule.clashes_with(&rule));
        if let Some(live) = &present {
            let is_own = RULE.owned().iter().any(|own| own.id() == live.id);
            let is_inherited = claims::inherited().contains(&rule.key(&group));
            // Otherwise a lost refusal would pass someone else's rule for this one.
            if !is_own && !is_inherited && context::physical_id().is_none() {
                let id = &live.id;
                return Err(Error::failed(format!(
                    "security group {group} has this rule already: {id}"
                )));
            }
            if (is_own || is_inherited)
                && rule.is_met_by(&live.rule)
                && (live.is_marked || tag::put(&group, &rule)?)
            {
                if !is_own {
                    RULE.at(&live.id).claim()?;
                }
                return settle_on(&live.id);
            }
            live.remove()?;
        }
        settle_on(&make(&group, &rule)?)
    }

    fn remove(&self) -> Result<()> {
        match self.stray()? {
            Some(id) => RULE.at(&id).request(Method::Delete, "").remove(),
            None => RULE.delete_owned(),
        }
    }

    /// The rule, if it was made by a request whose answer was lost, and so is not in the ledger.
    fn stray(&self) -> Result<Option<String>> {
        let Some(group) = attempt::aim::<String>()?.filter(|_| RULE.owned().is_empty()) else {
            return Ok(None);
        };
        if !neutron::is_within_reach(&SECURITY_GROUP, &group, Some(&self.security_group))? {
            return Ok(None);
        }
        // A rule goes with the group at its other end.
        self.rule().unless(ErrorKind::NotFound)?.map_or(Ok(None), |rule| made(&group, &rule))
    }
}

/// Makes a rule that its group can tell for a resource, and gives its id. The marker stands in
/// for a description, and follows one only where the group can take no tag.
fn make(group: &str, rule: &Rule) -> Result<String> {
    let mut fields = rule.fields(group);
    if rule.description().is_empty() || !tag::put(group, rule)? {
        let marked = [rule.description(), &marks::own()].join(" ");
        if marked.chars().count() <= LONGEST_DESCRIPTION {
            fields["description"] = marked.strip_prefix(' ').unwrap_or(&marked).into();
        }
    }
    let request = RULE.request(Method::Post).json(&RULE.wrap(fields));
    let mut look = || {
        // One that has the marker must enter the ledger, or it would pass for a late twin.
        let marked = RULE.find_marked(&marks::own())?.map(|it| it.id().to_owned());
        let found = if marked.is_some() { marked } else { made(group, rule)? };
        Ok(found.map(|id| RULE.wrap(json!({"id": id}))))
    };
    let answer = attempt::make(group, || request.ensure_with(&mut look))?;
    Ok(RULE.of(&RULE.open(answer))?.id().to_owned())
}

/// Makes this rule the resource's one object. Any that it had before is gone.
fn settle_on(id: &str) -> Result<()> {
    RULE.owned().iter().filter(|own| own.id() != id).try_for_each(Handle::release)?;
    context::set_physical_id(id)
}

fn made(group: &str, rule: &Rule) -> Result<Option<String>> {
    Ok(rules::live(group)?.into_iter().find(|live| rule.is_met_by(&live.rule)).map(|live| live.id))
}

/// By a list, which needs no right over the one rule.
fn show() -> Result<Value> {
    Ok(object::unmarked(
        &neutron::NEUTRON,
        references::listed(&RULE, &context::physical_id().unwrap_or_default())?,
    ))
}
