//! The checks that are left once a template compiles, and warnings about what
//! Heat lets pass in silence.

use std::collections::HashSet;

use super::Blueprint;
use super::sections::add;
use crate::diagnostic::{closest, quote};
use crate::eval::{Evaluator, NothingKnown};
use crate::function::{Function, Grammar, function_names};
use crate::syntax::{Entry, Node};
use crate::{Diagnostic, Diagnostics, Version, yaql};

impl Blueprint {
    /// All that Heat refuses before it makes a stack and that needs no plugin, beyond
    /// what [`compile`](Self::compile) and [`properties`](Self::properties) report; and
    /// warnings beyond [`warnings`](Self::warnings).
    pub fn check(&self) -> Vec<Diagnostic> {
        if let Err(error) = self.template().pay_for_a_pass() {
            return vec![error];
        }
        let mut findings = Vec::new();
        for resource in self.resources().iter().filter(|resource| !resource.external) {
            let policy = self.update_policy(resource, &NothingKnown).err().unwrap_or_default();
            let metadata = self.metadata(resource, &NothingKnown).err().unwrap_or_default();
            let metadata = metadata.0.into_iter().map(Diagnostic::into_warning);
            policy.0.into_iter().chain(metadata).for_each(|finding| add(&mut findings, finding));
        }
        for output in self.outputs() {
            for error in self.output(output, &NothingKnown).err().unwrap_or_default().0 {
                add(&mut findings, error.into_warning().about("output", &output.name));
            }
        }
        self.lint_conditions(&mut findings);
        Linter {
            blueprint: self,
            used: HashSet::new(),
            computed_names: false,
            findings: &mut findings,
        }
        .run();
        if !self.environment().event_sinks.is_empty() {
            findings.push(Diagnostic::warning(
                "the environment's event_sinks are not supported, and get no events",
            ));
        }
        Diagnostics(findings).tidied().0
    }

    /// A faulty condition is an error where it is used, and worth a word where it is not.
    fn lint_conditions(&self, findings: &mut Vec<Diagnostic>) {
        let version = self.template().version();
        for entry in self
            .template()
            .section(version.words().conditions)
            .iter()
            .filter(|_| version.has_conditions())
        {
            let mut evaluator = Evaluator::new(self, &NothingKnown);
            evaluator.decide_named(entry.span, &entry.key);
            evaluator.errors.into_iter().for_each(|error| add(findings, error.into_warning()));
        }
    }
}

/// Reads all of a template, the branches that are not taken too.
struct Linter<'a> {
    blueprint: &'a Blueprint,
    /// The parameters that some call names.
    used: HashSet<&'a str>,
    /// Some call computes a parameter's name, so any parameter may be used.
    computed_names: bool,
    findings: &'a mut Vec<Diagnostic>,
}

impl<'a> Linter<'a> {
    fn run(mut self) {
        let template = self.blueprint.template();
        let version = template.version();
        let (words, values, conditions) =
            (version.words(), Grammar::for_values(version), Grammar::for_conditions(version));
        for condition in template.section(words.conditions) {
            self.visit(&condition.value, conditions);
        }
        for definition in
            template.section(words.resources).iter().chain(template.section(words.outputs))
        {
            for field in definition.value.entries() {
                match &*field.key {
                    key if key == words.condition => self.visit(&field.value, conditions),
                    // A lone property may have any name.
                    key if key == words.properties && values.is_plain_map(&field.value) => {
                        field.value.children().for_each(|value| self.visit(value, values));
                    }
                    _ => self.visit(&field.value, values),
                }
            }
        }
        for (name, declaration) in &template.declarations().by_name {
            if !self.computed_names && !self.used.contains(&**name) {
                let warning =
                    Diagnostic::warning(format!("the parameter {} is never used", quote(name)));
                add(self.findings, template.place(declaration.span, warning));
            }
        }
    }

    fn visit(&mut self, node: &'a Node, grammar: Grammar) {
        let Some(call) = grammar.call(node) else {
            if let [entry] = node.entries() {
                self.lint_data(entry, grammar);
            }
            return node.children().for_each(|child| self.visit(child, grammar));
        };
        match (call.function, call.args.list()) {
            (Function::GetParam | Function::Ref | Function::Removed, items) => {
                let name = items.map_or(Some(call.args), |items| items.first());
                self.computed_names |= name.is_some_and(|name| name.map().is_some());
                self.used.extend(name.and_then(Node::text));
            }
            (Function::If, Some([condition, branches @ ..])) => {
                self.visit(condition, Grammar::for_conditions(grammar.version));
                return branches.iter().for_each(|branch| self.visit(branch, grammar));
            }
            (Function::Yaql, _) => {
                let expression = call.args.get("expression");
                if let Some((node, warning)) =
                    expression.and_then(|node| Some((node, yaql::lint(node.text()?)?)))
                {
                    add(
                        self.findings,
                        self.blueprint.template().place(node.span, call.blame(warning)),
                    );
                }
            }
            _ => {}
        }
        self.visit(call.args, grammar);
    }

    fn lint_data(&mut self, entry: &'a Entry, grammar: Grammar) {
        if let Some(warning) = why_data(&entry.key, grammar.version) {
            add(self.findings, self.blueprint.template().place(entry.span, warning));
        }
    }
}

/// Why a lone key that looks like a function is not one. `None` if it does not look like one.
fn why_data(key: &str, version: Version) -> Option<Diagnostic> {
    let warning = || {
        Diagnostic::warning(format!(
            "{} is not a function here, so it is passed on as data",
            quote(key)
        ))
    };
    let is_function = |version, in_condition| {
        Function::find(key, version, in_condition).is_some_and(|f| f != Function::Removed)
    };
    if function_names().any(|name| name == key) {
        return Some(warning().with_help(
            match version.upgrade_help(|later| is_function(later, false)) {
                Some(help) => help,
                None if is_function(version, true) => "it works only in conditions".to_owned(),
                None => format!("{}: {} does not have it", version.key(), version.date()),
            },
        ));
    }
    // Short names such as `if` and `repeat` are too near to ordinary words.
    let distinctive = |name: &&str| name.contains(['_', ':']);
    let slip = || {
        closest(key, function_names().filter(distinctive))
            .filter(|name| strsim::osa_distance(key, name) <= 2)
    };
    match key.contains(['_', ':', '-']).then(slip).flatten() {
        Some(meant) if !key.starts_with("Fn::") || strsim::osa_distance(key, meant) == 1 => {
            Some(warning().suggesting(key, [meant]))
        }
        _ => key.starts_with("Fn::").then(|| warning().with_help("no version of Heat has it")),
    }
}
