//! Shows what a stack is given, without the values of its hidden parameters.

use std::collections::{BTreeMap, BTreeSet};

use cresset_template::{Environment, Library, Limits, Template, parse_value};
use serde_json::Value;

use crate::error::Result;
use crate::records::Definition;
use crate::requests::Submission;
use crate::secrets::{MASK, Secrets};
use crate::state::Context;
use crate::views::Sources;

/// The names of the parameters that are hidden in a stack's template, or in any among its files.
/// One that was hidden and has left the template stays so.
pub(super) fn hidden_parameters(definition: &Definition, library: &Library) -> BTreeSet<String> {
    let nested = library.files().keys().filter_map(|name| library.template(name).ok());
    let mut hidden = definition.sensitive_parameters.clone();
    let own = definition.parse(library).ok();
    let declared = BTreeSet::from_iter(own.iter().flat_map(|it| it.parameter_names()));
    hidden.extend(
        definition.once_hidden.iter().filter(|it| !declared.contains(it.as_str())).cloned(),
    );
    for template in nested.chain(own.clone()) {
        hidden.extend(template.hidden_parameters().map(str::to_owned));
    }
    hidden
}

/// Masks some parameters in an environment's document, and says whether it had any of them.
fn mask_parameters(environment: &mut Value, names: &BTreeSet<String>) -> bool {
    let mut has_masked = false;
    for section in ["parameters", "parameter_defaults"] {
        let values = environment.get_mut(section).and_then(Value::as_object_mut);
        for (_, value) in values.into_iter().flatten().filter(|(name, _)| names.contains(*name)) {
            (*value, has_masked) = (MASK.into(), true);
        }
    }
    has_masked
}

/// The same for the defaults in a template's document.
fn mask_defaults(template: &mut Value, names: &BTreeSet<String>) -> bool {
    let mut has_masked = false;
    for (section, key) in [("parameters", "default"), ("Parameters", "Default")] {
        let declared = template.get_mut(section).and_then(Value::as_object_mut);
        let hidden = declared.into_iter().flatten().filter(|(name, _)| names.contains(*name));
        for default in hidden.filter_map(|(_, it)| it.get_mut(key)) {
            (*default, has_masked) = (MASK.into(), true);
        }
    }
    has_masked
}

/// The names of the parameters that are hidden in a stored stack.
pub(super) async fn hidden_in(context: &Context) -> Result<BTreeSet<String>> {
    let (definition, library) = context.sources().await?;
    context.services.compute(move || hidden_parameters(&definition, &library)).await
}

pub(super) fn environment(
    mut environment: Environment,
    hidden: &BTreeSet<String>,
    secrets: &[String],
) -> Environment {
    let secrets = Secrets::from_iter(secrets);
    for (name, value) in
        environment.parameters.iter_mut().chain(&mut environment.parameter_defaults)
    {
        if hidden.contains(name) {
            *value = MASK.into();
        }
        secrets.scrub_value(value);
    }
    environment
}

/// Masks the nested templates, and the environments that clients send among the files.
pub(super) fn files(library: &Library, hidden: &BTreeSet<String>) -> BTreeMap<String, String> {
    let mut files = library.files().clone();
    for (name, text) in files.iter_mut().filter(|_| !hidden.is_empty()) {
        let mask = if library.template(name).is_ok() { mask_defaults } else { mask_parameters };
        if let Ok(mut document) = parse_value(name, text, library.limits())
            && mask(&mut document, hidden)
        {
            *text = document.to_string();
        }
    }
    files
}

/// A submission as it may be shown. `hidden` are masked beside those that it hides itself.
pub(super) fn sources(
    submission: Submission,
    mut hidden: BTreeSet<String>,
    limits: Limits,
) -> Result<Sources> {
    let parsed = Template::parse(&submission.template_name, &submission.template, &limits)?;
    let library = Library::new(submission.files, limits);
    hidden.extend(parsed.hidden_parameters().map(str::to_owned));
    for nested in library.files().keys().filter_map(|name| library.template(name).ok()) {
        hidden.extend(nested.hidden_parameters().map(str::to_owned));
    }
    let mut template = parsed.to_value();
    let template_text = (!mask_defaults(&mut template, &hidden)).then_some(submission.template);
    let environment = environment(submission.environment, &hidden, &[]);
    Ok(Sources { template, template_text, environment, files: files(&library, &hidden) })
}
