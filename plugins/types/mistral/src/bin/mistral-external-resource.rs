//! `OS::Mistral::ExternalResource`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use mistral::EXECUTION;

/// Private data: what the workflows have given back so far.
const OUTPUTS: &str = "outputs";

/// Anything that workflows make, change and delete.
///
/// Each run after the first finds the earlier outputs in its environment, as `heat_extresource_data`.
/// An output named `resource_id` becomes the resource's id. Mistral keeps the first run and the latest.
#[derive(Properties)]
struct ExternalResource {
    /// The workflow for each action.
    actions: Actions,
    /// The input for each run.
    #[property(default = {}, update_allowed)]
    input: Object,
    /// The inputs whose change replaces the resource.
    #[property(default = [], type = "list")]
    replace_on_change_inputs: Vec<String>,
    /// Runs the `UPDATE` workflow at each update of the stack.
    #[property(default = false)]
    always_update: bool,
    /// The description of each run.
    #[property(default = "Heat managed")]
    description: String,
}

/// An action that has none does nothing.
#[derive(Properties)]
#[property(rename_all = "UPPERCASE")]
struct Actions {
    /// Makes it.
    create: Option<Action>,
    /// Changes it.
    update: Option<Action>,
    /// Pauses it.
    suspend: Option<Action>,
    /// Lets it go on.
    resume: Option<Action>,
    /// Deletes it.
    delete: Option<Action>,
}

/// What an action runs.
#[derive(Properties)]
struct Action {
    /// The name of the workflow.
    #[property(custom = "mistral.workflow")]
    workflow: String,
    /// Mistral's parameters for the run, such as `env`.
    #[property(default = {})]
    params: Object,
}

#[derive(Attributes)]
struct ExternalAttributes {
    /// What the workflows have given back, the later over the earlier.
    output: Object,
    /// All that Mistral says of the latest run.
    #[attribute(live)]
    show: Object,
}

impl ExternalResource {
    fn run(&self, action: Option<&Action>) -> Result<Outcome> {
        let mut outputs: Object = context::data(OUTPUTS)?;
        if let Some(Action { workflow, params }) = action {
            let mut params = params.clone();
            if context::physical_id().is_some() {
                let mut environment: Object = Value::from(params.clone()).read("env")?;
                environment.insert("heat_extresource_data".into(), outputs.clone().into());
                params.insert("env".into(), environment.into());
            }
            let run = mistral::start(workflow, &self.input, &params, &self.description)?;
            let output = await_output(&run)?;
            let id =
                output.get("resource_id").filter(|id| !id.is_null() && **id != "").map(python::str);
            let id = id.or_else(context::physical_id).unwrap_or_else(|| run.id().to_owned());
            context::set_physical_id(&String::from_iter(id.chars().take(255)))?;
            outputs.extend(output);
            context::set_data(OUTPUTS, outputs.clone())?;
            let mut between =
                EXECUTION.owned().into_iter().skip(1).filter(|it| it.id() != run.id());
            between.try_for_each(|earlier| earlier.delete())?;
        }
        Ok(Outcome::new().attribute("output", outputs))
    }
}

fn await_output(run: &Handle) -> Result<Object> {
    context::progress(&format!("waiting for {run} to end"));
    run.wait(&Condition::status_in(run, mistral::ENDED))?;
    // A list, which a wait may have used, leaves out the output.
    let body = run.read()?;
    match body.text("state") {
        "SUCCESS" => Ok(mistral::parsed(&body, "output").as_object().cloned().unwrap_or_default()),
        _ => Err(run.failure(&body)),
    }
}

#[resource]
impl Resource for ExternalResource {
    const NAME: &str = "OS::Mistral::ExternalResource";
    const CAPABILITIES: &[Capability] = &[EXECUTION.manage()];
    const ALWAYS_PLAN: bool = true;
    type Attributes = ExternalAttributes;

    fn create(&self) -> Result<Outcome> {
        self.run(self.actions.create.as_ref())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let place =
            |name: &String| format!("/input/{}", name.replace('~', "~0").replace('/', "~1"));
        let replaces = self.replace_on_change_inputs.iter().any(|name| plan.changes(&place(name)));
        Ok(plan.proposal.clone().or_worse(match (replaces, self.always_update) {
            (true, _) => Verdict::new(Change::Replace).property("input"),
            (_, true) => Verdict::new(Change::InPlace).property("always_update"),
            _ => Verdict::new(Change::Unchanged),
        }))
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        match context::physical_id() {
            None if self.actions.create.is_some() => self.create(),
            _ => self.run(self.actions.update.as_ref()),
        }
    }

    /// Only the workflows know what they have made. So a failed run is repeated, and replaces nothing.
    fn observe(&self) -> Result<Observation> {
        Ok(Observation::present())
    }

    fn suspend(&self) -> Result<()> {
        self.run(self.actions.suspend.as_ref()).map(drop)
    }

    fn resume(&self) -> Result<()> {
        self.run(self.actions.resume.as_ref()).map(drop)
    }

    fn attribute(&self, _: &str) -> Result<Value> {
        Ok(EXECUTION.owned().pop().map(|run| run.get()).transpose()?.flatten().into())
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        context::set_physical_id(&existing.id)?;
        context::set_data(OUTPUTS, mistral::parsed(&existing.data, "outputs"))?;
        self.run(None)
    }

    /// A create whose workflow never started has made nothing.
    fn delete(&self) -> Result<()> {
        let has_begun = context::physical_id().is_some() || !EXECUTION.owned().is_empty();
        if has_begun || self.actions.create.is_none() {
            self.run(self.actions.delete.as_ref()).map(drop)?;
        }
        EXECUTION.delete_owned()
    }
}
