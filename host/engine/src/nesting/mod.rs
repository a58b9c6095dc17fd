//! Makes the definition of a resource's child stack from its parent's.

mod types;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use cresset_contract::Object;
use cresset_template::{Facade, Implementation, Library, ResourceDef};
use serde_json::Value;

pub(crate) use types::check_origins;

use crate::error::{Stop, Work};
use crate::records::{Definition, ResourceRecord, Source, keys};
use crate::secrets::Secrets;
use crate::state::{ChildSpec, Compiled, Context, Written};
use crate::text::{at_pointer, digest, split_pointer};

/// What diagnostics call the template that a resource's plugin has written.
pub(crate) fn written_name(resource: &ResourceDef) -> String {
    format!("the child template of {}", resource.name)
}

/// The definition of the child of a resource that has these properties.
pub(crate) fn child_definition(
    parent: &Compiled,
    resource: &ResourceDef,
    record: &ResourceRecord,
    properties: &Object,
    spec: &ChildSpec<'_>,
) -> Work<Definition> {
    let (template, parameters, user_texts) = match (spec, &resource.implementation) {
        (ChildSpec::Template, Implementation::Template(file)) => (
            Source::File(file.clone()),
            properties.clone(),
            types::by_file(parent, file, properties),
        ),
        (ChildSpec::Written(plugin, Written { text, parameters, .. }), _) => {
            let name = written_name(resource);
            let user_texts = (!plugin.rights.allows_any_child_type())
                .then(|| types::by_properties(parent, properties, &record.spec.plugin_texts));
            (Source::Text { name, text: text.clone() }, parameters.clone(), user_texts)
        }
        (ChildSpec::Template, Implementation::Plugin(_)) => {
            return Err(Stop::failed("the resource is no longer a nested template"));
        }
    };
    let mut secrets = Secrets::from_iter(record.spec.secrets.iter().chain(&record.spec.concealed));
    secrets.add_at(properties, &record.spec.sensitive);
    let marked: HashSet<_> = record.spec.sensitive.iter().map(|it| split_pointer(it).0).collect();
    let is_secret = |(name, value): &(&String, &Value)| {
        marked.contains(*name) || marked.contains("") || secrets.are_in(value)
    };
    let sensitive_properties = match spec {
        ChildSpec::Written(..) => in_members(properties, &record.spec.sensitive),
        ChildSpec::Template => BTreeSet::new(),
    };
    Ok(Definition {
        once_hidden: Default::default(),
        template,
        sensitive_parameters: parameters.iter().filter(is_secret).map(|it| it.0.clone()).collect(),
        sensitive_properties,
        environment: parent.blueprint.child_environment(resource, parameters),
        files: parent.definition.files.clone(),
        facade: Some(Facade {
            metadata: record.spec.metadata.clone().into(),
            deletion_policy: record.spec.deletion_policy,
            update_policy: record.spec.update_policy.clone().into(),
        }),
        secrets: secrets.into_texts(),
        user_texts,
        is_all_mutable: false,
        versions: parent.definition.versions.clone(),
        guarded: parent.definition.guarded.clone(),
    })
}

/// Where a resource's secret properties may be among those of its members. A plugin either takes a
/// member's `properties` from one of its own, or hands its own down. It may change a value on the
/// way, as a group does with `%index%`, so the text alone could not tell.
fn in_members(properties: &Object, sensitive: &[String]) -> BTreeSet<String> {
    let in_member = |pointer: &String| match split_pointer(pointer).1.strip_prefix("/properties") {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => rest.to_owned(),
        _ if at_pointer(properties, pointer).is_some_and(|it| it.get("properties").is_some()) => {
            String::new()
        }
        _ => pointer.clone(),
    };
    sensitive.iter().map(in_member).collect()
}

/// Lets a written child keep members as its old definition had them, and gives the
/// files that it then needs: its parent's, and the old ones if such a member names one.
pub(crate) async fn keep_old_members(
    child: &Context,
    definition: &mut Definition,
    library: Arc<Library>,
) -> Work<Arc<Library>> {
    let (Source::Text { text, .. }, Some(user_texts)) =
        (&definition.template, &mut definition.user_texts)
    else {
        return Ok(library);
    };
    // If the old one no longer compiles, none of its members could be kept.
    let Ok(old) = child.compiled().await else { return Ok(library) };
    let kept = types::carried_over(&old, user_texts, text);
    let is_lost =
        |name| old.library.files().contains_key(name) && !library.files().contains_key(name);
    let needs_old_files = kept.iter().any(is_lost);
    user_texts.extend(kept);
    if !needs_old_files {
        return Ok(library);
    }
    let mut files = old.library.files().clone();
    files.extend(library.files().clone());
    definition.files = digest(&files).as_str().into();
    let key = keys::files(&child.tree.root_id) + &definition.files;
    child.tree.write(|write| write.batch.put(key, &files));
    Ok(Arc::new(Library::new(files, library.limits().clone())))
}

/// Refuses a written child that would lend the plugin another type's rights.
pub(crate) fn check_types(spec: &ChildSpec<'_>, child: &Compiled) -> Work {
    match spec {
        ChildSpec::Written(plugin, _) => types::check_types(plugin, child),
        ChildSpec::Template => Ok(()),
    }
}
