//! Turns a stored definition into a blueprint.

use std::sync::Arc;

use cresset_template::{
    Blueprint, Diagnostic, Diagnostics, Inputs, Library, Pseudo, ResourceDef, Template,
};

use super::Services;
use crate::error::{Error, Result};
use crate::records::{Definition, Source, StackRecord};
use crate::secrets::Secrets;

/// A template of more bytes takes long enough to hold up other tenants' tasks.
const COMPILE_IN_PLACE: usize = 64 << 10;

/// A definition, ready to evaluate.
pub(crate) struct Compiled {
    pub definition: Definition,
    pub library: Arc<Library>,
    pub blueprint: Blueprint,
    /// Its hidden parameters' values, and its parent's secrets.
    pub secrets: Secrets,
    /// What is wrong with it, if it was compiled leniently.
    pub errors: Vec<Diagnostic>,
}

/// What may be missing when a definition is only looked at.
#[derive(Debug, Clone, Default)]
pub(crate) struct Partial {
    /// Pointers to parameter values that are not known yet.
    pub unknown: Vec<String>,
    /// Parameters may have no value at all.
    pub missing: bool,
    /// Errors do not end the compilation, so that one run can report them all.
    pub lenient: bool,
}

impl Compiled {
    /// The resource of this name.
    pub fn resource(&self, name: &str) -> Option<&ResourceDef> {
        self.blueprint.resources().get(self.blueprint.position(name)?)
    }
}

impl Definition {
    /// Its template, parsed.
    pub fn parse(&self, library: &Library) -> Result<Arc<Template>, Diagnostics> {
        match &self.template {
            Source::Text { name, text } => {
                Template::parse(name, text, library.limits()).map(Arc::new)
            }
            Source::File(name) => library.template(name),
        }
    }

    fn size(&self, library: &Library) -> usize {
        match &self.template {
            Source::Text { text, .. } => text.len(),
            Source::File(name) => library.files().get(name).map_or(0, String::len),
        }
    }
}

/// Compiles a definition for a stack.
pub(crate) async fn compile(
    definition: Definition,
    library: Arc<Library>,
    stack: &StackRecord,
    services: &Arc<Services>,
    partial: Partial,
) -> Result<Arc<Compiled>> {
    let pseudo = Pseudo {
        stack_name: stack.name.clone(),
        stack_id: stack.id.to_string(),
        project_id: stack.tenant.project_id.clone(),
        region: stack.tenant.region.clone(),
    };
    let is_small = definition.size(&library) <= COMPILE_IN_PLACE;
    let services = services.clone();
    let work = move || bind(definition, library, pseudo, &services, partial);
    if is_small {
        return work();
    }
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Internal(error.to_string()))?
}

fn bind(
    mut definition: Definition,
    library: Arc<Library>,
    pseudo: Pseudo,
    services: &Services,
    partial: Partial,
) -> Result<Arc<Compiled>> {
    let mut secrets = Secrets::from(definition.secrets.clone());
    let blueprint = definition.parse(&library).and_then(|template| {
        let inputs = Inputs {
            template,
            environment: definition.environment.clone(),
            library: library.clone(),
            pseudo,
            facade: definition.facade.clone(),
            unknown_parameters: partial.unknown,
            sensitive_parameters: definition.sensitive_parameters.clone(),
            allow_missing_parameters: partial.missing,
        };
        if partial.lenient {
            return Ok(Blueprint::compile_leniently(inputs, services));
        }
        Ok((Blueprint::compile(inputs, services)?, Vec::new()))
    });
    let (blueprint, errors) = blueprint.map_err(|errors| secrets.scrub_diagnostics(errors))?;
    let hidden = blueprint.parameters().iter().filter(|parameter| parameter.hidden);
    hidden.filter_map(|parameter| parameter.value.as_ref()).for_each(|value| secrets.add(value));
    definition.is_all_mutable = blueprint.parameters().iter().all(|it| !it.immutable);
    Ok(Arc::new(Compiled { definition, library, blueprint, secrets, errors }))
}
