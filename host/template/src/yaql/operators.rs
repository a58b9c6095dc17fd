//! Operators, members and indexes.

use std::cmp::Ordering;
use std::collections::HashSet;

use super::machine::Machine;
use super::value::{Flavor, Val};
use super::{Diagnostic, Result, fail, library};
use crate::diagnostic::quote;
use crate::python;

pub(super) fn overflow() -> Diagnostic {
    Diagnostic::error("the number is too large")
}

impl Machine<'_> {
    pub fn unary(&mut self, symbol: &str, operand: &Val) -> Result<Val> {
        match (symbol, operand) {
            ("not", _) => Ok(Val::Bool(!operand.truthy())),
            ("+", Val::Int(_) | Val::Float(_)) => Ok(operand.clone()),
            ("-", Val::Int(number)) => number.checked_neg().map(Val::Int).ok_or_else(overflow),
            ("-", Val::Float(number)) => Ok(Val::Float(-number)),
            _ => fail(format!("{symbol} does not apply to {}", operand.kind())),
        }
    }

    pub fn binary(&mut self, symbol: &str, left: &Val, right: &Val) -> Result<Val> {
        let sets = left.has_flavor(&Flavor::Set) && right.has_flavor(&Flavor::Set);
        match (symbol, left, right) {
            ("=" | "!=", ..) => Ok((self.equal(left, right)? == (symbol == "=")).into()),
            ("<" | "<=" | ">" | ">=", ..) => Ok(Val::Bool(match self.compare(left, right)? {
                Some(Ordering::Less) => symbol.starts_with('<'),
                Some(Ordering::Greater) => symbol.starts_with('>'),
                Some(Ordering::Equal) => symbol.ends_with('='),
                None => false,
            })),
            ("in", Val::Text(part), Val::Text(text)) => {
                self.read(right).map(|()| text.contains(&**part).into())
            }
            ("in", _, Val::Seq(_)) => {
                self.positions(right, left).map(|found| Val::Bool(!found.is_empty()))
            }
            ("=~" | "!~", Val::Text(text), Val::Text(_) | Val::Regex(_)) => {
                Ok((library::is_match(self, right, text)? == (symbol == "=~")).into())
            }
            ("+", Val::Text(a), Val::Text(b)) => self.text(&format!("{a}{b}")),
            ("+", Val::Seq(_), Val::Seq(_)) => {
                let items = [self.items(left)?, self.items(right)?].concat();
                let lists = left.has_flavor(&Flavor::List) && right.has_flavor(&Flavor::List);
                if sets {
                    self.set(items)
                } else {
                    self.seq(items, if lists { Flavor::List } else { Flavor::Stream })
                }
            }
            ("+", Val::Dict(a), Val::Dict(b)) => {
                self.dict(a.entries.values().chain(b.entries.values()).cloned())
            }
            ("-", ..) if sets => self.sift(left, right, false).and_then(|items| self.set(items)),
            ("*", Val::Text(_) | Val::Seq(_), Val::Int(times)) => self.multiply(left, *times),
            ("*", Val::Int(times), Val::Text(_) | Val::Seq(_)) => self.multiply(right, *times),
            ("+" | "-" | "*" | "/" | "mod", Val::Int(a), Val::Int(b)) => {
                integer_arithmetic(symbol, *a, *b).map(Val::Int)
            }
            _ => match (left.as_float(), right.as_float()) {
                (Some(a), Some(b)) => float_arithmetic(symbol, a, b).map(Val::Float),
                _ => {
                    fail(format!("{symbol} does not apply to {} and {}", left.kind(), right.kind()))
                }
            },
        }
    }

    pub fn equal(&mut self, left: &Val, right: &Val) -> Result<bool> {
        match (left, right) {
            (Val::Null, other) | (other, Val::Null) => Ok(matches!(other, Val::Null)),
            // In yaql the result of a query is equal to nothing, not even to a list of its items.
            _ if left.is_stream() || right.is_stream() => Ok(false),
            _ => Ok(self.identity(left)? == self.identity(right)?),
        }
    }

    /// Null is less than all else. Sets are ordered by inclusion, and so only in part.
    pub fn compare(&mut self, left: &Val, right: &Val) -> Result<Option<Ordering>> {
        match (left, right) {
            (Val::Null, Val::Null) => Ok(Some(Ordering::Equal)),
            (Val::Null, _) => Ok(Some(Ordering::Less)),
            (_, Val::Null) => Ok(Some(Ordering::Greater)),
            (Val::Int(a), Val::Int(b)) => Ok(Some(a.cmp(b))),
            (Val::Text(a), Val::Text(b)) => self.read(left).map(|()| Some(a.cmp(b))),
            _ if left.has_flavor(&Flavor::Set) && right.has_flavor(&Flavor::Set) => {
                let (extra, missing) =
                    (self.sift(left, right, false)?.len(), self.sift(right, left, false)?.len());
                Ok((extra == 0 || missing == 0).then(|| extra.cmp(&missing)))
            }
            _ => match (left.as_float(), right.as_float()) {
                (Some(a), Some(b)) => Ok(a.partial_cmp(&b)),
                _ => fail(format!("{} cannot be compared with {}", left.kind(), right.kind())),
            },
        }
    }

    /// Where a collection holds a value.
    pub fn positions(&mut self, collection: &Val, value: &Val) -> Result<Vec<usize>> {
        let (wanted, mut found) = (self.identity(value)?, Vec::new());
        for (at, item) in self.items(collection)?.iter().enumerate() {
            found.extend((self.identity(item)? == wanted).then_some(at));
        }
        Ok(found)
    }

    /// The items of one collection that are, or are not, in another.
    pub fn sift(&mut self, from: &Val, other: &Val, shared: bool) -> Result<Vec<Val>> {
        let others = self
            .items(other)?
            .iter()
            .map(|item| self.identity(item))
            .collect::<Result<HashSet<_>>>()?;
        let mut kept = Vec::new();
        for item in self.items(from)? {
            kept.extend((others.contains(&self.identity(&item)?) == shared).then_some(item));
        }
        Ok(kept)
    }

    fn multiply(&mut self, value: &Val, times: i128) -> Result<Val> {
        let times = usize::try_from(times.max(0)).map_err(|_| overflow())?;
        self.allocate(
            value.size().bytes.saturating_sub(crate::value::NODE_BYTES).saturating_mul(times),
        )?;
        match value {
            Val::Text(text) => Ok(text.repeat(times).as_str().into()),
            Val::Seq(seq) if seq.flavor == Flavor::List => {
                self.list(seq.items.iter().cycle().take(seq.items.len() * times).cloned().collect())
            }
            _ => fail(format!("* does not apply to {}", value.kind())),
        }
    }

    /// `value.name`: a map's entry, or that of each item of a collection.
    pub fn member(&mut self, of: &Val, name: &str) -> Result<Val> {
        match of {
            Val::Dict(_) => self.index(of, &[name.into()]),
            Val::Seq(_) => {
                let members = self
                    .items(of)?
                    .iter()
                    .map(|item| self.member(item, name))
                    .collect::<Result<_>>()?;
                self.stream(members)
            }
            _ => fail(format!("{} has no member {}", of.kind(), quote(name))),
        }
    }

    pub fn index(&mut self, of: &Val, keys: &[Val]) -> Result<Val> {
        match (of, keys) {
            (Val::Dict(dict), [key, default]) => {
                Ok(self.get(dict, key)?.unwrap_or_else(|| default.clone()))
            }
            (Val::Dict(dict), [key]) => match self.get(dict, key)? {
                Some(value) => Ok(value),
                None => {
                    let name = self.string(key)?;
                    let known = dict.entries.values().filter_map(|(key, _)| key.scalar_json());
                    let error = Diagnostic::error(format!("the map has no key {}", quote(&name)));
                    Err(error.suggesting(&name, known.map(|key| python::text(&key))))
                }
            },
            (Val::Seq(seq), [Val::Int(index)]) if seq.flavor == Flavor::List => {
                let item =
                    python::position(*index, seq.items.len()).and_then(|at| seq.items.get(at));
                item.cloned().map_or_else(
                    || fail(format!("a list of {} items has no index {index}", seq.items.len())),
                    Ok,
                )
            }
            (Val::Seq(_), [Val::Int(_)]) => {
                Err(Diagnostic::error(format!("{} cannot be indexed", of.kind()))
                    .with_help("call toList() first"))
            }
            _ => fail(format!("{} cannot be indexed in this way", of.kind())),
        }
    }
}

/// Division rounds down, and a remainder takes the sign of the divisor.
pub(super) fn integer_arithmetic(symbol: &str, a: i128, b: i128) -> Result<i128> {
    let result = match symbol {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        _ if b == 0 => return fail("division by zero"),
        _ => a.checked_div(b).map(|quotient| {
            let (rest, rounded_up) = (a % b, a % b != 0 && (a < 0) != (b < 0));
            match (symbol, rounded_up) {
                ("/", _) => quotient - i128::from(rounded_up),
                (_, true) => rest + b,
                (_, false) => rest,
            }
        }),
    };
    result.ok_or_else(overflow)
}

fn float_arithmetic(symbol: &str, a: f64, b: f64) -> Result<f64> {
    match symbol {
        "+" => Ok(a + b),
        "-" => Ok(a - b),
        "*" => Ok(a * b),
        "/" | "mod" if b == 0.0 => fail("division by zero"),
        "/" => Ok(a / b),
        "mod" if a % b != 0.0 && (a < 0.0) != (b < 0.0) => Ok(a % b + b),
        "mod" => Ok(a % b),
        _ => fail(format!("{symbol} does not apply to numbers")),
    }
}
