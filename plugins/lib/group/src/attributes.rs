//! The attributes that address one member of a group.

use cresset_sdk::prelude::*;

/// The value of `resource.MEMBER` or `resource.MEMBER.ATTRIBUTE`, given what follows
/// `resource.`. `name_of` says which member is meant.
pub fn member_attribute(
    address: &str,
    path: &[Value],
    name_of: &dyn Fn(&str) -> Option<String>,
) -> Result<Value> {
    let (member, attribute) =
        address.split_once('.').map_or((address, None), |(a, b)| (a, Some(b)));
    let Some(name) = name_of(member) else {
        let group = context::resource_name();
        return Err(Error::not_found(format!(
            "Member '{member}' not found in group resource '{group}'."
        )));
    };
    let path: Vec<Value> =
        attribute.map(Value::from).into_iter().chain(path.iter().cloned()).collect();
    let mut values = if path.is_empty() {
        stacks::references(&[name])?
    } else {
        stacks::attributes(&[name], &path)?
    };
    Ok(values.pop().unwrap_or_default())
}

/// Adds that all that addresses these members may change, since they join or leave.
pub fn changing_members(effects: Effects, members: impl Iterator<Item = String>) -> Effects {
    members.fold(effects, |effects, member| {
        effects.changing(&[&format!("resource.{member}"), &format!("resource.{member}.*")])
    })
}
