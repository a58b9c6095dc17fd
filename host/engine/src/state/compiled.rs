//! Turns a stored definition into a blueprint.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use cresset_contract::TypeManifest;
use cresset_sandbox::Catalog;
use cresset_template::{
    Blueprint, Diagnostic, Diagnostics, Inputs, Library, Pseudo, ResourceDef, Template, weight,
};
use parking_lot::Mutex;

use super::Services;
use crate::budget::{Charge, Tab};
use crate::error::Result;
use crate::records::{Definition, Source, StackRecord};
use crate::secrets::Secrets;

/// A definition of more bytes takes long enough to hold up other tenants' tasks.
const COMPILE_IN_PLACE: usize = 64 << 10;

/// The memory of one resource, parameter or output of a blueprint.
const ENTRY_BYTES: usize = 400;

/// A definition, ready to evaluate.
pub(crate) struct Compiled {
    pub definition: Definition,
    pub library: Arc<Library>,
    pub blueprint: Blueprint,
    /// Its hidden parameters' values, and its parent's secrets.
    pub secrets: Secrets,
    /// What is wrong with it, if it was compiled leniently.
    pub errors: Vec<Diagnostic>,
    /// About how many bytes of memory it takes.
    pub weight: usize,
    charge: Mutex<Option<Charge>>,
    dependants: OnceLock<HashMap<usize, Vec<usize>>>,
    with_metadata: OnceLock<Vec<usize>>,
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
    /// The types to compile it with, in place of its own.
    pub types: Option<Vec<Arc<TypeManifest>>>,
}

struct Types(Arc<Catalog>);

impl cresset_template::Catalog for Types {
    fn lookup(&self, type_name: &str) -> Option<Arc<TypeManifest>> {
        self.0.get(type_name).map(|plugin| plugin.manifest.clone())
    }

    fn names(&self) -> Vec<String> {
        self.0.names()
    }
}

impl Compiled {
    /// The resource of this name.
    pub fn resource(&self, name: &str) -> Option<&ResourceDef> {
        self.blueprint.resources().get(self.blueprint.position(name)?)
    }

    /// The resources that the template has depend on one.
    pub fn dependants_of(&self, name: &str) -> impl Iterator<Item = &ResourceDef> {
        let resources = self.blueprint.resources();
        let all = self.dependants.get_or_init(|| {
            let mut all: HashMap<_, Vec<_>> = HashMap::new();
            for (position, resource) in resources.iter().enumerate() {
                resource
                    .depends_on
                    .iter()
                    .for_each(|at| all.entry(*at).or_default().push(position));
            }
            all
        });
        let positions = self.blueprint.position(name).and_then(|position| all.get(&position));
        positions.into_iter().flatten().filter_map(|position| resources.get(*position))
    }

    /// The resources whose metadata may be built from other resources' values.
    pub fn with_computed_metadata(&self) -> impl Iterator<Item = &ResourceDef> {
        let (resources, version) =
            (self.blueprint.resources(), self.blueprint.template().version());
        let positions = self.with_metadata.get_or_init(|| {
            let is_one = |it: &ResourceDef| !it.depends_on.is_empty() && it.has_metadata(version);
            resources.iter().enumerate().filter(|(_, it)| is_one(it)).map(|(at, _)| at).collect()
        });
        positions.iter().filter_map(|position| resources.get(*position))
    }

    /// Charges for it as a part of some work, until a stack takes it.
    pub fn charge_to(&self, services: &Services) -> Result<()> {
        *self.charge.lock() = Some(services.paid(services.account.charge(self.weight))?);
        Ok(())
    }

    /// Charges for it as a part of a stored stack.
    pub(super) fn keep_on(&self, tab: &Arc<Tab>) -> Result<()> {
        let mut charge = self.charge.lock();
        if !charge.as_ref().is_some_and(|charge| charge.is_on(tab)) {
            let mut kept = tab.no_charge();
            match charge.take() {
                Some(_) => kept.resize(self.weight),
                None => kept.resize_for_stored(self.weight)?,
            }
            *charge = Some(kept);
        }
        Ok(())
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

    /// About how many bytes it takes, in memory or stored.
    pub fn weight(&self) -> usize {
        let text = match &self.template {
            Source::Text { text, .. } => text.len(),
            Source::File(_) => 0,
        };
        let texts = self.secrets.iter().chain(self.user_texts.iter().flatten());
        text + self.environment.weight()
            + self.facade.as_ref().map_or(0, |facade| weight(&facade.metadata))
            + texts.map(|text| text.len() + 32).sum::<usize>()
    }
}

/// Compiles a definition for a stack. The caller charges for the result.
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
    let (is_root, types) =
        (stack.parent().is_none(), Types(services.catalog_of(stack, &definition.versions)));
    if definition.weight() <= COMPILE_IN_PLACE {
        let (pseudo, partial) = (pseudo.clone(), partial.clone());
        let work = || bind(definition.clone(), library.clone(), pseudo, &types, partial, is_root);
        if let Some(compiled) = services.try_briefly(work) {
            return compiled;
        }
    }
    services.compute(move || bind(definition, library, pseudo, &types, partial, is_root)).await?
}

fn bind(
    mut definition: Definition,
    library: Arc<Library>,
    pseudo: Pseudo,
    own_types: &Types,
    partial: Partial,
    is_root: bool,
) -> Result<Arc<Compiled>> {
    let mut secrets = Secrets::from_iter(&definition.secrets);
    let types: &dyn cresset_template::Catalog = partial.types.as_ref().map_or(own_types, |it| it);
    let blueprint = definition.parse(&library).and_then(|template| {
        let inputs = Inputs {
            template,
            environment: definition.environment.clone(),
            library: library.clone(),
            pseudo,
            facade: definition.facade.clone(),
            unknown_parameters: partial.unknown,
            sensitive_parameters: (definition.guarded.iter().flatten())
                .chain(&definition.sensitive_parameters)
                .cloned()
                .collect(),
            is_plugins: definition.user_texts.is_some()
                && matches!(definition.template, Source::Text { .. }),
            guards_secrets: definition.guarded.is_some(),
            sensitive_properties: definition.sensitive_properties.clone(),
            allow_missing_parameters: partial.missing,
        };
        if partial.lenient {
            return Ok(Blueprint::compile_leniently(inputs, types));
        }
        Ok((Blueprint::compile(inputs, types)?, Vec::new()))
    });
    let (blueprint, errors) = blueprint.map_err(|errors| secrets.scrub_diagnostics(errors))?;
    let hidden = blueprint.parameters().iter().filter(|parameter| parameter.hidden);
    hidden.filter_map(|parameter| parameter.value.as_ref()).for_each(|value| secrets.add(value));
    definition.is_all_mutable = blueprint.parameters().iter().all(|it| !it.immutable);
    // The blueprint has the environment again, and the parameters' values. The files are the root's.
    let values = blueprint.parameters().iter().filter_map(|it| it.value.as_ref()).map(weight);
    let entries =
        blueprint.resources().len() + blueprint.parameters().len() + blueprint.outputs().len();
    let is_written_out = matches!(definition.template, Source::Text { .. });
    let weight = definition.weight()
        + definition.environment.weight()
        + values.sum::<usize>()
        + entries * ENTRY_BYTES
        + if is_written_out { blueprint.template().weight() } else { 0 }
        + if is_root { library.weight() } else { 0 };
    let (charge, dependants, with_metadata) = Default::default();
    Ok(Arc::new(Compiled {
        definition,
        library,
        blueprint,
        secrets,
        errors,
        weight,
        charge,
        dependants,
        with_metadata,
    }))
}
