//! The volumes that exist apart from a server, and that its own properties attach to it.

use cinder::attachment::{self, Attachment};
use cinder::{MARKER_KEY, VOLUME};
use cresset_sdk::prelude::*;

use crate::{COMPUTE, Disk, Server, Source};

/// The first version of Nova's API that can change whether a volume goes with its server.
pub(crate) const CAN_SPARE: &str = "2.85";

/// A volume that the properties name.
#[derive(Debug, Clone, Default)]
pub struct Volume {
    /// The volume's id.
    pub id: String,
    /// The device to ask for.
    pub device: Option<String>,
    /// The server boots from it, so Nova never detaches it.
    pub is_root: bool,
    /// Nova is to delete it with the server.
    pub goes_with_server: bool,
}

impl Volume {
    fn on(&self, server: &str) -> Attachment {
        Attachment::new(server, &self.id, self.device.as_deref())
    }

    /// Whether the server has it.
    pub fn is_attached(&self, server: &Server) -> bool {
        server.volume_ids().contains(&self.id.as_str())
    }

    /// Its claim, for the server that `holder` stands for.
    ///
    /// A root volume is all that lasts of a server. So with `can_move`, a server that
    /// gets another name in the template is kept, and not deleted to free its volume.
    pub(crate) fn claim(&self, holder: &str, can_move: bool) -> Result<Claim> {
        let attachment = self.on(holder);
        Ok(match (self.is_root, can_move) {
            (true, true) => attachment.claim("root")?.fixed().whole(),
            (true, false) => attachment.claim(holder)?.fixed(),
            (false, _) => attachment.claim(holder)?,
        })
    }
}

pub(crate) fn set_goes_with(server: &str, volume: &str, goes: bool) -> Result<()> {
    let fields = json!({"volumeId": volume, "delete_on_termination": goes});
    let request = Attachment::new(server, volume, None).request(Method::Put);
    let request = request.microversion(CAN_SPARE).json(&json!({"volumeAttachment": fields}));
    request.repeatable().unless(ErrorKind::NotFound).map(drop)
}

/// Whether the cloud lets a volume that was to go with its server outlive it.
pub fn can_spare() -> Result<bool> {
    cloud::supports(COMPUTE, CAN_SPARE)
}

/// Attaches those that the server lacks.
pub fn attach(server: &Server, volumes: &[Volume]) -> Result<()> {
    for volume in volumes.iter().filter(|it| !it.is_root && !it.is_attached(server)) {
        let _alone = attachment::lock(&volume.id)?;
        volume.on(server.id()).ensure()?;
        if volume.goes_with_server && can_spare()? {
            set_goes_with(server.id(), &volume.id, true)?;
        }
    }
    Ok(())
}

/// Detaches those whose claims have these keys.
pub(crate) fn let_go(server: &Server, volumes: &[Volume], keys: &[String]) -> Result<()> {
    for volume in volumes.iter().filter(|volume| volume.on(server.id()).is_among(keys)) {
        let _alone = attachment::lock(&volume.id)?;
        // Nova would delete the volume as it takes it from a shelved server.
        if volume.goes_with_server && server.status().starts_with("SHELVED") {
            microversions::NOVA.require(CAN_SPARE, "taking this volume from a shelved server")?;
            set_goes_with(server.id(), &volume.id, false)?;
        }
        volume.on(server.id()).detach()?;
    }
    Ok(())
}

/// Keeps Nova from deleting, with the server, a volume that is still needed.
///
/// In an update the template may go on using any of them. A stack's own volume is
/// for its resource to delete, which has a deletion policy to follow.
pub(crate) fn spare(server: &str, volumes: &[Volume]) -> Result<()> {
    for volume in volumes.iter().filter(|volume| volume.goes_with_server) {
        let Some(body) = VOLUME.at(&volume.id).get()? else { continue };
        let is_a_resource = body.at("metadata").get(MARKER_KEY).is_some();
        if (is_a_resource || context::operation() != "DELETE") && can_spare()? {
            set_goes_with(server, &volume.id, false)?;
        }
    }
    Ok(())
}

/// Private data: the ids of the volumes that Nova would delete with an imported server, though its
/// template does not say so.
const UNSTATED: &str = "volumes_to_spare";

/// The ids of the volumes that Nova would delete with a server.
pub fn going_with(server: &Server) -> Vec<&str> {
    let attached = server.body().items("os-extended-volumes:volumes_attached").iter();
    attached.filter(|it| it["delete_on_termination"] == true).map(|it| it.text("id")).collect()
}

/// Notes which volumes of a server that was made by hand must outlive it. Those that the template
/// does not name may be the ones that its other disks describe.
pub fn import(server: &Server, disks: &[Disk]) -> Result<()> {
    let is_new = |disk: &Disk| matches!(disk.source, Source::Image(_) | Source::Snapshot(_));
    let has_new = disks.iter().any(|disk| is_new(disk) && disk.delete_on_termination);
    let mut ids = going_with(server);
    ids.retain(|id| {
        let named = disks.iter().find(|disk| disk.source == Source::Volume((*id).into()));
        !named.map_or(has_new, |disk| disk.delete_on_termination)
    });
    if !ids.is_empty() {
        microversions::NOVA
            .require(CAN_SPARE, "keeping a volume that was to go with its server")?;
        context::set_data(UNSTATED, ids)?;
    }
    Ok(())
}

/// Keeps Nova from deleting those with the server.
pub fn spare_unstated() -> Result<()> {
    let server = context::physical_id().unwrap_or_default();
    let ids = context::data::<Vec<String>>(UNSTATED)?;
    ids.iter().try_for_each(|volume| set_goes_with(&server, volume, false))
}
