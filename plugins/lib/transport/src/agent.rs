//! The way by which os-collect-config in a guest gets its deployments.
//!
//! A guest learns of a new transport over the old one. So a Swift object or a Zaqar
//! queue, once made, is kept up to date until the server is deleted.

use cresset_sdk::context::Level;
use cresset_sdk::prelude::*;

use crate::swift::{self, Slot};
use crate::zaqar::{self, Queue};

/// The rights that any of the ways may take, but for [`Capability::SIGNALS`].
pub const CAPABILITIES: Capability =
    Capability::all(&[Capability::CONFIGS, swift::TO_WRITE, zaqar::CAPABILITIES]);

/// The key of the agent's settings in the metadata.
pub const SETTINGS: &str = "os-collect-config";
/// Private data: the Swift objects that the guest may be polling.
const SLOTS: &str = "swift_objects";
/// Private data: the containers that it has written in. The host lets it reach those for life.
const WRITTEN: &str = "written_containers";
/// Private data, under Heat's name: the object of an adopted server.
pub const OBJECT_NAME: &str = "metadata_object_name";

/// Where in Swift the deployments are kept.
#[derive(Properties)]
pub struct SwiftData {
    /// The container. Without one, the server gets its own.
    #[property(length(min = 1))]
    pub container: Option<String>,
    /// The object. Without one, a name is generated.
    #[property(length(min = 1))]
    pub object: Option<String>,
}

impl SwiftData {
    /// A server takes a named object over by writing it, so the last holder has to write it again
    /// in a rollback.
    pub fn claim(self) -> Option<Claim> {
        let key = format!("swift:object:{}/{}", self.container?, self.object?);
        Some(Claim::new(key, context::physical_id().unwrap_or_else(context::resource_id)))
    }
}

/// A value of the property `software_config_transport`.
#[derive(Choice, Clone, Copy, PartialEq)]
#[property(rename_all = "SCREAMING_SNAKE_CASE")]
#[allow(missing_docs)]
pub enum Transport {
    PollServerCfn,
    PollServerHeat,
    PollTempUrl,
    ZaqarMessage,
}

/// The agent of the resource's server.
#[derive(Clone, Copy)]
pub struct Agent<'a> {
    /// How it learns of deployments.
    pub transport: Transport,
    /// Where in Swift, if there.
    pub place: &'a SwiftData,
    /// Its machine is in the cloud, and so has a metadata service.
    pub is_in_cloud: bool,
}

impl<'a> Agent<'a> {
    /// Sets up the transport, and puts its settings in the metadata.
    pub fn connect(self, old: Option<Agent<'_>>) -> Result<()> {
        // The agent lays these over those that it booted with, so old ones must be blanked.
        let mut settings = Object::new();
        let metadata = context::metadata();
        for name in ["cfn", "heat", "request", "zaqar"] {
            if let Some(old) = metadata.at(SETTINGS).at(name).as_object() {
                settings.insert(
                    name.into(),
                    old.keys().map(|key| (key.clone(), Value::Null)).collect(),
                );
            }
        }
        let collector = self.collector()?;
        let collectors = [
            self.is_in_cloud.then_some("ec2"),
            collector.as_ref().map(|(name, _)| *name),
            Some("local"),
        ];
        settings.insert("collectors".to_owned(), collectors.into_iter().flatten().collect());
        settings.extend(collector.map(|(name, values)| (name.to_owned(), values)));
        context::set_metadata(&json!({"deployments": [], SETTINGS: settings}))?;

        // An earlier release did not note where it had written.
        if let Some(old) = old.filter(|old| old.container() != self.container()) {
            old.push_to_swift(|slot| Some(slot.container.as_str()) == old.container())?;
        }
        self.push()
    }

    /// Fails if a guest that is running already would have to learn of a new place to look in.
    pub fn require_known_place(self) -> Result<()> {
        let is_named = self.place.container.is_some() && self.place.object.is_some();
        let remedy = match self.transport {
            Transport::PollTempUrl if !is_named => {
                "name the object that it polls in deployment_swift_data"
            }
            Transport::ZaqarMessage => "choose another software_config_transport",
            _ => return Ok(()),
        };
        Err(Error::invalid(format!(
            "its guest could not learn where deployments are sent: {remedy}"
        )))
    }

    /// The name and the settings of the collector for the server's transport.
    fn collector(self) -> Result<Option<(&'static str, Value)>> {
        Ok(Some(match self.transport {
            Transport::PollServerCfn => {
                // Many templates choose the format only for its wrapping, and deploy nothing.
                let Some(access) = signals::issue().unless(ErrorKind::Unavailable)? else {
                    let warning = "the host listens on no address, so the guest cannot poll it";
                    context::log(Level::Warn, warning);
                    return Ok(None);
                };
                let settings = json!({
                    "metadata_url": access.metadata_url,
                    "access_key_id": access.access_key,
                    "secret_access_key": access.secret_key,
                    "stack_name": access.stack_name,
                    "path": format!("{}.Metadata", access.resource_name),
                });
                ("cfn", settings)
            }
            Transport::PollServerHeat => ("heat", log_in(&["stack_id", "resource_name"])?),
            Transport::PollTempUrl => ("request", json!({"metadata_url": self.open_slot()?})),
            Transport::ZaqarMessage => {
                let mut settings = log_in(&[])?;
                settings["queue_id"] = Queue::open()?.name().into();
                ("zaqar", settings)
            }
        }))
    }

    fn container(self) -> Option<&'a str> {
        self.place.container.as_deref()
    }

    /// Makes the server's Swift object, and gives the URL to read it by.
    fn open_slot(self) -> Result<String> {
        let adopted: Option<String> = context::data(OBJECT_NAME)?;
        let object =
            self.place.object.as_deref().or(adopted.as_deref()).filter(|name| !name.is_empty());
        let slot = Slot::new(self.container(), object);
        let mut slots: Vec<Slot> = context::data(SLOTS)?;
        if !slots.contains(&slot) {
            slots.push(slot.clone());
            context::set_data(SLOTS, slots.to_value())?;
        }
        let url = slot.open()?.url("GET")?;
        context::conceal(&url)?;
        // This takes a named object over from the server that this one replaces.
        if let Err(error) = write(slot.clone()) {
            // After this update, nothing may be able to reach a container that was made for it.
            let _ = slot.remove();
            return Err(error);
        }
        Ok(url)
    }

    /// The Swift objects that it has the right to reach.
    fn slots(self) -> Result<Vec<Slot>> {
        let mut slots: Vec<Slot> = context::data(SLOTS)?;
        let written: Vec<String> = context::data(WRITTEN)?;
        slots.retain(|slot| {
            written.contains(&slot.container)
                || slot.has_own_container()
                || Some(slot.container.as_str()) == self.container()
        });
        Ok(slots)
    }

    /// Has deployments that name the server appear in its metadata.
    pub fn listen(self) -> Result<()> {
        configs::accept_deployments(!self.slots()?.is_empty() || Queue::existing().is_some())
    }

    /// Sends the metadata to each place where the guest may be looking for it.
    pub fn push(self) -> Result<()> {
        self.push_to_swift(|_| true)?;
        Queue::existing().map_or(Ok(()), |queue| queue.post(&context::metadata()))
    }

    fn push_to_swift(self, is_wanted: impl Fn(&Slot) -> bool) -> Result<()> {
        for slot in self.slots()?.into_iter().filter(is_wanted) {
            if !slot.is_taken_over()? {
                write(slot)?;
            }
        }
        Ok(())
    }

    /// Deletes the Swift objects and the queue.
    pub fn disconnect(self) -> Result<()> {
        self.slots()?.iter().try_for_each(Slot::remove)?;
        Queue::existing().map_or(Ok(()), Queue::delete)
    }
}

fn log_in(more: &[&str]) -> Result<Value> {
    let access = signals::issue()?.to_value();
    let fields = ["user_id", "password", "auth_url", "project_id", "region_name"];
    Ok(fields.iter().chain(more).map(|&field| (field, access.at(field).clone())).collect())
}

fn write(slot: Slot) -> Result<()> {
    slot.write(&context::metadata())?;
    let mut written: Vec<String> = context::data(WRITTEN)?;
    if slot.has_own_container() || written.contains(&slot.container) {
        return Ok(());
    }
    written.push(slot.container);
    context::set_data(WRITTEN, written)
}
