//! Properties that name other objects.

use cresset_sdk::prelude::*;

/// Whether an object that the resource relied on still exists. A property may
/// have named it, and then the host lends rights over it only once that name
/// has been looked up.
pub fn is_within_reach(kind: &Kind, id: &str, written: Option<&str>) -> Result<bool> {
    let Some(name) = written.filter(|name| *name != id) else { return Ok(true) };
    if kind.find(name).is_ok_and(|found| found == id) {
        return Ok(true);
    }
    Ok(!kind.list(&[("id", id)])?.is_empty())
}

/// Moves `NAME_id` to `NAME`, and refuses the properties if neither is given.
pub fn require_either_name(draft: &mut Draft, name: &str) -> Result<()> {
    draft.rename(&format!("{name}_id"), name)?;
    draft.at_least_one(&[name])
}

/// The text of an optional property, unless it is absent or empty.
pub fn given(property: &Option<String>) -> Option<&str> {
    property.as_deref().filter(|text| !text.is_empty())
}

/// The id of the security group with this name or id in the stack's project.
pub fn own_group(name_or_id: &str) -> Result<String> {
    rest::references::in_project(&crate::SECURITY_GROUP, name_or_id)
}
