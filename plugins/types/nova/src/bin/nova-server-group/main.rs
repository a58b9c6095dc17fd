//! `OS::Nova::ServerGroup`: a rule for where Nova places a set of servers.

#![cfg_attr(not(test), no_main)]

mod named;

use cresset_sdk::prelude::*;
use microversions::NOVA;
use planning::Edits;

/// The first microversion with the soft policies.
const SOFT: &str = "2.15";

/// A group counts as belonging to its name, which lends the rights that [`named`] needs.
const GROUP: Kind = Kind::new("group", "compute", "/os-server-groups")
    .microversion(SOFT)
    .envelope("server_group")
    .list_key("server_groups")
    .belongs_to(&["/name"])
    .deleted_at_once();

/// The microversion that has `rules`, and `policy` in place of `policies`.
const RULES: &str = "2.64";
/// The longest name that Nova takes.
const LONGEST_NAME: usize = 255;

/// A group of servers that run together or apart. A server joins by naming it in
/// its `group` scheduler hint.
#[derive(Properties)]
struct ServerGroup {
    /// Its name. The default is a generated one.
    name: Option<String>,
    /// One policy: the members share a host, or avoid each other. A soft one gives way
    /// when it cannot be met.
    #[property(
        default = ["anti-affinity"],
        one_of = ["anti-affinity", "affinity", "soft-anti-affinity", "soft-affinity"]
    )]
    policies: Vec<String>,
    /// Refinements of the policy.
    rules: Option<Rules>,
}

/// Refinements of a policy.
#[derive(Properties)]
struct Rules {
    /// With `anti-affinity`, how many members one host may have.
    max_server_per_host: Option<f64>,
}

#[derive(Attributes)]
struct GroupAttributes {
    /// All that Nova says of the group.
    #[attribute(live, from = "")]
    show: Object,
}

/// The newest form that the cloud has, so that `show` has the rules.
fn in_newest_form(request: Request) -> Result<Request> {
    Ok(if cloud::supports("compute", RULES)? { request.microversion(RULES) } else { request })
}

impl ServerGroup {
    fn request(&self, name: &str) -> Result<Request> {
        let request = GROUP.request(Method::Post);
        let policy = self.policies.first();
        let Some(most) = self.rules.as_ref().and_then(|rules| rules.max_server_per_host) else {
            return Ok(request.json(&GROUP.wrap(json!({"name": name, "policies": [policy]}))));
        };
        if most.fract() != 0.0 || most < 1.0 {
            return Err(Error::invalid("\"max_server_per_host\" must be a whole number above 0"));
        }
        let rules = json!({"max_server_per_host": most as u64});
        let fields = json!({"name": name, "policy": policy, "rules": rules});
        Ok(request.microversion(RULES).json(&GROUP.wrap(fields)))
    }
}

#[resource]
impl Resource for ServerGroup {
    const NAME: &str = "OS::Nova::ServerGroup";
    const CAPABILITIES: &[Capability] =
        &[GROUP.manage(), GROUP.allow("GET", "/{ref}"), named::RIGHTS];
    type Attributes = GroupAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        draft.at_least_one(&["policies"])?;
        if draft.items("policies").len() > 1 {
            draft.warn("a server group has one policy, so all but the first are ignored");
        }
        if draft.get("policies").text("/0").starts_with("soft-") {
            NOVA.require(SOFT, "a soft policy")?;
        }
        if draft.is_given("rules") {
            NOVA.require(RULES, "\"rules\"")?;
        }
        Ok(())
    }

    fn create(&self) -> Result<Outcome> {
        let group = match self.name.as_deref().filter(|name| !name.is_empty()) {
            Some(name) => named::create(name, self.policies.first(), &self.request(name)?)?,
            None => {
                let marker = cloud::marker("group");
                let room = LONGEST_NAME.saturating_sub(marker.len() + 1);
                let stem: String = context::physical_name().chars().take(room).collect();
                GROUP.create_with(&marker, &self.request(&format!("{stem}-{marker}"))?)?.0
            }
        };
        context::set_physical_id(group.id())?;
        Ok(Outcome::new())
    }

    fn delete(&self) -> Result<()> {
        named::delete()?;
        GROUP.delete_owned()
    }

    /// Replacing a group replaces its members, so what Nova is never told does not count.
    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut edits = Edits::of(plan);
        edits.ignore_if("policies", |old, new| Ok(old.at("/0") == new.at("/0")))?;
        Ok(edits.verdict::<Self>())
    }

    fn observe(&self) -> Result<Observation> {
        let body = named::reach()?.map_or(Ok(None), |group| group.get())?;
        Ok(body.map_or_else(Observation::gone, |_| Observation::present()))
    }

    fn attribute(&self, _name: &str) -> Result<Value> {
        let Some(group) = named::reach()? else { return Ok(Value::Null) };
        let request = in_newest_form(group.request(Method::Get, ""))?;
        let mut body = GROUP.open(request.fetch()?.unwrap_or_default());
        let marker = format!("-{}", cloud::marker("group"));
        if let Some(name) = body.text("name").strip_suffix(&marker) {
            body["name"] = name.into();
        }
        Ok(body)
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        GROUP.import(existing).map(|_| Outcome::new())
    }
}
