//! Cinder: volumes, snapshots and backups, which hold no bytes.

mod actions;
mod backups;
mod create;
mod item;
mod qos;
mod snapshots;
mod types;
mod volumes;

pub(crate) use backups::Backup;
pub(crate) use create::create_volume;
pub(crate) use item::{Item, Status, visible};
pub(crate) use qos::QosSpecs;
pub(crate) use snapshots::{Snapshot, create_snapshot};
pub(crate) use types::{VolumeType, seed};
pub(crate) use volumes::{Attachment, Volume};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::state::Db;
use crate::timers::{self, Job};
use crate::wire::{Answer, Call, Refusal, Reply};

/// The end of something that takes time.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Step {
    VolumeCreated,
    VolumeExtended(u64),
    VolumeRetyped(String),
    VolumeRestored,
    VolumeDeleted,
    SnapshotCreated,
    SnapshotDeleted,
    BackupCreated,
    BackupRestored,
    BackupDeleted,
}

fn start(db: &mut Db, id: &str, step: Step, doom: Option<&String>) {
    timers::soon(db, Job::Storage(id.into(), step), doom.cloned());
}

pub(crate) fn finish(db: &mut Db, id: &str, step: &Step, failed: bool) {
    use Status::{Available, Error, ErrorDeleting, ErrorExtending, ErrorRestoring};
    match (step, failed) {
        (Step::VolumeCreated, true) => item::set_status::<Volume>(db, id, Error),
        (Step::VolumeExtended(_), true) => item::set_status::<Volume>(db, id, ErrorExtending),
        (Step::VolumeRestored, true) => item::set_status::<Volume>(db, id, ErrorRestoring),
        (Step::VolumeDeleted, true) => item::set_status::<Volume>(db, id, ErrorDeleting),
        (Step::VolumeCreated | Step::VolumeRestored, false) | (Step::VolumeRetyped(_), true) => {
            Volume::settle(db, id, |_| {})
        }
        (Step::VolumeExtended(size), false) => {
            Volume::settle(db, id, |volume| volume.base.size = *size)
        }
        (Step::VolumeRetyped(name), false) => {
            Volume::settle(db, id, |volume| volume.volume_type.clone_from(name))
        }
        (Step::VolumeDeleted, false) => {
            db.remove_all::<Snapshot>("volume_id", id);
            db.remove::<Volume>(id);
        }
        (Step::SnapshotCreated, _) => {
            item::set_status::<Snapshot>(db, id, if failed { Error } else { Available })
        }
        (Step::SnapshotDeleted, true) => item::set_status::<Snapshot>(db, id, ErrorDeleting),
        (Step::SnapshotDeleted, false) => db.remove::<Snapshot>(id),
        (Step::BackupCreated, _) => backups::finish_create(db, id, failed),
        (Step::BackupRestored, _) => item::set_status::<Backup>(db, id, Available),
        (Step::BackupDeleted, true) => item::set_status::<Backup>(db, id, Error),
        (Step::BackupDeleted, false) => db.remove::<Backup>(id),
    }
}

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    match (call.method.as_str(), path) {
        ("POST", ["volumes"]) => create::post(db, call),
        ("POST", ["volumes", id, "action"]) => actions::act(db, call, id),
        (_, ["volumes", rest @ ..]) => item::route::<Volume>(db, call, rest),
        ("POST", ["snapshots"]) => snapshots::post(db, call),
        (_, ["snapshots", rest @ ..]) => item::route::<Snapshot>(db, call, rest),
        ("POST", ["backups"]) => backups::post(db, call),
        ("POST", ["backups", id, "restore"]) => backups::restore(db, call, id),
        (_, ["backups", rest @ ..]) => item::route::<Backup>(db, call, rest),
        (_, ["os-quota-sets", rest @ ..]) => {
            crate::plain::quotas::route(db, call, "volume_quotas", rest)
        }
        (_, ["qos-specs", rest @ ..]) => qos::route(db, call, rest),
        (_, ["types", rest @ ..]) => types::route(db, call, rest),
        ("GET", ["os-availability-zone"]) => {
            let zone = json!({"zoneName": crate::nova::ZONE, "zoneState": {"available": true}});
            Ok(Reply::wrapped(200, "availabilityZoneInfo", vec![zone]))
        }
        _ => Err(Refusal::no_route()),
    }
}

fn invalid(noun: &str, problem: impl std::fmt::Display) -> Refusal {
    Refusal::bad_request(format!("Invalid {noun}: {problem}."))
}
