//! A group that the template names, and that so has no place for a marker.
//!
//! Nova allows namesakes. So they are listed before the create, while no other action can make
//! one, and after a lost answer the group is the one that is new.

use cresset_sdk::prelude::*;

use crate::GROUP;

pub const RIGHTS: Capability = GROUP.allow("GET DELETE", "/{related:group}");

/// Private data: the group was found after a lost answer, so it is not in the ledger.
const FOUND: &str = "found";

/// Sends the request that makes a group of this name and policy, so that there is just one more.
pub fn create(name: &str, policy: Option<&String>, request: &Request) -> Result<Handle> {
    let what = format!("the server groups named \"{name}\"");
    let _alone = waiting::turn("compute", &format!("os-server-groups/{name}"), &what)?;
    let before = GROUP.list(&[])?;
    let arrivals = || -> Result<Vec<Value>> {
        let user = context::user_id();
        let mut groups = GROUP.list(&[])?;
        groups.retain(|group| {
            group["name"] == name
                && group.at("/policies/0").as_str() == policy.map(String::as_str)
                && group["user_id"].as_str().is_none_or(|maker| maker == user)
                && group.items("members").is_empty()
                && before.iter().all(|earlier| earlier["id"] != group["id"])
        });
        Ok(groups)
    };
    let answer =
        request.ensure_with(&mut || Ok(arrivals()?.pop().map(|group| GROUP.wrap(group))))?;
    context::set_data(FOUND, GROUP.owned().is_empty().then_some(true))?;
    GROUP.of(&GROUP.open(answer))
}

fn was_found() -> Result<bool> {
    Ok(context::data::<Option<bool>>(FOUND)? == Some(true))
}

/// The resource's group, unless it is known to be gone. The host lends the rights over one that
/// is not in the ledger once a list has shown its name.
pub fn reach() -> Result<Option<Handle>> {
    let group = GROUP.physical()?;
    let is_gone = was_found()? && GROUP.list(&[])?.iter().all(|it| it["id"] != group.id());
    Ok((!is_gone).then_some(group))
}

/// Deletes the resource's group if it is not in the ledger.
pub fn delete() -> Result<()> {
    let group = if was_found()? { reach()? } else { None };
    group.map_or(Ok(()), |group| group.request(Method::Delete, "").remove())
}
