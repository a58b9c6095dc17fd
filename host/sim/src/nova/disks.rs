//! A server's volumes.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::lifecycle::{self, Step};
use super::server::{Server, VmState};
use crate::cinder::{self, Attachment, Item, Status, Volume};
use crate::ids;
use crate::state::{Db, Record};
use crate::wire::schema::{Field, Shape, UUID, WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const WRAPPER: &str = "volumeAttachment";
const DEVICE: Shape = Shape::Matching(is_device, "a device's path, such as /dev/vdb");
const ATTACH: &[Field] = &[
    required("volumeId", UUID),
    optional("device", Shape::Nullable(&DEVICE)),
    optional("tag", WORD).since(49),
    optional("delete_on_termination", Shape::Flag).since(79),
];
const CHANGE: &[Field] =
    &[required("volumeId", UUID), optional("delete_on_termination", Shape::Flag).since(85)];
const STATES: &[VmState] = &[
    VmState::Active,
    VmState::Paused,
    VmState::Stopped,
    VmState::Resized,
    VmState::ShelvedOffloaded,
];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Disk {
    pub volume: String,
    pub device: String,
    pub delete_on_termination: bool,
    pub tag: Option<String>,
}

impl Disk {
    pub(super) fn new(volume: String, device: String, options: &Value) -> Self {
        Self {
            volume,
            device,
            delete_on_termination: options.is_set("delete_on_termination"),
            tag: options.read("tag"),
        }
    }

    pub(super) fn is_root(&self) -> bool {
        self.device == device_name(0)
    }

    fn view(&self, call: &Call, server: &Server) -> Value {
        let mut view =
            json!({"serverId": server.id, "volumeId": self.volume, "device": self.device});
        if call.version < 89 || !call.is_read() {
            view["id"] = self.volume.as_str().into();
        }
        if call.version >= 70 {
            view["tag"] = json!(self.tag);
        }
        if call.version >= 79 {
            view["delete_on_termination"] = self.delete_on_termination.into();
        }
        view
    }
}

fn is_device(path: &str) -> bool {
    let letters = path
        .strip_prefix("/dev/")
        .unwrap_or_default()
        .trim_end_matches(|c: char| c.is_ascii_digit());
    !letters.is_empty() && letters.chars().all(|c| c.is_ascii_lowercase())
}

/// `/dev/vda`, .. `/dev/vdz`, `/dev/vdaa`, ..
pub(super) fn device_name(position: usize) -> String {
    let digits = std::iter::successors(Some(position), |rest| (rest / 26).checked_sub(1));
    let letters: Vec<_> = digits.filter_map(|rest| ('a'..='z').nth(rest % 26)).collect();
    format!("/dev/vd{}", letters.iter().rev().collect::<String>())
}

pub(super) fn route(db: &mut Db, call: &Call, server: Server, path: &[&str]) -> Answer {
    let find = |id: &str| {
        let missing =
            || Refusal::not_found(format!("Instance {} is not attached to volume {id}", server.id));
        server.disks.iter().find(|disk| disk.volume == id).ok_or_else(missing)
    };
    match (call.method.as_str(), path) {
        ("GET", []) => Ok(Reply::wrapped(
            200,
            "volumeAttachments",
            Value::from_iter(server.disks.iter().map(|disk| disk.view(call, &server))),
        )),
        ("GET", [id]) => Ok(Reply::wrapped(200, WRAPPER, find(id)?.view(call, &server))),
        ("POST", []) => attach(db, call, server),
        ("PUT", [id]) => change(db, call, server.clone(), &find(id)?.volume),
        ("DELETE", [id]) => detach(db, call, &server, find(id)?),
        _ => Err(Refusal::no_route()),
    }
}

/// Refuses unless the server's volumes can be changed.
fn require_open(call: &Call, server: &Server, action: &str) -> Result<(), Refusal> {
    let is_open = |state: &VmState| *state != VmState::ShelvedOffloaded || call.version >= 20;
    server.require(call, action, &Vec::from_iter(STATES.iter().copied().filter(is_open)))
}

fn attach(db: &mut Db, call: &Call, mut server: Server) -> Answer {
    let body = call.unwrap(WRAPPER, ATTACH)?;
    require_open(call, &server, "attach_volume")?;
    let volume = cinder::visible::<Volume>(db, &call.caller, &body.string("volumeId"))?;
    // As with libvirt, the device that was asked for counts for nothing.
    let device =
        (1..).map(device_name).find(|name| server.disks.iter().all(|disk| disk.device != *name));
    let disk = Disk::new(volume.id().into(), device.unwrap_or_default(), &body);
    let view = disk.view(call, &server);
    reserve(db, call, &mut server, &volume, disk)?;
    lifecycle::start(db, call, &server.id, Step::Attached(volume.id().into()));
    server.save(db);
    Ok(if call.version >= 101 { Reply::empty(202) } else { Reply::wrapped(200, WRAPPER, view) })
}

/// Nova also swaps volumes by this request, but only for Cinder.
fn change(db: &mut Db, call: &Call, mut server: Server, volume: &str) -> Answer {
    let body = call.unwrap(WRAPPER, CHANGE)?;
    if call.version < 85 || body["volumeId"] != volume {
        return Err(Refusal::conflict("Only Cinder may swap an attached volume for another."));
    }
    for disk in server.disks.iter_mut().filter(|disk| disk.volume == volume) {
        body.assign("delete_on_termination", &mut disk.delete_on_termination);
    }
    server.save(db);
    Ok(Reply::empty(202))
}

fn detach(db: &mut Db, call: &Call, server: &Server, disk: &Disk) -> Answer {
    if disk.is_root() {
        return Err(Refusal::bad_request("Cannot detach a root device volume"));
    }
    require_open(call, server, "detach_volume")?;
    if server.state == VmState::ShelvedOffloaded {
        let mut server = server.clone();
        server.disks.retain(|other| other.volume != disk.volume);
        dispose_of(db, &server.id, disk);
        server.save(db);
        return Ok(Reply::empty(202));
    }
    cinder::visible::<Volume>(db, &call.caller, &disk.volume)?.require(&[Status::InUse])?;
    Volume::set_status(db, &disk.volume, Status::Detaching);
    lifecycle::start(db, call, &server.id, Step::Detached(disk.volume.clone()));
    Ok(Reply::empty(202))
}

/// Starts an attachment, if the volume is free for it.
pub(super) fn reserve(
    db: &mut Db,
    call: &Call,
    server: &mut Server,
    volume: &Volume,
    disk: Disk,
) -> Result<(), Refusal> {
    if let Some(holder) =
        volume.attachments.iter().find(|held| held.server == server.id || !volume.multiattach)
    {
        let (volume, server) = (volume.id(), &holder.server);
        return Err(Refusal::bad_request(format!(
            "Invalid volume: volume {volume} is already attached to instances: {server}"
        )));
    }
    if volume.multiattach && call.version < 60 {
        return Err(Refusal::bad_request(
            "Multiattach volumes are only supported starting with compute API version 2.60.",
        ));
    }
    volume.require(&[Status::Available, Status::InUse])?;
    add(db, server, disk);
    Ok(())
}

pub(super) fn add(db: &mut Db, server: &mut Server, disk: Disk) {
    let attachment = Attachment {
        id: ids::uuid(),
        server: server.id.clone(),
        device: disk.device.clone(),
        attached: None,
    };
    Volume::settle(db, &disk.volume, |volume| volume.attachments.push(attachment));
    server.disks.push(disk);
}

pub(super) fn complete(db: &mut Db, server: &str, volume: &str) {
    set_attached(db, server, volume, true);
}

/// A volume that is the server's and is not attached is reserved.
pub(super) fn set_attached(db: &mut Db, server: &str, volume: &str, is_attached: bool) {
    let since = is_attached.then_some(db.now);
    Volume::settle(db, volume, |volume| {
        for attachment in
            volume.attachments.iter_mut().filter(|attachment| attachment.server == server)
        {
            attachment.attached = since;
        }
    });
}

pub(super) fn release(db: &mut Db, server: &str, volume: &str) {
    Volume::settle(db, volume, |volume| {
        volume.attachments.retain(|attachment| attachment.server != server)
    });
}

/// Lets go of a deleted server's volumes, and deletes those that were to go with it.
pub(super) fn release_all(db: &mut Db, server: &mut Server) {
    for disk in std::mem::take(&mut server.disks) {
        dispose_of(db, &server.id, &disk);
    }
}

/// Lets go of a volume, and deletes it if it was to go with its server.
fn dispose_of(db: &mut Db, server: &str, disk: &Disk) {
    release(db, server, &disk.volume);
    if let Some(volume) = db.get::<Volume>(&disk.volume).filter(|_| disk.delete_on_termination) {
        // Nova, too, leaves a volume that Cinder will not delete.
        let _ = volume.start_delete(db, false, None);
    }
}
