//! How a group tells its load balancers which addresses it has.
//!
//! It signals a [`Notice`]. The balancer applies it, and shows it in its metadata under the group's
//! id, with the error if there was one.

use cresset_sdk::prelude::*;
use group::Members;

/// How long a balancer may take over one notice.
const PATIENCE: Duration = Duration::from_secs(1800);

/// All that one group has for a balancer.
#[derive(Properties)]
pub struct Notice {
    /// The group's id.
    pub group: String,
    /// Tells this notice from the group's others.
    pub serial: String,
    /// The addresses of its instances.
    pub addresses: Vec<String>,
    /// Why the balancer could not apply it.
    pub error: Option<String>,
}

/// Has the balancers send traffic to the members in service, apart from some.
pub(crate) fn announce(balancers: &[String], apart_from: &[String]) -> Result<()> {
    if balancers.is_empty() {
        return Ok(());
    }
    let mut serving = Members::read()?.in_service();
    serving.retain(|name| !apart_from.contains(name));
    let addresses = match serving.is_empty() {
        true => Vec::new(),
        false => stacks::attributes(&serving, &["PrivateIp".into()])?,
    };
    let usable = addresses.iter().filter_map(Value::as_str).filter(|address| *address != "0.0.0.0");
    let addresses = Vec::from_iter(usable.map(str::to_owned));
    balancers.iter().try_for_each(|balancer| {
        tell(balancer, &addresses).unless(ErrorKind::NotFound)?.ok_or_else(|| {
            Error::invalid(format!("LoadBalancerNames: {balancer:?} is no Ref to a load balancer"))
        })
    })
}

/// Has those that still exist send it no more traffic.
pub(crate) fn withdraw(balancers: &[String]) -> Result<()> {
    balancers
        .iter()
        .try_for_each(|balancer| tell(balancer, &[]).unless(ErrorKind::NotFound).map(drop))
}

fn tell(balancer: &str, addresses: &[String]) -> Result<()> {
    let group = context::resource_id();
    let shown = |peer: &peers::Peer| peer.metadata.read::<Option<Notice>>(&group);
    let mut peer = peers::read(balancer)?;
    if shown(&peer)?
        .map_or(addresses.is_empty(), |it| it.addresses == addresses && it.error.is_none())
    {
        return Ok(());
    }
    let notice = Notice {
        group: group.clone(),
        serial: context::uuid(),
        addresses: addresses.into(),
        error: None,
    };
    peers::signal(balancer, &notice.to_value())?;
    context::progress(&format!("waiting for the load balancer {}", peer.name));
    let deadline = context::after(PATIENCE);
    loop {
        if let Some(answer) = shown(&peer)?.filter(|it| it.serial == notice.serial) {
            return answer
                .error
                .map_or(Ok(()), |cause| Err(Error::failed(cause).context(&peer.name)));
        }
        peer = peers::wait(balancer, peer.revision, Some(deadline))?;
    }
}
