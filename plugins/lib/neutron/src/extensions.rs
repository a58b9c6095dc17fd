//! Properties that work only where Neutron has an extension. Without this check
//! the user would get no more than "Unrecognized attribute".

use cresset_sdk::prelude::*;

use crate::{Fields, SERVICE};

/// A property, or the empty path for the type itself, and the alias of the extension that it needs.
pub type Need = (&'static str, &'static str);

/// Whether Neutron has an extension.
pub fn has(alias: &str) -> Result<bool> {
    Ok(cloud::service(SERVICE)?.is_some_and(|service| service.has_extension(alias)))
}

/// Fails if a property that is given needs an extension that the cloud lacks.
pub fn require(properties: &impl Property, needs: &[Need]) -> Result<()> {
    match first_unmet(&Draft::new(properties.to_value(), &[]), needs)? {
        Some(problem) => Err(Error::failed(problem)),
        None => Ok(()),
    }
}

/// Warns ahead of time of what [`require`] would refuse, if there is a cloud to ask.
pub fn warn(draft: &mut Draft, needs: &[Need]) {
    if let Ok(Some(problem)) = first_unmet(draft, needs) {
        draft.warn(problem);
    }
}

/// Drops the undoing of what the cloud could never have done, as when an update
/// that [`require`] refused is rolled back.
pub fn omit_unknown(fields: &mut Fields, needs: &[Need]) -> Result<()> {
    for (property, alias) in needs {
        if fields.get(property).is_some() && !has(alias)? {
            fields.take(property);
        }
    }
    Ok(())
}

fn first_unmet(draft: &Draft, needs: &[Need]) -> Result<Option<String>> {
    for (property, alias) in needs {
        if (property.is_empty() || draft.is_given(property)) && !has(alias)? {
            let what =
                if property.is_empty() { "this type".into() } else { format!("{property:?}") };
            return Ok(Some(format!(
                "{what} needs Neutron's {alias:?} extension, which the cloud lacks"
            )));
        }
    }
    Ok(None)
}
