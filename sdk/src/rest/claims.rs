//! What a declared type holds: its unique values, and its place in other objects.

use super::driver::{collection_if_known, properties};
use super::{Mapping, Rest, Role, names, references};
use crate::cloud::{Collection, Kind};
use crate::{Claim, Draft, Result, context};

#[doc(hidden)]
pub const fn has_claims(kind: &Kind, mut mappings: &[Mapping]) -> bool {
    while let [mapping, rest @ ..] = mappings {
        match mapping {
            Mapping::One(it) if it.refers.is_some() && !it.is_updated => return true,
            Mapping::Flattened(inner) if has_claims(kind, inner) => return true,
            _ => mappings = rest,
        }
    }
    !kind.unique_fields().is_empty()
}

/// Claims the values that no two objects can share. An object cannot outlast its parent, or
/// another that it refers to for life, so it goes first if one of those must.
pub fn claims<T: Rest>(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
    let exists = held && context::physical_id().is_some();
    let within =
        if exists { Some(T::KIND.physical()?.within) } else { collection_if_known::<T>(draft)? };
    let Some(within) = within else { return Ok(Vec::new()) };
    let mut supports = Vec::from_iter(within.parent().map(|parent| parent.id().to_owned()));
    for property in properties::<T>()
        .into_iter()
        .filter(|it| exists && it.role == Role::Field && !it.is_updated)
    {
        supports.extend(
            property
                .refers
                .map(|kind| references::at(kind, draft, property.name))
                .transpose()?
                .flatten(),
        );
    }
    let (mut key, mut claims) = (unique_key::<T>(draft, &within)?, Vec::new());
    claims.extend(key.take_if(|_| T::KIND.renamable).iter().flat_map(|key| names::claims(key)));
    let claim = match key {
        Some(key) => Claim::new(key, "").whole(),
        None if exists && !supports.is_empty() => {
            Claim::new(format!("place:{}", context::resource_id()), "")
        }
        None => return Ok(claims),
    };
    claims.push(supports.iter().fold(claim.fixed(), |claim, id| claim.on(id)));
    Ok(claims)
}

fn unique_key<T: Rest>(draft: &Draft, within: &Collection) -> Result<Option<String>> {
    let (kind, mut values) = (T::KIND, Vec::new());
    for field in kind.unique_fields() {
        let property = properties::<T>().into_iter().find(|it| it.field == *field && it.is_sent());
        let value = property.map(|it| (it.refers, draft.known::<String>(it.name).ok().flatten()));
        let value = match value {
            Some((Some(other), Some(name))) => references::id(other, &name)?,
            Some((None, value)) => value.filter(|value| !value.is_empty()),
            _ => None,
        };
        // A generated name is no other resource's.
        let Some(value) = value else { return Ok(None) };
        values.push(if kind.ignores_case { value.to_lowercase() } else { value });
    }
    // A key that ends in a star covers others.
    let is_exclusive = values.pop_if(|last| last.eq_ignore_ascii_case(kind.exclusive)).is_some();
    let end = if is_exclusive { "/*" } else { ";" };
    let key = format!(
        "{}:{}:{}:{}{end}",
        kind.service,
        kind.name,
        within.parents.join("/"),
        values.join("/")
    );
    Ok((!values.is_empty()).then_some(key))
}
