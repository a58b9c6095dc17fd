//! YAML 1.1 with anchors, merge keys and the standard tags.

use std::borrow::Cow;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

use super::builder::Builder;
use super::causes::{explain, odd_space};
use super::libyaml::{Event, Marks, Parser, SyntaxError};
use super::scalar::{self, Reading};
use super::{Kind, Node, Placed, Span};
use crate::diagnostic::{MAX_DIAGNOSTICS, quote};
use crate::{Diagnostic, Limits, python};

const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

/// How much text may be read again for the sake of [`read`]'s missing spaces.
const MAX_BYTES_REREAD: usize = 4 * 1024 * 1024;

/// libyaml refuses `{get_attr:[a, b]}`, but Heat then tries PyYAML's own parser, which
/// takes it. So each space that is missing after a colon is supplied, and the text read again.
pub(super) fn read(text: &str, limits: &Limits) -> Result<(Node, Vec<Placed>), Vec<Placed>> {
    let (mut spaced, mut spaces) = (Cow::Borrowed(text), Vec::new());
    loop {
        let mut reader =
            Reader { builder: Builder::new(limits), errors: Vec::new(), spaces: &spaces };
        let fatal = match reader.run(&spaced) {
            Ok(()) => None,
            Err(Stop::Syntax(error))
                if error.problem == "found unexpected ':'"
                    && spaced.get(error.offset..=error.offset) == Some(":")
                    && spaces.len() * text.len() < MAX_BYTES_REREAD =>
            {
                spaced.to_mut().insert(error.offset + 1, ' ');
                spaces.push(error.offset + 1);
                continue;
            }
            Err(Stop::Syntax(error)) => {
                Some(explain(&spaced, error)).map(|(span, error)| (reader.original(span), error))
            }
            Err(Stop::Refused(finding)) => Some(finding),
        };
        reader.errors.extend(fatal);
        return if reader.errors.is_empty() {
            Ok(reader.builder.finish())
        } else {
            Err(reader.errors)
        };
    }
}

enum Stop {
    Syntax(SyntaxError),
    Refused(Placed),
}

impl From<Placed> for Stop {
    fn from(finding: Placed) -> Self {
        Self::Refused(finding)
    }
}

struct Reader<'a> {
    builder: Builder<'a>,
    /// Errors after which reading can go on.
    errors: Vec<Placed>,
    /// The offsets of the spaces that were added to the text, in order.
    spaces: &'a [usize],
}

impl Reader<'_> {
    fn original(&self, span: Span) -> Span {
        let back = |offset: usize| offset - self.spaces.partition_point(|space| *space < offset);
        Span::new(back(span.range().start), back(span.range().end))
    }

    fn run(&mut self, text: &str) -> Result<(), Stop> {
        let mut parser = Parser::new(text);
        let mut started = false;
        while self.errors.len() < MAX_DIAGNOSTICS {
            let (event, span) = parser.next_event().map_err(Stop::Syntax)?;
            let span = self.original(span);
            match event {
                Event::StreamEnd => break,
                Event::DocumentStart if started => {
                    let error = Diagnostic::error("a second YAML document starts here");
                    return Err((span, error.with_help("a file holds one document")).into());
                }
                Event::DocumentStart => started = true,
                Event::Alias(name) => self.builder.alias(span, &name)?,
                Event::Scalar { marks, text, implicit } => {
                    self.scalar(span, marks, &text, implicit)?
                }
                Event::ListStart(marks) => {
                    self.check_tag(span, &marks, "seq");
                    self.builder.open_list(span, marks.anchor)?;
                }
                Event::MapStart(marks) => {
                    self.check_tag(span, &marks, "map");
                    self.builder.open_map(span, marks.anchor)?;
                }
                Event::CollectionEnd => self.builder.close(span.end)?,
                Event::Other => {}
            }
        }
        Ok(())
    }

    fn check_tag(&mut self, span: Span, marks: &Marks, expected: &str) {
        if let Some(tag) = &marks.tag
            && tag != "!"
            && tag.strip_prefix(STANDARD_TAGS) != Some(expected)
        {
            self.errors.push((span, unknown_tag(tag)));
        }
    }

    fn scalar(
        &mut self,
        span: Span,
        marks: Marks,
        text: &str,
        implicit: bool,
    ) -> Result<(), Placed> {
        let is_key = self.builder.expects_key();
        let reading = match (text, &marks.tag) {
            ("<<", _) if implicit && is_key => {
                self.builder.merge_key();
                return Ok(());
            }
            ("<<" | "=", _) if implicit && !is_key => {
                let error = Diagnostic::error(format!("a bare {text} is reserved in YAML 1.1"));
                Err(error.with_help(format!("write \"{text}\"")))
            }
            _ if implicit => Ok(scalar::plain(text)),
            (_, Some(tag)) => tagged(tag, text),
            (_, None) => Ok(None),
        };
        let reading = reading.unwrap_or_else(|error| {
            self.errors.push((span, error));
            None
        });
        let Reading { kind, warning } = reading.unwrap_or_else(|| self.builder.text(text).into());
        let warning = warning
            .or_else(|| renamed_key(text, &kind).filter(|_| is_key))
            .or_else(|| odd_space(text).filter(|_| implicit));
        if let Some(warning) = warning {
            self.builder.warn(span, warning);
        }
        self.builder.scalar(span, kind, marks.anchor)
    }
}

fn renamed_key(text: &str, kind: &Kind) -> Option<Diagnostic> {
    let Kind::Bool(flag) = kind else { return None };
    (!text.eq_ignore_ascii_case(&flag.to_string())).then(|| {
        Diagnostic::warning(format!("the key {} is read as \"{flag}\"", quote(text)))
            .with_help("put quotes around it")
    })
}

/// The value of a scalar with a tag, unless it is the text itself.
fn tagged(tag: &str, text: &str) -> Result<Option<Reading>, Diagnostic> {
    let name = tag.strip_prefix(STANDARD_TAGS).ok_or_else(|| unknown_tag(tag))?;
    let reading = match name {
        "str" | "timestamp" => return Ok(None),
        "null" => Some(Kind::Null.into()),
        "bool" => scalar::plain(&text.to_lowercase()).filter(|r| matches!(r.kind, Kind::Bool(_))),
        "int" => scalar::integer(text),
        "float" => scalar::float(text).or_else(|| python::parse_float(text).map(scalar::real)),
        "binary" => BASE64_STANDARD
            .decode(text.split_whitespace().collect::<String>())
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .map(|text| Kind::Text(text.into()).into()),
        _ => return Err(unknown_tag(tag)),
    };
    reading.map(Some).ok_or_else(|| Diagnostic::error(format!("this is not a valid !!{name}")))
}

fn unknown_tag(tag: &str) -> Diagnostic {
    let shown = quote(&tag.replace(STANDARD_TAGS, "!!"));
    let error = Diagnostic::error(format!("the YAML tag {shown} is not supported"));
    match tag.strip_prefix('!') {
        Some("Ref") => error.with_help("write the long form, {Ref: ...}"),
        Some(name) if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric()) => {
            error.with_help("functions have no short form here: write them as maps with one key")
        }
        _ => error,
    }
}
