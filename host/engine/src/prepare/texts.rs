//! Tells the texts that a plugin has put in properties from those that the user wrote.

use std::collections::HashSet;

use cresset_contract::{Object, Properties};

use crate::text::strings;

/// Those of the texts that are not in the given properties, whole or as a part such
/// as the halves of `router:subnet`. Grants are bound to what the user named, so a
/// plugin must not be able to name anything itself.
pub(super) fn foreign<'a>(texts: impl Iterator<Item = &'a str>, given: &Object) -> Vec<String> {
    let with_parts = |text| std::iter::once(text).chain(str::split(text, [':', '/', ',', '=']));
    let mut texts = texts.peekable();
    if texts.peek().is_none() {
        return Vec::new();
    }
    let known: HashSet<&str> = strings(given.values()).flat_map(with_parts).collect();
    texts.filter(|text| !known.contains(text)).map(str::to_owned).collect()
}

/// The texts in a schema's defaults, which its plugin chose.
pub(super) fn default_texts(schema: &Properties) -> Vec<String> {
    let (mut texts, mut pending) = (Vec::new(), schema.values().collect::<Vec<_>>());
    while let Some(property) = pending.pop() {
        texts.extend(strings(&property.default).filter(|text| !text.is_empty()).map(str::to_owned));
        pending.extend(property.items.as_deref());
        pending.extend(property.properties.iter().flat_map(Properties::values));
    }
    texts
}
