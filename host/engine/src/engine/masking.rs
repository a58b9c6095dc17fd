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
pub(super) fn hidden_parameters(definition: &Definition, library: &Library) -> BTreeSet<String> {
    let nested = library.files().keys().filter_map(|name| library.template(name).ok());
    let mut hidden = definition.sensitive_parameters.clone();
    for template in nested.chain(definition.parse(library).ok()) {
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

/// Clients send their environments among the files, so those are masked too.
pub(super) fn files(library: &Library, hidden: &BTreeSet<String>) -> BTreeMap<String, String> {
    let mut files = library.files().clone();
    for (name, text) in files.iter_mut().filter(|_| !hidden.is_empty()) {
        if library.template(name).is_err()
            && let Ok(mut document) = parse_value(name, text, library.limits())
            && mask_parameters(&mut document, hidden)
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
    for (section, key) in [("parameters", "default"), ("Parameters", "Default")] {
        let declared = template.get_mut(section).and_then(Value::as_object_mut);
        for (_, it) in declared.into_iter().flatten().filter(|(name, _)| hidden.contains(*name)) {
            it.get_mut(key).into_iter().for_each(|default| *default = MASK.into());
        }
    }
    let template_text = (template == parsed.to_value()).then_some(submission.template);
    let environment = environment(submission.environment, &hidden, &[]);
    Ok(Sources { template, template_text, environment, files: files(&library, &hidden) })
}
