//! Snapshots of volumes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::item::{Base, Item, Status, set_status, visible};
use super::{Step, Volume, start};
use crate::state::{Db, Record, key};
use crate::wire::schema::{Field, METADATA, Shape, TEXT_OR_NULL, WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const FIELDS: &[Field] = &[
    required("volume_id", WORD),
    optional("name", TEXT_OR_NULL),
    optional("description", TEXT_OR_NULL),
    optional("force", Shape::Flag),
    optional("metadata", Shape::Nullable(&METADATA)),
];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub base: Base,
    pub volume_id: String,
}

impl Record for Snapshot {
    const TABLE: &'static str = "snapshots";

    fn id(&self) -> &str {
        &self.base.id
    }

    fn keys(&self) -> Vec<String> {
        self.base.keys([key("volume_id", &self.volume_id)])
    }
}

pub(super) fn post(db: &mut Db, call: &Call) -> Answer {
    let mut body = call.unwrap("snapshot", FIELDS)?;
    if call.version >= 66 {
        body["force"] = true.into();
    }
    Ok(Reply::wrapped(202, "snapshot", create_snapshot(db, call, &body)?.view(db, call)))
}

/// `body` is what a POST holds under `snapshot`.
pub(crate) fn create_snapshot(
    db: &mut Db,
    call: &Call,
    body: &Value,
) -> Result<Arc<Snapshot>, Refusal> {
    let volume = visible::<Volume>(db, &call.caller, &body.string("volume_id"))?;
    volume.require(if body.is_set("force") {
        &[Status::Available, Status::InUse]
    } else {
        &[Status::Available]
    })?;
    let snapshot = db.put(Snapshot {
        base: Base::new(db, &call.caller, volume.base.size, body),
        volume_id: volume.id().into(),
    });
    start(db, snapshot.id(), Step::SnapshotCreated, call.doom.as_ref());
    Ok(snapshot)
}

impl Item for Snapshot {
    const WRAPPER: &'static str = "snapshot";
    const NOUN: &'static str = "Snapshot";
    const FILTERS: &'static [&'static str] = &["name", "status", "volume_id", "metadata"];
    const BRIEF: &'static [&'static str] = &[
        "id",
        "name",
        "description",
        "status",
        "size",
        "metadata",
        "volume_id",
        "created_at",
        "updated_at",
    ];

    fn base(&self) -> &Base {
        &self.base
    }

    fn base_mut(&mut self) -> &mut Base {
        &mut self.base
    }

    fn details(&self, _: &Db, call: &Call) -> Value {
        let mut view = json!({"volume_id": self.volume_id});
        if call.version >= 41 {
            view["user_id"] = self.base.user.as_str().into();
        }
        view
    }

    fn delete(&self, db: &mut Db, call: &Call) -> Result<(), Refusal> {
        self.require(&[Status::Available, Status::Error])?;
        set_status::<Self>(db, self.id(), Status::Deleting);
        start(db, self.id(), Step::SnapshotDeleted, call.doom.as_ref());
        Ok(())
    }
}
