//! `AWS::EC2::VolumeAttachment`.

use cinder::attachment::{self, Attachment};
use cresset_sdk::prelude::*;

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
    const CAPABILITIES: &[Capability] = &[attachment::TO_NAMED_SERVER];

    fn create(&self) -> Result<Outcome> {
        self.attachment().create()
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut verdict = plan.proposal.clone();
        verdict.change = match verdict.change {
            // An attachment that is gone, as with its volume, has nothing to protect.
            Change::Refuse if !plan.failed && self.attachment().exists()? => Change::Refuse,
            Change::Unchanged => Change::Unchanged,
            // The volume must leave one instance before it can join the next.
            _ => Change::ReplaceDeleteFirst,
        };
        Ok(verdict)
    }

    fn observe(&self) -> Result<Observation> {
        self.attachment().observe()
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        self.attachment().import(existing)
    }

    fn delete(&self) -> Result<()> {
        self.attachment().delete()
    }
}
