//! What a server's properties claim.

use cresset_sdk::prelude::*;
use transport::agent::{SwiftData, Transport};

use crate::properties::Format;
use crate::{mappings, networks};

pub fn claims(draft: &Draft, is_held: bool) -> Result<Vec<Claim>> {
    // The agents of a guest poll for the metadata of its resource by name.
    let has_agents = draft.known("user_data_format")? == Some(Format::SoftwareConfig);
    let (nics, volumes) = (networks::known_nics(draft)?, mappings::known_volumes(draft)?);
    let mut claims = nova::claims(&nics, &volumes, is_held, !has_agents)?;
    if has_agents && draft.known("software_config_transport")? == Some(Transport::PollTempUrl) {
        claims.extend(draft.known("deployment_swift_data")?.and_then(SwiftData::claim));
    }
    Ok(claims)
}
