//! What the guest's agents are given: the user data, and with `SOFTWARE_CONFIG` the
//! transport by which os-collect-config gets the deployments.
//!
//! A guest learns of a new transport over the old one. So a Swift object or a Zaqar
//! queue, once made, is kept up to date until the server is deleted.

use cresset_sdk::context::Level;
use cresset_sdk::prelude::*;
use nova::given;
use transport::swift::{self, Slot};
use transport::zaqar::{self, Queue};
use userdata::Guest;

use crate::properties::{Format, NovaServer, Transport};

pub const CAPABILITIES: Capability =
    Capability::all(&[Capability::CONFIGS, swift::TO_WRITE, zaqar::CAPABILITIES]);

/// The key of the agent's settings in the metadata.
pub const SETTINGS: &str = "os-collect-config";
/// Private data: the Swift objects that the guest may be polling.
const SLOTS: &str = "swift_objects";
/// Private data, under Heat's name: the object of an adopted server.
pub const OBJECT_NAME: &str = "metadata_object_name";

/// The user data, wrapped as its format says.
pub fn user_data(server: &NovaServer) -> Result<String> {
    let mut metadata = Object::from_value(&context::metadata())?;
    match server.user_data_format {
        Format::Raw => content(&server.user_data),
        Format::HeatCfntools => {
            let guest = Guest { metadata: &metadata, user: None };
            Ok(guest.cfn_tools(&server.user_data, nova::cfn_url()?.as_deref()))
        }
        Format::SoftwareConfig => {
            // The guest polls for them, and they could outgrow what Nova takes.
            metadata.insert("deployments".to_owned(), json!([]));
            let guest = Guest { metadata: &metadata, user: None };
            guest.software_config(&content(&server.user_data)?).map_err(Error::invalid)
        }
    }
}

/// The text of the software config with this id, or else the text itself.
fn content(user_data: &str) -> Result<String> {
    let is_id =
        user_data.len() == 36 && user_data.chars().all(|c| c == '-' || c.is_ascii_hexdigit());
    let config = if is_id { configs::config(user_data).unless(ErrorKind::NotFound)? } else { None };
    Ok(config.as_ref().map_or(user_data, |config| config.text("config")).to_owned())
}

/// Sets up the transport, and puts its settings in the metadata.
pub fn connect(server: &NovaServer, old: Option<&NovaServer>) -> Result<()> {
    if server.user_data_format != Format::SoftwareConfig {
        return Ok(());
    }
    // The agent lays these over those that it booted with, so old ones must be blanked.
    let mut settings = Object::new();
    let metadata = context::metadata();
    for name in ["cfn", "heat", "request", "zaqar"] {
        if let Some(old) = metadata.at(SETTINGS).at(name).as_object() {
            settings
                .insert(name.into(), old.keys().map(|key| (key.clone(), Value::Null)).collect());
        }
    }
    let collector = collector(server)?;
    let collectors = [Some("ec2"), collector.as_ref().map(|(name, _)| *name), Some("local")];
    settings.insert("collectors".to_owned(), collectors.into_iter().flatten().collect());
    settings.extend(collector.map(|(name, values)| (name.to_owned(), values)));
    context::set_metadata(&json!({"deployments": [], SETTINGS: settings}))?;

    // A container that is no longer named cannot be reached after this update.
    if let Some(old) = old.filter(|old| container(old) != container(server)) {
        push_to_swift(old, |slot| Some(slot.container.as_str()) == container(old))?;
    }
    push(server)
}

/// The name and the settings of the collector for the server's transport.
fn collector(server: &NovaServer) -> Result<Option<(&'static str, Value)>> {
    Ok(Some(match server.software_config_transport {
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
        Transport::PollTempUrl => ("request", json!({"metadata_url": open_slot(server)?})),
        Transport::ZaqarMessage => {
            let mut settings = log_in(&[])?;
            settings["queue_id"] = Queue::open()?.name().into();
            ("zaqar", settings)
        }
    }))
}

fn log_in(more: &[&str]) -> Result<Value> {
    let access = signals::issue()?.to_value();
    let fields = ["user_id", "password", "auth_url", "project_id", "region_name"];
    Ok(fields.iter().chain(more).map(|&field| (field, access.at(field).clone())).collect())
}

fn container(server: &NovaServer) -> Option<&str> {
    given(&server.deployment_swift_data.container)
}

/// Makes the server's Swift object, and gives the URL to read it by.
fn open_slot(server: &NovaServer) -> Result<String> {
    let adopted: Option<String> = context::data(OBJECT_NAME)?;
    let object = given(&server.deployment_swift_data.object).or(given(&adopted));
    let slot = Slot::new(container(server), object);
    let mut slots: Vec<Slot> = context::data(SLOTS)?;
    if !slots.contains(&slot) {
        slots.push(slot.clone());
        context::set_data(SLOTS, slots.to_value())?;
    }
    let url = slot.open()?.url("GET")?;
    context::conceal(&url)?;
    // This takes a named object over from the server that this one replaces.
    slot.write(&context::metadata())?;
    Ok(url)
}

/// The Swift objects that these properties give the right to reach.
fn slots(server: &NovaServer) -> Result<Vec<Slot>> {
    let mut slots: Vec<Slot> = context::data(SLOTS)?;
    slots.retain(|slot| {
        slot.has_own_container() || Some(slot.container.as_str()) == container(server)
    });
    Ok(slots)
}

/// Has deployments that name the server appear in its metadata.
pub fn listen(server: &NovaServer) -> Result<()> {
    if server.user_data_format != Format::SoftwareConfig {
        return Ok(());
    }
    configs::accept_deployments(!slots(server)?.is_empty() || Queue::existing().is_some())
}

/// Sends the metadata to each place where the guest may be looking for it.
pub fn push(server: &NovaServer) -> Result<()> {
    push_to_swift(server, |_| true)?;
    Queue::existing().map_or(Ok(()), |queue| queue.post(&context::metadata()))
}

fn push_to_swift(server: &NovaServer, is_wanted: impl Fn(&Slot) -> bool) -> Result<()> {
    for slot in slots(server)?.into_iter().filter(is_wanted) {
        if !slot.is_taken_over()? {
            slot.write(&context::metadata())?;
        }
    }
    Ok(())
}

/// Deletes the Swift objects and the queue.
pub fn disconnect(server: &NovaServer) -> Result<()> {
    slots(server)?.iter().try_for_each(Slot::remove)?;
    Queue::existing().map_or(Ok(()), Queue::delete)
}
