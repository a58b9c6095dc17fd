//! Plugging and unplugging the interfaces of a server that runs.

use cresset_sdk::prelude::*;
use neutron::PORT;

use super::{Nic, Plug, matching, plugs, ports, ports_of, record_addresses, save};
use crate::Server;

/// Nova gives up without a word on a guest that will not let go of an interface.
const DETACH_PATIENCE: Duration = Duration::from_secs(300);

/// Gives the server the interfaces of `entries`, keeping each port that still fits.
///
/// Of the ports that someone else attached, only those that `old` names are detached.
pub fn update(
    server: &mut Server,
    entries: &[Nic],
    old: &[Nic],
    security_groups: &[String],
) -> Result<()> {
    let live = ports_of(server)?;
    let known = plugs()?;
    let nics = resolve(entries, &known)?;
    let (mut plugs, bodies) = managed(&live, known, &[old, &nics].concat());
    let kept = matching::assign(
        nics.len(),
        plugs.len(),
        |entry, plug| matching::can_stay(&nics[entry], &plugs[plug], bodies[plug]),
        |entry, plug| entries[entry] == plugs[plug].entry,
    );
    let kept: Vec<_> = kept.into_iter().map(|plug| plug.map(|plug| plugs[plug].clone())).collect();

    // What goes, goes first: a new port may want an old one's address.
    let stays = |plug: &Plug| kept.iter().flatten().any(|kept| kept.port == plug.port);
    plugs.iter().filter(|plug| !stays(plug)).try_for_each(ports::unbind_floating_ip)?;
    let mut is_changed = unplug(server, &mut plugs, stays)?;

    for (position, ((entry, nic), kept)) in entries.iter().zip(nics).zip(kept).enumerate() {
        let mut plug = Plug { port: String::new(), entry: entry.clone(), nic };
        if let Some(old) = kept {
            plug.port.clone_from(&old.port);
            carry_over(&old, &plug)?;
            plugs.retain(|other| other.port != plug.port);
            plugs.push(plug);
        } else {
            plug_in(server, plug, &mut plugs, position, security_groups)?;
            is_changed = true;
        }
        save(&plugs)?;
    }
    if is_changed { catch_up(server) } else { record_addresses(server, &live) }
}

/// Detaches the ports that a replacement could need, and deletes those that were made
/// for the server, since their addresses are needed. Floating IPs stay with their ports.
pub(crate) fn release_exclusive(server: &mut Server) -> Result<()> {
    let (mut plugs, _) = managed(&ports_of(server)?, plugs()?, &[]);
    // A port that the template has come to name is no longer the server's to delete.
    for plug in plugs.iter().filter(|plug| plug.nic.port.is_some()) {
        PORT.at(&plug.port).release()?;
    }
    unplug(server, &mut plugs, |plug| !plug.nic.is_exclusive()).map(drop)
}

/// An entry that has not changed keeps the ids that it had, whatever its names mean now.
fn resolve(entries: &[Nic], known: &[Plug]) -> Result<Vec<Nic>> {
    let resolve = |entry: &Nic| match known.iter().find(|plug| plug.entry == *entry) {
        Some(plug) => Ok(plug.nic.clone()),
        None => entry.resolve(),
    };
    entries.iter().map(resolve).collect()
}

/// The server's ports that were plugged in for an entry, or that one of `naming` names,
/// and the body of each.
fn managed<'a>(live: &'a [Value], known: Vec<Plug>, naming: &[Nic]) -> (Vec<Plug>, Vec<&'a Value>) {
    let plug_of = |port: &'a Value| {
        let id = port.text("id");
        let named = naming.iter().find(|nic| nic.port.as_deref() == Some(id));
        let named =
            named.map(|nic| Plug { port: id.to_owned(), entry: nic.clone(), nic: nic.clone() });
        Some((known.iter().find(|plug| plug.port == id).cloned().or(named)?, port))
    };
    live.iter().filter_map(plug_of).unzip()
}

/// Detaches the plugs that do not stay, and says whether there were any.
fn unplug(
    server: &mut Server,
    plugs: &mut Vec<Plug>,
    stays: impl Fn(&Plug) -> bool,
) -> Result<bool> {
    let going: Vec<_> =
        plugs.iter().filter(|plug| !stays(plug)).map(|it| it.port.clone()).collect();
    for port in &going {
        detach(server, port)?;
    }
    plugs.retain(stays);
    save(plugs)?;
    ports::delete_unplugged(plugs)?;
    // Nova forgets a port a moment after Neutron does, and refuses it until then.
    if !going.is_empty() {
        catch_up(server)?;
    }
    Ok(!going.is_empty())
}

fn catch_up(server: &mut Server) -> Result<()> {
    server.refresh()?;
    let ports = ports_of(server)?;
    record_addresses(server, &ports)
}

fn detach(server: &mut Server, port: &str) -> Result<()> {
    context::progress(&format!("detaching port {port}"));
    let request = server.handle.request(Method::Delete, path!("/os-interface/{}", port));
    let request = request.retry_conflicts(Duration::ZERO);
    server.when_free(|_| request.remove())?;
    let free = Condition::field_not_in(&PORT.at(port), "/device_id", &[server.id().into()]);
    let waited = free.timeout(DETACH_PATIENCE).wait().unless(ErrorKind::Timeout)?;
    let stuck = || Error::failed(format!("port {port} stays attached to server {}", server.id()));
    waited.map(drop).ok_or_else(stuck)
}

/// Makes a port that stays answer to its new entry.
fn carry_over(old: &Plug, new: &Plug) -> Result<()> {
    if new.nic.port.is_none() {
        ports::change(&new.port, &old.nic.fields, &new.nic.fields)?;
    }
    if old.nic.floating_ip != new.nic.floating_ip {
        ports::unbind_floating_ip(old)?;
    }
    // Even an unchanged one: a replacement may have taken it.
    ports::bind_floating_ip(new)
}

/// Attaches a port for an entry. Even where Nova could make the port, it is made here,
/// so that it has a marker and its security groups from the start.
fn plug_in(
    server: &mut Server,
    mut plug: Plug,
    plugs: &mut Vec<Plug>,
    position: usize,
    security_groups: &[String],
) -> Result<()> {
    if plug.nic.is_any() {
        plugs.push(Plug { port: attach_anywhere(server)?, ..plug });
        save(plugs)?;
        return plugs.last().map_or(Ok(()), |plug| secure(&plug.port, security_groups));
    }
    plug.port = match &plug.entry.port {
        Some(port) => PORT.find(port)?,
        None => ports::make(&plug.nic, position, security_groups)?,
    };
    // Noted first: a plug whose port never arrives is dropped, but a port without one stays.
    plugs.push(plug.clone());
    save(plugs)?;
    ports::bind_floating_ip(&plug)?;
    context::progress(&format!("attaching port {}", plug.port));
    let request = attach_request(server, json!({"port_id": plug.port, "tag": plug.nic.tag}));
    server.when_free(|server| {
        request.ensure(|| Ok(PORT.at(&plug.port).read()?.text("device_id") == server.id()))
    })
}

fn attach_request(server: &Server, attachment: Value) -> Request {
    let body = json!({"interfaceAttachment": attachment.without_nulls()});
    server.handle.request(Method::Post, "/os-interface").json(&body)
}

/// Has Nova make a port on the project's one network, and gives the port's id.
fn attach_anywhere(server: &mut Server) -> Result<String> {
    let before = ports_of(server)?;
    let arrival = |server: &Server| -> Result<Option<String>> {
        let ids = ports_of(server)?.into_iter().map(|port| port.text("id").to_owned());
        Ok(ids.into_iter().find(|id| before.iter().all(|port| port.text("id") != id)))
    };
    let request = attach_request(server, json!({}));
    let mut attach =
        || server.when_free(|server| request.ensure(|| Ok(arrival(server)?.is_some())));
    match attach() {
        // Nova has Neutron set up a project's first network only at boot.
        Err(error) if error.status() == Some(400) && has_no_network()? => {
            let topology = path!("/auto-allocated-topology/{}", context::project_id());
            Request::new(neutron::SERVICE, Method::Get, topology).call()?;
            attach()?;
        }
        attached => attached?,
    }
    arrival(server)?.ok_or_else(|| Error::failed("Nova attached no port to the server"))
}

fn has_no_network() -> Result<bool> {
    let project = context::project_id();
    let is_usable =
        |network: &Value| network["shared"] == true || network["project_id"] == *project;
    Ok(!neutron::NETWORK.list(&[])?.iter().any(is_usable))
}

fn secure(port: &str, security_groups: &[String]) -> Result<()> {
    if security_groups.is_empty() {
        return Ok(());
    }
    let groups = neutron::ports::security_group_ids(security_groups)?;
    PORT.at(port).update(json!({"security_groups": groups})).map(drop)
}
