//! A deployment: a copy of a config, with values for its inputs, that stands in a
//! server's metadata until the guest has run it and answered.

use cresset_sdk::prelude::*;
use cresset_sdk::signals::Sender;
use inlet::Inlet;

use crate::config::UNGROUPED;
use crate::{guest, inputs, outputs};

/// The rights that a deployment takes. It reads its server only to learn whether
/// there is still a guest to wait for.
pub const CAPABILITIES: Capability = Capability::all(&[
    Capability::CONFIGS,
    Capability::PEERS,
    inlet::CAPABILITIES,
    Capability::route("compute", "GET", "/servers/{ref}"),
]);

/// How often a delete looks whether the server that it waits for still runs.
const SERVER_CHECK: Duration = Duration::from_secs(60);

/// How long a delete waits for a guest that has let it down before.
const LAST_CHANCE: Duration = Duration::from_secs(120);

/// The private data that says that a delete has tried to run the config.
const DELETE_TRIED: &str = "delete_tried";

/// The private data that says that the server takes no deployments. Once that server has
/// been replaced, it is no peer that could be asked.
const WAS_REFUSED: &str = "was_refused";

/// The properties of a deployment, apart from its server.
#[derive(Properties)]
pub struct Options {
    /// The id of the config to deploy.
    #[property(update_allowed)]
    pub config: Option<String>,
    /// The values of the config's inputs.
    #[property(update_allowed)]
    pub input_values: Option<Object>,
    /// The actions of this resource at which the guest runs the config.
    #[property(
        update_allowed,
        default = ["CREATE", "UPDATE"],
        one_of = ["CREATE", "UPDATE", "DELETE", "SUSPEND", "RESUME"],
        type = "list"
    )]
    pub actions: Vec<String>,
    /// The name under which the guest sees it. It runs deployments in the order of their names.
    #[property(update_allowed)]
    pub name: Option<String>,
    /// How the guest sends the outputs back. With `NO_SIGNAL` nothing is waited for.
    #[property(
        default = "CFN_SIGNAL",
        one_of = ["CFN_SIGNAL", "TEMP_URL_SIGNAL", "HEAT_SIGNAL", "NO_SIGNAL", "ZAQAR_SIGNAL"]
    )]
    pub signal_transport: String,
}

impl Options {
    pub(crate) fn inlet(&self) -> Inlet {
        Inlet::named(&self.signal_transport)
    }
}

/// How a structured config is given the values of its inputs.
#[derive(Properties)]
pub struct Filling {
    /// The key that marks an input in the config, as in `{get_input: NAME}`.
    #[property(default = "get_input")]
    pub input_key: String,
    /// Whether an input with no value is null (`LAX`) or an error (`STRICT`).
    #[property(default = "LAX", one_of = ["LAX", "STRICT"])]
    pub input_values_validate: String,
}

/// The attributes that every deployment has. Each output of its config is one too.
#[derive(Attributes)]
pub struct DeploymentAttributes {
    /// What the config wrote to standard output.
    #[attribute(live, type = "string")]
    pub deploy_stdout: Value,
    /// What it wrote to standard error.
    #[attribute(live, type = "string")]
    pub deploy_stderr: Value,
    /// Its exit status.
    #[attribute(live, type = "string")]
    pub deploy_status_code: Value,
    /// All that is stored of the deployment.
    #[attribute(live)]
    pub show: Object,
}

/// Makes the text that a guest gets from a config's text and its inputs' values.
pub type Derive<'a> = Box<dyn Fn(&Value, &[Value]) -> Result<Value> + 'a>;

/// One deployment.
pub struct Deployment<'a> {
    /// The server's id.
    pub server: &'a str,
    /// The other properties.
    pub options: &'a Options,
    /// How its type derives the config.
    pub derive: Derive<'a>,
}

/// The resource's deployment, once the guest has been given one.
fn stored() -> Result<Option<Value>> {
    let Some(id) = context::physical_id() else { return Ok(None) };
    configs::deployment(&id).unless(ErrorKind::NotFound)
}

fn source(id: Option<&str>) -> Result<Value> {
    id.filter(|id| !id.is_empty()).map_or(Ok(Value::Null), configs::config)
}

/// Whether a deployment with these `actions` has the guest run the config at `action`.
fn runs_at(action: &str, actions: &[String], config: &Value) -> bool {
    if config.text("group") == "component" {
        let parts = config.items("/config/configs");
        return parts.iter().any(|part| part.items("actions").contains(&action.into()));
    }
    actions.iter().any(|listed| listed == action)
}

impl Deployment<'_> {
    /// Has the guest run the config, if it is meant to at this action, and waits for its answer.
    pub fn run(&self, action: &str) -> Result<Outcome> {
        if action == "CREATE"
            && let Err(refusal) = guest::check_polls(self.server)
        {
            context::set_data(WAS_REFUSED, true)?;
            return Err(refusal);
        }
        let config = source(self.options.config.as_deref())?;
        if runs_at(action, &self.options.actions, &config) {
            self.deploy(action, &config, None)?;
        }
        Ok(Outcome::new())
    }

    /// Runs the config one last time, if it is meant to and there is a guest, and cleans up.
    ///
    /// A run that fails stops the delete once, so that the user learns of it. The next
    /// delete tries again and goes on whatever happens, or the stack could never be deleted.
    pub fn delete(&self) -> Result<()> {
        let config = source(self.options.config.as_deref()).unless(ErrorKind::NotFound)?;
        if let Some(config) = config.filter(|it| runs_at("DELETE", &self.options.actions, it)) {
            // The host gives this reason to one that a time-out or a cancel has stopped.
            let never_answered = stored()?.is_some_and(|it| {
                it.text("status") == "IN_PROGRESS"
                    || it.text("status_reason") == "Deployment cancelled."
            });
            if never_answered || context::data::<Option<bool>>(DELETE_TRIED)?.is_some() {
                if let Err(error) = self.run_at_delete(&config, Some(last_chance())) {
                    context::progress(&format!("going on without the config for DELETE: {error}"));
                }
            } else {
                context::set_data(DELETE_TRIED, true)?;
                self.run_at_delete(&config, None)?;
            }
        }
        inlet::close()
    }

    fn run_at_delete(&self, config: &Value, deadline: Option<u64>) -> Result<()> {
        let polls = context::data::<Option<bool>>(WAS_REFUSED)?.is_none()
            && guest::check_polls(self.server).unless(ErrorKind::Invalid)?.is_some();
        if !polls || !guest::is_running(self.server)? {
            return Ok(());
        }
        // A config that cannot be filled in is the same at every try.
        let inputs = inputs::given(config, self.options.input_values.as_ref());
        let all = [inputs, inputs::for_agent(self.server, "DELETE", self.options)?].concat();
        match (self.derive)(config.at("config"), &all) {
            Ok(_) => self.deploy("DELETE", config, deadline),
            Err(error) => {
                context::progress(&format!("going on without the config for DELETE: {error}"));
                Ok(())
            }
        }
    }

    fn deploy(&self, action: &str, config: &Value, deadline: Option<u64>) -> Result<()> {
        let waits = self.options.inlet() != Inlet::None;
        let fields = json!({
            "server_id": self.server,
            "config_id": configs::create_config(&self.derived(action, config)?)?,
            "action": action,
            "input_values": self.options.input_values.clone().unwrap_or_default(),
            "status": if waits { "IN_PROGRESS" } else { "COMPLETE" },
            "status_reason": if waits { "Deploy data available" } else { "Not waiting for outputs signal" },
        });
        let id = match stored()? {
            Some(old) => {
                // What Swift or Zaqar still holds is the answer to an earlier run.
                self.options.inlet().unread()?;
                configs::update_deployment(old.text("id"), &fields)?;
                configs::delete_config(old.text("config_id")).unless(ErrorKind::NotFound)?;
                old.text("id").to_owned()
            }
            None => configs::create_deployment(&fields)?,
        };
        context::set_physical_id(&id)?;
        if waits { self.wait(&id, action, config.items("outputs"), deadline) } else { Ok(()) }
    }

    fn derived(&self, action: &str, config: &Value) -> Result<Value> {
        let mut inputs = inputs::given(config, self.options.input_values.as_ref());
        inputs.extend(inputs::for_agent(self.server, action, self.options)?);
        let names = [self.options.name.as_deref().unwrap_or_default(), config.text("name")];
        Ok(json!({
            "name": names.into_iter().find(|name| !name.is_empty()).map_or_else(context::physical_name, From::from),
            "group": Some(config.text("group")).filter(|group| !group.is_empty()).unwrap_or(UNGROUPED),
            "config": (self.derive)(config.at("config"), &inputs)?,
            // Puppet's hook fails at a null.
            "options": config.read::<Object>("options")?,
            "inputs": inputs,
            "outputs": config.items("outputs"),
        }))
    }

    fn wait(&self, id: &str, action: &str, declared: &[Value], end: Option<u64>) -> Result<()> {
        context::progress("waiting for the guest");
        let next_check = || (action == "DELETE").then(|| context::after(SERVER_CHECK));
        let has_come = |time: Option<u64>| time.is_some_and(|time| context::now() >= time);
        let mut check_at = next_check();
        loop {
            let until = check_at.into_iter().chain(end).min();
            let messages = self.options.inlet().receive(until)?;
            if messages.is_empty() {
                if has_come(end) {
                    return Err(Error::new(ErrorKind::Timeout, "the guest has not answered"));
                }
                if has_come(check_at) {
                    if !guest::is_running(self.server)? {
                        return Ok(());
                    }
                    check_at = next_check();
                }
                continue;
            }
            // The other kind says that someone changed the deployment through the API.
            for message in messages.iter().filter(|it| it.sender != Sender::Deployments) {
                let so_far = configs::deployment(id)?;
                configs::update_deployment(
                    id,
                    &outputs::after_answer(&message.body, declared, so_far.at("output_values")),
                )?;
            }
            let now = configs::deployment(id)?;
            match now.text("status") {
                "COMPLETE" => return Ok(()),
                "FAILED" => {
                    return Err(Error::failed(format!(
                        "Deployment to server failed: {}",
                        now.text("status_reason")
                    )));
                }
                _ => {}
            }
        }
    }
}

/// When a delete stops waiting for a guest that has let it down before. It leaves half
/// of the operation's time for the rest.
fn last_chance() -> u64 {
    let halfway = context::deadline().map(|end| context::now().midpoint(end));
    context::after(LAST_CHANCE).min(halfway.unwrap_or(u64::MAX))
}

/// Whether the resource's deployment is still stored, if the guest was ever given one.
pub fn observe() -> Result<Observation> {
    let is_gone = context::physical_id().is_some() && stored()?.is_none();
    Ok(if is_gone { Observation::gone() } else { Observation::present() })
}

/// The outputs stay as they are unless the update has the guest run the config.
pub fn effects(plan: &Plan) -> Result<Effects> {
    let Some(actions) = plan.new.known::<Vec<String>>("actions")? else {
        return Ok(Effects::unknown());
    };
    // A config that is not made yet is most likely the old one with new text.
    let side = if plan.new.is_known("config") { plan.new.get("") } else { &plan.old };
    let config = source(side.at("config").as_str()).unless(ErrorKind::NotFound)?;
    let may_run = config.is_none_or(|config| {
        let may_gain_a_part = !plan.new.is_known("config") && config.text("group") == "component";
        may_gain_a_part || runs_at("UPDATE", &actions, &config)
    });
    Ok(Effects::contained().changing(if may_run { &["*"] } else { &[] }))
}

/// Replaces a deployment when an input that asks for that changes.
pub fn plan(plan: &Plan) -> Result<Verdict> {
    let Some(old) = stored()? else { return Ok(plan.proposal.clone()) };
    let old = source(Some(old.text("config_id"))).unless(ErrorKind::NotFound)?.unwrap_or_default();
    let is_known = plan.new.is_known("config");
    // A config that is not made yet is most likely the old one with new text.
    let config = if is_known { source(plan.new.get("config").as_str())? } else { old.clone() };
    let value_in = |inputs: &[Value], name: &str| {
        inputs.iter().find(|it| it.text("name") == name).map(|it| it.at("value").clone())
    };
    let new = inputs::given(&config, plan.new.get("input_values").as_object());
    let forces = |input: &&Value| {
        let (name, before) =
            (input.text("name"), value_in(old.items("inputs"), input.text("name")));
        let may_differ = |before: Value| {
            before != *input.at("value") || !plan.new.is_known(&format!("/input_values/{name}"))
        };
        input.at("replace_on_change") == true && before.is_some_and(may_differ)
    };
    Ok(match new.iter().find(forces) {
        Some(input) => {
            let reason = format!("the input {} has replace_on_change", input.text("name"));
            plan.proposal
                .clone()
                .or_worse(Verdict::new(Change::Replace).property("input_values").reason(reason))
        }
        None => plan.proposal.clone(),
    })
}

/// An output of the resource's deployment. It is null until the guest has sent it.
pub fn attribute(options: &Options, name: &str) -> Result<Value> {
    let deployment = stored()?.unwrap_or_default();
    if name == "show" {
        return Ok(deployment);
    }
    if let Some(value) = deployment.at("output_values").get(name) {
        return Ok(value.clone());
    }
    let is_declared =
        |config: Value| config.items("outputs").iter().any(|output| output.text("name") == name);
    if outputs::STANDARD.contains(&name) || is_declared(source(options.config.as_deref())?) {
        return Ok(Value::Null);
    }
    let resource = context::resource_name();
    Err(Error::not_found(format!("The Referenced Attribute ({resource} {name}) is incorrect.")))
}

/// Takes a deployment over, without running it again. Unless it has moved here with its stack,
/// its outputs are null until it next runs: an export holds none.
pub fn adopt() -> Result<Outcome> {
    if stored()?.is_none() {
        context::clear_physical_id()?;
    }
    Ok(Outcome::new())
}
