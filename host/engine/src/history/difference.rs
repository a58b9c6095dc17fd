//! Says in a few words what an operation changes. It gives names, and never a value.

use std::collections::{BTreeMap, BTreeSet};

use cresset_contract::Object;
use cresset_template::Environment;

use crate::records::{Definition, Move, Source};
use crate::requests::Settings;
use crate::text::shorten;

/// The rest of a kind are only counted.
const NAMED: usize = 10;

/// A definition, with its files and the stack's settings.
pub(crate) type Given<'a> = (&'a Definition, &'a BTreeMap<String, String>, &'a Settings);

/// How one definition differs from the one before it.
pub(crate) fn changes(
    (old, old_files, old_settings): Given<'_>,
    (new, new_files, new_settings): Given<'_>,
) -> Vec<String> {
    let rest = |definition: &Definition| Environment {
        parameters: Object::new(),
        parameter_defaults: Object::new(),
        ..definition.environment.clone()
    };
    let is_same_template = match (&old.template, &new.template) {
        (Source::Text { text: old, .. }, Source::Text { text: new, .. }) => old == new,
        (old, new) => old == new,
    };
    let wholes = [
        ("template", is_same_template),
        ("environment", rest(old) == rest(new)),
        ("tags", old_settings.tags == new_settings.tags),
        ("timeout", old_settings.timeout_mins == new_settings.timeout_mins),
        ("plugin versions", old.versions == new.versions),
    ];
    let mut all = Vec::from_iter(wholes.iter().filter(|it| !it.1).map(|it| it.0.to_owned()));
    let (old, new) = (&old.environment, &new.environment);
    let mut parameters = BTreeSet::new();
    for (old, new) in
        [(&old.parameters, &new.parameters), (&old.parameter_defaults, &new.parameter_defaults)]
    {
        parameters.extend(old.keys().chain(new.keys()).filter(|it| old.get(*it) != new.get(*it)));
    }
    all.extend(some("parameter", parameters));
    let files = old_files.keys().chain(new_files.keys());
    let files = files.filter(|name| old_files.get(*name) != new_files.get(*name));
    all.extend(some("file", BTreeSet::from_iter(files)));
    all
}

/// The moves and imports of an operation.
pub(crate) fn steps<'a>(
    moves: impl Iterator<Item = &'a Move>,
    imports: &BTreeMap<String, String>,
) -> Vec<String> {
    let moves = moves.filter(|it| it.from != it.to).map(|it| format!("{} to {}", it.from, it.to));
    [some("move", moves), some("import", imports.keys())].concat()
}

fn some(kind: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let mut names = names.into_iter();
    let named = names.by_ref().take(NAMED).map(|it| shorten(format!("{kind} {}", it.as_ref())));
    let mut all = Vec::from_iter(named);
    all.extend(Some(names.count()).filter(|more| *more > 0).map(|n| format!("{n} more {kind}s")));
    all
}
