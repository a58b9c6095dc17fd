//! Whether each volume that a server boots with goes with it.
//!
//! Those that Nova makes carry no marker, and only their server leads to them. So each boots as one
//! that goes with its server, and a late twin or a failed create leaves none behind. One that exists
//! already boots as one that stays, so that neither takes it along. Once the server runs, each is
//! told what its mapping says.

use cresset_sdk::prelude::*;

use crate::catalog::IMAGE;
use crate::volumes::{CAN_SPARE, can_spare, set_goes_with};
use crate::{Disk, SERVER, Server, Source};

pub(crate) const CAPABILITIES: Capability = Capability::all(&[
    SERVER.allow("GET", "/{own:server}/os-volume_attachments"),
    SERVER.allow("PUT", "/{own:server}/os-volume_attachments/*"),
]);

/// Starts the tag of a volume that is to outlive its server.
const TAG: &str = "cresset-kept-";
/// Private data: the ids of the volumes that have been told to outlive the server.
const KEPT: &str = "kept_volumes";

/// A server's disks, and what it takes to keep the new volumes among them.
pub(crate) struct NewVolumes<'a> {
    disks: &'a [Disk],
    /// Some are to be kept, and the cloud can be told so after the boot.
    keeps_later: bool,
    /// Others are not, so these need a tag. Not every hypervisor takes one.
    needs_tags: bool,
    /// The ids of the given volumes that are to go with the server, if it can be told so later.
    go_later: Vec<&'a str>,
}

fn is_new(disk: &Disk) -> bool {
    matches!(disk.source, Source::Image(_) | Source::Snapshot(_))
}

fn is_kept(disk: &Disk) -> bool {
    is_new(disk) && !disk.delete_on_termination
}

impl<'a> NewVolumes<'a> {
    pub fn of(root_image: Option<&str>, disks: &'a [Disk]) -> Result<Self> {
        let keeps_later = disks.iter().any(is_kept) && can_spare()?;
        let image = root_image.filter(|_| keeps_later).map(|id| IMAGE.at(id).read()).transpose()?;
        let brings_volumes = image.is_some_and(|it| !it.text("block_device_mapping").is_empty());
        let needs_tags = brings_volumes || disks.iter().any(|it| is_new(it) && !is_kept(it));
        let given = |disk: &'a Disk| match &disk.source {
            Source::Volume(id) if disk.delete_on_termination => Some(id.as_str()),
            _ => None,
        };
        let mut go_later = Vec::from_iter(disks.iter().filter_map(given));
        if !go_later.is_empty() && !can_spare()? {
            go_later.clear();
        }
        Ok(Self { disks, keeps_later, needs_tags, go_later })
    }

    /// The disks to boot with.
    pub fn at_boot(&self) -> Vec<Disk> {
        let mut disks = self.disks.to_vec();
        let kept = disks.iter_mut().filter(|disk| self.keeps_later && is_kept(disk));
        for (number, disk) in kept.enumerate() {
            disk.delete_on_termination = true;
            disk.tag = self.needs_tags.then(|| format!("{TAG}{number}"));
        }
        for disk in &mut disks {
            if matches!(&disk.source, Source::Volume(id) if self.go_later.contains(&id.as_str())) {
                disk.delete_on_termination = false;
            }
        }
        disks
    }

    /// Gives the volumes of a server that has booted the fate that their mappings say.
    pub fn settle(&self, server: &Server) -> Result<()> {
        self.keep(server)?;
        self.go_later.iter().try_for_each(|id| set_goes_with(server.id(), id, true))
    }

    fn keep(&self, server: &Server) -> Result<()> {
        if !self.keeps_later {
            return Ok(());
        }
        let list = server.handle.request(Method::Get, "/os-volume_attachments");
        let listed = list.microversion(CAN_SPARE).call()?;
        let existed = |id: &str| self.disks.iter().any(|it| it.source == Source::Volume(id.into()));
        let is_ours = |attachment: &&Value| match self.needs_tags {
            true => attachment.text("tag").starts_with(TAG),
            false => !existed(attachment.text("volumeId")),
        };
        let ours = listed.items("volumeAttachments").iter().filter(is_ours);
        let ids = Vec::from_iter(ours.map(|attachment| attachment.text("volumeId")));
        // Otherwise a volume that the template keeps would be lost with the server.
        if ids.len() < self.disks.iter().filter(|disk| is_kept(disk)).count() {
            let id = server.id();
            return Err(Error::failed(format!("Nova lists too few volumes for server {id}")));
        }
        context::set_data(KEPT, ids.clone())?;
        ids.iter().try_for_each(|id| set_goes_with(server.id(), id, false))
    }
}

/// Has the volumes of a server that never came into service go with it after all.
pub(crate) fn give_up(server: &str) -> Result<()> {
    context::data::<Vec<String>>(KEPT)?.iter().try_for_each(|id| set_goes_with(server, id, true))
}
