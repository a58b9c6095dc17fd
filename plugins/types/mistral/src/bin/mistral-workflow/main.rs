//! `OS::Mistral::Workflow`.

#![cfg_attr(not(test), no_main)]

mod definition;

use cresset_sdk::prelude::*;
use cresset_sdk::rest::object::MARKER_KEY;
use cresset_sdk::signals::Message;
use mistral::{EXECUTION, WORKFLOW};

use self::definition::{Task, TaskDefaults};

/// Private data: its URL as it last was, for a command that does not listen itself.
const URL: &str = "url";
/// Private data: the definition that it had when it was taken over.
const ADOPTED: &str = "adopted";
const MOST_RUNS: usize = 100;

/// A workflow. Each signal starts a run of it, and the last 100 are kept.
#[derive(Properties)]
struct Workflow {
    /// Whether tasks lead on to others, or ask for those that they require.
    #[property(rename = "type", one_of = ["direct", "reverse"], update_allowed)]
    kind: String,
    /// Its tasks.
    #[property(required, length(min = 1), update_allowed)]
    tasks: Vec<Task>,
    /// Its name. Default: one made from the stack's and the resource's.
    name: Option<String>,
    /// What it is for.
    #[property(update_allowed)]
    description: Option<String>,
    /// Its tags.
    #[property(type = "list", update_allowed)]
    tags: Vec<Value>,
    /// Its inputs, each with the value for a signal that gives none.
    #[property(update_allowed)]
    input: Object,
    /// What it gives back.
    #[property(update_allowed)]
    output: Object,
    /// Mistral's parameters for a run, such as `task_name` for a reverse workflow.
    #[property(update_allowed)]
    params: Object,
    /// Settings for all its tasks.
    #[property(update_allowed)]
    task_defaults: Option<TaskDefaults>,
    /// Takes a signal's whole body for the input, and not its key `input`.
    #[property(update_allowed)]
    use_request_body_as_input: Option<bool>,
}

#[derive(Attributes)]
struct WorkflowAttributes {
    /// Its `name` and its `input`.
    #[attribute(live)]
    data: Object,
    /// The runs that signals have started, the newest first.
    #[attribute(live)]
    executions: Vec<Value>,
    /// A signed URL. A POST to it, with no credentials, is a signal.
    #[attribute(live, sensitive)]
    alarm_url: String,
    /// All that Mistral says of it.
    #[attribute(live)]
    show: Object,
}

fn runs() -> Result<Value> {
    let mut all = Vec::new();
    for run in EXECUTION.owned().iter().rev() {
        let Some(body) = run.get()? else { continue };
        let plain = ["id", "workflow_name", "created_at", "updated_at", "state"];
        let parsed = ["input", "output"].map(|field| (field, mistral::parsed(&body, field)));
        all.push(Value::from_iter(
            plain.map(|it| (it, body[it].clone())).into_iter().chain(parsed),
        ));
    }
    Ok(all.into())
}

#[resource]
impl Resource for Workflow {
    const NAME: &str = "OS::Mistral::Workflow";
    const NAMED_BY: &str = "name";
    const CAPABILITIES: &[Capability] = &[
        WORKFLOW.manage(),
        WORKFLOW.allow_update(),
        WORKFLOW.allow("GET", "/{ref}"),
        EXECUTION.manage(),
        Capability::SIGNALS,
    ];
    type Attributes = WorkflowAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        definition::validate(draft)
    }

    fn create(&self) -> Result<Outcome> {
        let name =
            self.name.clone().filter(|it| !it.is_empty()).unwrap_or_else(context::physical_name);
        let define = |marker: &str| definition::of(&name, &self.to_value(), Some(marker));
        WORKFLOW.create(MARKER_KEY, define)?.0.make_physical()?;
        self.update(self)
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained().changing(&["data", "show"]))
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let name = if held { context::physical_id() } else { draft.known("name")? };
        let claim = |name| Claim::new(format!("mistral:workflow:{name};"), "").whole().fixed();
        Ok(Vec::from_iter(name.filter(|name| !name.is_empty()).map(claim)))
    }

    /// A run would inherit the marker among its tags, so the first update takes that away.
    fn update(&self, _: &Self) -> Result<Outcome> {
        let workflow = WORKFLOW.physical()?;
        workflow.update(definition::of(workflow.id(), &self.to_value(), None))?;
        // With no address to listen on, a user can still signal it. Only its URL fails.
        if let Some(access) = signals::issue().unless(ErrorKind::Unavailable)? {
            context::set_data(URL, access.signal_url)?;
        }
        Ok(Outcome::new())
    }

    fn observe(&self) -> Result<Observation> {
        let workflow = WORKFLOW.physical()?;
        let Some(body) = workflow.get()? else { return Ok(Observation::gone()) };
        let (live, wanted) = (
            mistral::parsed(&body, "definition"),
            definition::of(workflow.id(), &self.to_value(), None),
        );
        // An adopted one is in YAML until its first update.
        let is_same = live == wanted
            || (live.is_null() && context::data::<Value>(ADOPTED)? == body["definition"]);
        let seen = Observation::present();
        Ok(if is_same { seen } else { seen.property("tasks", json!([])) })
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let (_, body) = WORKFLOW.import(existing)?;
        context::set_data(ADOPTED, body["definition"].clone()).map(|()| Outcome::new())
    }

    fn signal(&self, message: &Message) -> Result<Option<String>> {
        let (given, params): (Object, Object) = match self.use_request_body_as_input {
            Some(true) => (message.body.read("")?, Object::new()),
            _ => (message.body.read("input")?, message.body.read("params")?),
        };
        if let Some(unknown) = given.keys().find(|name| !self.input.contains_key(*name)) {
            return Err(Error::invalid(format!("the workflow has no input {unknown:?}")));
        }
        let over = |own: &Object, more| own.clone().into_iter().chain(more).collect();
        let name = context::require_physical_id()?;
        let run =
            mistral::start(&name, &over(&self.input, given), &over(&self.params, params), "")?;
        for old in EXECUTION.owned().iter().rev().skip(MOST_RUNS) {
            if old.get()?.is_none_or(|body| mistral::ENDED.contains(&body.text("state"))) {
                old.delete()?;
            }
        }
        Ok(Some(format!("started {run}")))
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        Ok(match name {
            "data" => json!({"name": context::physical_id(), "input": self.input}),
            "executions" => runs()?,
            "alarm_url" => match (signals::issue(), context::data::<Option<String>>(URL)?) {
                (Err(error), Some(earlier)) if error.is(ErrorKind::Unavailable) => earlier.into(),
                (access, _) => access?.signal_url.into(),
            },
            _ => rest::object::show(&WORKFLOW)?,
        })
    }

    fn delete(&self) -> Result<()> {
        EXECUTION.delete_owned()?;
        WORKFLOW.delete_owned()
    }
}
