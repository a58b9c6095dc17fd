//! Computes values from a template's nodes.
//!
//! Evaluation never stops early. What is unknown or wrong becomes a null that is
//! marked unknown, so one pass finds every error and asks for every resource.

mod conditions;
mod guard;
mod lookups;
mod marks;

use cresset_text::json::RESERVED_KEY;
use serde_json::Value;

pub(crate) use conditions::{Conditions, not_boolean};
pub(crate) use marks::{Marks, Partial};

use crate::diagnostic::MAX_DIAGNOSTICS;
use crate::function::{self, Call, Context, Function, Grammar};
use crate::syntax::{Kind, Node, Span};
use crate::value::{self, push_key};
use crate::{Blueprint, Diagnostic, meter};

/// What a [`Scope`] knows of one value.
#[derive(Debug, Clone, PartialEq)]
pub enum Lookup {
    /// The value.
    Known {
        /// What it is.
        value: Value,
        /// Whether it, and all that is built from it, is kept out of sight.
        sensitive: bool,
    },
    /// It will be known later.
    Unknown,
    /// It cannot be had, for this reason.
    Failed(String),
}

/// The live side of a stack, as functions see it.
pub trait Scope {
    /// What `get_resource` gives for a resource.
    fn reference(&self, resource: &str) -> Lookup;
    /// What `get_attr` gives. The path is an attribute's name, then keys and
    /// indexes, and a miss is null. An empty path means all attributes but `show`.
    fn attribute(&self, resource: &str, path: &[Value]) -> Lookup;
    /// What `Fn::GetAZs` gives.
    fn availability_zones(&self) -> Lookup;
}

/// The scope of a stack in which nothing has been made yet.
#[derive(Debug, Clone, Copy, Default)]
pub struct NothingKnown;

impl Scope for NothingKnown {
    fn reference(&self, _: &str) -> Lookup {
        Lookup::Unknown
    }

    fn attribute(&self, _: &str, _: &[Value]) -> Lookup {
        Lookup::Unknown
    }

    fn availability_zones(&self) -> Lookup {
        Lookup::Unknown
    }
}

/// One evaluation, with its own budget.
pub(crate) struct Evaluator<'a> {
    blueprint: &'a Blueprint,
    scope: &'a dyn Scope,
    grammar: Grammar,
    /// Where the value being computed will stand in the result.
    pointer: String,
    marks: Marks,
    /// The memory that may still be spent.
    room: usize,
    /// Lists, maps, calls and named conditions entered and not yet left.
    depth: usize,
    /// Named conditions being decided, outermost first.
    deciding: Vec<usize>,
    /// The references that have been looked up: an id, and its resource's name.
    ids: std::collections::HashMap<String, String>,
    pub errors: Vec<Diagnostic>,
}

impl<'a> Evaluator<'a> {
    pub fn new(blueprint: &'a Blueprint, scope: &'a dyn Scope) -> Self {
        Self {
            blueprint,
            scope,
            grammar: Grammar::for_values(blueprint.template().version()),
            pointer: String::new(),
            marks: Marks::default(),
            room: blueprint.limits().max_value_bytes,
            depth: 0,
            deciding: Vec::new(),
            ids: Default::default(),
            errors: Vec::new(),
        }
    }

    /// The value of a node, with marks that point into it.
    pub fn evaluate(&mut self, node: &Node) -> Partial {
        self.apart(|this| this.value(node).unwrap_or_default())
    }

    fn apart(&mut self, compute: impl FnOnce(&mut Self) -> Value) -> Partial {
        let pointer = std::mem::take(&mut self.pointer);
        let outer = std::mem::take(&mut self.marks);
        let value = compute(self);
        self.pointer = pointer;
        Partial { value, marks: std::mem::replace(&mut self.marks, outer) }
    }

    /// `None` is a value that a two-argument `if` leaves out.
    fn value(&mut self, node: &Node) -> Option<Value> {
        if meter::spend(1 + node.text().map_or(0, str::len) / meter::BYTES_PER_STEP).is_err() {
            return Some(self.graft(Partial::unknown()));
        }
        self.depth += 1;
        let value = match self.grammar.call(node) {
            Some(call) => self.call(&call),
            None => Some(self.data(node, false)),
        };
        self.depth -= 1;
        value
    }

    fn data(&mut self, node: &Node, keep_places: bool) -> Value {
        let child = |this: &mut Self, key: &str, node: &Node| {
            let length = this.pointer.len();
            push_key(&mut this.pointer, key);
            let value = this.value(node);
            this.pointer.truncate(length);
            value.or(keep_places.then_some(Value::Null))
        };
        match &node.kind {
            Kind::List(nodes) => {
                let mut items = Vec::with_capacity(nodes.len());
                for node in nodes.iter() {
                    items.extend(child(self, &items.len().to_string(), node));
                }
                items.into()
            }
            Kind::Map(entries) if entries.iter().any(|it| &*it.key == RESERVED_KEY) => {
                self.fail(node.span, reserved_key());
                self.graft(Partial::unknown())
            }
            Kind::Map(entries) => entries
                .iter()
                .filter_map(|entry| {
                    Some((entry.key.to_string(), child(self, &entry.key, &entry.value)?))
                })
                .collect(),
            _ => node.to_value(),
        }
    }

    fn call(&mut self, call: &Call<'_>) -> Option<Value> {
        if self.room == 0 {
            return Some(self.graft(Partial::unknown()));
        }
        let result = match (self.grammar.check_shape(call), call.function) {
            (Err(error), _) => Err(error),
            (Ok(()), Function::If) => return self.choose(call),
            (Ok(()), Function::Removed) => Err(self.grammar.removed(call)),
            (Ok(()), _) => self.apply(call).and_then(|result| self.charge(result)),
        };
        let result = result.unwrap_or_else(|error| {
            self.fail(call.span, error);
            Partial::unknown()
        });
        Some(self.graft(result))
    }

    fn choose(&mut self, call: &Call<'_>) -> Option<Value> {
        let [condition, branches @ ..] = call.args.list()? else { return None };
        match self.decide(condition) {
            Some(holds) => self.value(branches.get(usize::from(!holds))?),
            None => Some(self.graft(Partial::unknown())),
        }
    }

    fn apply(&mut self, call: &Call<'_>) -> Result<Partial, Diagnostic> {
        let args = match call.function.is_positional() {
            true => self.apart(|this| this.data(call.args, true)),
            false => self.evaluate(call.args),
        };
        let context = Context {
            version: self.grammar.version,
            limits: self.blueprint.limits(),
            secret: args.is_sensitive(),
            room: self.room,
        };
        if matches!(call.function, Function::And | Function::Or | Function::Not) {
            return Ok(self.logic(call, &args));
        }
        if !args.marks.unknown.iter().all(|pointer| call.function.takes_null_at(pointer)) {
            return Ok(Partial::unknown().sensitive_if(context.secret));
        } else if self.blueprint.guards_secrets() && self.pries(call, &args) {
            return self.withheld(call);
        }
        let result = match call.function.compute(&args.value, &context) {
            None => self.look_up(call, &args)?,
            Some(Err(error)) => return Err(call.blame(error)),
            Some(Ok(_)) if !args.is_known() => Partial::unknown(),
            Some(Ok(value)) if args.marks.references.is_empty() => Partial::known(value),
            Some(Ok(value)) => Partial::known(value).with_references(&self.ids),
        };
        Ok(result.sensitive_if(context.secret))
    }

    /// Counts a result against the limits on size and depth.
    fn charge(&mut self, result: Partial) -> Result<Partial, Diagnostic> {
        let limits = self.blueprint.limits();
        let weight = value::weight(&result.value);
        meter::spend(weight / meter::BYTES_PER_STEP)?;
        self.room = self.room.saturating_sub(weight);
        if self.room == 0 {
            return Err(function::too_large(limits));
        }
        if self.pointer.matches('/').count() + value::depth(&result.value) > limits.depth() {
            let message =
                format!("the computed value is nested deeper than the limit of {}", limits.depth());
            return Err(Diagnostic::over_limit(message, "max_depth"));
        }
        if value::has_reserved_key(&result.value) {
            return Err(reserved_key());
        }
        Ok(result)
    }

    /// Puts a result where the value being computed stands.
    fn graft(&mut self, result: Partial) -> Value {
        self.marks.adopt(&self.pointer, result.marks);
        result.value
    }

    fn fail(&mut self, span: Span, error: Diagnostic) {
        if error.kind == crate::ErrorKind::RequestLimitExceeded {
            // Each further call could take as long again to be refused.
            self.room = 0;
        }
        if self.errors.len() < MAX_DIAGNOSTICS {
            self.errors.push(self.blueprint.template().place(span, error));
        }
    }
}

fn reserved_key() -> Diagnostic {
    Diagnostic::error(format!("a map cannot have the key {RESERVED_KEY}"))
}
