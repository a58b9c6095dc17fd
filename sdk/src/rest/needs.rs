//! Properties that work only where the service has an extension. Without this check
//! the user would get no more than the service's word that it does not know a field.

use super::{Fields, mapping};
use crate::cloud::{self, Kind};
use crate::{Draft, Error, Property, Result};

/// Whether a kind's service has an extension.
pub fn has(kind: &Kind, alias: &str) -> Result<bool> {
    Ok(cloud::service(kind.service)?.is_some_and(|service| service.has_extension(alias)))
}

/// Fails if the kind, or a property that is given, `needs` an extension that the cloud lacks.
pub fn require<T: Property>(kind: &Kind, properties: &T) -> Result<()> {
    let problem = first_unmet::<T>(kind, &Draft::new(properties.to_value(), &[]))?;
    problem.map_or(Ok(()), |problem| Err(Error::failed(problem)))
}

/// Refuses a type whose kind the cloud is known to lack, so that nothing else is made first.
pub fn require_kind(kind: &Kind) -> Result<()> {
    let is_known =
        !kind.extension.is_empty() && matches!(cloud::service(kind.service), Ok(Some(_)));
    match is_known && !has(kind, kind.extension)? {
        true => Err(Error::invalid(lack(kind, "this type", kind.extension))),
        false => Ok(()),
    }
}

fn lack(kind: &Kind, what: &str, alias: &str) -> String {
    format!("{what} needs {}'s {alias:?} extension, which the cloud lacks", kind.vendor)
}

/// Warns ahead of time of what [`require`] would refuse, if there is a cloud to ask.
pub fn warn<T: Property>(kind: &Kind, draft: &mut Draft) {
    if let Ok(Some(problem)) = first_unmet::<T>(kind, draft) {
        draft.warn(problem);
    }
}

/// Drops the undoing of what the cloud could never have done, as when an update
/// that [`require`] refused is rolled back.
pub fn omit_unknown<T: Property>(kind: &Kind, fields: &mut Fields) -> Result<()> {
    for property in mapping::each(T::MAPPINGS).into_iter().filter(|it| !it.needs.is_empty()) {
        if fields.get(property.name).is_some() && !has(kind, property.needs)? {
            fields.take(property.name);
        }
    }
    Ok(())
}

fn first_unmet<T: Property>(kind: &Kind, draft: &Draft) -> Result<Option<String>> {
    let given = mapping::each(T::MAPPINGS).into_iter().filter(|it| draft.is_given(it.name));
    let needs = given.map(|property| (format!("{:?}", property.name), property.needs));
    for (what, alias) in [("this type".to_owned(), kind.extension)].into_iter().chain(needs) {
        if !alias.is_empty() && !has(kind, alias)? {
            return Ok(Some(lack(kind, &what, alias)));
        }
    }
    Ok(None)
}
