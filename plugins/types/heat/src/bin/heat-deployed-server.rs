//! `OS::Heat::DeployedServer`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::signals::{Message, Sender};
use transport::agent::{self, Agent, OBJECT_NAME, SwiftData, Transport};

/// A machine that exists outside the cloud, and takes software deployments as a server does.
///
/// Give its os-collect-config the settings in the attribute `os_collect_config`.
#[derive(Properties)]
#[property(update_allowed)]
struct DeployedServer {
    /// Its name. Default: one made from the stack's and the resource's.
    name: Option<String>,
    /// How it learns of its deployments: by polling the CloudFormation API, the native API or a
    /// Swift object, or from a Zaqar queue.
    #[property(default = "POLL_SERVER_CFN")]
    software_config_transport: Transport,
    /// Where `POLL_TEMP_URL` keeps the deployments.
    #[property(default = {})]
    deployment_swift_data: SwiftData,
    /// Has no effect.
    #[property(deprecated = "Leave it out.")]
    metadata: Option<Object>,
}

#[derive(Attributes)]
struct ServerAttributes {
    /// Its name.
    name: String,
    /// The settings for its os-collect-config.
    #[attribute(live, sensitive)]
    os_collect_config: Object,
}

impl DeployedServer {
    fn agent(&self) -> Agent<'_> {
        Agent {
            transport: self.software_config_transport,
            place: &self.deployment_swift_data,
            is_in_cloud: false,
        }
    }

    fn connect(&self, old: Option<&Self>) -> Result<Outcome> {
        self.agent().connect(old.map(Self::agent))?;
        self.agent().listen()?;
        let name = self.name.clone().filter(|name| !name.is_empty());
        Ok(Outcome::new().attribute("name", name.unwrap_or_else(context::physical_name)))
    }
}

#[resource]
impl Resource for DeployedServer {
    const NAME: &str = "OS::Heat::DeployedServer";
    const CAPABILITIES: &[Capability] = &[Capability::SIGNALS, agent::CAPABILITIES];
    type Attributes = ServerAttributes;

    fn create(&self) -> Result<Outcome> {
        context::set_physical_id(&context::resource_id())?;
        self.connect(None)
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let moves = ["software_config_transport", "deployment_swift_data"]
            .iter()
            .any(|it| plan.changes(it));
        let effects =
            Effects::contained().changing(if moves { &["os_collect_config"] } else { &[] });
        Ok(effects.changing(if plan.changes("name") { &["name"] } else { &[] }))
    }

    fn claims(draft: &Draft, _: bool) -> Result<Vec<Claim>> {
        let polls_swift = draft.known("software_config_transport")? == Some(Transport::PollTempUrl);
        let place = draft.known("deployment_swift_data")?.filter(|_| polls_swift);
        Ok(Vec::from_iter(place.and_then(SwiftData::claim)))
    }

    // The machine holds its credentials, so no failure is a reason to make others.
    fn observe(&self) -> Result<Observation> {
        Ok(Observation::present())
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        self.connect(Some(old))
    }

    fn undo_replace(&self) -> Result<()> {
        self.agent().connect(None)
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        context::set_physical_id(&existing.id)?;
        if existing.external {
            return Ok(Outcome::new());
        }
        context::set_data(OBJECT_NAME, existing.data.at(OBJECT_NAME).clone())?;
        self.connect(None)
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        let settings = Object::from_value(context::metadata().at(agent::SETTINGS))?;
        Ok(if name == "os_collect_config" { settings.into() } else { Value::Null })
    }

    fn signal(&self, message: &Message) -> Result<Option<String>> {
        match message.sender {
            Sender::Deployments => self.agent().push().map(|()| None),
            _ => Err(Error::invalid("a server takes no signals")),
        }
    }

    fn delete(&self) -> Result<()> {
        self.agent().disconnect()
    }
}
