//! The `yaql` function: a bounded interpreter for the language and its standard
//! library, apart from dates and random numbers.

mod invoke;
mod lexer;
mod library;
mod machine;
mod operators;
mod parser;
mod value;

use serde_json::Value;

use self::machine::{Env, Machine};
use self::parser::Expr;
use crate::function::{Context, Outcome, as_text};
use crate::{Diagnostic, ErrorKind};

type Result<T> = std::result::Result<T, Diagnostic>;

fn fail<T>(message: impl Into<String>) -> Result<T> {
    Err(Diagnostic::error(message))
}

/// Checks an expression's syntax, which is all that Heat does ahead of time.
pub(crate) fn check(expression: &Value) -> Result<()> {
    parser::parse(as_text("the expression", expression)?).map(drop)
}

/// A warning for a call that is bound to fail if it is ever reached.
pub(crate) fn lint(expression: &str) -> Option<Diagnostic> {
    let tree = parser::parse(expression).ok()?;
    let (mut names, mut pending) = (Vec::new(), vec![&tree]);
    while let Some(expr) = pending.pop() {
        if let Expr::Call { name, .. } = expr {
            names.push(name.as_str());
        }
        pending.extend(expr.children());
    }
    let unknown =
        names.iter().find(|name| !library::has(name) && !machine::BINDERS.contains(name))?;
    (!names.contains(&"def")).then(|| library::unknown(unknown).into_warning())
}

pub(crate) fn run(args: &Value, context: &Context<'_>) -> Outcome {
    let evaluate = || {
        let tree = parser::parse(as_text("the expression", &args["expression"])?)?;
        let mut machine = Machine::new(context);
        let data =
            machine.import(args.get("data").unwrap_or(&Value::Object(Default::default())))?;
        let root = machine.dict([("data".into(), data)])?;
        let result = machine.eval(&tree, &Env::default().with_arguments(&[root]))?;
        machine.export(&result)
    };
    evaluate().map_err(|error| {
        match context.secret && error.kind != ErrorKind::RequestLimitExceeded {
            true => Diagnostic::error(
                "the expression failed; the reason is not shown because it uses a hidden value",
            ),
            false => error,
        }
    })
}
