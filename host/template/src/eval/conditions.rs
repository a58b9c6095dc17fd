//! Conditions. Each is true, false, or `None` when it rests on an unknown value.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde_json::Value;

use super::{Evaluator, Partial};
use crate::diagnostic::quote;
use crate::function::{Call, Function, Grammar};
use crate::syntax::{Node, Span};
use crate::value::{kind, show};
use crate::{Diagnostic, Template, meter};

/// A condition that names a later one is decided by recursion. This bounds that
/// and the nesting of the calls on the way, together.
const MAX_DEPTH: usize = 120;

/// A template's named conditions. As in Heat, one is decided when it is first
/// used, so a fault in one that nothing uses refuses nothing.
#[derive(Debug, Default)]
pub(crate) struct Conditions(IndexMap<Arc<str>, (Node, OnceLock<Verdict>)>);

#[derive(Debug, Clone)]
struct Verdict {
    holds: Option<bool>,
    error: Option<Diagnostic>,
}

impl Conditions {
    pub fn of(template: &Template) -> Self {
        let version = template.version();
        let section = template.section(version.words().conditions).iter();
        let defined = section.filter(|_| version.has_conditions());
        Self(
            defined
                .map(|entry| (entry.key.clone(), (entry.value.clone(), OnceLock::new())))
                .collect(),
        )
    }
}

impl Evaluator<'_> {
    /// Decides a condition that is written as a name, a boolean or a call.
    pub fn decide(&mut self, node: &Node) -> Option<bool> {
        let value = self.evaluate_condition(node);
        self.truth(node.span, &value, "")
    }

    fn evaluate_condition(&mut self, node: &Node) -> Partial {
        let inner = Grammar::for_conditions(self.grammar.version);
        let outer = std::mem::replace(&mut self.grammar, inner);
        let value = self.evaluate(node);
        self.grammar = outer;
        value
    }

    /// `and` and `or` stop at the first operand that settles them.
    pub(super) fn logic(&mut self, call: &Call<'_>, args: &Partial) -> Partial {
        let holds = if call.function == Function::Not {
            let operand = if self.grammar.version.is_hot() { "" } else { "/0" };
            self.truth(call.args.span, args, operand).map(|holds| !holds)
        } else {
            let settling = call.function == Function::Or;
            let mut holds = Some(!settling);
            for (index, node) in call.args.children().enumerate() {
                match self.truth(node.span, args, &format!("/{index}")) {
                    Some(operand) if operand == settling => return Partial::known(settling.into()),
                    Some(_) => {}
                    None => holds = None,
                }
            }
            holds
        };
        holds.map_or_else(Partial::unknown, |holds| Partial::known(holds.into()))
    }

    fn truth(&mut self, span: Span, within: &Partial, pointer: &str) -> Option<bool> {
        let secret = within.is_sensitive();
        match within.value.pointer(pointer)? {
            Value::Null => within.is_known_at(pointer).then_some(true),
            Value::Bool(holds) => Some(*holds),
            Value::String(name)
                if !secret || self.blueprint.conditions().0.contains_key(name.as_str()) =>
            {
                self.decide_named(span, name)
            }
            other => {
                let found = show(other, secret);
                self.fail(span, Diagnostic::error(format!("{found} is not a condition")));
                None
            }
        }
    }

    pub fn decide_named(&mut self, span: Span, name: &str) -> Option<bool> {
        let conditions = &self.blueprint.conditions().0;
        let error = match conditions.get_full(name) {
            None => Diagnostic::error(format!("unknown condition {}", quote(name)))
                .suggesting(name, conditions.keys()),
            Some((index, ..)) if self.deciding.contains(&index) => {
                Diagnostic::error(format!("the condition {} depends on itself", quote(name)))
            }
            Some((_, _, (_, decided))) if decided.get().is_none() && self.depth > MAX_DEPTH => {
                Diagnostic::error("conditions refer to later ones in too long a chain")
                    .with_help("define each condition before those that use it")
            }
            Some((index, _, (node, decided))) => {
                let verdict = decided.get().cloned().unwrap_or_else(|| self.verdict(index, node));
                if !meter::has_run_out() {
                    let _ = decided.set(verdict.clone());
                }
                self.errors.extend(verdict.error);
                return verdict.holds;
            }
        };
        self.fail(span, error);
        None
    }

    fn verdict(&mut self, index: usize, node: &Node) -> Verdict {
        let earlier = std::mem::take(&mut self.errors);
        self.deciding.push(index);
        let result = self.evaluate_condition(node);
        self.deciding.pop();
        if result.is_known() && !result.value.is_boolean() {
            self.fail(node.span, not_boolean(kind(&result.value)));
        }
        let error = std::mem::replace(&mut self.errors, earlier).into_iter().next();
        Verdict { holds: result.value.as_bool().filter(|_| error.is_none()), error }
    }
}

pub(crate) fn not_boolean(found: &str) -> Diagnostic {
    Diagnostic::error(format!("a condition must come to true or false, not {found}"))
}
