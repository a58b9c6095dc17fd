//! `OS::Neutron::SecurityGroup`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::{needs, object};
use neutron::group::{self, Difference};
use neutron::rules::{self, Rule, Traffic};
use neutron::{SECURITY_GROUP, given};

const STATELESS: &str = "stateful-security-group";

/// A firewall for ports.
#[derive(Properties)]
#[property(update_allowed)]
struct SecurityGroup {
    /// Its name, which cannot be `default`. Default: one made from the stack's
    /// and the resource's.
    name: Option<String>,
    /// What it is for.
    description: Option<String>,
    /// What it lets through. Unless one is for egress, everything may go out.
    #[property(default = [])]
    rules: Vec<InlineRule>,
    /// Whether replies are let through by themselves. It cannot change while a
    /// port has the group.
    stateful: Option<bool>,
}

/// Traffic that is let through.
#[derive(Properties)]
struct InlineRule {
    #[property(flatten)]
    traffic: Traffic,
    /// A protocol's name, such as `tcp`, or its number from 0 to 255. Default: all.
    protocol: Option<String>,
    /// Which of the two properties says who is at the other end.
    #[property(default = "remote_ip_prefix")]
    remote_mode: RemoteMode,
    /// The group at the other end. Default: this one.
    #[property(custom = "neutron.security_group")]
    remote_group_id: Option<String>,
}

#[derive(Choice)]
enum RemoteMode {
    RemoteIpPrefix,
    RemoteGroupId,
}

#[derive(Attributes)]
struct GroupAttributes {
    /// All that Neutron says of the group.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Resource for SecurityGroup {
    const NAME: &str = "OS::Neutron::SecurityGroup";
    const CAPABILITIES: &[Capability] = &[group::RIGHTS];
    type Attributes = GroupAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        if draft.get("name") == "default" {
            return Err(Error::invalid("name: \"default\" is kept for the project's own group"));
        }
        for rule in draft.items("rules") {
            rules::check_protocol(draft, &format!("{rule}/protocol"))?;
        }
        if draft.get("stateful") == false && needs::has(&SECURITY_GROUP, STATELESS) == Ok(false) {
            return Err(Error::invalid("stateful: the cloud has no stateless security groups"));
        }
        needs::warn::<Self>(&SECURITY_GROUP, draft);
        Ok(())
    }

    fn create(&self) -> Result<Outcome> {
        needs::require(&SECURITY_GROUP, self)?;
        let mut fields = Fields::of(self);
        fields.take("rules");
        omit_unknown(&mut fields)?;
        let (made, body) = object::create_named(&SECURITY_GROUP, fields)?;
        group::fill(&body, &self.rules(made.id(), neutron::own_group)?)?;
        Ok(Outcome::new())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut changes = Changes::of::<Self>(plan);
        changes.strike_names_in("rules", "/remote_group_id", &SECURITY_GROUP)?;
        Ok(changes.verdict::<Self>())
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained().changing(&["show"]))
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let Some(id) = context::physical_id() else { return Ok(Vec::new()) };
        let mut rules = Vec::new();
        for item in draft.items("rules") {
            if let Some(rule) = draft.known::<InlineRule>(&item)? {
                rules.push(rule.in_group(&id, group::peer_if_found)?);
            }
        }
        group::claims(&id, &rules, held)
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        let id = context::require_physical_id()?;
        let mut fields = Fields::changed(&SECURITY_GROUP, old, self)?;
        if fields.take("rules").is_some() {
            let wanted = self.rules(&id, neutron::own_group)?;
            group::replace(&id, &old.rules(&id, group::peer_if_found)?, &wanted)?;
        } else if !claims::yielded().is_empty() {
            self.undo_replace()?;
        }
        fields.when_removed("description", "");
        fields.when_removed("stateful", true);
        omit_unknown(&mut fields)?;
        object::update(&SECURITY_GROUP, fields).map(|_| Outcome::new())
    }

    fn prepare_replace(&self) -> Result<()> {
        group::let_go()
    }

    fn undo_replace(&self) -> Result<()> {
        let id = context::require_physical_id()?;
        group::take_back(&id, &self.rules(&id, neutron::own_group)?)
    }

    fn upgrade_state(_: &str, state: &mut State) -> Result<()> {
        group::upgrade(state)
    }

    fn delete(&self) -> Result<()> {
        group::delete()
    }

    fn observe(&self) -> Result<Observation> {
        Drift::observe(&SECURITY_GROUP, self, |drift| {
            drift.name()?;
            drift.or_default("description", "");
            drift.or_default("stateful", true);
            let wanted = self.rules(drift.body.text("id"), group::peer_if_found)?;
            let difference = Difference::of(drift.body.text("id"), &wanted)?;
            let kept = self.rules.iter().zip(&wanted).filter(|(_, rule)| difference.has(rule));
            let mut live: Vec<Value> = kept.map(|(written, _)| written.to_value()).collect();
            let unlisted = difference.unlisted();
            if live.len() < wanted.len() || !unlisted.is_empty() {
                live.extend(unlisted.iter().map(|rule| InlineRule::from(rule).to_value()));
                drift.report("rules", live);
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
    fn rules(&self, group: &str, peer: group::Peer) -> Result<Vec<Rule>> {
        self.rules.iter().map(|rule| rule.in_group(group, peer)).collect()
    }
}

impl InlineRule {
    fn in_group(&self, group: &str, peer: group::Peer) -> Result<Rule> {
        let (traffic, protocol) = (self.traffic.clone(), self.protocol.clone());
        let mut rule = Rule { traffic, protocol, ..Rule::default() };
        if matches!(self.remote_mode, RemoteMode::RemoteGroupId) {
            rule.traffic.remote_ip_prefix = None;
            rule.remote_group_id = Some(peer(given(&self.remote_group_id).unwrap_or(group))?);
        }
        Ok(rule.with_whole_range_as_all())
    }
}

impl From<&Rule> for InlineRule {
    fn from(rule: &Rule) -> Self {
        let Rule { traffic, protocol, remote_group_id, .. } = rule.clone();
        let by_group = remote_group_id.is_some();
        let remote_mode =
            if by_group { RemoteMode::RemoteGroupId } else { RemoteMode::RemoteIpPrefix };
        Self { traffic, protocol, remote_mode, remote_group_id }
    }
}

/// A cloud without stateless groups does not know the field, not even for a stateful one.
fn omit_unknown(fields: &mut Fields) -> Result<()> {
    if fields.get("stateful").is_some() && !needs::has(&SECURITY_GROUP, STATELESS)? {
        fields.take("stateful");
    }
    Ok(())
}
