//! Decides which types a child stack that a plugin wrote may hold.
//!
//! A member runs with its own type's rights, so a plugin that could choose any type
//! would have every plugin's rights. It may choose from those that its manifest lists,
//! and from the texts that the user is known to have written.

use std::collections::BTreeSet;

use cresset_contract::Object;
use cresset_sandbox::ResourceType;
use cresset_template::{Library, Scope};
use serde_json::Value;

use crate::error::{Stop, Work};
use crate::evaluate::{Values, evaluate};
use crate::state::{Compiled, Context};
use crate::text::strings;

/// No type or file has a longer name.
const LONGEST_TYPE_NAME: usize = 1024;

type Texts = BTreeSet<String>;

/// For a written child: the user's texts in the properties, and in the templates that those name.
pub(super) fn by_properties(
    parent: &Compiled,
    properties: &Object,
    plugin_texts: &[String],
) -> Texts {
    let inherited = parent.definition.user_texts.as_ref();
    let mut user_texts = short_texts(strings(properties.values()));
    user_texts.retain(|text| !plugin_texts.contains(text));
    user_texts.retain(|text| inherited.is_none_or(|inherited| inherited.contains(text)));
    with_their_files(user_texts, &parent.library)
}

/// For a nested template. None if no plugin has written any template above it.
pub(super) fn by_file(parent: &Compiled, file: &str, properties: &Object) -> Option<Texts> {
    parent.definition.user_texts.as_ref()?;
    let defaults = &parent.blueprint.environment().parameter_defaults;
    let mut user_texts = by_properties(parent, properties, &[]);
    user_texts.extend(texts_of_file(&parent.library, file));
    user_texts.extend(short_texts(strings(defaults.values())));
    Some(user_texts)
}

/// The texts that were the user's in the old child, are no longer, and still stand in
/// the new one. So a rolling update can leave members as they are until their turn.
pub(super) fn carried_over(old: &Compiled, user_texts: &Texts, template: &str) -> Texts {
    let before = old.definition.user_texts.iter().flatten();
    let mut lapsed: Texts = before.filter(|text| !user_texts.contains(*text)).cloned().collect();
    if !lapsed.is_empty() {
        let written = short_texts(strings(&serde_json::from_str::<Value>(template)));
        lapsed.retain(|text| written.contains(text));
    }
    with_their_files(lapsed, &old.library)
}

/// The child's types that only the user's word can allow.
fn unlisted<'a>(plugin: &ResourceType, child: &'a Compiled) -> BTreeSet<&'a str> {
    let types = child.blueprint.resources().iter().map(|it| it.type_name.as_str());
    let mut types: BTreeSet<_> = types.collect();
    types.retain(|name| !plugin.rights.allows_child_type(name));
    types
}

fn denial(plugin: &ResourceType, type_name: &str, why: &str) -> Stop {
    let plugin = &plugin.plugin;
    Stop::failed(format!(
        "plugin {plugin} is denied the type {type_name} in its child stack: {why}"
    ))
}

/// Refuses a child that holds a type that neither the manifest nor the user names.
pub(super) fn check_types(plugin: &ResourceType, child: &Compiled) -> Work {
    let is_users = |name: &str| child.definition.user_texts.iter().any(|it| it.contains(name));
    let why = "neither its manifest nor the resource's properties name that type";
    let stranger = unlisted(plugin, child).into_iter().find(|name| !is_users(name));
    stranger.map_or(Ok(()), |name| Err(denial(plugin, name, why)))
}

/// Refuses a child whose type has reached the properties, here or in a stack above,
/// as another resource's attribute or reference. A plugin chose that text, not the user.
pub(crate) async fn check_origins(
    context: &Context,
    resource: &str,
    plugin: &ResourceType,
    child: &Compiled,
) -> Work {
    let types = unlisted(plugin, child);
    let mut holder = Some((context.clone(), resource.to_owned()));
    while let Some((context, resource)) = holder.take().filter(|_| !types.is_empty()) {
        if let Some(name) = computed(&context, &resource, &types).await? {
            let why = "the template takes it from another resource: write it, or use a parameter";
            return Err(denial(plugin, name, why));
        }
        if let Some(parent) = context.stack.record().parent() {
            let stack = context.tree.stack(&parent.stack_id).await?;
            holder = stack.map(|stack| (context.with(stack), parent.resource_name.clone()));
        }
    }
    Ok(())
}

/// One of the texts that a resource's properties have only from its siblings.
async fn computed<'a>(
    context: &Context,
    name: &str,
    texts: &BTreeSet<&'a str>,
) -> Work<Option<&'a str>> {
    let compiled = context.compiled().await?;
    let blueprint = &compiled.blueprint;
    let resource = compiled.resource(name).filter(|resource| !resource.referenced.is_empty());
    let Some((resource, incarnation)) = resource.zip(context.stack.current(name)) else {
        return Ok(None);
    };
    let record = incarnation.record();
    let given = strings(record.newest_properties().values());
    let mut suspects: BTreeSet<&str> = given.filter_map(|text| texts.get(text).copied()).collect();

    let evaluation = |scope: &dyn Scope| blueprint.properties(resource, scope);
    let alone = evaluate(context, Values::Withheld, evaluation).await?.0.map(|it| it.values);
    for text in strings(alone.iter().flat_map(Object::values)) {
        suspects.remove(text);
    }
    if !suspects.is_empty() {
        // A function with one unknown argument hides the others, though the user wrote them.
        let template = blueprint.template().to_value();
        let entries = ["resources", "Resources"].map(|section| template.get(section)?.get(name));
        let parameters = blueprint.parameters().iter().filter_map(|it| it.value.as_ref());
        for text in strings(entries.into_iter().flatten().chain(parameters)) {
            suspects.remove(text);
        }
    }
    Ok(suspects.pop_first())
}

fn with_their_files(mut texts: Texts, library: &Library) -> Texts {
    let files = texts.iter().filter(|text| library.files().contains_key(*text));
    let in_files: Vec<_> = files.flat_map(|file| texts_of_file(library, file)).collect();
    texts.extend(in_files);
    texts
}

fn texts_of_file(library: &Library, file: &str) -> Texts {
    let template = library.template(file).map(|template| template.to_value()).unwrap_or_default();
    short_texts(strings([&template]))
}

fn short_texts<'a>(texts: impl Iterator<Item = &'a str>) -> Texts {
    let could_be_a_type = |text: &&str| text.len() <= LONGEST_TYPE_NAME && !text.contains('\n');
    texts.filter(could_be_a_type).map(str::to_owned).collect()
}
