//! `OS::Cinder::VolumeAttachment`.

#![cfg_attr(not(test), no_main)]

use cinder::attachment::Attachment;
use cinder::mount;
use cresset_sdk::prelude::*;

/// Attaches a volume to a server.
///
/// A change detaches the volume, then attaches it as the new properties say.
#[derive(Properties)]
#[property(update_allowed)]
struct VolumeAttachment {
    /// The id of the server.
    instance_uuid: String,
    /// The id of the volume.
    #[property(custom = "cinder.volume")]
    volume_id: String,
    /// The device to ask for. Most hypervisors choose their own, so in the guest
    /// look for the volume's id under `/dev/disk/by-id`.
    mountpoint: Option<String>,
}

impl VolumeAttachment {
    fn attachment(&self) -> Attachment {
        Attachment::new(&self.instance_uuid, &self.volume_id, self.mountpoint.as_deref())
    }
}

#[resource]
impl Resource for VolumeAttachment {
    const NAME: &str = "OS::Cinder::VolumeAttachment";
    const SERVICE: &str = "block-storage";
    const CAPABILITIES: &[Capability] = &[mount::RIGHTS];

    fn create(&self) -> Result<Outcome> {
        mount::create(&self.attachment())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        Ok(mount::plan(plan.proposal.clone()))
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        mount::claims(draft, held, "instance_uuid", "volume_id")
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        mount::update(&old.attachment(), &self.attachment())
    }

    fn observe(&self) -> Result<Observation> {
        if context::fact("described").is_null() {
            return mount::observe(&self.attachment(), "instance_uuid");
        }
        let volume = cinder::VOLUME.at(&context::require_physical_id()?).read()?;
        let seen = Observation::present().property("volume_id", volume.text("id"));
        Ok(seen.property("instance_uuid", volume.text("/attachments/0/server_id")))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        mount::import(&self.attachment(), existing)
    }

    fn prepare_replace(&self) -> Result<()> {
        mount::let_go(&self.attachment())
    }

    fn undo_replace(&self) -> Result<()> {
        mount::take_back(&self.attachment())
    }

    fn delete(&self) -> Result<()> {
        mount::let_go(&self.attachment())
    }
}
