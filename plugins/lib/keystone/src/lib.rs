//! Keystone's collections, and finding a project for the types that an administrator aims at one.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;

/// The catalog type.
pub const SERVICE: &str = "identity";

/// What they share. People read descriptions here, so each type puts its own in the marker's place.
const KEYSTONE: Kind = Kind::service(SERVICE)
    .vendor("Keystone")
    .privileges(&["identity"])
    .enveloped()
    .name_filter("name")
    .marker(Marker::Text("description"))
    .changed_by(Update::Patch)
    .unordered(&["tags"])
    .deleted_at_once();

const fn in_a_domain(name: &'static str, path: &'static str, constraint: &'static str) -> Kind {
    let kind = KEYSTONE.kind(name, path).constraint(Constraint::new(constraint));
    kind.unique(&["domain_id", "name"]).ignores_case().renamable()
}

/// Domains.
pub const DOMAIN: Kind = in_a_domain("domain", "/domains", "keystone.domain").unique(&["name"]);
/// Projects.
pub const PROJECT: Kind = in_a_domain("project", "/projects", "keystone.project");
/// Users.
pub const USER: Kind = in_a_domain("user", "/users", "keystone.user");
/// Groups of users.
pub const GROUP: Kind = in_a_domain("group", "/groups", "keystone.group");
/// Roles. A list shows a domain's own only if it is asked for those.
pub const ROLE: Kind = in_a_domain("role", "/roles", "keystone.role");
/// The catalog's services.
pub const CATALOG_SERVICE: Kind = KEYSTONE
    .kind("service", "/services")
    .unique(&["type", "name"])
    .constraint(Constraint::new("keystone.service"));
/// The catalog's endpoints.
pub const ENDPOINT: Kind = KEYSTONE.kind("endpoint", "/endpoints");
/// Regions, whose ids their makers choose.
pub const REGION: Kind = Kind::new("region", SERVICE, "/regions")
    .privileges(&["identity"])
    .envelope("region")
    .list_key("regions")
    .natural_key(&["id"])
    .changed_by(Update::Patch)
    .deleted_at_once()
    .constraint(Constraint::new("keystone.region").by_id());

/// Refuses to delete an object while another has it in a field. Keystone would delete that too,
/// whoever made it.
pub fn require_none(kind: &Kind, field: &str, holder: &Handle) -> Result<()> {
    let left = kind.list(&[(field, holder.id())])?;
    let Some(left) = left.iter().find(|it| it[field] == holder.id()) else { return Ok(()) };
    let name = left.get("name").unwrap_or(&left["id"]);
    Err(Error::failed(format!("{holder} still has the {} {name}", kind.name())))
}

/// The right to list projects.
pub const TO_FIND_PROJECTS: Capability = PROJECT.allow_list();

/// The id of a project. One that is given is taken on trust, so the user needs no role in Keystone.
pub fn project_id(name_or_id: &str) -> Result<String> {
    references::id(&PROJECT, name_or_id)?.map_or_else(|| PROJECT.find(name_or_id), Ok)
}
