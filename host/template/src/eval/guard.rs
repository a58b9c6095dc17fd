//! Keeps a template from telling of a part of a secret, where its author must not learn that.

use serde_json::Value;

use super::lookups::select_parameter;
use super::{Evaluator, Lookup, Partial};
use crate::Diagnostic;
use crate::function::{Call, Function};

impl Evaluator<'_> {
    /// Whether a call's result could tell of a part of a secret.
    pub(super) fn pries(&self, call: &Call<'_>, args: &Partial) -> bool {
        if !call.function.keeps_whole(&args.marks.sensitive) {
            return true;
        }
        let listed = args.value.as_array().and_then(|items| items.split_first());
        let Some((Value::String(name), path)) = listed else { return false };
        // An index into a text gives one character.
        let is_index =
            |key: &Value| key.as_str().is_none_or(|it| !it.contains(char::is_alphabetic));
        match call.function {
            Function::GetParam => {
                let hidden = self.blueprint.parameter(name).filter(|it| it.hidden);
                hidden.is_some_and(|it| {
                    (0..path.len()).any(|at| select_parameter(it, &path[..at]).value.is_string())
                })
            }
            Function::GetAttr => (1..path.len()).filter(|at| is_index(&path[*at])).any(|at| {
                let above = self.scope.attribute(name, &path[..at]);
                matches!(above, Lookup::Unknown | Lookup::Known { sensitive: true, .. })
            }),
            _ => false,
        }
    }

    /// The result of such a call. A condition decides which resources there are, so it must be known.
    pub(super) fn withheld(&self, call: &Call<'_>) -> Result<Partial, Diagnostic> {
        if !self.grammar.in_condition {
            return Ok(Partial::unknown().sensitive_if(true));
        }
        let cause = format!(
            "a reader cannot plan this: {} could tell of a part of a hidden value",
            call.name
        );
        Err(Diagnostic::error(cause).with_help("have a member make the plan"))
    }
}
