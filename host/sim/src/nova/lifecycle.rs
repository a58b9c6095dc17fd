//! What happens to a server after its request has been answered.

use serde::{Deserialize, Serialize};

use super::mappings::{self, NewVolume};
use super::server::{Server, Task, VmState};
use super::{Flavor, disks, nics};
use crate::cinder::Volume;
use crate::state::Db;
use crate::timers::{self, Job};
use crate::wire::{Call, Refusal};

/// How long a deleted server stays on record.
const TOMBSTONE_MS: u64 = 600_000;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Step {
    Built {
        nics: Vec<nics::Plan>,
        new_volumes: Vec<NewVolume>,
    },
    /// The task ends in this state.
    Reached(Task, VmState),
    Resized(Flavor),
    Confirmed(VmState),
    Attached(String),
    Detached(String),
    Unplugged(String),
    Deleted,
    Forgotten,
}

pub(super) fn start(db: &mut Db, call: &Call, server: &str, step: Step) {
    timers::soon(db, Job::Server(server.into(), step), call.doom.clone());
}

/// Gives the server a task that ends in `state`.
pub(super) fn begin(db: &mut Db, call: &Call, mut server: Server, task: Task, state: VmState) {
    server.task = Some(task);
    start(db, call, &server.id, Step::Reached(task, state));
    server.save(db);
}

pub(super) fn delete(db: &mut Db, call: &Call, mut server: Server) -> Result<(), Refusal> {
    server.require_unlocked(call)?;
    if server.task.replace(Task::Deleting) != Some(Task::Deleting) {
        start(db, call, &server.id, Step::Deleted);
        server.save(db);
    }
    Ok(())
}

pub(crate) fn finish(db: &mut Db, id: &str, step: &Step, doom: Option<&str>) {
    let Some(mut server) = db.copy::<Server>(id) else { return };
    if matches!(step, Step::Forgotten) {
        return db.remove::<Server>(id);
    }
    // A deletion overtakes whatever else was under way.
    if server.is_deleted()
        || (server.task == Some(Task::Deleting) && !matches!(step, Step::Deleted))
    {
        return;
    }
    match doom {
        None => succeed(db, &mut server, step),
        Some(message) => fail(db, &mut server, step, message),
    }
    server.save(db);
}

fn succeed(db: &mut Db, server: &mut Server, step: &Step) {
    match step {
        Step::Built { nics, new_volumes } => {
            match db.attempt(|db| build(db, server.clone(), nics, new_volumes)) {
                Ok(built) => *server = built,
                Err(refusal) => fail(
                    db,
                    server,
                    step,
                    &format!("Build of instance {} aborted: {}", server.id, refusal.message),
                ),
            }
        }
        Step::Reached(task, state) if server.task == Some(*task) => {
            (server.task, server.state) = (None, *state);
            if matches!(task, Task::Shelving | Task::Unshelving) {
                for disk in &server.disks {
                    disks::set_attached(db, &server.id, &disk.volume, *task == Task::Unshelving);
                }
            }
        }
        Step::Resized(flavor) => {
            server.before_resize =
                Some((std::mem::replace(&mut server.flavor, flavor.clone()), server.state));
            (server.task, server.state) = (None, VmState::Resized);
        }
        Step::Confirmed(state) => server.state = *state,
        Step::Attached(volume) => disks::complete(db, &server.id, volume),
        Step::Detached(volume) => detach(db, server, volume),
        Step::Unplugged(port) => nics::unplug(db, server, Some(port)),
        Step::Deleted => {
            nics::unplug(db, server, None);
            disks::release_all(db, server);
            (server.task, server.state, server.user_data) = (None, VmState::Deleted, None);
            timers::after(db, TOMBSTONE_MS, Job::Server(server.id.clone(), Step::Forgotten), None);
        }
        Step::Reached(..) | Step::Forgotten => {}
    }
}

fn fail(db: &mut Db, server: &mut Server, step: &Step, message: &str) {
    match step {
        // These leave things as they were, and the server shows no sign of it.
        Step::Attached(volume) => detach(db, server, volume),
        Step::Detached(volume) => Volume::settle(db, volume, |_| {}),
        Step::Unplugged(_) => {}
        Step::Reached(Task::ImageUploading, _) | Step::Resized(_) => server.task = None,
        _ => {
            if let Step::Built { new_volumes, .. } = step {
                for disk in &server.disks {
                    disks::release(db, &server.id, &disk.volume);
                }
                mappings::leave_behind(db, server, new_volumes);
            }
            (server.task, server.state, server.fault) =
                (None, VmState::Error, Some(message.into()));
        }
    }
}

fn detach(db: &mut Db, server: &mut Server, volume: &str) {
    server.disks.retain(|disk| disk.volume != volume);
    disks::release(db, &server.id, volume);
}

fn build(
    db: &mut Db,
    mut server: Server,
    nics: &[nics::Plan],
    new_volumes: &[NewVolume],
) -> Result<Server, Refusal> {
    for plan in nics {
        nics::plug(db, &mut server, plan)?;
    }
    mappings::attach_all(db, &mut server, new_volumes)?;
    Ok(Server { task: None, state: VmState::Active, launched: Some(db.now), ..server })
}
