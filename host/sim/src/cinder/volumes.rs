//! Volumes, and their side of an attachment.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::backups::SOURCE_KEY;
use super::item::{Base, Item, Status, set_status};
use super::{Snapshot, Step, invalid, start};
use crate::nova::ZONE;
use crate::state::{Db, Record};
use crate::time::Time;
use crate::wire::{Call, Refusal};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Volume {
    pub base: Base,
    /// The type's name.
    pub volume_type: String,
    pub bootable: bool,
    pub multiattach: bool,
    /// It shows among the metadata, where no change of the metadata reaches it.
    pub read_only: Option<bool>,
    pub snapshot_id: Option<String>,
    pub source_volid: Option<String>,
    pub image_metadata: BTreeMap<String, String>,
    pub attachments: Vec<Attachment>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Attachment {
    pub id: String,
    pub server: String,
    pub device: String,
    /// `None` while the volume is only reserved.
    pub attached: Option<Time>,
}

impl Record for Volume {
    const TABLE: &'static str = "volumes";

    fn id(&self) -> &str {
        &self.base.id
    }

    fn keys(&self) -> Vec<String> {
        self.base.keys([])
    }
}

impl Volume {
    /// Makes a change, after which the status is what the attachments say.
    pub fn settle(db: &mut Db, id: &str, change: impl FnOnce(&mut Self)) {
        let now = db.now;
        db.edit(id, |volume: &mut Self| {
            change(volume);
            volume.base.updated = Some(now);
            volume.base.status = match volume.attachments.as_slice() {
                _ if volume.base.status == Status::Deleting => Status::Deleting,
                [] => Status::Available,
                all if all.iter().any(|one| one.attached.is_some()) => Status::InUse,
                _ => Status::Reserved,
            };
        });
    }

    pub fn set_status(db: &mut Db, id: &str, status: Status) {
        set_status::<Self>(db, id, status);
    }

    /// Starts to delete it, unless something stands in the way.
    pub fn start_delete(
        &self,
        db: &mut Db,
        cascade: bool,
        doom: Option<&String>,
    ) -> Result<(), Refusal> {
        use Status::{Available, Error, ErrorExtending, ErrorRestoring};
        let has_snapshots = db.count::<Snapshot>("volume_id", self.id()) > 0;
        let is_idle =
            matches!(self.base.status, Available | Error | ErrorExtending | ErrorRestoring);
        if !is_idle || !self.attachments.is_empty() || (has_snapshots && !cascade) {
            let problem = "Volume status must be available or error or error_restoring or error_extending, \
                and it must not be attached or have snapshots";
            return Err(invalid("volume", problem));
        }
        Self::set_status(db, self.id(), Status::Deleting);
        start(db, self.id(), Step::VolumeDeleted, doom);
        Ok(())
    }

    fn attachment_view(&self, attachment: &Attachment) -> Option<Value> {
        Some(json!({
            "id": self.id(),
            "attachment_id": attachment.id,
            "volume_id": self.id(),
            "server_id": attachment.server,
            "host_name": null,
            "device": attachment.device,
            "attached_at": attachment.attached?.naive(),
        }))
    }
}

impl Item for Volume {
    const WRAPPER: &'static str = "volume";
    const NOUN: &'static str = "Volume";
    const FILTERS: &'static [&'static str] =
        &["name", "status", "metadata", "bootable", "availability_zone", "size"];
    const BRIEF: &'static [&'static str] = &["id", "name", "links"];

    fn base(&self) -> &Base {
        &self.base
    }

    fn base_mut(&mut self) -> &mut Base {
        &mut self.base
    }

    fn details(&self, _: &Db, call: &Call) -> Value {
        // What a volume takes from an image or a backup shows once it has been made.
        let is_made = self.base.status != Status::Creating;
        let is_copy = self.snapshot_id.is_some() || self.source_volid.is_some();
        let mut view = json!({
            "availability_zone": ZONE,
            "volume_type": self.volume_type,
            "snapshot_id": self.snapshot_id,
            "source_volid": self.source_volid,
            "links": self.links(call),
            "user_id": self.base.user,
            "bootable": (self.bootable && (is_made || is_copy)).to_string(),
            "encrypted": false,
            "replication_status": null,
            "consistencygroup_id": null,
            "multiattach": self.multiattach,
            "attachments": Value::from_iter(self.attachments.iter().filter_map(|one| self.attachment_view(one))),
        });
        let mut metadata = self.base.metadata.clone();
        metadata.retain(|key, _| is_made || key != SOURCE_KEY);
        if let Some(read_only) = self.read_only {
            metadata.insert("readonly".into(), if read_only { "True" } else { "False" }.into());
        }
        view["metadata"] = json!(metadata);
        if call.is_read() {
            view["os-vol-tenant-attr:tenant_id"] = self.base.project.as_str().into();
            if !self.image_metadata.is_empty() {
                view["volume_image_metadata"] = json!(self.image_metadata);
            }
        }
        if call.version >= 13 {
            view["group_id"] = Value::Null;
        }
        view
    }

    fn delete(&self, db: &mut Db, call: &Call) -> Result<(), Refusal> {
        self.start_delete(db, call.flag("cascade"), call.doom.as_ref())
    }
}
