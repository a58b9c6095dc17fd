//! `OS::Heat::Stack`.

#![cfg_attr(not(test), no_main)]

mod remote;

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::Child;

use self::remote::Remote;

/// A stack of its own, in another region or cloud, which the orchestration service there runs.
///
/// In the stack's own region, and with no other credential, it is a nested stack.
#[derive(Properties)]
#[property(update_allowed)]
struct Stack {
    /// The text of its template. It has this stack's files, registry and parameter defaults.
    template: String,
    /// The values of the template's parameters.
    #[property(default = {})]
    parameters: Object,
    /// How many minutes its create or update may take.
    timeout: Option<u64>,
    /// Where it is. Default: here.
    context: Option<Place>,
}

/// A region or a cloud.
#[derive(Properties)]
struct Place {
    /// The region. Another one replaces the stack.
    region_name: Option<String>,
    /// The id or URL of a secret in Barbican with the login for a cloud, as JSON with `auth_type`
    /// and `auth`. The operator must have allowed that cloud.
    #[property(update_allowed)]
    credential_secret_id: Option<String>,
    /// The certificates to trust there, as PEM.
    #[property(update_allowed)]
    ca_cert: Option<String>,
    /// Accept any certificate there.
    #[property(default = false, update_allowed)]
    insecure: bool,
}

#[derive(Attributes)]
struct StackAttributes {
    /// Its name.
    #[attribute(live)]
    stack_name: String,
    /// The value of each of its outputs.
    #[attribute(live)]
    outputs: Object,
    /// All that is known of it.
    #[attribute(live)]
    show: Object,
}

/// The region that some properties name, and whether they have a credential of their own.
fn whereabouts(draft: &Draft) -> (String, bool) {
    let has_credential = draft.is_given("/context/credential_secret_id");
    match draft.get("/context/region_name").text("") {
        "" if !has_credential => (context::region(), false),
        region => (region.to_owned(), has_credential),
    }
}

/// Whether the properties lead away from here. None if that is not known yet.
fn leads_away(draft: &Draft) -> Option<bool> {
    draft.is_known("/context/region_name").then(|| whereabouts(draft) != (context::region(), false))
}

/// What Heat's messages call the place.
fn place_name(draft: &Draft) -> String {
    match whereabouts(draft) {
        (_, true) => "remote cloud".to_owned(),
        (region, false) => format!("region \"{region}\""),
    }
}

fn refusal_at(draft: &Draft) -> String {
    let place = place_name(draft);
    format!(
        "Failed validating stack template using Heat endpoint at {place} due to \"ERROR: {{}}\""
    )
}

impl Stack {
    fn draft(&self) -> Draft {
        Draft::new(self.to_value(), &[])
    }

    fn child(&self) -> Child {
        let child = Child::new(self.template.as_str().into()).parameters(self.parameters.clone());
        self.timeout.into_iter().fold(child, Child::timeout_mins)
    }
}

#[resource]
impl Resource for Stack {
    const NAME: &str = "OS::Heat::Stack";
    const CAPABILITIES: &[Capability] = &[
        Capability::STACKS,
        Capability::child_type("*"),
        Capability::elsewhere("context"),
        remote::CAPABILITIES,
    ];
    const HOLDS_DATA: bool = true;
    const ALWAYS_PLAN: bool = true;
    type Attributes = StackAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        if leads_away(draft) != Some(true) || !draft.is_known("context") {
            return Ok(());
        }
        if let Some(cause) = remote::obstacle(&whereabouts(draft).0)? {
            let place = place_name(draft);
            let message = format!(
                "Cannot establish connection to Heat endpoint at {place} due to \"{cause}\""
            );
            return Err(Error::new(ErrorKind::Verbatim, message));
        }
        match draft.get("template").as_str().map(remote::objection).transpose()?.flatten() {
            Some(words) => {
                Err(Error::new(ErrorKind::Verbatim, refusal_at(draft).replacen("{}", &words, 1)))
            }
            None => Ok(()),
        }
    }

    fn expand(draft: &Draft) -> Result<Option<Child>> {
        let is_told =
            |pointer: &String| pointer.starts_with("/parameters/") || pointer == "/timeout";
        if leads_away(draft) != Some(false)
            || Remote::stored()?.is_some()
            || !draft.unknown().iter().all(is_told)
        {
            return Ok(None);
        }
        let unknown =
            draft.unknown().iter().filter(|pointer| *pointer != "/timeout").cloned().collect();
        Ok(Some(
            Self::from_value(draft.get(""))?.child().unknown(unknown).quoted_in(refusal_at(draft)),
        ))
    }

    fn create(&self) -> Result<Outcome> {
        match leads_away(&self.draft()) {
            Some(true) => Remote::create(&self.to_value())?,
            _ => drop(stacks::apply(self.child())?),
        }
        Ok(Outcome::new())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        if leads_away(&plan.new).is_none() || whereabouts(&plan.new) != whereabouts(&self.draft()) {
            return Ok(Verdict::new(Change::Replace).property("context"));
        }
        let own = Remote::stored()?.map(|remote| remote.plan(plan)).transpose()?;
        Ok(own.into_iter().fold(plan.proposal.clone(), Verdict::or_worse))
    }

    // A preview answers for each output of a nested stack with the value that it will have.
    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let is_foreseen = Remote::stored()?.is_none() && !plan.changes("template");
        Ok(Effects::unknown().stable(if is_foreseen {
            &["stack_name", "outputs"]
        } else {
            &["stack_name"]
        }))
    }

    fn update(&self, _old: &Self) -> Result<Outcome> {
        match Remote::stored()? {
            Some(remote) => remote.update(&self.to_value()).map(|()| Outcome::new()),
            None => self.create(),
        }
    }

    fn observe(&self) -> Result<Observation> {
        Remote::stored()?.map_or(Ok(Observation::present()), |remote| remote.observe())
    }

    /// An export of Heat's has only the id, even of a stack in the same region.
    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        if existing.template.is_null() {
            Remote::import(&existing.id).map(|()| Outcome::new())
        } else {
            self.create()
        }
    }

    fn suspend(&self) -> Result<()> {
        Remote::stored()?.map_or(Ok(()), |remote| remote.act("suspend"))
    }

    fn resume(&self) -> Result<()> {
        Remote::stored()?.map_or(Ok(()), |remote| remote.act("resume"))
    }

    fn snapshot(&self) -> Result<Value> {
        Remote::stored()?.map_or(Ok(Value::Null), |remote| remote.snapshot())
    }

    fn restore(&self, saved: &Value) -> Result<Outcome> {
        Remote::stored()?.map_or(Ok(()), |remote| remote.restore(saved)).map(|()| Outcome::new())
    }

    fn delete_snapshot(&self, saved: &Value) -> Result<()> {
        remote::delete_snapshot(saved)
    }

    fn attribute_at(&self, name: &str, path: &[Value]) -> Result<Value> {
        if let Some(remote) = Remote::stored()? {
            return Ok(cresset_sdk::select(&remote.attribute(name, path.first())?, path));
        }
        let Some(child) = stacks::read()? else { return Ok(Value::Null) };
        let whole = match name {
            "stack_name" => child.name.into(),
            "outputs" => {
                let wanted = child
                    .outputs
                    .iter()
                    .filter(|key| path.first().is_none_or(|first| first == *key));
                wanted.map(|key| Ok((key, stacks::output(key)?))).collect::<Result<_>>()?
            }
            _ => json!({"id": child.id, "stack_name": child.name, "stack_status": child.status}),
        };
        Ok(cresset_sdk::select(&whole, path))
    }

    fn delete(&self) -> Result<()> {
        remote::delete()?;
        stacks::delete()
    }
}
