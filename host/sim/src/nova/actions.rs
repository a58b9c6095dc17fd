//! `POST /servers/ID/action`, and consoles.

use serde_json::json;

use super::boot::{DISK_CONFIG, FLAVOR_REF};
use super::lifecycle::{self, Step};
use super::server::VmState::{
    Active, Error, Paused, Resized, ShelvedOffloaded, Stopped, Suspended,
};
use super::server::{Server, Task, VmState};
use super::{Flavor, nics, rebuild};
use crate::ids;
use crate::neutron::{Port, Resource};
use crate::state::Db;
use crate::wire::schema::{Field, LONG_TEXT, Shape, WORD, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

/// The actions that only change the state: the name, the states that allow it, its task, its end.
const TRANSITIONS: [(&str, &[VmState], Task, VmState); 8] = [
    ("os-stop", &[Active, Error], Task::PoweringOff, Stopped),
    ("os-start", &[Stopped], Task::PoweringOn, Active),
    ("pause", &[Active], Task::Pausing, Paused),
    ("unpause", &[Paused], Task::Unpausing, Active),
    ("suspend", &[Active], Task::Suspending, Suspended),
    ("resume", &[Suspended], Task::Resuming, Active),
    ("shelve", &[Active, Stopped, Paused, Suspended], Task::Shelving, ShelvedOffloaded),
    ("unshelve", &[ShelvedOffloaded], Task::Unshelving, Active),
];
const REBOOT: &[Field] =
    &[required("type", Shape::Choice(&["HARD", "Hard", "hard", "SOFT", "Soft", "soft"]))];
const RESIZE: &[Field] = &[FLAVOR_REF, DISK_CONFIG];
const PASSWORD: &[Field] = &[required("adminPass", LONG_TEXT)];
const GROUP: &[Field] = &[required("name", WORD)];
const RESET: &[Field] = &[required("state", Shape::Choice(&["active", "error"]))];
const CONSOLE: &[Field] = &[
    required("protocol", Shape::Choice(&["vnc", "spice", "rdp", "serial", "mks"])),
    required(
        "type",
        Shape::Choice(&[
            "novnc",
            "xvpvnc",
            "spice-html5",
            "spice-direct",
            "rdp-html5",
            "serial",
            "webmks",
        ]),
    ),
];

pub(super) fn act(db: &mut Db, call: &Call, server: Server) -> Answer {
    let name = call.action()?;
    if let Some((_, states, task, end)) = TRANSITIONS.iter().find(|(known, ..)| *known == name) {
        server.require(call, name.trim_start_matches("os-"), states)?;
        lifecycle::begin(db, call, server, *task, *end);
        return Ok(Reply::empty(202));
    }
    match name.as_str() {
        "reboot" => reboot(db, call, server)?,
        "resize" => resize(db, call, server)?,
        "confirmResize" => return end_resize(db, call, server, true).map(|()| Reply::empty(204)),
        "revertResize" => end_resize(db, call, server, false)?,
        "rebuild" => return rebuild::rebuild(db, call, server),
        "createImage" => return rebuild::create_image(db, call, server),
        "changePassword" => {
            call.unwrap("changePassword", PASSWORD)?;
            server.require(call, "changePassword", &[Active])?;
        }
        "forceDelete" => lifecycle::delete(db, call, server)?,
        "lock" | "unlock" => Server { locked: name == "lock", ..server }.save(db),
        "addSecurityGroup" => change_groups(db, call, &server, "addSecurityGroup")?,
        "removeSecurityGroup" => change_groups(db, call, &server, "removeSecurityGroup")?,
        "os-getConsoleOutput" => return Ok(Reply::wrapped(200, "output", "")),
        "os-resetState" => {
            call.caller.require_admin("os_compute_api:os-admin-actions:reset_state")?;
            Server {
                state: call.unwrap("os-resetState", RESET)?.read("state").unwrap_or(Error),
                task: None,
                ..server
            }
            .save(db);
        }
        "addFloatingIp" | "removeFloatingIp" | "os-getVNCConsole" | "os-getSPICEConsole" => {
            return Err(Refusal::no_route());
        }
        _ => return Err(Refusal::bad_request(format!("There is no such action: {name}"))),
    }
    Ok(Reply::empty(202))
}

fn reboot(db: &mut Db, call: &Call, server: Server) -> Result<(), Refusal> {
    let is_hard = call.unwrap("reboot", REBOOT)?.string("type").eq_ignore_ascii_case("hard");
    server.require(
        call,
        "reboot",
        if is_hard { &[Active, Stopped, Paused, Suspended, Error] } else { &[Active] },
    )?;
    lifecycle::begin(
        db,
        call,
        server,
        if is_hard { Task::RebootingHard } else { Task::Rebooting },
        Active,
    );
    Ok(())
}

fn resize(db: &mut Db, call: &Call, server: Server) -> Result<(), Refusal> {
    let body = call.unwrap("resize", RESIZE)?;
    server.require(call, "resize", &[Active, Stopped])?;
    let flavor = Flavor::referred(db, &body)?;
    if flavor.id == server.flavor.id {
        return Err(Refusal::bad_request("When resizing, instances must change flavor!"));
    }
    lifecycle::start(db, call, &server.id, Step::Resized(flavor));
    Server { task: Some(Task::ResizePrep), ..server }.save(db);
    Ok(())
}

fn end_resize(db: &mut Db, call: &Call, mut server: Server, confirm: bool) -> Result<(), Refusal> {
    server.require(call, if confirm { "confirmResize" } else { "revertResize" }, &[Resized])?;
    let (flavor, state) = server
        .before_resize
        .take()
        .ok_or_else(|| Refusal::bad_request("Instance has not been resized."))?;
    if confirm {
        // Nova sets no task while it confirms.
        lifecycle::start(db, call, &server.id, Step::Confirmed(state));
        server.save(db);
    } else {
        lifecycle::begin(db, call, Server { flavor, ..server }, Task::ResizeReverting, state);
    }
    Ok(())
}

fn change_groups(
    db: &mut Db,
    call: &Call,
    server: &Server,
    action: &'static str,
) -> Result<(), Refusal> {
    let name = call.unwrap(action, GROUP)?.string("name");
    let (group, adding) =
        (nics::security_group(db, &call.caller, &name)?, action.starts_with("add"));
    let ports: Vec<_> = server.ports(db).map(|port| Port::clone(&port)).collect();
    if !adding && !ports.iter().any(|port| port.security_groups.contains(&group)) {
        return Err(Refusal::not_found(format!(
            "Security group {name} not associated with the instance {}",
            server.id
        )));
    }
    for mut port in ports {
        let mut groups = port.security_groups.clone();
        groups.retain(|held| *held != group);
        groups.extend(adding.then(|| group.clone()));
        port.update(db, &call.caller, &json!({"security_groups": groups}))?;
        port.save(db);
    }
    Ok(())
}

/// Only noVNC is on, as in a stock Nova. The URL leads nowhere.
pub(super) fn console(call: &Call, server: &Server) -> Answer {
    let mut console = call.unwrap("remote_console", CONSOLE)?;
    if server.launched.is_none() {
        return Err(Refusal::conflict(format!("Instance {} is not ready", server.id)));
    }
    if console["protocol"] != "vnc" || console["type"] != "novnc" {
        return Err(Refusal::bad_request(format!(
            "Unavailable console type {}.",
            console.string("type")
        )));
    }
    console["url"] =
        format!("{}/vnc_auto.html?path=%3Ftoken%3D{}", call.origin, ids::uuid()).into();
    Ok(Reply::wrapped(200, "remote_console", console))
}
