//! Finds projects by name, for the types that an administrator aims at one.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;

/// Projects.
pub const PROJECT: Kind = Kind::new("project", "identity", "/projects")
    .envelope("project")
    .list_key("projects")
    .name_filter("name");

/// The right to list them.
pub const TO_FIND_PROJECTS: Capability = PROJECT.allow("GET", "").privileges(&["identity"]);

/// The id of a project. One that is given is taken on trust, so the user needs no role in Keystone.
pub fn project_id(name_or_id: &str) -> Result<String> {
    references::id(&PROJECT, name_or_id)?.map_or_else(|| PROJECT.find(name_or_id), Ok)
}
