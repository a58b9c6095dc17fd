//! The intrinsic functions: which versions have them, what their arguments
//! look like, and what they compute from known values.

mod collections;
mod digest;
mod shape;
mod strings;
mod table;
mod url;

use serde_json::Value;

pub(crate) use shape::{Call, Grammar};
pub use table::FunctionInfo;
pub(crate) use table::{Function, names as function_names};
pub(crate) use url::check_written as check_written_url;

use crate::value::{kind, show};
use crate::{Diagnostic, Limits, Version, yaql};

pub(crate) type Outcome = Result<Value, Diagnostic>;

/// What a function knows beyond its arguments.
pub(crate) struct Context<'a> {
    pub version: Version,
    pub limits: &'a Limits,
    /// An argument is sensitive, so no message may quote one.
    pub secret: bool,
    /// The memory that the result may take.
    pub room: usize,
}

impl Context<'_> {
    /// Refuses a result before it is built.
    pub fn reserve(&self, bytes: usize) -> Result<(), Diagnostic> {
        if bytes > self.room { Err(too_large(self.limits)) } else { Ok(()) }
    }

    fn show(&self, value: &Value) -> String {
        show(value, self.secret)
    }
}

pub(crate) fn too_large(limits: &Limits) -> Diagnostic {
    let most = limits.max_value_bytes;
    let message = format!("the computed value is larger than the limit of {most} bytes");
    Diagnostic::over_limit(message, "max_value_bytes")
}

/// The error for an argument of the wrong kind.
pub(crate) fn wrong(what: &str, expected: &str, found: &Value) -> Diagnostic {
    Diagnostic::error(format!("{what} must be {expected}, not {}", kind(found)))
}

pub(crate) fn as_text<'a>(what: &str, value: &'a Value) -> Result<&'a str, Diagnostic> {
    value.as_str().ok_or_else(|| wrong(what, "a string", value))
}

fn as_list<'a>(what: &str, value: &'a Value) -> Result<&'a [Value], Diagnostic> {
    value.as_array().map(Vec::as_slice).ok_or_else(|| wrong(what, "a list", value))
}

impl Function {
    /// Computes a function that needs nothing but its arguments, whose shape has
    /// been checked. `None` if it is not such a function.
    pub(crate) fn compute(self, args: &Value, context: &Context<'_>) -> Option<Outcome> {
        Some(match self {
            Self::StrReplace(strictness) => {
                strings::replace(&args["template"], &args["params"], strictness, context)
            }
            Self::CfnReplace => {
                strings::replace(&args[1], &args[0], table::Strictness::Lax, context)
            }
            Self::Join => strings::join(args, context),
            Self::StrSplit => strings::str_split(args, context),
            Self::CfnSplit => strings::cfn_split(&args[0], &args[1], context),
            Self::Base64 => as_text("the argument", args).map(Value::from),
            Self::Digest => digest::digest(args, context),
            Self::MakeUrl => url::make_url(args, context),
            Self::Repeat => collections::repeat(args, context),
            Self::MapMerge => collections::map_merge(args),
            Self::MapReplace => collections::map_replace(args, context),
            Self::Filter => collections::filter(&args[0], &args[1]),
            Self::ListConcat { unique } => collections::list_concat(args, unique),
            Self::Contains => collections::contains(&args[0], &args[1]),
            Self::Select => collections::select(&args[0], &args[1], context),
            Self::MemberListToMap => collections::member_list_to_map(args),
            Self::Equals => Ok(crate::python::equal(&args[0], &args[1]).into()),
            Self::Yaql => yaql::run(args, context),
            _ => return None,
        })
    }

    /// Whether null is a valid stand-in for an unknown value at a pointer into the
    /// arguments, so that the known ones can be checked ahead of time.
    pub(crate) fn takes_null_at(self, pointer: &str) -> bool {
        match self {
            Self::Join => !matches!(pointer, "" | "/0"),
            Self::MapMerge | Self::ListConcat { .. } => !pointer.is_empty(),
            Self::StrReplace(table::Strictness::VeryStrict) => false,
            Self::StrReplace(_) => pointer.starts_with("/params/"),
            _ => false,
        }
    }

    /// Whether its result tells nothing of the parts of the values at these pointers into its
    /// arguments, as a split, a search or a comparison of two of them could.
    pub(crate) fn keeps_whole(self, secrets: &[String]) -> bool {
        let all_below = |place: &str| secrets.iter().all(|pointer| pointer.starts_with(place));
        match self {
            Self::Join | Self::Base64 | Self::MapMerge | Self::MakeUrl => true,
            Self::ListConcat { unique: false } => true,
            Self::StrReplace(_) => all_below("/params/"),
            Self::CfnReplace => all_below("/0/"),
            Self::Select | Self::Digest => all_below("/1"),
            Self::Equals => all_below("/0") || all_below("/1"),
            _ => secrets.is_empty(),
        }
    }

    /// Whether each argument has a fixed place, so that one left out by a
    /// two-argument `if` becomes null instead of shifting the others.
    pub(crate) fn is_positional(self) -> bool {
        use Function::*;
        matches!(self, StrReplace(_) | Join | Repeat | Filter | Contains | Yaql)
    }
}
