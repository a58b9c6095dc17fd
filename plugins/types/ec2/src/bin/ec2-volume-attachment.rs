//! `AWS::EC2::VolumeAttachment`.

#![cfg_attr(not(test), no_main)]

use cinder::attachment::Attachment;
use cinder::mount;
use cresset_sdk::prelude::*;
use planning::Edits;

/// Attaches a volume to an instance.
///
/// When the instance is replaced, the volume moves to the new one.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct VolumeAttachment {
    /// The id of the instance.
    #[property(custom = "nova.server")]
    instance_id: String,
    /// The id of the volume.
    #[property(immutable, custom = "cinder.volume")]
    volume_id: String,
    /// The device to ask for. Most hypervisors choose their own, so in the guest
    /// look for the volume's id under `/dev/disk/by-id`.
    #[property(immutable, pattern = "/dev/vd[b-z]")]
    device: String,
}

impl VolumeAttachment {
    fn attachment(&self) -> Attachment {
        Attachment::new(&self.instance_id, &self.volume_id, Some(&self.device))
    }
}

#[resource]
impl Resource for VolumeAttachment {
    const NAME: &str = "AWS::EC2::VolumeAttachment";
    const SERVICE: &str = "block-storage";
    const CAPABILITIES: &[Capability] = &[mount::RIGHTS];

    fn create(&self) -> Result<Outcome> {
        mount::create(&self.attachment())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut verdict = Edits::of(plan).verdict_or_update::<Self>();
        // An attachment that is gone, as with its volume, has nothing to protect.
        if verdict.change == Change::Refuse && !self.attachment().exists()? {
            verdict.change = Change::Replace;
        }
        Ok(mount::plan(verdict))
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        mount::claims(draft, held, "InstanceId", "VolumeId")
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        mount::update(&old.attachment(), &self.attachment())
    }

    fn observe(&self) -> Result<Observation> {
        mount::observe(&self.attachment(), "InstanceId")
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
