//! The life of the rules that a security group's own properties list.
//!
//! A group shares its rules with the resources that are one rule each, in any stack. Those are
//! [marked](Live::is_marked), so that any other rule is known to have been added by hand.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::{object, references};

use crate::marks::Markers;
use crate::rules::{self, Live, Rule, Traffic};
use crate::{PORT, RULE, SECURITY_GROUP, blockers};

/// What a type that owns a security group needs.
pub const RIGHTS: Capability = Capability::all(&[
    SECURITY_GROUP.manage(),
    SECURITY_GROUP.look_up(),
    SECURITY_GROUP.allow("PUT", "/{own:security_group}"),
    RULE.allow("GET POST", ""),
    RULE.allow("DELETE", "/{related:security_group_rule}"),
    PORT.allow_list(),
]);

/// Private data: the ids of unmarked rules that were there before the resource could tell whose
/// they are. They are the cloud's defaults, or may be resources that Heat or release 0.1.0 made.
const EARLIER: &str = "earlier_rules";

/// Gives the id of the group at a rule's other end.
pub type Peer = fn(&str) -> Result<String>;

/// A [`Peer`] for rules that are only compared, whose group may be gone by now.
pub fn peer_if_found(name_or_id: &str) -> Result<String> {
    let id = crate::own_group(name_or_id).unless(ErrorKind::NotFound);
    Ok(id.unless(ErrorKind::Ambiguous)?.flatten().unwrap_or_else(|| name_or_id.to_owned()))
}

fn all_out(ethertype: &str) -> Rule {
    let (direction, ethertype) = ("egress".to_owned(), ethertype.to_owned());
    Rule { traffic: Traffic { direction, ethertype, ..Traffic::default() }, ..Rule::default() }
}

/// The rules with Neutron's default of letting everything out, unless one of
/// them is for egress, and with no repeats.
fn complete(rules: &[Rule]) -> Vec<Rule> {
    let all_out = ["IPv4", "IPv6"].map(all_out);
    let defaults = if rules.iter().any(Rule::is_egress) { &[] } else { &all_out[..] };
    distinct(rules.iter().chain(defaults))
}

fn distinct<'a>(rules: impl Iterator<Item = &'a Rule>) -> Vec<Rule> {
    let mut kept = Vec::<Rule>::new();
    for rule in rules {
        if !kept.iter().any(|earlier| earlier.clashes_with(rule)) {
            kept.push(rule.clone());
        }
    }
    kept
}

/// Gives a new group, of which this is the body, its rules. The cloud's default ones stay, but
/// for those for egress if any of these is.
pub fn fill(body: &Value, rules: &[Rule]) -> Result<()> {
    let all_out = complete(&[]);
    let is_extra = |live: &Live| !all_out.iter().any(|rule| rule.clashes_with(&live.rule));
    let defaults = body.items("security_group_rules").iter().map(Live::read);
    let defaults = defaults.collect::<Result<Vec<_>>>()?;
    context::set_data(
        EARLIER,
        Value::from_iter(defaults.into_iter().filter(is_extra).map(|it| it.id)),
    )?;
    if rules.is_empty() {
        return Ok(());
    }
    let own_egress = rules.iter().any(Rule::is_egress);
    apply(body.text("id"), &distinct(rules.iter()), |live| own_egress && live.rule.is_egress())
}

/// Takes a group from its `old` rules to the `new`, leaving alone those that stay. Rules that
/// were added by hand go too, unless they have a description and `old` does not list them.
pub fn replace(group: &str, old: &[Rule], new: &[Rule]) -> Result<()> {
    let (old, owners, yielded) = (complete(old), Owners::of(group)?, claims::yielded());
    apply(group, &complete(new), |live| {
        let written = Rule { remote_address_group_id: None, ..live.rule.clone() };
        let was_own = old.iter().any(|old| old.is_met_by(&live.rule));
        let is_listed = old.iter().any(|old| old.clashes_with(&written));
        let is_stray = owners.is_stray(live) && (is_listed || live.rule.description().is_empty());
        (was_own || is_stray) && !yielded.contains(&live.rule.key(group))
    })
}

/// Adds before it removes, so that traffic which both sets allow never stops.
fn apply(group: &str, wanted: &[Rule], removable: impl Fn(&Live) -> bool) -> Result<()> {
    let mut present = rules::live(group)?;
    let is_in = |rule: &Rule, all: &[Live]| all.iter().any(|live| rule.is_met_by(&live.rule));
    let missing: Vec<&Rule> = wanted.iter().filter(|rule| !is_in(rule, &present)).collect();
    present.retain(|live| !wanted.iter().any(|wanted| wanted.is_met_by(&live.rule)));
    let (in_the_way, others): (Vec<_>, Vec<_>) =
        present.iter().partition(|live| missing.iter().any(|new| new.clashes_with(&live.rule)));

    in_the_way.into_iter().try_for_each(Live::remove)?;
    if !missing.is_empty() {
        let all: Value = missing.iter().map(|rule| rule.fields(group)).collect();
        // One request makes all of them or none.
        RULE.request(Method::Post).json(&json!({"security_group_rules": all})).ensure(|| {
            let now = rules::live(group)?;
            Ok(missing.iter().all(|rule| is_in(rule, &now)))
        })?;
    }
    others.into_iter().filter(|live| removable(live)).try_for_each(Live::remove)
}

/// The claims that go with the rules of the resource's group. Those that it holds take in the
/// rules that nobody else accounts for, which a failed update may have left.
pub fn claims(group: &str, rules: &[Rule], held: bool) -> Result<Vec<Claim>> {
    let mut rules = complete(rules);
    if held {
        let difference = Difference::of(group, &rules)?;
        rules.retain(|rule| difference.has(rule));
        rules.extend(difference.strays);
    }
    Ok(rules.iter().map(|rule| rule.claim(group)).collect())
}

/// Removes those of the group's rules that are at stake.
pub fn let_go() -> Result<()> {
    let (group, at_stake) = (context::require_physical_id()?, claims::at_stake());
    let present = rules::live(&group)?;
    present
        .iter()
        .filter(|live| at_stake.contains(&live.rule.key(&group)))
        .try_for_each(Live::remove)
}

/// Adds those of these rules that the group lacks.
pub fn take_back(group: &str, rules: &[Rule]) -> Result<()> {
    apply(group, &complete(rules), |_| false)
}

/// Makes an existing group the resource's own. Any of its rules may be a default of the cloud, or
/// a resource in a stack that Heat still has.
pub fn import(existing: &Existing, properties: &impl Property) -> Result<()> {
    let body = object::import(&SECURITY_GROUP, existing, properties)?;
    let ids = body.items("security_group_rules").iter().map(|rule| rule["id"].clone());
    if existing.external { Ok(()) } else { context::set_data(EARLIER, Value::from_iter(ids)) }
}

/// Notes which rules of a group from release 0.1.0 may be resources of their own. That release
/// gave each of those a description, and nothing else to tell it by.
pub fn upgrade(state: &mut State) -> Result<()> {
    let Some(group) = SECURITY_GROUP.owned().pop() else { return Ok(()) };
    // Without the note every rule with a description is spared, so a failure does no harm.
    if let Ok(Some(body)) = group.get() {
        state.data.entry(EARLIER).or_insert(described(&body));
        rest::defaults::note_in(state, &SECURITY_GROUP, &body);
    }
    Ok(())
}

/// The ids of a group's rules that have a description.
fn described(group: &Value) -> Value {
    let rules = group.items("security_group_rules").iter();
    rules.filter(|rule| !rule.text("description").is_empty()).map(|it| it["id"].clone()).collect()
}

/// What tells whose a group's rules are.
struct Owners {
    group: Value,
    earlier: Option<Vec<String>>,
    markers: Markers,
}

impl Owners {
    fn of(group: &str) -> Result<Self> {
        let group = references::listed(&SECURITY_GROUP, group)?;
        // A first template lists each rule that is not to be a resource of its own.
        let described = Option::<Vec<String>>::from_value(&context::fact("described"))?;
        let earlier = described.or(context::data(EARLIER)?);
        Ok(Self { group, earlier, markers: Markers::default() })
    }

    /// Whether a rule is accounted for by nothing but the group's own properties.
    fn is_stray(&self, live: &Live) -> bool {
        let is_earlier = match &self.earlier {
            Some(ids) => ids.contains(&live.id),
            None => !live.rule.description().is_empty(),
        };
        !is_earlier && !live.is_marked && live.rule.tag_in(&self.group, &self.markers).is_none()
    }
}

/// How a group's live rules differ from a template's.
pub struct Difference {
    live: Vec<Live>,
    /// The live rules that nobody asked for.
    strays: Vec<Rule>,
    /// The rules for egress that the template gets by listing none.
    implied: Vec<Rule>,
}

impl Difference {
    /// Compares a group with the rules that its template lists.
    pub fn of(group: &str, listed: &[Rule]) -> Result<Self> {
        let (live, owners, wanted) = (rules::live(group)?, Owners::of(group)?, complete(listed));
        let is_wanted = |live: &Live| wanted.iter().any(|wanted| wanted.is_met_by(&live.rule));
        let strays = live.iter().filter(|live| owners.is_stray(live) && !is_wanted(live));
        let strays = strays.map(|live| live.rule.clone()).collect();
        let implied = wanted.into_iter().filter(|rule| !listed.contains(rule)).collect();
        Ok(Self { live, strays, implied })
    }

    /// Whether the group has a rule to this effect.
    pub fn has(&self, rule: &Rule) -> bool {
        self.live.iter().any(|live| live.rule.clashes_with(rule))
    }

    /// The rules that a template would have to list too, to describe the group as it is.
    pub fn unlisted(&self) -> Vec<Rule> {
        let mut rules = self.strays.clone();
        if !self.implied.iter().all(|rule| self.has(rule)) {
            rules.extend(self.implied.iter().filter(|rule| self.has(rule)).cloned());
            if !rules.iter().any(Rule::is_egress) {
                // A template can only say "nothing goes out" with a rule that matches nothing.
                let mut nowhere = all_out("IPv4");
                nowhere.traffic.remote_ip_prefix = Some("0.0.0.0/32".to_owned());
                rules.push(nowhere);
            }
        }
        rules
    }
}

/// Deletes the resource's group, and with it the rules.
pub fn delete() -> Result<()> {
    blockers::delete_unless_in_use(&SECURITY_GROUP, |group| {
        blockers::ports_with("security_groups", group.id())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_egress_rule_displaces_the_default_ones() {
        let ssh = Rule::from_value(&json!({"protocol": "tcp"})).unwrap();
        assert_eq!(complete(&[ssh.clone(), ssh.clone()]).len(), 3);
        let dns = Rule::from_value(&json!({"direction": "egress", "protocol": "udp"})).unwrap();
        assert_eq!(complete(&[ssh.clone(), dns.clone()]), [ssh, dns]);
    }
}
