//! Builds a blueprint, and makes every check of its structure.

use super::nested::{Type, TypeResolver};
use super::resource::{Header, HeaderReader, named_dependencies};
use super::walk::{Edge, Place, Walker};
use super::{Blueprint, DeletionPolicy, Inputs, ResourceDef, cycles, sections};
use crate::diagnostic::{MAX_DIAGNOSTICS, quote};
use crate::eval::{Conditions, NothingKnown};
use crate::syntax::Entry;
use crate::{Catalog, Diagnostic, Diagnostics, parameter};

impl Blueprint {
    /// Binds a template, in time that grows with its size and no faster.
    ///
    /// On failure the diagnostics also hold what [`properties`](Self::properties) and
    /// [`check`](Self::check) would find, so that one run shows every mistake.
    pub fn compile(inputs: Inputs, catalog: &dyn Catalog) -> Result<Blueprint, Diagnostics> {
        let (blueprint, mut errors) = Self::compile_leniently(inputs, catalog);
        if errors.is_empty() {
            return Ok(blueprint);
        }
        for resource in blueprint.resources() {
            if errors.len() < MAX_DIAGNOSTICS {
                errors.extend(
                    blueprint
                        .properties(resource, &NothingKnown)
                        .map_or_else(|e| e.0, |r| r.warnings),
                );
            }
        }
        errors.extend(blueprint.warnings.iter().cloned().chain(blueprint.check()));
        Err(Diagnostics(errors).tidied())
    }

    /// Like [`compile`](Self::compile), but gives the errors beside what could be made
    /// of the template, so that validation can go on. In such a blueprint a type may be
    /// missing from the catalog, and the edges that closed a cycle are left out.
    pub fn compile_leniently(
        inputs: Inputs,
        catalog: &dyn Catalog,
    ) -> (Blueprint, Vec<Diagnostic>) {
        let template = inputs.template.clone();
        let mut findings = template.syntax_warnings().to_vec();
        sections::check_layout(&template, &mut findings);
        findings.extend(template.declarations().findings.iter().cloned());
        let mut parameters = parameter::bind(&inputs, &mut findings);
        parameters.extend(parameter::pseudo_parameters(&inputs));
        let mut entries = template.section(template.version().words().resources);
        if let Err(error) = template.pay_for_a_pass() {
            entries = &[];
            findings.push(error);
        }
        let mut blueprint = Blueprint {
            parameter_positions: parameters
                .iter()
                .enumerate()
                .rev()
                .map(|(at, p)| (p.name.clone(), at))
                .collect(),
            parameters,
            conditions: Conditions::of(&template),
            resources: Vec::new(),
            positions: entries.iter().map(|entry| (entry.key.clone(), None)).collect(),
            outputs: Vec::new(),
            output_positions: Default::default(),
            warnings: Vec::new(),
            inputs,
        };
        sections::check_groups(&blueprint, &mut findings);
        sections::check_conditions(&blueprint, &mut findings);
        blueprint.resources = blueprint.read_resources(entries, catalog, &mut findings);
        for (position, resource) in blueprint.resources.iter().enumerate() {
            blueprint.positions.insert(resource.entry.key.clone(), Some(position));
        }
        blueprint.link(entries, &mut findings);
        blueprint.outputs = sections::read_outputs(&blueprint, &mut findings);
        let names = blueprint.outputs.iter().map(|output| output.name.clone());
        blueprint.output_positions = names.zip(0..).collect();
        let (errors, warnings) =
            Diagnostics(findings).tidied().0.into_iter().partition(Diagnostic::is_error);
        blueprint.warnings = warnings;
        (blueprint, errors)
    }

    fn read_resources(
        &self,
        entries: &[Entry],
        catalog: &dyn Catalog,
        findings: &mut Vec<Diagnostic>,
    ) -> Vec<ResourceDef> {
        let mut types = TypeResolver::new(self, catalog);
        let mut reader = HeaderReader::new(self);
        let mut resources = Vec::with_capacity(entries.len());
        for entry in entries {
            let header = reader.read(entry);
            if header.enabled != Some(false) {
                let resource = self.define(entry, header, &mut types, &mut reader.findings);
                self.check_definition(&resource, &mut reader.findings);
                resources.push(resource);
            }
            note(findings, &entry.key, reader.findings.drain(..));
        }
        findings.append(&mut types.findings);
        resources
    }

    fn define(
        &self,
        entry: &Entry,
        header: Header,
        types: &mut TypeResolver<'_>,
        findings: &mut Vec<Diagnostic>,
    ) -> ResourceDef {
        let (name, version) = (&*entry.key, self.template().version());
        let (type_name, span) = header.type_name.clone().unwrap_or_default();
        let Type { implementation, schema, registry_key, remark } = match header.type_name {
            Some(_) => types.resolve(&type_name, name),
            None => Type::unknown("", None),
        };
        findings.extend(remark.map(|remark| self.template().place(span, remark)));
        let is_tentative = self.lacks_values() || !self.inputs.unknown_parameters.is_empty();
        ResourceDef {
            name: name.to_owned(),
            type_name,
            description: entry
                .value
                .get(version.words().description)
                .and_then(|n| n.text())
                .map(str::to_owned),
            implementation,
            schema,
            depends_on: Vec::new(),
            referenced: Vec::new(),
            deletion_policy: header.deletion_policy,
            external: header.external_id.is_some() || (header.awaits_id && is_tentative),
            external_id: header.external_id,
            hooks: types.registry.settings(name, "hooks"),
            restricted_actions: types.registry.settings(name, "restricted_actions"),
            entry: entry.clone(),
            certain: header.enabled == Some(true),
            registry_key,
        }
    }

    fn check_definition(&self, resource: &ResourceDef, findings: &mut Vec<Diagnostic>) {
        let Entry { span, value: body, .. } = &resource.entry;
        let words = self.template().version().words();
        let mut refuse = |key: &str, message: String| {
            let span = body.entry(key).map_or(*span, |field| field.span);
            findings.push(self.template().place(span, Diagnostic::error(message)));
        };
        if resource.name.contains('/') {
            refuse("", "a resource's name cannot hold a slash".to_owned());
        }
        if self.parameter(&resource.name).is_some() {
            refuse("", "a parameter has the same name".to_owned());
        }
        let can_snapshot = resource.schema.snapshot_policy || resource.is_placeholder();
        if resource.deletion_policy == DeletionPolicy::Snapshot && !can_snapshot {
            refuse(
                words.deletion_policy,
                format!("{} does not support the Snapshot policy", quote(&resource.type_name)),
            );
        }
        if resource.external_id.is_some()
            && body.get(words.depends_on).is_some_and(|names| !names.is_blank())
        {
            refuse(words.depends_on, "an external resource cannot depend on others".to_owned());
        }
    }

    /// Checks the calls in every definition, and turns references into edges.
    fn link(&mut self, entries: &[Entry], findings: &mut Vec<Diagnostic>) {
        let mut graph = Vec::with_capacity(self.resources.len());
        for entry in entries {
            let resource = self.position(&entry.key).and_then(|at| self.resources.get(at));
            let mut walker = Walker::new(self);
            self.walk_definition(entry, resource, &mut walker);
            note(findings, &entry.key, walker.findings);
            graph.extend(resource.map(
                |resource| {
                    if resource.external { Vec::new() } else { walker.edges }
                },
            ));
        }
        findings.extend(cycles::break_cycles(self, &mut graph));
        for (resource, edges) in self.resources.iter_mut().zip(graph) {
            resource.depends_on = targets(edges.iter());
            resource.referenced = targets(edges.iter().filter(|edge| edge.in_properties));
        }
    }

    fn walk_definition(
        &self,
        entry: &Entry,
        resource: Option<&ResourceDef>,
        walker: &mut Walker<'_>,
    ) {
        let version = self.template().version();
        let words = version.words();
        let active = resource.filter(|resource| !resource.external);
        walker.certain = resource.is_some_and(|resource| resource.certain);
        walker.thorough = active.is_some_and(|resource| !resource.is_placeholder());
        let fields = [
            (words.properties, Place::Properties),
            (words.metadata, Place::Metadata),
            (words.update_policy, Place::Elsewhere),
        ];
        for (key, place) in fields {
            if let Some(node) = entry.value.get(key) {
                walker.walk(node, if active.is_some() { place } else { Place::Unused });
            }
        }
        for (name, span) in named_dependencies(&entry.value, version).filter(|_| active.is_some()) {
            walker.depend_on(name, span);
        }
    }
}

fn targets<'a>(edges: impl Iterator<Item = &'a Edge>) -> Vec<usize> {
    let mut targets: Vec<_> = edges.map(|edge| edge.target).collect();
    targets.sort_unstable();
    targets.dedup();
    targets.shrink_to_fit();
    targets
}

/// Adds a resource's findings. However many warnings there are, errors still find room.
fn note(all: &mut Vec<Diagnostic>, resource: &str, found: impl IntoIterator<Item = Diagnostic>) {
    for finding in found {
        super::sections::add(all, finding.about("resource", resource));
    }
}
