//! A server's network interfaces.
//!
//! Which port stands for which entry of the template is kept in the private data,
//! and written at each step. So an update goes on from wherever the last one stopped,
//! and leaves alone the ports that someone else has attached.

mod claims;
mod drift;
mod matching;
mod moving;
mod plug;
mod plugging;
mod ports;
mod record;
mod start;

use cresset_sdk::prelude::*;
use neutron::{FLOATING_IP, NETWORK, PORT, SECURITY_GROUP, SUBNET};

pub(crate) use self::claims::{held, let_go, wanted};
pub use drift::{Deviation, Plugged, has_groups, observe, secure};
pub use plug::Nic;
pub(crate) use plugging::delete;
pub use plugging::{Kept, are_disturbed, kept_by, update};
pub use record::{current_addresses, recorded_addresses, with_floating};
pub(crate) use start::{before_boot, import};

use crate::SERVER;

/// The label by which whatever states an address goes before whatever leaves it to Neutron.
/// Then a port that has the address by chance, or has stopped stating it, can still make way.
pub const STATED_ADDRESS: &str = "neutron:stated-address";

pub(crate) const CAPABILITIES: Capability = Capability::all(&[
    NETWORK.allow_list(),
    SUBNET.look_up(),
    neutron::addresses::RIGHTS,
    neutron::claims::RIGHTS,
    SECURITY_GROUP.allow_list(),
    PORT.manage(),
    PORT.allow("GET PUT", "/{own:port|related:port}"),
    PORT.allow("GET", "/{ref}"),
    Capability::route(neutron::SERVICE, "GET", "/auto-allocated-topology/*"),
    SERVER.allow("POST", "/{own:server}/os-interface"),
    SERVER.allow("DELETE", "/{own:server}/os-interface/{related:port}"),
]);

/// The further rights that a [`Nic`] with a `network`, a `floating_ip` or `fields` takes.
pub const IN_FULL: Capability = Capability::all(&[
    NETWORK.look_up(),
    neutron::ports::TRANSLATE,
    PORT.allow("PUT", "/{own:port}/tags"),
    FLOATING_IP.look_up(),
    neutron::floating::RIGHTS,
    FLOATING_IP.allow("PUT", "/{ref|related:floatingip}"),
]);
