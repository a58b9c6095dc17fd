//! The volumes on the server, which other resources may be at work on.

use cresset_sdk::prelude::*;
use nova::{Rebuild, Server};

/// A volume, seen as part of the server that it is attached to.
pub const VOLUME: Kind = Kind::new("attached-volume", cinder::SERVICE, "/volumes")
    .envelope("volume")
    .list_key("volumes")
    .belongs_to(&["/attachments/0/server_id", "/attachments/1/server_id"]);

/// How often a request is sent again after waiting for the volumes.
const REFUSALS: u32 = 8;

pub fn attached(server: &Server) -> Vec<Handle> {
    let mut ids = server.volume_ids();
    // Servers that share volumes must lock them in one order.
    ids.sort_unstable();
    ids.into_iter().map(|id| VOLUME.at(id)).collect()
}

/// Waits for the volumes' backups, and keeps new ones from starting.
pub fn hold(server: &Server) -> Result<Vec<cloud::Lock>> {
    let turn = |id: &str| waiting::turn(cinder::SERVICE, id, &format!("volume {id}"));
    attached(server).iter().map(|volume| turn(volume.id())).collect()
}

/// Rebuilds the server while no volume's resource has taken its volume off it. `begun` runs once
/// Nova has accepted.
pub fn rebuild(
    server: &mut Server,
    rebuild: &Rebuild,
    begun: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let _pinned = waiting::turn(nova::COMPUTE, server.id(), "the server")?;
    when_at_rest(server, |server| server.start_rebuild(rebuild))?;
    begun()?;
    server.finish_rebuild()
}

/// Runs `send`, and again if Nova refuses because a volume is being attached, detached or copied.
pub fn when_at_rest(
    server: &mut Server,
    mut send: impl FnMut(&mut Server) -> Result<()>,
) -> Result<()> {
    for refusal in 0..REFUSALS {
        match send(server) {
            Err(it) if it.status() == Some(400) && it.message().contains("Invalid volume") => {
                waiting::show(&it);
            }
            result => return result,
        }
        cloud::pause(refusal)?;
        server.wait_idle()?;
        for volume in attached(server) {
            cinder::settled(&volume)?;
        }
    }
    send(server)
}
