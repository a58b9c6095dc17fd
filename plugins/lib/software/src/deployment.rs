//! A deployment: a copy of a config, with values for its inputs, that stands in a
//! server's metadata until the guest has run it and answered.

use cresset_sdk::prelude::*;
use cresset_sdk::signals::Sender;
use inlet::Inlet;

use crate::config::UNGROUPED;
use crate::{inputs, outputs};

/// The rights that a deployment takes. It reads its server only to learn whether
/// there is still a guest to wait for.
pub const CAPABILITIES: Capability = Capability::all(&[
    Capability::CONFIGS,
    Capability::PEERS,
    inlet::CAPABILITIES,
    Capability::route("compute", "GET", "/servers/{ref}"),
]);

/// How often a delete looks whether the server that it waits for still exists.
const SERVER_CHECK: Duration = Duration::from_secs(60);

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

impl Deployment<'_> {
    /// Has the guest run the config, if it is meant to at this action, and waits for its answer.
    pub fn run(&self, action: &str) -> Result<Outcome> {
        if action == "CREATE" {
            self.check_server()?;
        }
        self.deploy(action, &source(self.options.config.as_deref())?)?;
        Ok(Outcome::new())
    }

    /// Runs the config one last time, if it is meant to and there is a guest, and cleans up.
    pub fn delete(&self) -> Result<()> {
        if let Some(config) = source(self.options.config.as_deref()).unless(ErrorKind::NotFound)?
            && self.runs_at("DELETE", &config)
            && self.server_exists()?
        {
            self.deploy("DELETE", &config)?;
        }
        inlet::close()
    }

    /// Fails at once where waiting would be in vain.
    fn check_server(&self) -> Result<()> {
        match peers::read(self.server).unless(ErrorKind::NotFound)? {
            Some(peer)
                if peer.type_name == "OS::Nova::Server"
                    && peer.metadata.get("deployments").is_none() =>
            {
                let cause = format!(
                    "server {} takes no deployments: set its user_data_format to SOFTWARE_CONFIG",
                    peer.name
                );
                Err(Error::invalid(cause))
            }
            _ => Ok(()),
        }
    }

    fn server_exists(&self) -> Result<bool> {
        Ok(Request::new("compute", Method::Get, path!("/servers/{}", self.server))
            .fetch()?
            .is_some())
    }

    fn runs_at(&self, action: &str, config: &Value) -> bool {
        if config.text("group") == "component" {
            return config
                .items("/config/configs")
                .iter()
                .any(|part| part.items("actions").contains(&action.into()));
        }
        self.options.actions.iter().any(|listed| listed == action)
    }

    fn deploy(&self, action: &str, config: &Value) -> Result<()> {
        if !self.runs_at(action, config) {
            return Ok(());
        }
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
                configs::update_deployment(old.text("id"), &fields)?;
                configs::delete_config(old.text("config_id")).unless(ErrorKind::NotFound)?;
                old.text("id").to_owned()
            }
            None => configs::create_deployment(&fields)?,
        };
        context::set_physical_id(&id)?;
        if waits { self.wait(&id, action, config.items("outputs")) } else { Ok(()) }
    }

    fn derived(&self, action: &str, config: &Value) -> Result<Value> {
        let mut inputs = inputs::given(config, self.options.input_values.as_ref());
        inputs.extend(inputs::for_agent(self.server, action, self.options)?);
        let names = [self.options.name.as_deref().unwrap_or_default(), config.text("name")];
        Ok(json!({
            "name": names.into_iter().find(|name| !name.is_empty()).map_or_else(context::physical_name, From::from),
            "group": Some(config.text("group")).filter(|group| !group.is_empty()).unwrap_or(UNGROUPED),
            "config": (self.derive)(config.at("config"), &inputs)?,
            "options": config.at("options"),
            "inputs": inputs,
            "outputs": config.items("outputs"),
        }))
    }

    fn wait(&self, id: &str, action: &str, declared: &[Value]) -> Result<()> {
        context::progress("waiting for the guest");
        let next_check = || (action == "DELETE").then(|| context::after(SERVER_CHECK));
        let mut check_at = next_check();
        loop {
            let Some(message) = self.options.inlet().receive(check_at)?.into_iter().next() else {
                if check_at.is_some_and(|time| context::now() >= time) {
                    if !self.server_exists()? {
                        return Ok(());
                    }
                    check_at = next_check();
                }
                continue;
            };
            // The other kind says that someone changed the deployment through the API.
            if message.sender != Sender::Deployments {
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

/// Takes a deployment over from an export, without running it again. An export holds
/// no outputs, so they are null until it next runs.
pub fn adopt() -> Result<Outcome> {
    context::clear_physical_id()?;
    Ok(Outcome::new())
}
