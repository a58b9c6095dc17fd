//! Checks the calls in a part of a template before anything is computed, and
//! collects the resources that they refer to.

use super::Blueprint;
use crate::eval::{Evaluator, NothingKnown};
use crate::function::{Call, Function, Grammar, as_text, check_written_url};
use crate::syntax::{Node, Span};
use crate::{Diagnostic, yaql};

/// Where a value stands, which decides what Heat checks of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Properties,
    Metadata,
    /// An output, an update policy or a condition: its references order nothing.
    Elsewhere,
    /// It will never be computed, so only the form of its calls matters.
    Unused,
}

/// One resource's need of another.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub target: usize,
    pub span: Span,
    pub in_properties: bool,
    /// It does not rest on an undecided condition.
    pub certain: bool,
}

pub(super) struct Walker<'a> {
    blueprint: &'a Blueprint,
    grammar: Grammar,
    place: Place,
    /// No undecided condition stands above the node.
    pub certain: bool,
    /// Whether to go beyond the form of calls and the existence of resources.
    pub thorough: bool,
    pub edges: Vec<Edge>,
    pub findings: Vec<Diagnostic>,
}

impl<'a> Walker<'a> {
    pub fn new(blueprint: &'a Blueprint) -> Self {
        Self {
            blueprint,
            grammar: Grammar::for_values(blueprint.template().version()),
            place: Place::Elsewhere,
            certain: true,
            thorough: true,
            edges: Vec::new(),
            findings: Vec::new(),
        }
    }

    pub fn report(&mut self, span: Span, finding: Diagnostic) {
        super::sections::add(&mut self.findings, self.blueprint.template().place(span, finding));
    }

    pub fn walk(&mut self, node: &Node, place: Place) {
        self.place = place;
        self.visit(node);
    }

    pub fn walk_condition(&mut self, node: &Node) {
        let inner = Grammar::for_conditions(self.grammar.version);
        let outer = std::mem::replace(&mut self.grammar, inner);
        self.visit(node);
        self.grammar = outer;
    }

    pub fn decide(&mut self, condition: &Node) -> Option<bool> {
        let mut evaluator = Evaluator::new(self.blueprint, &NothingKnown);
        let holds = evaluator.decide(condition);
        evaluator
            .errors
            .into_iter()
            .for_each(|error| super::sections::add(&mut self.findings, error));
        holds
    }

    /// A name under `depends_on`. One that a condition switches off is passed over.
    pub fn depend_on(&mut self, name: &str, span: Span) {
        self.place = Place::Metadata;
        if self.blueprint.position(name).is_some() || !self.blueprint.declares(name) {
            self.refer_to(name, span);
        }
    }

    fn visit(&mut self, node: &Node) {
        let Some(call) = self.grammar.call(node) else {
            return node.children().for_each(|child| self.visit(child));
        };
        if let Err(error) = self.grammar.check_shape(&call) {
            return self.report(call.span, error);
        }
        if call.function == Function::If {
            return self.visit_branches(call.args.list().unwrap_or_default());
        }
        self.visit(call.args);
        if self.place != Place::Unused {
            self.follow_reference(&call);
        }
        if self.thorough
            && let Err(error) = self.inspect(&call)
        {
            self.report(call.span, error);
        }
    }

    /// The branch that is not taken is not even read.
    fn visit_branches(&mut self, args: &[Node]) {
        let [condition, branches @ ..] = args else { return };
        match self.decide(condition) {
            Some(holds) => {
                branches.get(usize::from(!holds)).into_iter().for_each(|taken| self.visit(taken))
            }
            None => {
                let outer = std::mem::replace(&mut self.certain, false);
                branches.iter().for_each(|branch| self.visit(branch));
                self.certain = outer;
            }
        }
    }

    fn follow_reference(&mut self, call: &Call<'_>) {
        let orders = self.place != Place::Elsewhere;
        let target = match call.function {
            Function::GetAttr if orders || self.thorough => call.args.children().next(),
            Function::GetResource if orders => Some(call.args),
            Function::Ref if orders => {
                Some(call.args).filter(|n| n.text().is_some_and(|n| self.blueprint.declares(n)))
            }
            _ => None,
        };
        let Some(name) = target.and_then(|node| self.name(call, node, "the resource's name"))
        else {
            return;
        };
        self.refer_to(&name, call.span);
    }

    fn refer_to(&mut self, name: &str, span: Span) {
        if let Some(target) = self.blueprint.position(name) {
            if self.place != Place::Elsewhere {
                let in_properties = self.place == Place::Properties;
                self.edges.push(Edge { target, span, in_properties, certain: self.certain });
            }
        } else if let Err(error) = self.blueprint.resource(name)
            && (self.certain || !self.blueprint.declares(name))
        {
            self.report(span, error);
        }
    }

    /// A name that is written out, or can be computed before anything is made.
    fn name(&mut self, call: &Call<'_>, node: &Node, what: &str) -> Option<String> {
        if let Some(text) = node.text() {
            return Some(text.to_owned());
        }
        let mut evaluator = Evaluator::new(self.blueprint, &NothingKnown);
        let result = evaluator.evaluate(node);
        evaluator
            .errors
            .into_iter()
            .for_each(|error| super::sections::add(&mut self.findings, error));
        let name = as_text(what, &result.value).map(str::to_owned);
        match name {
            _ if !result.is_known() => None,
            Ok(name) if result.is_sensitive() && self.blueprint.position(&name).is_none() => None,
            name => name.map_err(|error| self.report(call.span, call.blame(error))).ok(),
        }
    }

    fn inspect(&mut self, call: &Call<'_>) -> Result<(), Diagnostic> {
        let args = call.args;
        let computed = |node: &&Node| self.grammar.call(node).is_some();
        let outcome = match call.function {
            Function::Removed => return Err(self.grammar.removed(call)),
            Function::GetAttr => return self.inspect_attribute(call),
            Function::MakeUrl => check_written_url(args, self.grammar),
            Function::Repeat if args.get("for_each").and_then(Node::map).is_none() => {
                Err(Diagnostic::error("for_each must be a map"))
            }
            Function::Yaql => match args.get("expression").filter(|node| !computed(node)) {
                Some(node) => yaql::check(&node.to_value()),
                None => Ok(()),
            },
            _ => Ok(()),
        };
        outcome.map_err(|error| call.blame(error))
    }

    fn inspect_attribute(&mut self, call: &Call<'_>) -> Result<(), Diagnostic> {
        let Some([resource, attribute, ..]) = call.args.list() else { return Ok(()) };
        let blueprint = self.blueprint;
        let resource = self.name(call, resource, "the resource's name");
        let Some(resource) =
            resource.and_then(|name| blueprint.resources().get(blueprint.position(&name)?))
        else {
            return Ok(());
        };
        let attribute = Some(attribute).filter(|node| !node.is_null());
        let Some(name) = attribute.and_then(|node| self.name(call, node, "the attribute's name"))
        else {
            return Ok(());
        };
        resource.check_attribute(&name)?;
        resource.check_output(&name).map_err(Diagnostic::into_warning)
    }
}
