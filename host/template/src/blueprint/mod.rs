//! A template bound to its parameters, conditions and resource types.

mod compile;
mod cycles;
mod lint;
mod nested;
mod resolve;
mod resource;
mod sections;
mod walk;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use cresset_contract::Object;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use resolve::Resolved;
pub use resource::{DeletionPolicy, ResourceDef};

use crate::diagnostic::quote;
use crate::eval::Conditions;
use crate::syntax::Node;
use crate::{CloudCheck, Diagnostic, Environment, ErrorKind, Library, Limits, Parameter, Template};

/// The facts of a stack that its pseudo parameters give.
#[derive(Debug, Clone, Default)]
pub struct Pseudo {
    /// The stack's name.
    pub stack_name: String,
    /// The stack's id.
    pub stack_id: String,
    /// The id of its project.
    pub project_id: String,
    /// Its region. No function gives it: as in Heat, `AWS::Region` is a constant.
    pub region: String,
}

/// What `resource_facade` gives in a nested stack: the settings of its parent resource.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Facade {
    /// Its metadata.
    pub metadata: Value,
    /// Its deletion policy.
    pub deletion_policy: DeletionPolicy,
    /// Its update policy.
    pub update_policy: Value,
}

/// All that a blueprint is made from.
#[derive(Clone)]
pub struct Inputs {
    /// The template.
    pub template: Arc<Template>,
    /// The environment, with the parameters' values in it.
    pub environment: Environment,
    /// The root stack's files.
    pub library: Arc<Library>,
    /// The facts behind the pseudo parameters.
    pub pseudo: Pseudo,
    /// The parent resource's settings, for a nested stack.
    pub facade: Option<Facade>,
    /// JSON pointers (`/size`, `/net/0`) of the parameter values that are not known
    /// yet, when a nested stack is validated or previewed ahead of time.
    pub unknown_parameters: Vec<String>,
    /// Parameters to treat as hidden, beyond those that the template hides.
    pub sensitive_parameters: BTreeSet<String>,
    /// JSON pointers into properties. Any resource's value at one of them is treated as hidden.
    pub sensitive_properties: BTreeSet<String>,
    /// Takes a parameter with no value as unknown. A condition that rests on it
    /// keeps its resources.
    pub allow_missing_parameters: bool,
    /// Whoever wrote the template must not learn the hidden values. So no constraint tests one, and
    /// whatever could tell of a part of one is unknown.
    pub guards_secrets: bool,
    /// A plugin wrote the template. It reads few of its members' attributes, so a template that
    /// stands for their type need not have an output for each.
    pub is_plugins: bool,
}

impl Inputs {
    /// The inputs of a root stack that has no name yet, with every parameter required.
    pub fn new(template: Arc<Template>, environment: Environment, library: Arc<Library>) -> Self {
        Self {
            template,
            environment,
            library,
            pseudo: Pseudo::default(),
            facade: None,
            unknown_parameters: Vec::new(),
            sensitive_parameters: BTreeSet::new(),
            sensitive_properties: BTreeSet::new(),
            allow_missing_parameters: false,
            guards_secrets: false,
            is_plugins: false,
        }
    }
}

/// One output of a template.
#[derive(Debug, Clone)]
pub struct OutputDef {
    /// Its name.
    pub name: String,
    /// What it tells.
    pub description: Option<String>,
    /// `None` while its condition is undecided.
    enabled: Option<bool>,
    value: Node,
}

/// A template whose structure has been checked, ready to compute values.
pub struct Blueprint {
    inputs: Inputs,
    /// The declared parameters, and after them the pseudo parameters.
    parameters: Vec<Parameter>,
    parameter_positions: HashMap<String, usize>,
    conditions: Conditions,
    resources: Vec<ResourceDef>,
    /// Every declared resource. One that a condition switches off has no position.
    positions: HashMap<Arc<str>, Option<usize>>,
    outputs: Vec<OutputDef>,
    output_positions: HashMap<String, usize>,
    warnings: Vec<Diagnostic>,
}

impl std::fmt::Debug for Blueprint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Blueprint({:?}, {} resources)", self.template().name(), self.resources.len())
    }
}

impl Blueprint {
    pub(crate) fn guards_secrets(&self) -> bool {
        self.inputs.guards_secrets
    }

    /// What was noticed while compiling. [`check`](Self::check) finds more.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The template.
    pub fn template(&self) -> &Arc<Template> {
        &self.inputs.template
    }

    /// The environment.
    pub fn environment(&self) -> &Environment {
        &self.inputs.environment
    }

    /// The root stack's files.
    pub fn library(&self) -> &Arc<Library> {
        &self.inputs.library
    }

    /// The resources that no condition switches off, in the template's order.
    pub fn resources(&self) -> &[ResourceDef] {
        &self.resources
    }

    /// Where a resource is among [`resources`](Self::resources).
    pub fn position(&self, name: &str) -> Option<usize> {
        *self.positions.get(name)?
    }

    /// The outputs, in the template's order.
    pub fn outputs(&self) -> &[OutputDef] {
        &self.outputs
    }

    /// The output of this name.
    pub fn output_named(&self, name: &str) -> Option<&OutputDef> {
        self.outputs.get(*self.output_positions.get(name)?)
    }

    /// The declared parameters, in the template's order.
    pub fn parameters(&self) -> &[Parameter] {
        let declared = self.template().declarations().by_name.len();
        self.parameters.get(..declared).unwrap_or_default()
    }

    /// The parameters as Heat shows a stack's: as strings, hidden ones masked, and
    /// with the pseudo parameters.
    pub fn shown_parameters(&self) -> Object {
        // A declared parameter comes first, and wins over a pseudo parameter of its name.
        let mut shown = Object::new();
        for parameter in &self.parameters {
            shown.entry(&parameter.name).or_insert_with(|| parameter.shown.as_str().into());
        }
        shown
    }

    /// What the cloud must confirm about the parameters' values.
    pub fn cloud_checks(&self) -> Vec<CloudCheck> {
        self.parameters
            .iter()
            .flat_map(|parameter| parameter.cloud_checks.iter().cloned())
            .collect()
    }

    /// Places a diagnostic at a parameter's declaration.
    pub fn at_parameter(&self, name: &str, diagnostic: Diagnostic) -> Diagnostic {
        let diagnostic = diagnostic.about("parameter", name);
        match self.template().declarations().by_name.get(name) {
            Some(declaration) => self.template().place(declaration.span, diagnostic),
            None => diagnostic,
        }
    }

    pub(crate) fn limits(&self) -> &Limits {
        self.inputs.library.limits()
    }

    pub(crate) fn facade(&self) -> Option<&Facade> {
        self.inputs.facade.as_ref()
    }

    /// Whether it is only being validated, perhaps apart from the stack that would hold it.
    pub(crate) fn lacks_values(&self) -> bool {
        self.inputs.allow_missing_parameters
    }

    pub(crate) fn conditions(&self) -> &Conditions {
        &self.conditions
    }

    /// The parameter or pseudo parameter of this name.
    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.get(*self.parameter_positions.get(name)?)
    }

    pub(crate) fn parameter_names(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(|parameter| parameter.name.as_str())
    }

    /// Whether the template has a resource of this name, switched on or not.
    pub(crate) fn declares(&self, name: &str) -> bool {
        self.positions.contains_key(name)
    }

    pub(crate) fn resource(&self, name: &str) -> Result<&ResourceDef, Diagnostic> {
        self.position(name).and_then(|at| self.resources.get(at)).ok_or_else(|| {
            let error = if self.declares(name) {
                Diagnostic::error(format!("the resource {} is not there to refer to", quote(name)))
                    .with_help(
                        "its condition is false; guard the reference with the same condition",
                    )
            } else if self.parameter(name).is_some() {
                Diagnostic::error(format!("{} is a parameter, not a resource", quote(name)))
            } else {
                Diagnostic::error(format!("unknown resource {}", quote(name)))
                    .suggesting(name, self.resource_names())
            };
            error.of_kind(ErrorKind::InvalidTemplateReference)
        })
    }

    /// The error for a `Ref` to nothing.
    pub(crate) fn no_such_name(&self, name: &str) -> Diagnostic {
        Diagnostic::error(format!("{} is neither a parameter nor a resource", quote(name)))
            .of_kind(ErrorKind::InvalidTemplateReference)
            .suggesting(name, self.parameter_names().chain(self.resource_names()))
    }

    fn resource_names(&self) -> impl Iterator<Item = &str> {
        self.resources.iter().map(|resource| resource.name.as_str())
    }
}
