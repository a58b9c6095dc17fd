//! Backups, and restoring them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::item::{Base, Item, Status, set_status, visible};
use super::{Step, Volume, create_volume, invalid, start};
use crate::state::{Db, Record, key};
use crate::wire::schema::{
    Field, METADATA, Shape, TEXT_OR_NULL, UUID, UUID_OR_NULL, optional, required,
};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

/// The metadata by which a volume names the backup that it was restored from.
pub(super) const SOURCE_KEY: &str = "src_backup_id";

const FIELDS: &[Field] = &[
    required("volume_id", UUID),
    optional("name", TEXT_OR_NULL),
    optional("description", TEXT_OR_NULL),
    optional("container", TEXT_OR_NULL),
    optional("force", Shape::Flag),
    optional("incremental", Shape::Flag),
    optional("snapshot_id", Shape::Null),
    optional("metadata", Shape::Nullable(&METADATA)).since(43),
    optional("availability_zone", TEXT_OR_NULL).since(51),
];
const RESTORE: Shape = Shape::Nullable(&Shape::Object(&[
    optional("volume_id", UUID_OR_NULL),
    optional("name", TEXT_OR_NULL),
]));

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Backup {
    pub base: Base,
    volume_id: String,
    container: Option<String>,
    /// The backup that this one is an increment to.
    parent: Option<String>,
}

impl Record for Backup {
    const TABLE: &'static str = "backups";

    fn id(&self) -> &str {
        &self.base.id
    }

    fn keys(&self) -> Vec<String> {
        self.base.keys(
            self.parent
                .iter()
                .map(|parent| key("parent", parent))
                .chain([key("volume_id", &self.volume_id)]),
        )
    }
}

pub(super) fn post(db: &mut Db, call: &Call) -> Answer {
    let body = call.unwrap("backup", FIELDS)?;
    let volume = visible::<Volume>(db, &call.caller, &body.string("volume_id"))?;
    volume.require(if body.is_set("force") {
        &[Status::Available, Status::InUse]
    } else {
        &[Status::Available]
    })?;
    let latest = || {
        let found = db
            .find::<Backup>("volume_id", volume.id())
            .into_iter()
            .rfind(|one| one.base.status == Status::Available);
        found
            .map(|one| one.base.id.clone())
            .ok_or_else(|| invalid("backup", "No backups available to do an incremental backup"))
    };
    let parent = body.is_set("incremental").then(latest).transpose()?;
    let base = Base::new(db, &call.caller, volume.base.size, &body);
    let backup = db.put(Backup {
        base,
        volume_id: volume.id().into(),
        container: body.read("container"),
        parent,
    });
    Volume::set_status(db, volume.id(), Status::BackingUp);
    start(db, backup.id(), Step::BackupCreated, call.doom.as_ref());
    Ok(Reply::wrapped(
        202,
        "backup",
        json!({"id": backup.id(), "name": backup.base.name, "links": backup.links(call)}),
    ))
}

pub(super) fn finish_create(db: &mut Db, id: &str, failed: bool) {
    if let Some(backup) = db.get::<Backup>(id) {
        Volume::settle(db, &backup.volume_id, |_| {});
        set_status::<Backup>(db, id, if failed { Status::Error } else { Status::Available });
    }
}

pub(super) fn restore(db: &mut Db, call: &Call, id: &str) -> Answer {
    let body = &call.checked(&[required("restore", RESTORE)])?["restore"];
    let backup = visible::<Backup>(db, &call.caller, id)?;
    backup.require(&[Status::Available])?;
    let name = body.read("name").unwrap_or_else(|| format!("restore_backup_{id}"));
    let target = match body.text("volume_id") {
        Some(volume) => visible::<Volume>(db, &call.caller, volume)
            .and_then(|one| one.require(&[Status::Available]).map(|()| one))?,
        None => {
            create_volume(db, &call.caller, &json!({"size": backup.base.size, "name": name}), None)?
        }
    };
    if target.base.size < backup.base.size {
        return Err(invalid(
            "volume",
            format!(
                "volume size {} is too small to restore backup of size {}",
                target.base.size, backup.base.size
            ),
        ));
    }
    db.edit(target.id(), |volume: &mut Volume| {
        volume.base.metadata.insert(SOURCE_KEY.into(), id.into());
        volume.base.status = Status::RestoringBackup;
    });
    set_status::<Backup>(db, id, Status::Restoring);
    start(db, id, Step::BackupRestored, None);
    start(db, target.id(), Step::VolumeRestored, call.doom.as_ref());
    Ok(Reply::wrapped(
        202,
        "restore",
        json!({"backup_id": id, "volume_id": target.id(), "volume_name": target.base.name}),
    ))
}

impl Item for Backup {
    const WRAPPER: &'static str = "backup";
    const NOUN: &'static str = "Backup";
    const FILTERS: &'static [&'static str] = &["name", "status", "volume_id"];
    const METADATA_SINCE: u16 = 43;
    const BRIEF: &'static [&'static str] = &["id", "name", "links"];

    fn base(&self) -> &Base {
        &self.base
    }

    fn base_mut(&mut self) -> &mut Base {
        &mut self.base
    }

    fn details(&self, db: &Db, call: &Call) -> Value {
        json!({
            "volume_id": self.volume_id,
            "container": self.container,
            "availability_zone": crate::nova::ZONE,
            "object_count": 0,
            "fail_reason": (self.base.status == Status::Error).then_some("The backup service failed."),
            "is_incremental": self.parent.is_some(),
            "has_dependent_backups": db.count::<Self>("parent", self.id()) > 0,
            "snapshot_id": null,
            "data_timestamp": self.base.created.naive(),
            "links": self.links(call),
        })
    }

    fn delete(&self, db: &mut Db, call: &Call) -> Result<(), Refusal> {
        self.require(&[Status::Available, Status::Error])?;
        if db.count::<Self>("parent", self.id()) > 0 {
            return Err(invalid("backup", "Incremental backups exist for this backup"));
        }
        set_status::<Self>(db, self.id(), Status::Deleting);
        start(db, self.id(), Step::BackupDeleted, call.doom.as_ref());
        Ok(())
    }
}
