//! What Octavia's collections share.

use crate::dispatch::Service;
use crate::plain::row::{Listing, Manner};
use crate::wire::Refusal;
use crate::wire::schema::Shape::{Flag, List};
use crate::wire::schema::{Field, MANY, TEXT, optional};

pub const OCTAVIA: &Manner = &Manner {
    wraps: true,
    listing: Listing::Links,
    status: "provisioning_status",
    pending: Some(["PENDING_CREATE", "PENDING_UPDATE", "PENDING_DELETE"]),
    locks: true,
    ..Manner::of(Service::LoadBalancer)
};

pub const NAME: Field = optional("name", TEXT);
pub const DESCRIPTION: Field = optional("description", TEXT);
pub const UP: Field = optional("admin_state_up", Flag);
pub const TAGS: Field = optional("tags", List(&TEXT, MANY));
pub const PROJECT: Field = optional("project_id", TEXT).fixed();

pub fn invalid(detail: &str) -> Refusal {
    Refusal::bad_request(format!("Validation failure: {detail}"))
}
