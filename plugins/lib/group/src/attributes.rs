//! The attributes that come from the members of a group.

use cresset_sdk::prelude::*;

/// An attribute of a group whose members have these names, and are addressed by them.
pub fn attribute(names: &[String], name: &str, path: &[Value]) -> Result<Value> {
    let by_name = |values: Vec<Value>| Value::Object(names.iter().cloned().zip(values).collect());
    if let Some(address) = name.strip_prefix("resource.") {
        return member_attribute(address, path, &|member| {
            names.iter().find(|it| *it == member).cloned()
        });
    }
    let whole = match name {
        "refs" => stacks::references(names)?.into(),
        "refs_map" => by_name(stacks::references(names)?),
        "attributes" if path.is_empty() => Value::Null,
        "attributes" => return stacks::attributes(names, path).map(by_name),
        _ => return Ok(stacks::attributes(names, &[&[name.into()], path].concat())?.into()),
    };
    Ok(cresset_sdk::select(&whole, path))
}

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
