//! Turns the names in properties into ids.

use cresset_sdk::prelude::*;

use crate::SECURITY_GROUP;

/// The id of the one object with this name or id. Of two with the name, one that the
/// update is going to delete does not count, nor does another project's security group.
pub fn find(kind: &Kind, name_or_id: &str) -> Result<String> {
    let found = kind.find(name_or_id);
    let departing = claims::departing();
    match &found {
        Ok(id) if id == name_or_id || !departing.contains(id) => return found,
        Err(error) if !error.is(ErrorKind::Ambiguous) => return found,
        _ if kind.name() == SECURITY_GROUP.name() => return own_group(name_or_id),
        _ => {}
    }
    let mut named = kind.list(&[("name", name_or_id)])?;
    named.retain(|object| !departing.iter().any(|id| object["id"] == **id));
    match &named[..] {
        [only] => Ok(only.text("id").to_owned()),
        _ => found,
    }
}

/// Like [`find`], for a query: an id is taken on trust, and a name that finds nothing, or
/// too much, gives none. The action that uses the name will say what is wrong with it.
pub fn id(kind: &Kind, name_or_id: &str) -> Result<Option<String>> {
    if name_or_id.is_empty() || is_id(name_or_id) {
        return Ok(Some(name_or_id.to_owned()).filter(|id| !id.is_empty()));
    }
    Ok(find(kind, name_or_id).unless(ErrorKind::NotFound).unless(ErrorKind::Ambiguous)?.flatten())
}

/// The [`id`] for the name at a path, if that is known.
pub fn at(kind: &Kind, draft: &Draft, path: &str) -> Result<Option<String>> {
    id(kind, draft.get(path).as_str().unwrap_or_default())
}

/// The body of the object with this id, or null. It takes only the right to list the kind.
pub fn listed(kind: &Kind, id: &str) -> Result<Value> {
    if id.is_empty() {
        return Ok(Value::Null);
    }
    Ok(kind.list(&[("id", id)])?.into_iter().next().unwrap_or_default())
}

/// The id of a security group. A name counts within the stack's project only:
/// an administrator sees every project's `default`.
pub fn own_group(name_or_id: &str) -> Result<String> {
    if is_id(name_or_id) {
        return Ok(name_or_id.to_owned());
    }
    let project = context::project_id();
    let mut groups = SECURITY_GROUP.list(&[("project_id", &project), ("name", name_or_id)])?;
    groups.retain(|group| group["name"] == name_or_id);
    match &groups[..] {
        [group] => Ok(group.text("id").to_owned()),
        [] => {
            Err(Error::not_found(format!("the security group {name_or_id:?} could not be found")))
        }
        _ => Err(Error::new(
            ErrorKind::Ambiguous,
            format!("{} security groups have the name {name_or_id:?}; give an id", groups.len()),
        )),
    }
}

fn is_id(text: &str) -> bool {
    let digits: Vec<u8> = text.bytes().filter(|byte| *byte != b'-').collect();
    digits.len() == 32 && digits.iter().all(u8::is_ascii_hexdigit)
}
