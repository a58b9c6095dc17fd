//! The volumes on the server, which other resources may be at work on.

use cresset_sdk::prelude::*;
use nova::{SERVER, Server};

/// A volume, seen as part of the server that it is attached to.
pub const VOLUME: Kind = Kind::new("attached-volume", cinder::SERVICE, "/volumes")
    .envelope("volume")
    .list_key("volumes")
    .belongs_to(&["/attachments/0/server_id", "/attachments/1/server_id"]);

/// How often a request is sent again after waiting for the volumes.
const REFUSALS: u32 = 8;

fn attached(server: &Server) -> Vec<Handle> {
    let volumes = server.body().items("os-extended-volumes:volumes_attached");
    let mut ids = Vec::from_iter(volumes.iter().map(|volume| volume.text("id")));
    // Servers that share volumes must lock them in one order.
    ids.sort_unstable();
    ids.into_iter().map(|id| VOLUME.at(id)).collect()
}

/// Waits for the volumes' backups, and keeps new ones from starting.
pub fn hold(server: &Server) -> Result<Vec<cloud::Lock>> {
    attached(server).iter().map(Handle::lock).collect()
}

/// Waits until no volume's resource has taken it off the server, and keeps them from doing so.
pub fn pin(server: &Server) -> Result<cloud::Lock> {
    SERVER.at(server.id()).lock()
}

/// Runs `send`, and again if Nova refuses because a volume is being attached, detached or copied.
pub fn when_at_rest(
    server: &mut Server,
    mut send: impl FnMut(&mut Server) -> Result<()>,
) -> Result<()> {
    for refusal in 0..REFUSALS {
        match send(server) {
            Err(it) if it.status() == Some(400) && it.message().contains("Invalid volume") => {}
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
