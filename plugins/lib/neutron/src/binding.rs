//! The life of a resource's hold on where a floating IP points, be the floating IP its
//! own or another's.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;

use crate::floating::{self, Target};
use crate::{FLOATING_IP, attempt, delegation};

/// What a resource may have bound. It is noted before the request, so that it can be undone
/// even if no answer comes.
#[derive(Debug, Properties)]
pub struct Binding {
    /// The floating IP's id.
    floating_ip: String,
    /// The ports that this resource may have bound it to.
    ports: Vec<String>,
}

impl Binding {
    /// What a resource needs that binds a floating IP which it does not own.
    pub const RIGHTS: Capability = Capability::all(&[
        FLOATING_IP.look_up(),
        FLOATING_IP.allow("PUT", "/{ref}"),
        floating::RIGHTS,
        crate::claims::RIGHTS,
    ]);

    /// The resource's binding, if it has noted one.
    pub fn noted() -> Result<Option<Self>> {
        attempt::aim()
    }

    /// The binding of the resource's own floating IP, wherever that points. There is none
    /// unless the properties give a target or an update set out to bind it.
    pub fn own(has_target: bool) -> Result<Option<Self>> {
        let noted = Self::noted()?;
        let Some(floating_ip) = context::physical_id().filter(|_| has_target || noted.is_some())
        else {
            return Ok(None);
        };
        let mut ports = noted.map(|noted| noted.ports).unwrap_or_default();
        ports.extend(pointed_at(&floating_ip)?.map(|(port, _)| port));
        Ok(Some(Self { floating_ip, ports }))
    }

    /// Binds the floating IP, unless it is bound so already, and gives its body. Another that
    /// the resource had bound is unbound first.
    pub fn establish(floating_ip: &Handle, target: &Target) -> Result<Value> {
        let mut ports = target.ports();
        match Self::noted()? {
            Some(old) if old.floating_ip == floating_ip.id() => ports.extend(old.ports),
            Some(old) => old.dissolve()?,
            None => {}
        }
        let mut body = floating_ip.read()?;
        if target.is_met_by(&body) {
            delegation::mark(floating_ip, &body)?;
        } else {
            Self::note(floating_ip, ports)?;
            body = target.bind(floating_ip)?;
        }
        Self::note(floating_ip, vec![body.text("port_id").to_owned()])?;
        Ok(body)
    }

    /// Brings the resource's own floating IP to a target or to none, and gives its body.
    pub fn point_own(target: Option<Target>, had_target: bool) -> Result<Value> {
        let floating_ip = FLOATING_IP.physical()?;
        if let Some(target) = target {
            return Self::establish(&floating_ip, &target);
        }
        Self::own(had_target)?.map_or(Ok(()), |binding| binding.dissolve())?;
        floating_ip.read()
    }

    /// Takes over the binding that the floating IP with this id or address has.
    pub fn adopt(floating_ip: &str) -> Result<()> {
        let floating_ip = FLOATING_IP.at(&FLOATING_IP.find(floating_ip)?);
        let body = floating_ip.read()?;
        Self::note(&floating_ip, vec![body.text("port_id").to_owned()])
    }

    fn note(floating_ip: &Handle, ports: Vec<String>) -> Result<()> {
        attempt::note(Self { floating_ip: floating_ip.id().to_owned(), ports }.to_value())
    }

    /// The claims that it holds: where the floating IP points, or else where it was put.
    pub fn claims(&self) -> Result<Vec<Claim>> {
        let put = || self.ports.first().map(|port| (port.clone(), String::new()));
        let Some((port, address)) = pointed_at(&self.floating_ip)?.or_else(put) else {
            return Ok(Vec::new());
        };
        let address = Some(&*address).filter(|address| !address.is_empty());
        crate::claims::binding(Some(&self.floating_ip), &port, address)
    }

    /// Unbinds the floating IP for another resource's sake.
    pub fn let_go(&self) -> Result<()> {
        let is_at_stake = claims::at_stake().contains(&self.key());
        if (is_at_stake || !self.is_yielded()) && pointed_at(&self.floating_ip)?.is_some() {
            floating::unbind(&FLOATING_IP.at(&self.floating_ip)).unless(ErrorKind::NotFound)?;
        }
        Ok(())
    }

    /// Unbinds the floating IP, if it still points where this resource put it and no other
    /// resource has taken that over.
    pub fn dissolve(&self) -> Result<()> {
        if !self.is_yielded() {
            let floating_ip = FLOATING_IP.at(&self.floating_ip);
            let body = references::listed(&FLOATING_IP, floating_ip.id())?;
            match body["port_id"].as_str() {
                Some(port) if self.ports.iter().any(|own| own == port) => {
                    floating::unbind(&floating_ip).unless(ErrorKind::NotFound)?;
                }
                Some(_) => {}
                None => delegation::unmark(&floating_ip, &body)?,
            }
        }
        attempt::note(Value::Null)
    }

    fn key(&self) -> String {
        crate::claims::binding_key(&self.floating_ip)
    }

    fn is_yielded(&self) -> bool {
        claims::yielded().contains(&self.key())
    }
}

/// The port and the address that a floating IP points at.
fn pointed_at(floating_ip: &str) -> Result<Option<(String, String)>> {
    let body = references::listed(&FLOATING_IP, floating_ip)?;
    let (port, address) = (body.text("port_id"), body.text("fixed_ip_address"));
    Ok((!port.is_empty()).then(|| (port.to_owned(), address.to_owned())))
}

/// The claims of binding a floating IP to a target. Either is none while it is not known.
pub fn wanted_claims(floating_ip: Option<&str>, target: Option<Target>) -> Result<Vec<Claim>> {
    match (floating_ip, target) {
        (_, Some(target)) => target.claims(floating_ip),
        // A port that is still to be made differs from any that it points at.
        (Some(id), None) => {
            Ok(vec![Claim::new(crate::claims::binding_key(id), context::resource_id())])
        }
        (None, None) => Ok(Vec::new()),
    }
}

/// The claim on the address of the resource's own floating IP, once that is made.
pub fn own_address() -> Result<Option<Claim>> {
    let body = references::listed(&FLOATING_IP, &context::physical_id().unwrap_or_default())?;
    let (network, address) = (body.text("floating_network_id"), body.text("floating_ip_address"));
    Ok((!body.is_null()).then(|| crate::claims::floating_address(network, address)))
}

/// The body of the floating IP with this id or address, or null if it is gone.
pub fn read(floating_ip: &str) -> Result<Value> {
    references::listed(
        &FLOATING_IP,
        &references::id(&FLOATING_IP, floating_ip)?.unwrap_or_default(),
    )
}

/// Makes the verdict at least an update if the resource's binding is to a port that the server
/// in this property has no more. A server changes its ports in place, which its id does not show.
pub fn follow_server(verdict: Verdict, plan: &Plan, property: &str) -> Result<Verdict> {
    let Some(binding) = Binding::noted()? else { return Ok(verdict) };
    match Target::server_if_any(plan.new.get(property))? {
        Some(target) if !target.ports().iter().any(|port| binding.ports.contains(port)) => {
            Ok(verdict
                .or_worse(Verdict::new(Change::InPlace).reason("the instance has other ports")))
        }
        _ => Ok(verdict),
    }
}
