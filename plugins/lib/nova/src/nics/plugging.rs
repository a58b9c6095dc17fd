//! Plugging and unplugging the interfaces of a server that runs.

use cresset_sdk::prelude::*;
use neutron::PORT;

use super::plug::{self, Nic, Plug, plugs, save};
use super::record::{self, ports_of};
use super::{matching, moving, ports};
use crate::Server;

/// Nova gives up without a word on a guest that will not let go of an interface.
const DETACH_PATIENCE: Duration = Duration::from_secs(300);

/// Which of a server's ports stay for which entries.
pub(super) struct Pairing {
    /// For each entry, the plug whose port stays for it.
    pub kept: Vec<Option<Plug>>,
    /// The plugs whose ports are to be detached.
    pub going: Vec<Plug>,
}

impl Pairing {
    /// Pairs entries, as written and as resolved, with the `live` ports. Of those that someone
    /// else attached, it takes in only the ones that the entries or `old` name.
    pub fn new(entries: &[Nic], nics: &[Nic], known: &[Plug], live: &[Value], old: &[Nic]) -> Self {
        let managed = |port: &Value| {
            let id = port.text("id");
            let named = old.iter().chain(nics).find(|nic| nic.port.as_deref() == Some(id));
            let named = named.map(|nic| Plug::new(id, nic, nic.clone()));
            let plug = known.iter().find(|plug| plug.port == id).cloned().or(named)?;
            let mut body = port.clone();
            body["fixed_ips"] = plug.addresses(port).into();
            Some((plug, body))
        };
        let (plugs, bodies): (Vec<_>, Vec<_>) = live.iter().filter_map(managed).unzip();
        let kept = matching::assign(
            nics.len(),
            plugs.len(),
            |entry, plug| matching::can_stay(&nics[entry], &plugs[plug], &bodies[plug]),
            |entry, plug| entries[entry] == plugs[plug].entry,
        );
        let going = plugs.iter().enumerate().filter(|(plug, _)| !kept.contains(&Some(*plug)));
        Self {
            going: going.map(|(_, plug)| plug.clone()).collect(),
            kept: kept.into_iter().map(|plug| plug.map(|plug| plugs[plug].clone())).collect(),
        }
    }
}

/// Whether the interfaces need an update although their entries may be the same: they have
/// let go of something, or are in a subnet that is to be deleted.
pub fn are_disturbed() -> bool {
    !claims::yielded().is_empty() || !claims::departing().is_empty()
}

/// How much of the addresses an update leaves as it is, from the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kept {
    /// Ports may come and go.
    Nothing,
    /// Every port stays, with its fixed addresses.
    Ports,
    /// So does every floating IP.
    All,
}

/// What an update to these entries would leave as it is.
pub fn kept_by(entries: &[Nic]) -> Result<Kept> {
    let (live, known) = (record::attached_ports()?, plugs()?);
    let nics = entries.iter().map(|entry| plug::resolve(entry, &known)).collect::<Result<Vec<_>>>();
    let Some(nics) = planning::found(nics.unless(ErrorKind::Invalid))?.flatten() else {
        return Ok(Kept::Nothing);
    };
    let Pairing { kept, going } = Pairing::new(entries, &nics, &known, &live, &[]);
    let stays = |(nic, kept): (&Nic, &Option<Plug>)| {
        kept.as_ref().is_some_and(|plug| plug.nic.floating_ip == nic.floating_ip)
    };
    Ok(if !going.is_empty() || live.len() != nics.len() || kept.iter().any(Option::is_none) {
        Kept::Nothing
    } else if nics.iter().zip(&kept).all(stays) {
        Kept::All
    } else {
        Kept::Ports
    })
}

/// Gives the server the interfaces of `entries`, keeping each port that still fits.
///
/// Of the ports that someone else attached, only those that `old` names are detached.
pub fn update(
    server: &mut Server,
    entries: &[Nic],
    old: &[Nic],
    security_groups: &[String],
) -> Result<()> {
    let (live, known) = (ports_of(server)?, plugs()?);
    let nics: Vec<_> = entries.iter().map(|it| plug::resolve(it, &known)).collect::<Result<_>>()?;
    let Pairing { kept, going } = Pairing::new(entries, &nics, &known, &live, old);
    // Only `observe` gives entries that no port was ever plugged in for.
    let has_drifted = old.iter().any(|entry| known.iter().all(|plug| plug.entry != *entry));

    // What goes, goes first: a new port may want an old one's address.
    let mut plugs = Vec::from_iter(kept.iter().flatten().cloned());
    let gone = known.iter().filter(|plug| plugs.iter().all(|kept| kept.port != plug.port));
    for plug in gone {
        ports::drop_floating_ip(plug)?;
    }
    unplug(server, &going, &live)?;
    save(&plugs)?;
    ports::delete_unplugged(&plugs)?;

    let mut is_changed = !going.is_empty();
    for (position, ((entry, nic), kept)) in entries.iter().zip(nics).zip(kept).enumerate() {
        let Some((old, port)) = kept.as_ref().and_then(|it| Some((it, it.among(&live)?))) else {
            plug_in(server, Plug::new("", entry, nic), &mut plugs, position, security_groups)?;
            is_changed = true;
            continue;
        };
        let mut plug = Plug { entry: entry.clone(), nic, ..old.clone() };
        if old.nic.floating_ip != plug.nic.floating_ip {
            ports::drop_floating_ip(old)?;
        }
        if plug.is_own() {
            ports::change(port, &old.nic, &plug.nic, has_drifted, security_groups)?;
        }
        is_changed |= old.is_own() && moving::settle(&mut plug, &old.nic, port)?;
        is_changed |= plug.nic.floating_ip.is_some() || old.nic.floating_ip.is_some();
        plugs.retain(|other| other.port != plug.port);
        plugs.push(plug.clone());
        save(&plugs)?;
        ports::bind_floating_ip(&plug)?;
    }
    if !is_changed {
        return record::note(server, &live, &plugs);
    }
    server.refresh()?;
    let ports = ports_of(server)?;
    record::note(server, &ports, &plugs)
}

/// Detaches the ports of these plugs, which are among the `live` ones.
pub(super) fn unplug(server: &mut Server, going: &[Plug], live: &[Value]) -> Result<()> {
    for plug in going {
        match plug.among(live).filter(|_| plug.is_own()) {
            Some(port) => moving::remember(plug, port)?,
            // A port that the template has come to name is not the server's to delete.
            None => PORT.at(&plug.port).release()?,
        }
        detach(server, &plug.port)?;
    }
    if going.is_empty() {
        return Ok(());
    }
    // Nova forgets a port a moment after Neutron does, and refuses it until then.
    server.refresh()?;
    let ports = ports_of(server)?;
    record::await_nova(server, &ports)
}

/// Undoes what is left of the interfaces of a server that is gone.
pub(crate) fn delete() -> Result<()> {
    plugs()?.iter().filter(|plug| !plug.is_own()).try_for_each(ports::drop_floating_ip)?;
    ports::delete_unplugged(&[])
}

fn detach(server: &mut Server, port: &str) -> Result<()> {
    let request = server.handle.request(Method::Delete, path!("/os-interface/{}", port));
    let request = request.retry_conflicts(Duration::ZERO);
    server.when_free(|_| request.remove())?;
    context::progress(&format!("detaching port {port}"));
    let free = Condition::field_not_in(&PORT.at(port), "/device_id", &[server.id().into()]);
    let waited = free.timeout(DETACH_PATIENCE).wait().unless(ErrorKind::Timeout)?;
    let stuck = || Error::failed(format!("port {port} stays attached to server {}", server.id()));
    waited.map(drop).ok_or_else(stuck)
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
        let secure = |plug: &Plug| ports::set_groups(&plug.port, security_groups);
        return plugs.last().filter(|_| !security_groups.is_empty()).map_or(Ok(()), secure);
    }
    plug.port = match &plug.entry.port {
        Some(port) => PORT.find(port)?,
        None => {
            plug.former = moving::recall(&plug.nic, plugs)?;
            let network = plug.nic.network.as_deref().unwrap_or_default();
            let addresses = moving::still_possible(network, &plug.former)?;
            ports::make(&plug.nic, position, security_groups, &addresses)?
        }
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
