//! Evaluates a tree, and meters the time and memory that it takes.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::parser::{Arguments, Expr, MAX_DEPTH};
use super::value::{Dict, Flavor, Seq, Size, Val};
use super::{Diagnostic, Result, fail, invoke};
use crate::constraint::pattern;
use crate::function::Context;
use crate::{Limits, python};

/// The calls that stand before `->`, and give names to what follows it.
pub(super) const BINDERS: [&str; 4] = ["let", "with", "def", "unpack"];

/// Reading this many bytes of a value costs as much as one operation.
const BYTES_PER_STEP: usize = 512;

/// Compiling a regular expression costs as much as this many.
const STEPS_PER_PATTERN: usize = 2000;

/// What one step of an expression counts for in the budget of a whole request.
const METERED_PER_STEP: usize = 2;

/// The variables and functions in force.
#[derive(Clone, Default)]
pub(super) struct Env<'e>(Option<Rc<Frame<'e>>>);

struct Frame<'e> {
    parent: Env<'e>,
    variables: Vec<(String, Val)>,
    function: Option<(String, &'e Expr)>,
}

impl<'e> Env<'e> {
    pub fn with(&self, variables: Vec<(String, Val)>) -> Self {
        Self(Some(Rc::new(Frame { parent: self.clone(), variables, function: None })))
    }

    /// Binds `$1` (which is also `$`), `$2` and so on.
    pub fn with_arguments(&self, values: &[Val]) -> Self {
        self.with(
            values.iter().zip(1..).map(|(value, n)| (format!("{n}"), value.clone())).collect(),
        )
    }

    fn frames(&self) -> impl Iterator<Item = &Rc<Frame<'e>>> {
        std::iter::successors(self.0.as_ref(), |frame| frame.parent.0.as_ref())
    }

    /// One that was never set is null.
    fn variable(&self, name: &str) -> Val {
        let mut all = self.frames().flat_map(|frame| frame.variables.iter().rev());
        all.find(|(known, _)| known == name).map(|(_, value)| value.clone()).unwrap_or_default()
    }

    /// A function from `def`, and the place where it was defined.
    fn function(&self, name: &str) -> Option<(&'e Expr, Self)> {
        self.frames().find_map(|frame| match &frame.function {
            Some((known, body)) if known == name => Some((*body, Self(Some(frame.clone())))),
            _ => None,
        })
    }
}

pub(super) struct Machine<'a> {
    context: &'a Context<'a>,
    steps: usize,
    allocated: usize,
    depth: usize,
    patterns: HashMap<Rc<str>, Arc<pattern::Pattern>>,
}

impl<'a> Machine<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, steps: 0, allocated: 0, depth: 0, patterns: HashMap::new() }
    }

    pub fn limits(&self) -> &'a Limits {
        self.context.limits
    }

    pub fn spend(&mut self, steps: usize) -> Result<()> {
        crate::meter::spend(steps.saturating_mul(METERED_PER_STEP))?;
        self.steps = self.steps.saturating_add(steps);
        let most = self.limits().max_yaql_steps;
        if self.steps > most {
            let message = format!("the expression takes more than the limit of {most} steps");
            return Err(Diagnostic::over_limit(message, "max_yaql_steps"));
        }
        Ok(())
    }

    /// Pays for going through all of a value.
    pub fn read(&mut self, value: &Val) -> Result<()> {
        self.spend(value.size().bytes / BYTES_PER_STEP)
    }

    /// Pays for memory, before it is taken.
    pub fn allocate(&mut self, bytes: usize) -> Result<()> {
        self.allocated = self.allocated.saturating_add(bytes);
        self.context.reserve(self.allocated)
    }

    fn admit(&mut self, size: Size, slots: usize) -> Result<Size> {
        let most = self.limits().depth();
        // The data and the map around it come on top of what a template can write.
        if size.depth > most + 2 {
            return Err(Diagnostic::over_limit(
                format!("a value is nested deeper than the limit of {most}"),
                "max_depth",
            ));
        }
        self.context.reserve(size.bytes)?;
        self.allocate(slots * size_of::<Val>())?;
        Ok(size)
    }

    pub fn compile(&mut self, text: &Rc<str>) -> Result<Arc<pattern::Pattern>> {
        if let Some(regex) = self.patterns.get(text) {
            return Ok(regex.clone());
        }
        self.spend(STEPS_PER_PATTERN)?;
        let regex = pattern::compile(text, pattern::Use::Search)?;
        self.patterns.insert(text.clone(), regex.clone());
        Ok(regex)
    }

    pub fn text(&mut self, text: &str) -> Result<Val> {
        self.allocate(text.len())?;
        Ok(text.into())
    }

    pub fn seq(&mut self, items: Vec<Val>, flavor: Flavor) -> Result<Val> {
        let size = self.admit(Size::around(items.iter()), items.len())?;
        Ok(Val::Seq(Rc::new(Seq { items, flavor, size })))
    }

    pub fn list(&mut self, items: Vec<Val>) -> Result<Val> {
        self.seq(items, Flavor::List)
    }

    pub fn stream(&mut self, items: Vec<Val>) -> Result<Val> {
        self.seq(items, Flavor::Stream)
    }

    pub fn set(&mut self, items: Vec<Val>) -> Result<Val> {
        let mut items = self.distinct(items)?;
        // Python's sets give small numbers back in order, and anything else by chance.
        let small =
            |item: &Val| if let Val::Int(number @ 0..) = item { Some(*number) } else { None };
        if items.iter().all(|item| small(item).is_some()) {
            items.sort_by_key(small);
        }
        self.seq(items, Flavor::Set)
    }

    pub fn distinct(&mut self, items: Vec<Val>) -> Result<Vec<Val>> {
        let mut seen = IndexMap::new();
        for item in items {
            seen.entry(self.identity(&item)?).or_insert(item);
        }
        Ok(seen.into_values().collect())
    }

    pub fn dict(&mut self, pairs: impl IntoIterator<Item = (Val, Val)>) -> Result<Val> {
        let mut entries = IndexMap::new();
        for (key, value) in pairs {
            let identity = self.identity(&key)?;
            self.allocate(identity.len())?;
            entries.entry(identity).or_insert((key, Val::Null)).1 = value;
        }
        let size = Size::around(entries.values().flat_map(|(key, value)| [key, value]));
        let size = self.admit(size, 3 * entries.len())?;
        Ok(Val::Dict(Rc::new(Dict { entries, size })))
    }

    pub fn identity(&mut self, value: &Val) -> Result<String> {
        value.check_whole()?;
        self.spend(1)?;
        self.read(value)?;
        Ok(value.identity())
    }

    pub fn get(&mut self, dict: &Dict, key: &Val) -> Result<Option<Val>> {
        Ok(dict.entries.get(&self.identity(key)?).map(|(_, value)| value.clone()))
    }

    /// The items of a collection that is within the limit.
    pub fn items(&mut self, value: &Val) -> Result<Vec<Val>> {
        let Val::Seq(seq) = value else {
            return fail(format!("expected a collection, but found {}", value.kind()));
        };
        value.check_whole()?;
        if seq.items.len() > self.limits().max_yaql_items {
            return Err(self.too_many_items());
        }
        self.spend(seq.items.len() / 8)?;
        Ok(seq.items.clone())
    }

    pub fn too_many_items(&self) -> Diagnostic {
        let most = self.limits().max_yaql_items;
        Diagnostic::over_limit(
            format!("a collection has more than the limit of {most} items"),
            "max_yaql_items",
        )
    }

    pub fn import(&mut self, value: &Value) -> Result<Val> {
        match value {
            Value::Null => Ok(Val::Null),
            Value::Bool(flag) => Ok(Val::Bool(*flag)),
            Value::Number(n) => {
                Ok(n.as_i128().map_or(Val::Float(n.as_f64().unwrap_or_default()), Val::Int))
            }
            Value::String(text) => self.text(text),
            Value::Array(items) => {
                let items = items.iter().map(|item| self.import(item)).collect::<Result<_>>()?;
                self.list(items)
            }
            Value::Object(map) => {
                let pairs =
                    map.iter().map(|(key, value)| Ok((key.as_str().into(), self.import(value)?)));
                let pairs = pairs.collect::<Result<Vec<_>>>()?;
                self.dict(pairs)
            }
        }
    }

    pub fn export(&mut self, value: &Val) -> Result<Value> {
        match value {
            Val::Seq(_) => self.items(value)?.iter().map(|item| self.export(item)).collect(),
            Val::Dict(dict) if dict.entries.len() > self.limits().max_yaql_items => {
                Err(self.too_many_items())
            }
            Val::Dict(dict) => {
                let mut map = serde_json::Map::new();
                for (key, value) in dict.entries.values() {
                    let Some(name) = key.scalar_json().as_ref().and_then(python::key_text) else {
                        return fail(format!("{} cannot be a key in the result", key.kind()));
                    };
                    map.insert(name, self.export(value)?);
                }
                Ok(map.into())
            }
            scalar => scalar
                .scalar_json()
                .map_or_else(|| fail("a regex cannot be part of the result"), Ok),
        }
    }

    pub fn eval<'e>(&mut self, expr: &'e Expr, env: &Env<'e>) -> Result<Val> {
        self.spend(1)?;
        if self.depth > MAX_DEPTH {
            return fail(format!("the expression calls itself more than {MAX_DEPTH} levels deep"));
        }
        self.depth += 1;
        let result = self.step(expr, env);
        self.depth -= 1;
        result
    }

    fn step<'e>(&mut self, expr: &'e Expr, env: &Env<'e>) -> Result<Val> {
        match expr {
            Expr::Literal(value) => Ok(value.clone()),
            Expr::Word(word) => Ok(word.as_str().into()),
            Expr::Variable(name) => Ok(env.variable(name)),
            Expr::Unary(symbol, operand) => {
                self.eval(operand, env).and_then(|value| self.unary(symbol, &value))
            }
            Expr::Binary(symbol, left, right) => self.infix(symbol, left, right, env),
            Expr::Member { of, name, optional } => match self.eval(of, env)? {
                Val::Null if *optional => Ok(Val::Null),
                of => self.member(&of, name),
            },
            Expr::Index(of, args) => {
                let (of, keys) = (self.eval(of, env)?, self.values(args, env)?);
                self.index(&of, &keys)
            }
            Expr::List(args) => self.values(args, env).and_then(|items| self.list(items)),
            Expr::Map(args) if args.positional.is_empty() => {
                self.pairs(&args.pairs, env).and_then(|pairs| self.dict(pairs))
            }
            Expr::Map(_) => fail("a map is written as {key => value}"),
            Expr::Call { receiver: Some(receiver), name, args, optional } => {
                match self.eval(receiver, env)? {
                    Val::Null if *optional => Ok(Val::Null),
                    receiver => invoke::call(self, name, Some(receiver), args, env),
                }
            }
            Expr::Call { name, args, .. } => match env.function(name) {
                Some((body, home)) => {
                    self.bind(args, env, &home).and_then(|inner| self.eval(body, &inner))
                }
                None => invoke::call(self, name, None, args, env),
            },
        }
    }

    fn infix<'e>(
        &mut self,
        symbol: &str,
        left: &'e Expr,
        right: &'e Expr,
        env: &Env<'e>,
    ) -> Result<Val> {
        if symbol == "->" {
            let inner = self.scope(left, env)?;
            return self.eval(right, &inner);
        }
        let left = self.eval(left, env)?;
        match symbol {
            "and" | "or" if left.truthy() == (symbol == "or") => Ok(left),
            "and" | "or" => self.eval(right, env),
            _ => self.eval(right, env).and_then(|right| self.binary(symbol, &left, &right)),
        }
    }

    fn values<'e>(&mut self, args: &'e Arguments, env: &Env<'e>) -> Result<Vec<Val>> {
        if !args.pairs.is_empty() {
            return fail("=> cannot be used here");
        }
        self.positional(args, env)
    }

    fn positional<'e>(&mut self, args: &'e Arguments, env: &Env<'e>) -> Result<Vec<Val>> {
        args.positional
            .iter()
            .map(|arg| {
                arg.as_ref().map_or_else(|| fail("an item is missing"), |arg| self.eval(arg, env))
            })
            .collect()
    }

    pub fn pairs<'e>(
        &mut self,
        pairs: &'e [(Expr, Expr)],
        env: &Env<'e>,
    ) -> Result<Vec<(Val, Val)>> {
        pairs
            .iter()
            .map(|(key, value)| Ok((self.eval(key, env)?, self.eval(value, env)?)))
            .collect()
    }

    /// Evaluates arguments in `env`, and binds them by number and by name on top of `base`.
    fn bind<'e>(&mut self, args: &'e Arguments, env: &Env<'e>, base: &Env<'e>) -> Result<Env<'e>> {
        let numbered = base.with_arguments(&self.positional(args, env)?);
        let named = args.pairs.iter().map(|pair| match pair {
            (Expr::Word(name), value) => Ok((name.clone(), self.eval(value, env)?)),
            _ => fail("a variable's name must be a bare word"),
        });
        Ok(numbered.with(named.collect::<Result<_>>()?))
    }

    /// What stands on the left of `->`.
    fn scope<'e>(&mut self, expr: &'e Expr, env: &Env<'e>) -> Result<Env<'e>> {
        let Expr::Call { receiver, name, args, .. } = expr else {
            return fail("-> must follow let(), with(), def() or unpack()");
        };
        match (name.as_str(), receiver, args.positional.as_slice()) {
            ("let" | "with", None, _) => self.bind(args, env, env),
            ("def", None, [Some(name), Some(body)]) => {
                let function =
                    Some((self.eval(name, env).and_then(|name| self.string(&name))?, body));
                Ok(Env(Some(Rc::new(Frame {
                    parent: env.clone(),
                    variables: Vec::new(),
                    function,
                }))))
            }
            ("unpack", Some(receiver), _) => {
                let items = self.eval(receiver, env).and_then(|value| self.items(&value))?;
                let names = self
                    .values(args, env)?
                    .iter()
                    .map(|name| self.string(name))
                    .collect::<Result<Vec<_>>>()?;
                match names.len() {
                    0 => Ok(env.with_arguments(&items)),
                    count if count == items.len() => {
                        Ok(env.with(names.into_iter().zip(items).collect()))
                    }
                    count => fail(format!("unpack() has {count} names for {} items", items.len())),
                }
            }
            _ => fail("-> must follow let(), with(), def() or unpack()"),
        }
    }

    /// `str(value)`.
    pub fn string(&mut self, value: &Val) -> Result<String> {
        self.read(value)?;
        Ok(match self.export(value)? {
            Value::String(text) => text,
            scalar @ (Value::Null | Value::Bool(_)) => scalar.to_string(),
            other => python::text(&other),
        })
    }
}
