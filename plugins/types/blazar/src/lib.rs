//! What Blazar's two types share.

use cresset_sdk::prelude::*;

/// Its collections. It wraps an object in its answers, and takes a bare one.
pub const BLAZAR: Kind = Kind::service("reservation").vendor("Blazar");

/// A lease needs the hosts of its stack, and must end before they leave.
pub const ANY_HOST: &str = "blazar:host";
