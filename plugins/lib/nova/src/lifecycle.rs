//! The parts of a resource's life that are the same for every type of server.

use cresset_sdk::prelude::*;

use crate::nics::{self, Nic};
use crate::{SERVER, Server, Volume, new_volumes, server, volumes};

/// Private data: the create got to its end, so the server may hold the user's work.
const IN_SERVICE: &str = "in_service";

/// Whether the server has ever been ready for use.
pub fn is_in_service() -> Result<bool> {
    Ok(context::data::<Option<bool>>(IN_SERVICE)?.is_some())
}

pub(crate) fn finish_create(server: &Server, volumes: &[Volume]) -> Result<()> {
    volumes::attach(server, volumes)?;
    context::set_data(IN_SERVICE, true)
}

/// Deletes the server, then the ports that were made for it: Neutron's stock
/// policy does not let a user delete a port that a server is using.
pub fn delete(volumes: &[Volume]) -> Result<()> {
    for server in SERVER.owned() {
        volumes::spare(server.id(), volumes)?;
        if !is_in_service()? {
            new_volumes::give_up(server.id())?;
        }
        server::delete(&server)?;
    }
    nics::delete()
}

/// Takes over a server, and those of its ports that the export says were made for it.
pub fn import(existing: &Existing, nics: &[Nic]) -> Result<Server> {
    let (handle, body) = SERVER.import(existing)?;
    let mut server = Server::of(handle, body);
    nics::import(&mut server, nics, existing)?;
    context::set_data(IN_SERVICE, true)?;
    Ok(server)
}

/// The start of an observation. A server that does not run still has its disk, so only
/// one that Nova has given up is beyond repair.
pub fn observe(server: &Server) -> Observation {
    match server.status() {
        "ACTIVE" => Observation::present(),
        _ if server.is_broken() => Observation::present().problem(server.failure().message()),
        _ => Observation::present().outage(server.failure().message()),
    }
}

/// Has a broken server deleted before it is replaced if a volume is attached to it.
/// Nova detaches nothing from such a server, so no attachment could follow to the new one.
pub fn clear_the_way(mut verdict: Verdict) -> Result<Verdict> {
    let is_stuck = |server: Server| server.is_broken() && !server.volume_ids().is_empty();
    if verdict.change == Change::Replace && Server::find()?.is_some_and(is_stuck) {
        verdict.change = Change::ReplaceDeleteFirst;
        verdict = verdict.reason("a server in ERROR cannot hand over its volumes");
    }
    Ok(verdict)
}

/// The claims that go with a server's interfaces and volumes. `nics` lists the entries that
/// are known, and `can_move` says that the server would work under another resource's name.
pub fn claims(
    nics: &[Option<Nic>],
    volumes: &[Volume],
    is_held: bool,
    can_move: bool,
) -> Result<Vec<Claim>> {
    let mut claims = if is_held { nics::held(nics)? } else { nics::wanted(nics)? };
    let holder = neutron::claims::holder();
    for volume in volumes.iter().filter(|_| !is_held || context::physical_id().is_some()) {
        claims.push(volume.claim(&holder, can_move)?);
    }
    if is_held && !claims.is_empty() && !can_let_go()? {
        claims = claims.into_iter().map(Claim::fixed).collect();
    }
    Ok(claims)
}

/// Nova detaches nothing from a server that is building or in ERROR.
fn can_let_go() -> Result<bool> {
    // No claim changes hands in these operations, which spares Nova a read of each server.
    let is_idle_question = ["CREATE", "DELETE"].contains(&context::operation().as_str());
    Ok(is_in_service()? && (is_idle_question || !Server::find()?.is_some_and(|it| it.is_broken())))
}

/// Lets go of the ports, addresses and volumes that are at stake. The server keeps
/// the rest, so it serves until the update is over.
pub fn prepare_replace(volumes: &[Volume]) -> Result<()> {
    let Some(mut server) = Server::find()? else { return nics::delete() };
    let keys = claims::at_stake();
    nics::let_go(&mut server, &keys)?;
    volumes::let_go(&server, volumes, &keys)
}

/// Takes back what [`prepare_replace`] let go of.
pub fn undo_replace(nics: &[Nic], security_groups: &[String], volumes: &[Volume]) -> Result<()> {
    let Some(mut server) = Server::find()? else { return Ok(()) };
    nics::update(&mut server, nics, &[], security_groups)?;
    volumes::attach(&server, volumes)
}
