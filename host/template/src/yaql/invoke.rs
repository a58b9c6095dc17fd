//! Matches a call to a function of the library, and hands that its arguments.

use std::rc::Rc;

use super::machine::{Env, Machine};
use super::parser::{Arguments, Expr};
use super::value::{Dict, Flavor, Val};
use super::{Diagnostic, Result, fail, library};

/// How a function may be called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// `name(a, b)`.
    Function,
    /// `a.name(b)`.
    Method,
    Both,
}

/// One overload of a function.
pub(super) struct Builtin {
    /// Its name, and any others, with spaces between.
    pub names: &'static str,
    pub form: Form,
    /// The names of its parameters. `?` ends an optional one, `*` takes any more, and
    /// `=>` takes pairs. If the first is `text`, `items`, `set`, `map` or `regex`, the
    /// first argument must be of that kind.
    pub parameters: &'static str,
    pub run: fn(&mut Call<'_, '_, '_>) -> Result<Val>,
}

impl Builtin {
    fn first_kind(&self) -> Option<fn(&Val) -> bool> {
        Some(match self.parameters.split(' ').next()? {
            "text" => |value| matches!(value, Val::Text(_)),
            "items" => |value| matches!(value, Val::Seq(_)),
            "set" => |value| value.has_flavor(&Flavor::Set),
            "map" => |value| matches!(value, Val::Dict(_)),
            "regex" => |value| matches!(value, Val::Regex(_)),
            _ => return None,
        })
    }

    /// The arguments in the order of the parameters, if they fit.
    fn arrange<'e>(
        &self,
        mut slots: Vec<Slot<'e>>,
        pairs: &'e [(Expr, Expr)],
    ) -> Option<Vec<Slot<'e>>> {
        let all = || self.parameters.split(' ');
        let named: Vec<_> = all().filter(|name| !matches!(*name, "*" | "=>" | "")).collect();
        if slots.len() > named.len() && !all().any(|name| name == "*") {
            return None;
        }
        slots.resize(slots.len().max(named.len()), Slot::Absent);
        for (key, value) in pairs.iter().filter(|_| !all().any(|name| name == "=>")) {
            let Expr::Word(key) = key else { return None };
            let slot =
                slots.get_mut(named.iter().position(|name| name.trim_end_matches('?') == key)?)?;
            let Slot::Absent = std::mem::replace(slot, Slot::Written(value)) else { return None };
        }
        let given =
            |(name, slot): (&&str, &Slot<'_>)| name.ends_with('?') || !matches!(slot, Slot::Absent);
        named.iter().zip(&slots).all(given).then_some(slots)
    }
}

#[derive(Clone)]
enum Slot<'e> {
    Absent,
    Value(Val),
    /// It is evaluated when it is asked for, which for a lambda may be many times.
    Written(&'e Expr),
}

pub(super) fn call<'e>(
    machine: &mut Machine<'_>,
    name: &str,
    receiver: Option<Val>,
    args: &'e Arguments,
    env: &Env<'e>,
) -> Result<Val> {
    let form = if receiver.is_some() { Form::Method } else { Form::Function };
    let written =
        args.positional.iter().map(|arg| arg.as_ref().map_or(Slot::Absent, Slot::Written));
    let mut slots: Vec<_> = receiver.map(Slot::Value).into_iter().chain(written).collect();
    for builtin in
        library::overloads(name).iter().filter(|builtin| [form, Form::Both].contains(&builtin.form))
    {
        if let Some(accepts) = builtin.first_kind() {
            if let Some(&Slot::Written(expr)) = slots.first() {
                slots[0] = Slot::Value(machine.eval(expr, env)?);
            }
            if !matches!(slots.first(), Some(Slot::Value(first)) if accepts(first)) {
                continue;
            }
        }
        if let Some(slots) = builtin.arrange(slots.clone(), &args.pairs) {
            return (builtin.run)(&mut Call { machine, name, env, slots, pairs: &args.pairs });
        }
    }
    Err(mismatch(name, form, slots.first()))
}

fn mismatch(name: &str, form: Form, first: Option<&Slot<'_>>) -> Diagnostic {
    let overloads = library::overloads(name);
    let other_form = overloads.iter().all(|builtin| ![form, Form::Both].contains(&builtin.form));
    match first {
        _ if overloads.is_empty() => library::unknown(name),
        _ if other_form && form == Form::Method => {
            Diagnostic::error(format!("{name} is a function: write {name}(value)"))
        }
        _ if other_form => Diagnostic::error(format!("{name} is a method: write value.{name}()")),
        Some(Slot::Value(first)) => Diagnostic::error(format!(
            "{name}() does not apply to {} with these arguments",
            first.kind()
        )),
        _ => Diagnostic::error(format!("{name}() does not take these arguments")),
    }
}

/// A call in progress. Arguments are numbered from 0, which is a method's receiver.
pub(super) struct Call<'c, 'm, 'e> {
    pub machine: &'c mut Machine<'m>,
    pub name: &'c str,
    pub env: &'c Env<'e>,
    pub pairs: &'e [(Expr, Expr)],
    slots: Vec<Slot<'e>>,
}

impl Call<'_, '_, '_> {
    pub fn count(&self) -> usize {
        self.slots.len()
    }

    pub fn has(&self, index: usize) -> bool {
        !matches!(self.slots.get(index), None | Some(Slot::Absent))
    }

    /// An argument's value. One that is absent is null.
    pub fn value(&mut self, index: usize) -> Result<Val> {
        let Some(slot) = self.slots.get_mut(index) else { return Ok(Val::Null) };
        if let Slot::Written(expr) = *slot {
            *slot = Slot::Value(self.machine.eval(expr, self.env)?);
        }
        Ok(if let Slot::Value(value) = slot { value.clone() } else { Val::Null })
    }

    /// The values of the arguments from one on.
    pub fn rest(&mut self, first: usize) -> Result<Vec<Val>> {
        (first..self.count()).map(|index| self.value(index)).collect()
    }

    /// Evaluates an argument as a lambda. One that is absent gives its own argument back.
    pub fn apply(&mut self, index: usize, arguments: &[Val]) -> Result<Val> {
        match self.slots.get(index) {
            Some(&Slot::Written(body)) => {
                self.machine.eval(body, &self.env.with_arguments(arguments))
            }
            Some(Slot::Value(value)) => Ok(value.clone()),
            _ => Ok(arguments.first().cloned().unwrap_or_default()),
        }
    }

    pub fn apply_to(&mut self, index: usize, item: &Val) -> Result<Val> {
        self.apply(index, std::slice::from_ref(item))
    }

    pub fn holds(&mut self, index: usize, item: &Val) -> Result<bool> {
        Ok(self.apply_to(index, item)?.truthy())
    }

    pub fn expected<T>(&self, kind: &str, found: &Val) -> Result<T> {
        fail(format!("{}() expects {kind}, not {}", self.name, found.kind()))
    }

    pub fn text(&mut self, index: usize) -> Result<Rc<str>> {
        let value = self.value(index)?;
        self.machine.read(&value)?;
        if let Val::Text(text) = value { Ok(text) } else { self.expected("a string", &value) }
    }

    pub fn optional_text(&mut self, index: usize) -> Result<Option<Rc<str>>> {
        if let Val::Null = self.value(index)? { Ok(None) } else { self.text(index).map(Some) }
    }

    /// An integer that counts or indexes. It is kept small enough for sums of a few to be safe.
    pub fn int(&mut self, index: usize) -> Result<i64> {
        const MOST: i128 = 1 << 60;
        Ok(self.big_int(index)?.clamp(-MOST, MOST) as i64)
    }

    pub fn int_or(&mut self, index: usize, default: i64) -> Result<i64> {
        if self.has(index) { self.int(index) } else { Ok(default) }
    }

    pub fn big_int(&mut self, index: usize) -> Result<i128> {
        match self.value(index)? {
            Val::Int(number) => Ok(number),
            Val::Bool(flag) => Ok(flag.into()),
            other => self.expected("an integer", &other),
        }
    }

    pub fn float(&mut self, index: usize) -> Result<f64> {
        let value = self.value(index)?;
        value.as_float().map_or_else(|| self.expected("a number", &value), Ok)
    }

    pub fn items(&mut self, index: usize) -> Result<Vec<Val>> {
        match self.value(index)? {
            collection @ Val::Seq(_) => self.machine.items(&collection),
            other => self.expected("a collection", &other),
        }
    }

    /// The items that can be had of a collection, and the failure that comes after them.
    pub fn beginning(&mut self, index: usize) -> Result<(Vec<Val>, Option<Diagnostic>)> {
        let (value, most) = (self.value(index)?, self.machine.limits().max_yaql_items);
        match &value {
            Val::Seq(seq) if value.is_stream() => {
                self.machine.spend(seq.items.len().min(most) / 8)?;
                let over = (seq.items.len() > most).then(|| self.machine.too_many_items());
                Ok((
                    seq.items.iter().take(most).cloned().collect(),
                    over.or(value.check_whole().err()),
                ))
            }
            _ => Ok((self.items(index)?, None)),
        }
    }

    pub fn dict(&mut self, index: usize) -> Result<Rc<Dict>> {
        match self.value(index)? {
            Val::Dict(dict) => Ok(dict),
            other => self.expected("a map", &other),
        }
    }
}
