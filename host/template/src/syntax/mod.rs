//! From text to a tree of values that remember where they were written.

mod builder;
mod causes;
mod decode;
mod json;
mod libyaml;
mod node;
mod scalar;
mod source;
mod yaml;

use serde_json::Value;

pub(crate) use causes::odd_lines;
pub use decode::decode;
pub use node::{Entry, Kind, Node, Span};
pub(crate) use source::Source;

use self::builder::Builder;
use crate::{Diagnostic, Diagnostics, Limits, meter};

/// A finding at a place in the text being read.
type Placed = (Span, Diagnostic);

/// One parsed file.
#[derive(Debug)]
pub(crate) struct Document {
    pub source: Source,
    pub root: Node,
    /// What was read in a way that its author may not expect.
    pub warnings: Vec<Diagnostic>,
}

impl Document {
    /// Reads JSON, or else YAML 1.1, as Heat does.
    pub fn parse(name: &str, text: &str, limits: &Limits) -> Result<Self, Diagnostics> {
        check_size(name, text.len(), limits)?;
        meter::spend(text.len() / meter::PARSED_PER_STEP)?;
        let source = Source::new(name, text);
        let read =
            json::read(source.text(), Builder::new(limits)).or_else(|failure| match failure {
                json::Failure::Limit(finding) => Err(vec![finding]),
                json::Failure::Stray(finding) if json::is_meant(source.text()) => {
                    Err(vec![finding])
                }
                json::Failure::Syntax(finding) | json::Failure::Stray(finding) => {
                    yaml::read(source.text(), limits).map_err(|errors| {
                        if json::is_meant(source.text()) { vec![finding] } else { errors }
                    })
                }
            });
        let place = |findings: Vec<Placed>| -> Vec<Diagnostic> {
            findings.into_iter().map(|(span, finding)| source.place(span, finding)).collect()
        };
        let (root, warnings) = read.map_err(|errors| Diagnostics(place(errors)))?;
        let warnings = place(warnings);
        Ok(Self { source, root, warnings })
    }
}

pub(crate) fn check_size(name: &str, bytes: usize, limits: &Limits) -> Result<(), Diagnostic> {
    // Spans are 32 bits wide.
    let most = limits.max_template_bytes.min(u32::MAX as usize);
    if bytes > most {
        let message = format!("{name} is larger than the limit of {most} bytes");
        return Err(Diagnostic::over_limit(message, "max_template_bytes"));
    }
    Ok(())
}

/// Reads YAML or JSON text as a plain value, by the rules and limits of a template.
pub fn parse_value(name: &str, text: &str, limits: &Limits) -> Result<Value, Diagnostics> {
    Ok(Document::parse(name, text, limits)?.root.to_value())
}

/// The same, with the place of each key and value. Places do not count a byte order mark.
pub fn parse_tree(name: &str, text: &str, limits: &Limits) -> Result<Node, Diagnostics> {
    Ok(Document::parse(name, text, limits)?.root)
}

/// Reads JSON held in a string value. The error never quotes the text.
pub(crate) fn parse_json(text: &str, limits: &Limits) -> Result<Value, String> {
    check_size("the JSON text", text.len(), limits).map_err(|error| error.message)?;
    meter::spend(text.len() / meter::PARSED_PER_STEP).map_err(|error| error.message)?;
    match json::read(text, Builder::new(limits)) {
        Ok((root, _)) => Ok(root.to_value()),
        Err(
            json::Failure::Limit(found)
            | json::Failure::Syntax(found)
            | json::Failure::Stray(found),
        ) => {
            let (span, error) = found;
            Err(format!("{} (at byte {})", error.message, span.start))
        }
    }
}
