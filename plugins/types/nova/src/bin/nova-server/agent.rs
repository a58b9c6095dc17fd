//! What the guest's agents are given: the user data, and with `SOFTWARE_CONFIG` the way to its
//! deployments.

use cresset_sdk::prelude::*;
use transport::agent::Agent;
use userdata::Guest;

use crate::properties::{Format, NovaServer};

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

pub fn of(server: &NovaServer) -> Agent<'_> {
    Agent {
        transport: server.software_config_transport,
        place: &server.deployment_swift_data,
        is_in_cloud: true,
    }
}

/// Sets up the transport, and puts its settings in the metadata.
pub fn connect(server: &NovaServer, old: Option<&NovaServer>) -> Result<()> {
    if server.user_data_format == Format::SoftwareConfig {
        of(server).connect(old.map(of))
    } else {
        Ok(())
    }
}

/// Has deployments that name the server appear in its metadata.
pub fn listen(server: &NovaServer) -> Result<()> {
    if server.user_data_format == Format::SoftwareConfig { of(server).listen() } else { Ok(()) }
}
