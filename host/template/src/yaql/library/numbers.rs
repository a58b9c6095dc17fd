//! Functions of numbers.

use std::cmp::Ordering;

use super::super::fail;
use super::super::operators::{integer_arithmetic, overflow};
use super::{Builtin, Call, Result, Val, function};
use crate::diagnostic::quote;
use crate::python;

pub(super) const ALL: &[Builtin] = &[
    function("int", "value", int),
    function("float", "value", float),
    function("abs", "op", |c| match c.value(0)? {
        Val::Int(number) => number.checked_abs().map(Val::Int).ok_or_else(overflow),
        _ => Ok(Val::Float(c.float(0)?.abs())),
    }),
    function("sign", "num", |c| {
        Ok(Val::Int(c.float(0)?.partial_cmp(&0.0).map_or(0, |side| side as i128)))
    }),
    function("max min", "a b", |c| {
        let (a, b) = (c.value(0)?, c.value(1)?);
        extreme(c, a, b)
    }),
    function("pow", "a b c?", pow),
    function("round", "number ndigits?", round),
    function("hex", "num", |c| {
        let number = c.big_int(0)?;
        c.machine.text(&format!(
            "{}{:#x}",
            if number < 0 { "-" } else { "" },
            number.unsigned_abs()
        ))
    }),
    function("bitwiseAnd", "left right", |c| Ok(Val::Int(c.big_int(0)? & c.big_int(1)?))),
    function("bitwiseOr", "left right", |c| Ok(Val::Int(c.big_int(0)? | c.big_int(1)?))),
    function("bitwiseXor", "left right", |c| Ok(Val::Int(c.big_int(0)? ^ c.big_int(1)?))),
    function("bitwiseNot", "arg", |c| Ok(Val::Int(!c.big_int(0)?))),
    function("shiftBitsLeft shiftBitsRight", "value bitsNumber", shift),
];

/// The greater or the lesser of two values, by the name of the call.
pub(super) fn extreme(c: &mut Call<'_, '_, '_>, a: Val, b: Val) -> Result<Val> {
    let second_is_greater = c.machine.compare(&b, &a)? == Some(Ordering::Greater);
    Ok(if second_is_greater == (c.name == "max") { b } else { a })
}

fn int(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    match c.value(0)? {
        Val::Null => Ok(Val::Int(0)),
        Val::Float(number) if number.abs() < 1e38 => Ok(Val::Int(number as i128)),
        Val::Float(_) => Err(overflow()),
        Val::Text(text) => python::parse_int(&c.text(0)?).map_or_else(
            || fail(format!("{} is not an integer", quote(&text))),
            |n| Ok(Val::Int(n)),
        ),
        _ => c.big_int(0).map(Val::Int),
    }
}

fn float(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    Ok(Val::Float(match c.value(0)? {
        Val::Null => 0.0,
        Val::Bool(flag) => flag.into(),
        Val::Text(text) => python::parse_float(&c.text(0)?)
            .map_or_else(|| fail(format!("{} is not a number", quote(&text))), Ok)?,
        _ => c.float(0)?,
    }))
}

fn pow(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    match (c.value(0)?, c.value(1)?, c.value(2)?) {
        (Val::Int(base), Val::Int(exponent @ 0..), Val::Null) => u32::try_from(exponent)
            .ok()
            .and_then(|e| base.checked_pow(e))
            .map(Val::Int)
            .ok_or_else(overflow),
        (Val::Int(mut base), Val::Int(mut exponent @ 0..), Val::Int(modulus)) => {
            let times = |a, b| integer_arithmetic("mod", integer_arithmetic("*", a, b)?, modulus);
            let mut result = times(1, 1)?;
            while exponent > 0 {
                result = if exponent % 2 == 1 { times(result, base)? } else { result };
                (base, exponent) = (times(base, base)?, exponent / 2);
            }
            Ok(Val::Int(result))
        }
        (.., Val::Null) => match c.float(0)?.powf(c.float(1)?) {
            result if result.is_finite() => Ok(Val::Float(result)),
            _ => fail("pow() has no real result for these numbers"),
        },
        _ => fail("pow() with a modulus takes integers, and no negative exponent"),
    }
}

/// A tie goes to the even neighbour, and a float stays a float.
fn round(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    let digits = c.int_or(1, 0)?.clamp(-38, 340) as i32;
    let coarse =
        |number: f64| (number / 10f64.powi(-digits)).round_ties_even() * 10f64.powi(-digits);
    match c.value(0)? {
        Val::Int(number) => {
            Ok(Val::Int(if digits < 0 { coarse(number as f64) as i128 } else { number }))
        }
        _ if digits < 0 => Ok(Val::Float(coarse(c.float(0)?))),
        _ => {
            let number = c.float(0)?;
            Ok(Val::Float(format!("{number:.*}", digits as usize).parse().unwrap_or(number)))
        }
    }
}

fn shift(c: &mut Call<'_, '_, '_>) -> Result<Val> {
    let value = c.big_int(0)?;
    let Ok(bits) = u32::try_from(c.int(1)?.min(127)) else {
        return fail("a shift cannot be negative");
    };
    match c.name {
        "shiftBitsRight" => Ok(Val::Int(value >> bits)),
        _ => 2i128
            .checked_pow(bits)
            .and_then(|factor| value.checked_mul(factor))
            .map(Val::Int)
            .ok_or_else(overflow),
    }
}
