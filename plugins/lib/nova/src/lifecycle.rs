//! The parts of a resource's life that are the same for every type of server.

use cinder::attachment::Attachment;
use cresset_sdk::prelude::*;

use crate::nics::{self, Nic};
use crate::{SERVER, Server, server};

/// Private data: the create got to its end, so the server may hold the user's work.
const IN_SERVICE: &str = "in_service";

/// A volume that exists apart from the server, and is not its root disk.
#[derive(Debug, Clone)]
pub struct DataVolume {
    /// The volume's id.
    pub id: String,
    /// The device to ask for.
    pub device: Option<String>,
}

impl DataVolume {
    fn on(&self, server: &Server) -> Attachment {
        Attachment::new(server.id(), &self.id, self.device.as_deref())
    }

    fn is_attached(&self, server: &Server) -> bool {
        let attached = server.body().items("os-extended-volumes:volumes_attached");
        attached.iter().any(|volume| volume.text("id") == self.id)
    }
}

pub(crate) fn finish_create(server: &Server, volumes: &[DataVolume]) -> Result<()> {
    volumes.iter().try_for_each(|volume| volume.on(server).attach())?;
    context::set_data(IN_SERVICE, true)
}

/// Deletes the server, then the ports that were made for it: Neutron's stock
/// policy does not let a user delete a port that a server is using.
pub fn delete() -> Result<()> {
    SERVER.owned().iter().try_for_each(server::delete)?;
    nics::delete_own_ports()
}

/// Takes over a server, and those of its ports that the export says were made for it.
pub fn import(existing: &Existing, nics: &[Nic]) -> Result<Server> {
    let (handle, body) = SERVER.import(existing)?;
    let mut server = Server::of(handle, body);
    nics::import(&mut server, nics, existing)?;
    context::set_data(IN_SERVICE, true)?;
    Ok(server)
}

/// The start of an observation: a server that does not run has a problem.
pub fn observe(server: &Server) -> Observation {
    match server.status() {
        "ACTIVE" => Observation::present(),
        _ => Observation::present().problem(server.failure().message()),
    }
}

/// What an update takes, going by the schema and the server's health.
///
/// A server that has come through a failed action is kept, so that a rollback or a
/// second try does not cost its disk. One that failed a check is replaced.
pub fn plan<T: Property>(plan: &Plan, volumes: &[DataVolume]) -> Result<Verdict> {
    let in_service = context::data::<Option<bool>>(IN_SERVICE)?.is_some();
    if !plan.failed || !in_service {
        return Ok(plan.proposal.clone());
    }
    let Some(server) = Server::find()? else { return Ok(plan.proposal.clone()) };
    if server.status() == "ERROR" {
        if !holds_what_a_successor_needs(&server, volumes)? {
            return Ok(plan.proposal.clone());
        }
        let reason = "a server in ERROR cannot hand over its ports and volumes";
        return Ok(Verdict::new(Change::ReplaceDeleteFirst).reason(reason));
    }
    if ["CHECK_FAILED", "DELETE_FAILED"].contains(&context::status().as_str()) {
        return Ok(plan.proposal.clone());
    }
    let retry = Verdict::new(Change::InPlace).reason("the last action failed");
    Ok(if plan.changed().is_empty() { retry } else { plan.if_healthy::<T>() })
}

fn holds_what_a_successor_needs(server: &Server, volumes: &[DataVolume]) -> Result<bool> {
    Ok(nics::has_exclusive()? || volumes.iter().any(|volume| volume.is_attached(server)))
}

/// Lets go of the ports, addresses and volumes that only one server can have.
/// The other interfaces stay, so the old server serves until the update is over.
pub fn prepare_replace(volumes: &[DataVolume]) -> Result<()> {
    if context::data::<Option<bool>>(IN_SERVICE)?.is_none() {
        // It may be building or in ERROR, when nothing can be detached, and it holds no work.
        return delete();
    }
    if !nics::has_exclusive()? && volumes.is_empty() {
        return Ok(());
    }
    let Some(mut server) = Server::find()? else { return nics::delete_own_ports() };
    nics::release_exclusive(&mut server)?;
    let mut attached = volumes.iter().filter(|volume| volume.is_attached(&server));
    attached.try_for_each(|volume| volume.on(&server).detach())
}

/// Takes back what [`prepare_replace`] let go of. Gives the server, unless it is gone.
pub fn undo_replace(
    nics: &[Nic],
    security_groups: &[String],
    volumes: &[DataVolume],
) -> Result<Option<Server>> {
    let Some(mut server) = Server::find()? else { return Ok(None) };
    nics::update(&mut server, nics, &[], security_groups)?;
    for volume in volumes.iter().filter(|volume| !volume.is_attached(&server)) {
        volume.on(&server).attach()?;
    }
    Ok(Some(server))
}
