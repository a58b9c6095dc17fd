//! `OS::Cinder::VolumeAttachment`.

use cinder::attachment::{self, Attachment};
use cresset_sdk::prelude::*;

/// The key of the attachment that an update was making when it was cut short.
const UNFINISHED: &str = "unfinished";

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
    const CAPABILITIES: &[Capability] = &[attachment::TO_NAMED_SERVER];

    fn create(&self) -> Result<Outcome> {
        self.attachment().create()
    }

    // A replacement could not attach the volume while the old attachment holds it.
    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        Ok(if plan.failed {
            Verdict::new(Change::ReplaceDeleteFirst)
        } else {
            plan.proposal.clone()
        })
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        let (old, new) = (old.attachment(), self.attachment());
        if old != new {
            old.detach()?;
            context::clear_physical_id()?;
            new.begin()?;
            context::set_data(UNFINISHED, new.to_value())?;
            new.finish()?;
            context::set_physical_id(&new.volume)?;
            context::set_data(UNFINISHED, Value::Null)?;
        }
        Ok(Outcome::new())
    }

    fn observe(&self) -> Result<Observation> {
        self.attachment().observe()
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        self.attachment().import(existing)
    }

    fn delete(&self) -> Result<()> {
        match context::data::<Option<Attachment>>(UNFINISHED)? {
            Some(unfinished) => unfinished.detach(),
            None => self.attachment().delete(),
        }
    }
}
