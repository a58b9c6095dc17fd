//! Checks of the sections other than resources.

use std::collections::HashSet;

use super::resource::ignored;
use super::walk::{Place, Walker};
use super::{Blueprint, OutputDef};
use crate::diagnostic::{MAX_DIAGNOSTICS, quote};
use crate::eval::{Evaluator, NothingKnown, not_boolean};
use crate::function::Grammar;
use crate::syntax::{Entry, Kind, Node, Span};
use crate::{Diagnostic, ErrorKind, Template, Version, python};

/// Adds a finding while there is room. Warnings never crowd out the first errors.
pub(super) fn add(findings: &mut Vec<Diagnostic>, finding: Diagnostic) {
    let errors_in = |findings: &[Diagnostic]| {
        findings.iter().rev().take(MAX_DIAGNOSTICS).all(Diagnostic::is_error)
    };
    if findings.len() < MAX_DIAGNOSTICS || (finding.is_error() && !errors_in(findings)) {
        findings.push(finding);
    }
}

pub(super) fn check_layout(template: &Template, findings: &mut Vec<Diagnostic>) {
    let version = template.version();
    let (words, known) = (version.words(), version.sections());
    for Entry { key, span, value } in template.root().entries() {
        let may_be_blank = [words.parameters, words.resources, words.outputs].contains(&&**key);
        let error = if !known.contains(&&**key) {
            version
                .unknown_key("section", key, Version::sections)
                .of_kind(ErrorKind::InvalidTemplateSection)
        } else if value.map().is_none()
            && (&**key == words.conditions || (may_be_blank && !value.is_blank()))
        {
            Diagnostic::error(format!("the section {key} must be a map, not {}", value.describe()))
        } else {
            continue;
        };
        add(findings, template.place(*span, error));
    }
}

pub(super) fn check_groups(blueprint: &Blueprint, findings: &mut Vec<Diagnostic>) {
    let template = blueprint.template();
    let mut report = |span: Span, error: Diagnostic| add(findings, template.place(span, error));
    let Some(section) = template.root().get("parameter_groups").filter(|node| !node.is_blank())
    else {
        return;
    };
    let Some(groups) = section.list() else {
        return report(section.span, Diagnostic::error("parameter_groups must be a list"));
    };
    let mut grouped = HashSet::new();
    for group in groups {
        let Some(members) = group.get("parameters").and_then(Node::list) else {
            report(group.span, Diagnostic::error("a parameter group needs a list of parameters"));
            continue;
        };
        for member in members {
            let name = python::text(&member.to_value());
            if blueprint.parameter(&name).is_none() {
                let error = Diagnostic::error(format!(
                    "the group names an unknown parameter {}",
                    quote(&name)
                ));
                report(member.span, error.suggesting(&name, blueprint.parameter_names()));
            } else if let Some(name) = grouped.replace(name) {
                report(
                    member.span,
                    Diagnostic::error(format!(
                        "the parameter {} is in a group already",
                        quote(&name)
                    )),
                );
            }
        }
    }
}

/// Checks the conditions' form, and decides them in order, so that one which names
/// earlier ones never needs deep recursion.
pub(super) fn check_conditions(blueprint: &Blueprint, findings: &mut Vec<Diagnostic>) {
    let template = blueprint.template();
    let version = template.version();
    for entry in
        template.section(version.words().conditions).iter().filter(|_| version.has_conditions())
    {
        let mut walker = Walker::new(blueprint);
        walker.walk_condition(&entry.value);
        if !matches!(entry.value.kind, Kind::Bool(_))
            && Grammar::for_conditions(version).call(&entry.value).is_none()
        {
            walker
                .findings
                .push(template.place(entry.value.span, not_boolean(entry.value.describe())));
        }
        walker.findings.into_iter().for_each(|finding| add(findings, finding));
        Evaluator::new(blueprint, &NothingKnown).decide_named(entry.span, &entry.key);
    }
}

pub(super) fn read_outputs(
    blueprint: &Blueprint,
    findings: &mut Vec<Diagnostic>,
) -> Vec<OutputDef> {
    let template = blueprint.template();
    let version = template.version();
    let (words, keys) = (version.words(), version.output_keys());
    let mut outputs = Vec::new();
    for Entry { key: name, span, value: body } in template.section(words.outputs) {
        let mut walker = Walker::new(blueprint);
        for field in body.entries().iter().filter(|field| !keys.contains(&&*field.key)) {
            walker.report(
                field.span,
                ignored(version.unknown_key("key", &field.key, Version::output_keys)),
            );
        }
        let condition = body.given(words.condition).filter(|_| version.has_conditions());
        let enabled = condition.map_or(Some(true), |node| walker.decide(node));
        walker.certain = enabled == Some(true);
        match body.get(words.value) {
            Some(value) if enabled != Some(false) => walker.walk(value, Place::Elsewhere),
            Some(_) => {}
            None => walker.report(
                *span,
                Diagnostic::error(format!("it must be a map with a {}", words.value)),
            ),
        }
        walker
            .findings
            .into_iter()
            .for_each(|finding| add(findings, finding.about("output", name)));
        outputs.push(OutputDef {
            name: name.to_string(),
            description: body.given(words.description).map(|text| python::text(&text.to_value())),
            enabled,
            value: body.get(words.value).cloned().unwrap_or_default(),
        });
    }
    outputs
}
